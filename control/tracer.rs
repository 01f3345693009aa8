// SPDX-License-Identifier: GPL-2.0

//! What a task that may sleep can ask of the tracer: phase changes, resets and texts.

use crate::output::{log_file, stats, trace};
use crate::sources::{self, set::Sources};
use crate::store::{phase::Phase, recorder::Recorder};
use crate::sys::{document::Document, here, memory::Text, params::Setting, work::Work};
use kernel::{prelude::*, sync::Arc};

pub(crate) struct Control {
    sources: Work<Sources>,
    pub(crate) recorder: Arc<Recorder>,
}

impl Control {
    pub(crate) fn new(recorder: Arc<Recorder>) -> Result<Arc<Self>> {
        let control = Self { sources: Work::new(sources::start(&recorder)?)?, recorder };
        control.follow_phase();
        Ok(Arc::new(control, GFP_KERNEL)?)
    }

    pub(crate) fn sources(&self) -> &Sources {
        self.sources.job()
    }

    /// Enters `phase`, then records the markers of `written`.
    pub(crate) fn enter(&self, phase: Phase, written: &[u8]) {
        self.recorder.enter(phase, written);
        self.follow_phase();
    }

    /// For an init that opens a file more cheaply, and sooner, than it starts a program to write `shuttrace`.
    pub(crate) fn opened_by_init(&self) -> Result {
        if here::origin().tid != 1 {
            return Err(EPERM);
        }
        // An error would fail a unit at each shutdown, for a setting that the user chose.
        if Setting::TraceUser.is_on() {
            self.enter(Phase::Shutdown, b"systemd:shutdown begins");
        }
        Ok(())
    }

    pub(crate) fn reset(&self) {
        self.recorder.reset();
        self.follow_phase();
    }

    /// Arms and removes the sources to suit the phase.
    pub(super) fn follow_phase(&self) {
        self.sources().arm_for_shutdown();
        // Removal waits for grace periods, which the writer need not.
        self.sources.schedule(0);
    }

    pub(crate) fn log(&self) -> Result<Text> {
        log_file::text(&self.recorder, self.sources())
    }

    pub(crate) fn stats(&self) -> Result<Text> {
        stats::text(&self.recorder, self.sources())
    }

    pub(crate) fn events(&self) -> Result<Document> {
        self.recorder.learn_boot_id();
        trace::current(&self.recorder, self.sources(), 0)
    }

    pub(crate) fn after_boot(&self) -> Result<Document> {
        trace::current(&self.recorder, self.sources(), self.recorder.phases.boot_end())
    }

    pub(crate) fn previous(&self) -> Result<Document> {
        trace::previous(&self.recorder)
    }
}
