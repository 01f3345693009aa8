// SPDX-License-Identifier: GPL-2.0

//! What a task that may sleep can ask of the tracer: phase changes, resets and snapshots.

use crate::recorder::Recorder;
use crate::room::{Phase, Room};
use crate::snapshot::{Snapshot, Usage};
use crate::source::{probes::Probes, Sources};
use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::{task::Here, work::Work};
use crate::text::{until_nul, Line};
use core::fmt::{self, Display};
use kernel::{prelude::*, sync::Arc};

pub(crate) struct Control {
    sources: Work<Sources>,
    pub(crate) recorder: Arc<Recorder>,
    /// Keeps clearing apart from reading. Recording never takes it.
    tables: BoxedMutex<()>,
}

impl Control {
    pub(crate) fn new(recorder: Arc<Recorder>) -> Result<Arc<Self>> {
        let control = Self { sources: Work::new(Sources::start(&recorder)?)?, recorder, tables: boxed_mutex!(())? };
        Ok(Arc::new(control, GFP_KERNEL)?)
    }

    pub(crate) fn probes(&self) -> &Probes {
        self.sources.job().probes()
    }

    /// Enters `phase`, then records the markers of `written`.
    pub(crate) fn enter(&self, phase: Phase, written: &[u8]) {
        {
            let _tables = self.tables.lock();
            self.recorder.enter(phase);
            self.recorder.mark(written);
        }
        self.follow_phase();
    }

    pub(crate) fn reset(&self) {
        {
            let _tables = self.tables.lock();
            self.recorder.enter(Phase::Run);
            self.recorder.clear(Phase::Run);
            self.recorder.mark_one(None, &Line::<32>::joined(&[b"reset: ", until_nul(&Here::now().comm())]));
        }
        self.follow_phase();
    }

    /// Arms and disarms the sources to suit the phase.
    pub(crate) fn follow_phase(&self) {
        if self.recorder.phase() == Phase::Shutdown {
            self.sources.job().follow_phase();
        } else {
            // Disarming waits for grace periods, which the writer need not.
            self.sources.schedule(0);
        }
    }

    pub(crate) fn resize_run_table(&self, capacity: usize) -> Result {
        let _tables = self.tables.lock();
        self.recorder.resize(Room::Run, capacity)?;
        for room in [Room::RunCalls, Room::RunMilestones] {
            self.recorder.table(room)?.clear();
        }
        Ok(())
    }

    pub(crate) fn snapshot(&self, rooms: &[Room]) -> Result<Snapshot> {
        let mut snapshot = {
            let _tables = self.tables.lock();
            Snapshot::take(&self.recorder, rooms)?
        };
        snapshot.sort();
        Ok(snapshot)
    }

    pub(crate) fn usage(&self) -> Result<KVec<Usage>> {
        let _tables = self.tables.lock();
        let mut usage = KVec::new();
        for &room in Room::ALL {
            let table = self.recorder.table(room)?;
            usage.push(Usage { room, size: table.capacity(), tally: table.tally() }, GFP_KERNEL)?;
        }
        Ok(usage)
    }

    /// Visits each hook that can miss events, with the number that it has missed.
    pub(crate) fn for_each_miss(&self, mut visit: impl FnMut(&dyn Display, u64) -> fmt::Result) -> fmt::Result {
        self.probes().for_each_miss(&mut visit)
    }

    /// Visits each hook that this kernel lacks.
    pub(crate) fn for_each_skipped(&self, visit: impl FnMut(&str) -> fmt::Result) -> fmt::Result {
        self.sources.job().skipped.for_each(visit)
    }
}
