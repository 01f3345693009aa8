// SPDX-License-Identifier: GPL-2.0

//! The kernel's own steps of a shutdown. Their probes are armed only when one begins.

use super::source::{Arming, NotArmed, Period, Plan, Source};
use crate::record::{kind, text::Line};
use crate::store::{recorder::Recorder, rows::KERNEL};
use crate::sys::kretprobe::{Kretprobe, ProbeHandler};
use crate::sys::{rcu::Section, system};
use kernel::{prelude::*, sync::Arc};

const FUNCTIONS: [&CStr; 2] = [c"device_shutdown", c"syscore_shutdown"];

pub(super) struct Stages {
    _probes: [Option<Kretprobe<Stage>>; FUNCTIONS.len()],
}

impl Source for Stages {
    fn plan() -> Plan {
        Plan::during("stages", &[Period::Shutdown, Period::Reboot])
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let arm = |function: &'static CStr| {
            if system::locked_down() {
                return Err(EPERM);
            }
            let stage = Arc::new(Stage { recorder: arming.recorder.clone(), function }, GFP_KERNEL)?;
            let probe = Kretprobe::new(stage, 2)?;
            probe.enable().map(|()| probe)
        };
        let probes =
            FUNCTIONS.map(|function| arming.skipped.unless(function.to_str().unwrap_or_default(), arm(function)));
        Ok(Self { _probes: probes })
    }
}

struct Stage {
    recorder: Arc<Recorder>,
    function: &'static CStr,
}

impl Stage {
    fn record(&self, suffix: &[u8]) {
        let text = &Line::<32>::joined(&[self.function.to_bytes(), suffix]);
        self.recorder.milestone(kind::Stage { process: KERNEL, text });
    }
}

impl ProbeHandler for Stage {
    fn symbol(&self) -> &CStr {
        self.function
    }

    fn entered(&self, _: Section<'_>) -> u64 {
        self.record(b" start");
        0
    }

    fn returned(&self, _: Section<'_>, _: u64, _: u64) {
        self.record(b" done");
    }
}
