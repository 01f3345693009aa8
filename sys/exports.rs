// SPDX-License-Identifier: GPL-2.0

//! Where calls from other modules enter; see include/boottrace.h.

use super::rcu::RcuCell;
use crate::kind::Kind;
use crate::recorder::Recorder;
use kernel::sync::Arc;

static RECORDER: RcuCell<Recorder> = RcuCell::empty();

/// Other modules' calls are recorded while this lives.
pub(crate) struct Exports(());

impl Exports {
    pub(crate) fn new(recorder: Arc<Recorder>) -> Self {
        RECORDER.replace(Some(recorder));
        Self(())
    }
}

impl Drop for Exports {
    fn drop(&mut self) {
        RECORDER.replace(None);
    }
}

#[no_mangle]
extern "C" fn bt_api_record(call: u32, text: *const u8, length: usize) {
    // SAFETY: The shim passes the text that it has just formatted.
    let text = unsafe { core::slice::from_raw_parts(text, length) };
    // In the order of the shim's exports.
    let kinds = [Kind::Marker, Kind::Enter, Kind::Leave, Kind::Await, Kind::Unwait, Kind::Hold, Kind::Release];
    if let Some(&kind) = kinds.get(call as usize) {
        RECORDER.with(|recorder| recorder.record_for_module(kind, text));
    }
}
