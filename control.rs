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
        control.follow_phase();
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
            self.sources.job().arm();
        }
        // Disarming waits for grace periods, which the writer need not.
        self.sources.schedule(0);
    }

    pub(crate) fn resize_run_table(&self, capacity: usize) -> Result {
        let _tables = self.tables.lock();
        self.recorder.resize(Room::Run, capacity)?;
        self.recorder.clear(Phase::Run);
        Ok(())
    }

    pub(crate) fn snapshot(&self, rooms: &[Room]) -> Result<Snapshot> {
        let mut snapshot = Snapshot::default();
        let tables = self.tables.lock();
        snapshot.copy(&self.recorder, rooms)?;
        drop(tables);
        snapshot.sort();
        Ok(snapshot)
    }

    /// Every room, and the spans that are still open.
    pub(crate) fn whole_snapshot(&self) -> Result<Snapshot> {
        let recorder = &self.recorder;
        let tables = self.tables.lock();
        let (shutdown_start, shutting_down) = (recorder.shutdown_start.get(), recorder.phase() == Phase::Shutdown);
        // Open spans first: one that ends meanwhile is then there twice, rather than not at all.
        let (mut snapshot, mut added, now) = (Snapshot::default(), Ok(()), Here::now().origin.time);
        recorder.for_each_open(|_, span| {
            added = added.and_then(|()| snapshot.add_open(span, now, shutdown_start, shutting_down))
        });
        added?;
        snapshot.copy(recorder, Room::ALL)?;
        drop(tables);
        snapshot.sort();
        Ok(snapshot)
    }

    /// Visits each source, and says whether it is armed.
    pub(crate) fn for_each_source(&self, visit: impl FnMut(&str, bool) -> fmt::Result) -> fmt::Result {
        self.sources.job().for_each_source(visit)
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
        self.probes().for_each_miss(&mut visit)?;
        self.sources.job().for_each_miss(&mut visit)
    }

    /// Visits each hook that this kernel lacks.
    pub(crate) fn for_each_skipped(&self, visit: impl FnMut(&str) -> fmt::Result) -> fmt::Result {
        self.sources.job().skipped.for_each(visit)
    }
}
