// SPDX-License-Identifier: GPL-2.0

//! What produces events in the kernel, and when each source is armed.

mod milestones;
mod namesakes;
pub(crate) mod probe_list;
pub(crate) mod probes;
mod skipped;
mod stages;

use crate::recorder::Recorder;
use crate::room::Phase;
use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::{module::ModuleNotifier, params::Setting, work::Job};
use kernel::{prelude::*, sync::Arc};
use milestones::Milestones;
use probes::Probes;
use skipped::Skipped;
use stages::Stages;

pub(crate) struct Sources {
    stages: BoxedMutex<Option<Stages>>,
    probes: ModuleNotifier<Probes>,
    _milestones: Milestones,
    pub(crate) skipped: Skipped,
    recorder: Arc<Recorder>,
}

impl Sources {
    pub(crate) fn start(recorder: &Arc<Recorder>) -> Result<Arc<Self>> {
        let skipped = Skipped::new()?;
        let sources = Self {
            _milestones: Milestones::start(recorder, &skipped)?,
            probes: ModuleNotifier::new(Probes::new(recorder.clone())?)?,
            stages: boxed_mutex!(None)?,
            skipped,
            recorder: recorder.clone(),
        };
        sources.probes().add_from_parameter();
        Ok(Arc::new(sources, GFP_KERNEL)?)
    }

    pub(crate) fn probes(&self) -> &Probes {
        self.probes.watcher()
    }

    /// Arms what the phase needs, and disarms the rest. It sleeps.
    pub(crate) fn follow_phase(&self) {
        let mut stages = self.stages.lock();
        if self.recorder.phase() != Phase::Shutdown {
            *stages = None;
        } else if stages.is_none() && Setting::TraceKernel.is_on() {
            *stages = Some(Stages::arm(&self.recorder, &self.skipped));
        }
    }
}

impl Job for Sources {
    fn run(&self) -> Option<u32> {
        self.follow_phase();
        None
    }
}
