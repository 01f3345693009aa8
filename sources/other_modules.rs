// SPDX-License-Identifier: GPL-2.0

//! What other modules record through include/boottrace.h.

use super::source::{Arming, NotArmed, Plan, Source};
use crate::record::{event::Event, kind};
use crate::store::recorder::{tracing_kernel, Recorder};
use crate::sys::exports::{Call, Exports, OnCall};
use crate::sys::here;
use kernel::sync::Arc;

pub(super) struct OtherModules {
    _exports: Exports,
}

impl Source for OtherModules {
    fn plan() -> Plan {
        Plan::always("other_modules")
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        Ok(Self { _exports: Exports::new(Handler(arming.recorder.clone()))? })
    }
}

struct Handler(Arc<Recorder>);

impl OnCall for Handler {
    fn called(&self, call: Call, text: &[u8]) {
        self.0.record(match call {
            _ if !tracing_kernel() => return,
            Call::Marker => return self.0.mark(text),
            Call::Enter => Event::new(here::origin(), kind::Enter { name: text }),
            Call::Exit => Event::new(here::origin(), kind::Leave { name: text }),
            Call::Wait => Event::new(here::origin(), kind::Await { topic: text }),
            Call::Unwait => Event::new(here::origin(), kind::Unwait { topic: text }),
            Call::Hold => Event::new(here::origin(), kind::Hold { topic: text }),
            Call::Release => Event::new(here::origin(), kind::Release { topic: text }),
        });
    }
}
