// SPDX-License-Identifier: GPL-2.0

//! The kernel's own steps of a shutdown. Their probes are armed only when one begins.

use super::skipped::Skipped;
use crate::kind::Kind;
use crate::recorder::Recorder;
use crate::sys::kretprobe::{self, Kretprobe, ProbeHandler};
use crate::text::Line;
use kernel::{prelude::*, sync::Arc};

const FUNCTIONS: [&CStr; 2] = [c"device_shutdown", c"syscore_shutdown"];

pub(super) struct Stages {
    _probes: [Option<Kretprobe<Stage>>; FUNCTIONS.len()],
}

impl Stages {
    pub(super) fn arm(recorder: &Arc<Recorder>, skipped: &Skipped) -> Self {
        let arm = |function: &'static CStr| {
            if kretprobe::locked_down() {
                return Err(EPERM);
            }
            let probe = Kretprobe::new(Arc::new(Stage { recorder: recorder.clone(), function }, GFP_KERNEL)?, 2)?;
            probe.enable().map(|()| probe)
        };
        Self { _probes: FUNCTIONS.map(|function| skipped.unless(function.to_str().unwrap_or_default(), arm(function))) }
    }
}

struct Stage {
    recorder: Arc<Recorder>,
    function: &'static CStr,
}

impl Stage {
    fn record(&self, suffix: &[u8]) {
        self.recorder.milestone(Kind::Stage, &Line::<32>::joined(&[self.function.to_bytes(), suffix]));
    }
}

impl ProbeHandler for Stage {
    fn symbol(&self) -> &CStr {
        self.function
    }

    fn entered(&self) -> u64 {
        self.record(b" start");
        0
    }

    fn returned(&self, _: u64, _: u64) {
        self.record(b" done");
    }
}
