// SPDX-License-Identifier: GPL-2.0

//! The kernel's own steps of a shutdown. Their hooks are armed only when one begins.

use super::source::{Arming, NotArmed, Period, Plan, Source};
use crate::record::{kind, text::Line};
use crate::store::{recorder::Recorder, rows::KERNEL};
use crate::sys::hook::{Hook, OnReturn};
use kernel::{prelude::*, sync::Arc};

pub(super) struct Stages;

impl Source for Stages {
    fn plan() -> Plan {
        Plan::during("stages", &[Period::Shutdown, Period::Reboot])
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let hooks = [c"device_shutdown", c"syscore_shutdown"].map(|function| Hook::named(function, Handler::entered));
        arming.functions(Handler(arming.recorder.clone()), hooks).map(|()| Self)
    }
}

struct Handler(Arc<Recorder>);

impl Handler {
    fn record(&self, function: &CStr, suffix: &[u8]) {
        self.0.milestone(kind::Stage { process: KERNEL, text: &Line::<32>::joined(&[function.to_bytes(), suffix]) });
    }

    fn entered(&self, function: &'static CStr) -> Option<&'static CStr> {
        self.record(function, b" start");
        Some(function)
    }
}

impl OnReturn for Handler {
    type Note = &'static CStr;

    fn returned(&self, function: &'static CStr, _: i32, _: usize) {
        self.record(function, b" done");
    }
}
