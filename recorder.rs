// SPDX-License-Identifier: GPL-2.0

//! The tables and the phase: where every source puts its events.
//!
//! Recording works in any context. It takes no lock, allocates nothing and never sleeps.

use crate::event::Event;
use crate::kind::Kind;
use crate::marker;
use crate::room::{Phase, Room};
use crate::sys::params::{self, Setting};
use crate::sys::{memory::Words, print, rcu::RcuCell, task::Here, word::Word};
use crate::table;
use crate::text::Escaped;
use kernel::{prelude::*, sync::Arc};

pub(crate) type Table = table::Table<Words>;

pub(crate) const TABLE_SIZE_MAX: u32 = 1_000_000;
const BOOT_TABLE_SIZE_MIN: isize = 500;

/// The values of `Recorder::state`. `FINAL` is a shutdown that cannot be cancelled.
const BOOT: u64 = 0;
const RUN: u64 = 1;
const SHUTDOWN: u64 = 2;
const FINAL: u64 = 3;

pub(crate) struct Recorder {
    state: Word,
    /// When the boot phase ended, and when the latest shutdown began; 0 until then.
    pub(crate) boot_end: Word,
    pub(crate) shutdown_start: Word,
    rooms: [RcuCell<Table>; Room::ALL.len()],
}

/// Whether the kernel's own sources record.
#[inline(always)]
pub(crate) fn tracing_kernel() -> bool {
    Setting::Enabled.is_on() && Setting::TraceKernel.is_on()
}

fn new_table(room: Room, capacity: usize) -> Result<Arc<Table>> {
    let plan = room.plan();
    let memory = Words::zeroed(Table::words_for(capacity, plan.record_words))?;
    Ok(Arc::new(Table::new(memory, plan.record_words, plan.when_full), GFP_KERNEL)?)
}

fn boot_table_size() -> usize {
    let asked = params::table_size();
    let size = asked.clamp(BOOT_TABLE_SIZE_MIN, TABLE_SIZE_MAX as isize);
    if size != asked {
        print::warning(format_args!(
            "table_size={asked} is not from {BOOT_TABLE_SIZE_MIN} to {TABLE_SIZE_MAX}; using {size}"
        ));
        params::set_table_size(size);
    }
    size as usize
}

impl Recorder {
    pub(crate) fn new() -> Result<Arc<Self>> {
        let mut rooms = [const { RcuCell::empty() }; Room::ALL.len()];
        for (cell, &room) in rooms.iter_mut().zip(Room::ALL) {
            let capacity = if room == Room::Boot { boot_table_size() } else { room.plan().capacity };
            *cell = RcuCell::new(new_table(room, capacity)?);
        }
        let recorder = Self { state: Word::new(BOOT), boot_end: Word::new(0), shutdown_start: Word::new(0), rooms };
        Ok(Arc::new(recorder, GFP_KERNEL)?)
    }

    #[inline(always)]
    pub(crate) fn phase(&self) -> Phase {
        match self.state.get() {
            BOOT => Phase::Boot,
            RUN => Phase::Run,
            _ => Phase::Shutdown,
        }
    }

    /// Enters `phase`, unless the shutdown is final.
    pub(crate) fn enter(&self, phase: Phase) {
        self.change_state(match phase {
            Phase::Boot => BOOT,
            Phase::Run => RUN,
            Phase::Shutdown => SHUTDOWN,
        });
    }

    /// Enters the shutdown phase for good.
    pub(crate) fn enter_final_shutdown(&self) {
        self.change_state(FINAL);
    }

    fn change_state(&self, new: u64) {
        let mut old = self.state.get();
        while old != FINAL && old != new {
            let now = Here::now().origin.time;
            if old < SHUTDOWN && new >= SHUTDOWN {
                // Before the phase changes, so that nothing of the new shutdown is cleared.
                self.clear(Phase::Shutdown);
                self.shutdown_start.set(now);
            }
            if old == BOOT && new == RUN {
                self.boot_end.set(now);
            }
            match self.state.swap_if(old, new) {
                Ok(()) => return,
                Err(found) => old = found,
            }
        }
    }

    pub(crate) fn clear(&self, phase: Phase) {
        for &room in Room::ALL.iter().filter(|room| room.plan().phase == phase) {
            self.with_table(room, Table::clear);
        }
    }

    /// Replaces a room's table with an empty one. It sleeps.
    pub(crate) fn resize(&self, room: Room, capacity: usize) -> Result {
        let table = new_table(room, capacity)?;
        if let Some(old) = self.rooms.get(room as usize).ok_or(EINVAL)?.replace(Some(table.clone())) {
            table.inherit(old.tally().pushes());
        }
        Ok(())
    }

    /// Runs `body`, which must not sleep, on a room's table.
    #[inline(always)]
    pub(crate) fn with_table<R>(&self, room: Room, body: impl FnOnce(&Table) -> R) -> Option<R> {
        self.rooms.get(room as usize)?.with(
            #[inline(always)]
            |table| body(&table),
        )
    }

    /// A room's table, for a reader that may sleep.
    pub(crate) fn table(&self, room: Room) -> Result<Arc<Table>> {
        self.rooms.get(room as usize).and_then(RcuCell::get).ok_or(EINVAL)
    }

    /// Returns false if the room is full.
    pub(crate) fn record(&self, room: Room, event: &Event<'_>) -> bool {
        self.record_inline(room, event)
    }

    /// The same, compiled into a caller that runs often enough to be worth the space.
    #[inline(always)]
    pub(crate) fn record_inline(&self, room: Room, event: &Event<'_>) -> bool {
        let pushed = self.with_table(
            room,
            #[inline(always)]
            |table| table.push(event),
        );
        pushed == Some(true)
    }

    /// Records each marker of `written`.
    pub(crate) fn mark(&self, written: &[u8]) {
        for marker in marker::parse(written) {
            self.mark_one(marker.process, marker.event);
        }
    }

    pub(crate) fn mark_from_kernel(&self, written: &[u8]) {
        if Setting::TraceKernel.is_on() {
            self.mark(written);
        }
    }

    pub(crate) fn mark_one(&self, process: Option<&[u8]>, text: &[u8]) {
        if !Setting::Enabled.is_on() {
            return;
        }
        let here = Here::now();
        let comm = here.comm();
        let name = process.unwrap_or(&comm);
        let event = Event { origin: here.origin, kind: Kind::Marker, numbers: &here.row_numbers(), name, text };
        self.record(self.phase().markers(), &event);
        if Setting::Debugging.is_on() {
            let name = process.unwrap_or(crate::text::until_nul(&comm));
            print::info(format_args!("{}: {}", Escaped(name), Escaped(text)));
        }
    }

    /// Records a row of the log on the kernel's behalf.
    pub(crate) fn milestone(&self, kind: Kind, text: &[u8]) {
        if tracing_kernel() {
            let here = Here::now();
            let room = if kind == Kind::Stage { Room::Stages } else { self.phase().milestones() };
            self.record(
                room,
                &Event { origin: here.origin, kind, numbers: &here.row_numbers(), name: b"kernel", text },
            );
        }
    }
}
