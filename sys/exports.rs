// SPDX-License-Identifier: GPL-2.0

//! Where calls from other modules enter; see include/boottrace.h.

use super::{c, rcu::RcuCell};
use kernel::{prelude::*, sync::Arc};

/// The header's functions.
#[derive(Clone, Copy)]
pub(crate) enum Call {
    Marker,
    Enter,
    Exit,
    Wait,
    Unwait,
    Hold,
    Release,
}

pub(crate) trait OnCall: Send + Sync + 'static {
    /// Runs in the caller's context, which may be an NMI.
    fn called(&self, call: Call, text: &[u8]);
}

static HANDLER: RcuCell<KBox<dyn OnCall>> = RcuCell::empty();

/// Other modules' calls reach the handler while this lives.
pub(crate) struct Exports(());

impl Exports {
    pub(crate) fn new(handler: impl OnCall) -> Result<Self> {
        let handler: KBox<dyn OnCall> = KBox::new(handler, GFP_KERNEL)?;
        HANDLER.replace(Some(Arc::new(handler, GFP_KERNEL)?));
        Ok(Self(()))
    }
}

impl Drop for Exports {
    fn drop(&mut self) {
        HANDLER.replace(None);
    }
}

/// # Safety
///
/// `text` has `length` bytes.
#[no_mangle]
unsafe extern "C" fn bt_api_called(call: c::bt_api_call, text: *const c_char, length: usize) {
    // SAFETY: The shim lends the text that it has just formatted.
    let text = unsafe { core::slice::from_raw_parts(text, length) };
    let call = match call {
        c::BT_ENTER => Call::Enter,
        c::BT_EXIT => Call::Exit,
        c::BT_WAIT => Call::Wait,
        c::BT_UNWAIT => Call::Unwait,
        c::BT_HOLD => Call::Hold,
        c::BT_RELEASE => Call::Release,
        _ => Call::Marker,
    };
    HANDLER.with(|handler| handler.called(call, text));
}

// An array's items have one type, so this checks the definition against C's declaration.
const _: () = _ = [bt_api_called, c::bt_api_called];
