// SPDX-License-Identifier: GPL-2.0

//! Changes of phase, and all else that empties a table.
//!
//! They hold `Room::clearing`, so that no reader sees half of one, and so that a second caller
//! cannot clear what the first has recorded since.

use super::phase::{Phase, FINAL};
use super::recorder::{new_table, tracing_kernel, Recorder, Table};
use super::room::for_each_in;
use super::tables::TableId;
use crate::record::text::Line;
use crate::sys::{cpu, here, string::until_nul};
use kernel::prelude::*;

const BOOT: u64 = Phase::Boot as u64;
const RUN: u64 = Phase::Run as u64;
const SHUTDOWN: u64 = Phase::Shutdown as u64;

impl Recorder {
    /// Enters `phase`, unless the shutdown is final, and then records the markers of `written`. It sleeps.
    pub(crate) fn enter(&self, phase: Phase, written: &[u8]) {
        let _clearing = self.room.clearing.lock();
        if phase == Phase::Shutdown {
            self.make_room_for_shutdown();
        }
        self.change_state(phase as u64);
        self.mark(written);
    }

    /// Enters the shutdown phase for good. It sleeps.
    pub(crate) fn enter_final_shutdown(&self) {
        let _clearing = self.room.clearing.lock();
        self.make_room_for_shutdown();
        self.change_state(FINAL);
    }

    /// The same for a panic or an emergency restart, which must not wait: the lock's holder may never run again.
    /// At worst a reader's counts are then off, as the machine stops.
    pub(crate) fn force_final_shutdown(&self) {
        self.change_state(FINAL);
    }

    /// Enters the run phase with empty tables. It sleeps.
    pub(crate) fn reset(&self) {
        let _clearing = self.room.clearing.lock();
        self.change_state(RUN);
        self.clear(Phase::Run);
        let comm = here::with(|here| here.comm());
        self.mark_one(None, &Line::<32>::joined(&[b"reset: ", until_nul(&comm)]));
    }

    /// Empties the run phase's tables, and makes room for so many markers. It sleeps.
    pub(crate) fn resize_run_table(&self, capacity: usize) -> Result {
        let table = new_table(TableId::Run, capacity)?;
        let _clearing = self.room.clearing.lock();
        if let Some(old) = self.tables.get(TableId::Run as usize).ok_or(EINVAL)?.replace(Some(table.clone())) {
            table.inherit(old.tally().pushes());
        }
        self.clear(Phase::Run);
        Ok(())
    }

    /// Frees the unused part of the boot's marker table, once nothing more can be written to it. It sleeps.
    pub(crate) fn shrink_boot_table(&self) -> Result {
        let _clearing = self.room.clearing.lock();
        let table = self.table(TableId::Boot)?;
        // For writers that saw the boot phase just before it ended.
        let needed = table.tally().used + 16 * u64::from(cpu::online_count());
        if self.phase() != Phase::Boot && needed < table.capacity() / 2 {
            let smaller = new_table(TableId::Boot, needed as usize)?;
            self.tables.get(TableId::Boot as usize).ok_or(EINVAL)?.replace(Some(smaller.clone()));
            for_each_in(&table, |marker| _ = smaller.push(marker));
        }
        Ok(())
    }

    /// A shutdown goes on without memory, and counts what it loses.
    fn make_room_for_shutdown(&self) {
        if self.phase() != Phase::Shutdown && self.room.renew(Phase::Shutdown).is_err() {
            self.growth.ask();
        }
    }

    fn change_state(&self, new: u64) {
        let phases = &self.phases;
        let mut old = phases.state.get();
        while old != FINAL && old != new {
            let now = here::now();
            if old < SHUTDOWN && new >= SHUTDOWN {
                // Before the phase changes, so that nothing of the new shutdown is cleared.
                self.clear(Phase::Shutdown);
                phases.shutdown_start.set(now);
            }
            if old == BOOT && new == RUN {
                phases.boot_end.set(now);
            }
            if old == SHUTDOWN && new == RUN {
                phases.resumed.set(now);
            }
            match phases.state.swap_if(old, new) {
                Ok(()) => return self.changed_state(old, new),
                Err(found) => old = found,
            }
        }
    }

    /// Notes who ended the boot or began the shutdown, which is where a critical path starts from.
    fn changed_state(&self, old: u64, new: u64) {
        self.observer.with(|observer| observer.phase(self.phase()));
        self.heartbeat();
        if tracing_kernel() && old < SHUTDOWN && (old == BOOT || new >= SHUTDOWN) {
            self.record(self.phase_change());
        }
    }

    fn clear(&self, phase: Phase) {
        for &id in TableId::ALL.iter().filter(|id| id.plan().phase == phase) {
            self.with_table(id, Table::clear);
            self.room.losses.get(id as usize).inspect(|losses| losses.clear());
            self.mirror().inspect(|mirror| mirror.clear(id));
        }
    }
}
