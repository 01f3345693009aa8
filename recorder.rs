// SPDX-License-Identifier: GPL-2.0

//! The tables and the phase: where every source puts its events.
//!
//! Recording works in any context. It takes no lock, allocates nothing and never sleeps.

use crate::event::Event;
use crate::kind::Kind;
use crate::ktrace::window::Window;
use crate::marker;
use crate::open_spans::OpenSpans;
use crate::reserved::{Keeper, NothingRecovered};
use crate::room::{Phase, Room};
use crate::sys::params::{self, Setting};
use crate::sys::{kernel_log, memory::Words, print, rcu::RcuCell, task::Here, word::Word};
use crate::table;
use crate::text::Escaped;
use kernel::{prelude::*, sync::Arc};

pub(crate) type Table = table::Table<Words>;

pub(crate) const TABLE_SIZE_MAX: u32 = 1_000_000;
pub(crate) const OPEN_SPANS: usize = 768;
const BOOT_TABLE_SIZE_MIN: isize = 500;
const PRELUDE_NS: u64 = 5_000_000_000;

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
    /// When the machine last came back from a shutdown, as in a soft reboot; 0 until then.
    resumed: Word,
    rooms: [RcuCell<Table>; Room::ALL.len()],
    pub(crate) spans: OpenSpans<Words>,
    /// Spans that found no free slot.
    pub(crate) unopened: Word,
    pub(crate) keeper: Option<KBox<Keeper>>,
    pub(crate) why_no_keeper: NothingRecovered,
    /// What turned the kernel log's times into ours when the module was loaded.
    pub(crate) log_clock_offset: i64,
    /// A count that a marker or a phase may open or close.
    pub(crate) window: RcuCell<Window>,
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
            let capacity = match (room, Setting::WaitTableSize.get()) {
                (Room::Boot, _) => boot_table_size(),
                (Room::BootWaits, asked @ 1..) => asked.min(10 * TABLE_SIZE_MAX) as usize,
                _ => room.plan().capacity,
            };
            *cell = RcuCell::new(new_table(room, capacity)?);
        }
        let (keeper, why_no_keeper) = match Keeper::start() {
            Ok(keeper) => (Some(KBox::new(keeper, GFP_KERNEL)?), NothingRecovered::Blank),
            Err(reason) => (None, reason),
        };
        let recorder = Self {
            state: Word::new(BOOT),
            boot_end: Word::new(0),
            shutdown_start: Word::new(0),
            resumed: Word::new(0),
            rooms,
            spans: OpenSpans::new(Words::zeroed(OpenSpans::<Words>::words_for(OPEN_SPANS))?),
            unopened: Word::new(0),
            keeper,
            why_no_keeper,
            log_clock_offset: kernel_log::clock_offset(),
            window: RcuCell::empty(),
        };
        recorder.heartbeat();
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

    /// Whether reboot(2) has been called, or the kernel has panicked.
    pub(crate) fn is_final(&self) -> bool {
        self.state.get() == FINAL
    }

    /// How far back a shutdown that begins at `start` reaches for its first stops. Never into the one before.
    pub(crate) fn prelude_of(&self, start: u64) -> u64 {
        start.saturating_sub(PRELUDE_NS).max(self.resumed.get())
    }

    /// Leaves the time and the phase in reserved memory.
    pub(crate) fn heartbeat(&self) {
        if let Some(keeper) = &self.keeper {
            self.with_phase_event(|event| keeper.keep_heartbeat(event));
        }
    }

    fn with_phase_event(&self, body: impl FnOnce(&Event<'_>)) {
        let [boot, shutdown] =
            [Room::Boot, Room::Shutdown].map(|room| self.with_table(room, Table::refused).unwrap_or(0));
        let numbers = &[self.boot_end.get(), self.shutdown_start.get(), boot, shutdown];
        let text = self.phase().label().as_bytes();
        body(&Event { origin: Here::now().origin, kind: Kind::Phase, numbers, name: b"", text });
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
            if old == SHUTDOWN && new == RUN {
                self.resumed.set(now);
            }
            match self.state.swap_if(old, new) {
                Ok(()) => return self.changed_state(old, new),
                Err(found) => old = found,
            }
        }
    }

    /// Notes who ended the boot or began the shutdown, which is where a critical path starts from.
    fn changed_state(&self, old: u64, new: u64) {
        self.window.with(|window| window.phase(self.phase()));
        self.heartbeat();
        if tracing_kernel() && old < SHUTDOWN && (old == BOOT || new >= SHUTDOWN) {
            let room = if new == RUN { Room::BootStalls } else { Room::ShutdownStalls };
            self.with_phase_event(|event| self.record(room, event));
        }
    }

    pub(crate) fn clear(&self, phase: Phase) {
        for &room in Room::ALL.iter().filter(|room| room.plan().phase == phase) {
            self.with_table(room, Table::clear);
            self.keeper.as_ref().inspect(|keeper| keeper.clear(room));
        }
    }

    pub(crate) fn is_full(&self, room: Room) -> bool {
        self.with_table(room, Table::is_full) == Some(true)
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

    #[inline(never)]
    pub(crate) fn record(&self, room: Room, event: &Event<'_>) {
        self.record_inline(room, event);
    }

    /// The same, compiled into a caller that runs often enough to be worth the space.
    #[inline(always)]
    pub(crate) fn record_inline(&self, room: Room, event: &Event<'_>) {
        let taken = self.push(room, event);
        if let Some(keeper) = &self.keeper {
            // A copy, so that the event itself can stay in registers.
            keeper.keep(room, &Event { ..*event }, taken);
        }
    }

    /// Stores a record in a room's table only. Returns false if that is full.
    #[inline(always)]
    pub(crate) fn push(&self, room: Room, record: &impl table::Record) -> bool {
        let pushed = self.with_table(
            room,
            #[inline(always)]
            |table| table.push(record),
        );
        pushed == Some(true)
    }

    /// Records each marker of `written`.
    pub(crate) fn mark(&self, written: &[u8]) {
        for marker in marker::parse(written) {
            self.mark_one(marker.process, marker.event);
        }
    }

    /// Records what another module passed to one of the functions in boottrace.h.
    pub(crate) fn record_for_module(&self, kind: Kind, text: &[u8]) {
        match kind {
            _ if !tracing_kernel() => {}
            Kind::Marker => self.mark(text),
            _ => self.record(
                self.phase().topics(),
                &Event { origin: Here::now().origin, kind, numbers: &[], name: b"", text },
            ),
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
        let name = || process.unwrap_or(crate::text::until_nul(&comm));
        self.window.with(|window| window.marker(name(), text));
        if Setting::Debugging.is_on() {
            print::info(format_args!("{}: {}", Escaped(name()), Escaped(text)));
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
