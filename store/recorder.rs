// SPDX-License-Identifier: GPL-2.0

//! The tables and the phase: where every source puts its events.
//!
//! Recording works in any context. It takes no lock, allocates nothing and never sleeps.

use super::boot_id::{BootId, KnownId, Signature};
use super::buffer::Priority;
use super::holders::Holders;
use super::phase::{Phase, Phases};
use super::reserved::{mirror::Mirror, region::NothingRecovered};
use super::room::{Growth, Room};
use super::tables::{BufferId, Storage, TableId};
use super::thinning::own_length;
use crate::record::event::{Author, Event, Inlined, Labelled, CPU_BITS, TID_BITS};
use crate::record::kind::{self, Fields, Kind};
use crate::record::schema::Role;
use crate::sys::params::{self, Setting};
use crate::sys::rcu::{self, RcuCell, Section};
use crate::sys::{
    cpu, here, kernel_log, memory::Words, origin::Origin, print, system, task, word::Word, work::OnDemand,
};
use crate::table::{self, Record};
use kernel::{prelude::*, sync::Arc};

pub(crate) type Table = table::Table<Words>;

pub(crate) const TABLE_SIZE_MAX: u32 = 1_000_000;
const BOOT_TABLE_SIZE_MIN: isize = 500;
/// When growth falls behind, the last of the room is for what is this long.
const LONG_NS: u64 = 10_000_000;

/// Hears of markers and phases as they are recorded, in any context.
pub(crate) trait Observer: Send + Sync + 'static {
    fn marker(&self, process: &[u8], event: &[u8]);
    fn phase(&self, phase: Phase);
}

pub(crate) struct Recorder {
    pub(crate) phases: Phases,
    /// Those of a fixed size. The others' places are empty.
    pub(super) tables: [RcuCell<Table>; TableId::ALL.len()],
    pub(super) room: Arc<Room>,
    pub(super) growth: OnDemand<Growth>,
    /// Spans that found no free slot.
    pub(crate) unopened: Word,
    pub(crate) holders: Holders,
    boot_id: KnownId,
    pub(super) mirror: Result<KBox<Mirror>, NothingRecovered>,
    /// As they were when the module was loaded.
    pub(crate) clock_offsets: kernel_log::ClockOffsets,
    pub(super) observer: RcuCell<KBox<dyn Observer>>,
}

/// Whether the kernel's own sources record.
#[inline(always)]
pub(crate) fn tracing_kernel() -> bool {
    Setting::Enabled.is_on() && Setting::TraceKernel.is_on()
}

/// A table of fixed size, in `memory`.
fn table_in(memory: Words, id: TableId) -> Result<Arc<Table>> {
    let Storage::Fixed(_, when_full) = id.plan().storage else {
        return Err(EINVAL);
    };
    Ok(Arc::new(Table::new(memory, id.plan().record_words, when_full), GFP_KERNEL)?)
}

/// A table in pages of its own, which are freed when it is replaced.
pub(super) fn new_table(id: TableId, capacity: usize) -> Result<Arc<Table>> {
    table_in(Words::zeroed(Table::words_for(capacity, id.plan().record_words))?, id)
}

/// Those that are never replaced share their pages, so that each does not waste the end of its last one.
fn new_tables() -> Result<[RcuCell<Table>; TableId::ALL.len()]> {
    let shared_words = |id: TableId| match id.plan().storage {
        _ if matches!(id, TableId::Boot | TableId::Run) || TableId::OF_CALLS.contains(&id) => 0,
        Storage::Fixed(capacity, _) => Table::words_for(capacity, id.plan().record_words),
        Storage::Grows(_) => 0,
    };
    let mut shared = Words::zeroed(TableId::ALL.iter().copied().map(shared_words).sum())?;
    let mut tables = [const { RcuCell::empty() }; TableId::ALL.len()];
    for (cell, &id) in tables.iter_mut().zip(TableId::ALL) {
        match (id.plan().storage, shared_words(id)) {
            (Storage::Fixed(capacity, _), _) if id == TableId::Run => *cell = RcuCell::new(new_table(id, capacity)?),
            _ if id == TableId::Boot => *cell = RcuCell::new(new_table(id, boot_table_size())?),
            (_, 0) => {}
            (_, words) => *cell = RcuCell::new(table_in(shared.split_off(words)?, id)?),
        }
    }
    Ok(tables)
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
        const { assert!(task::TID_LIMIT <= 1 << TID_BITS && cpu::LIMIT <= 1 << CPU_BITS) };
        let (tables, room) = (new_tables()?, Room::new()?);
        let boot_id = system::boot_id().ok().map(BootId);
        let mirror = Mirror::start(boot_id.or(system::provisional_boot_id().map(BootId)))?;
        let recorder = Self {
            phases: Phases::default(),
            tables,
            growth: OnDemand::new(Growth::new(&room)?)?,
            room,
            unopened: Word::new(0),
            holders: Holders::default(),
            boot_id: KnownId::new(boot_id),
            mirror,
            clock_offsets: kernel_log::clock_offsets(),
            observer: RcuCell::empty(),
        };
        recorder.heartbeat();
        Ok(Arc::new(recorder, GFP_KERNEL)?)
    }

    /// Built in, it starts before the boot has an id. It sleeps.
    pub(crate) fn learn_boot_id(&self) {
        if let Some(id) = (!cfg!(MODULE) && self.boot_id.get().is_none()).then(system::boot_id).and_then(Result::ok) {
            self.boot_id.set(BootId(id));
            self.mirror().inspect(|mirror| mirror.name_boot(id));
        }
    }

    /// Names the boot on the console, through `print`.
    pub(crate) fn sign(&self, print: fn(core::fmt::Arguments<'_>)) {
        if let Some(boot) = self.boot_id.get() {
            print(format_args!("{}", Signature { boot, now: here::now() }));
        }
    }

    #[inline(always)]
    pub(crate) fn phase(&self) -> Phase {
        self.phases.current()
    }

    #[inline(always)]
    pub(super) fn mirror(&self) -> Option<&Mirror> {
        self.mirror.as_deref().ok()
    }

    pub(crate) fn has_reserved_memory(&self) -> bool {
        self.mirror.is_ok()
    }

    /// Leaves the time and the phase in reserved memory.
    pub(crate) fn heartbeat(&self) {
        self.mirror().inspect(|mirror| mirror.heartbeat(&self.phase_change()));
    }

    /// If there is reserved memory, runs `body` with a function that keeps an event among the long ones there.
    pub(crate) fn mirror_long(&self, body: impl FnOnce(&dyn Fn(&Event<'_>))) {
        if let Some(mirror) = self.mirror().filter(|_| tracing_kernel() && self.phase() != Phase::Run) {
            body(&|event| mirror.add_long(event));
        }
    }

    /// If there is reserved memory, has the next record of a kind spare the slots that are `in_use`, unless all are.
    /// Returns the slot that it will go to. The caller is the only one to record that kind.
    pub(crate) fn skip_reserved_slots(&self, kind: Kind, in_use: &dyn Fn(usize) -> bool) -> Option<usize> {
        self.mirror()?.skip(TableId::usual(kind, self.phase())?, in_use)
    }

    pub(super) fn phase_change(&self) -> Event<'static> {
        let dropped = |id| self.with_table(id, Table::refused).unwrap_or(0);
        let change = kind::PhaseChange {
            name: self.phase().label().as_bytes(),
            boot_end: self.phases.boot_end(),
            shutdown_start: self.phases.shutdown_start(),
            boot_dropped: dropped(TableId::Boot),
            shutdown_dropped: dropped(TableId::Shutdown),
        };
        Event::new(here::origin(), change)
    }

    /// Takes the place of any other observer. It sleeps.
    pub(crate) fn observe(&self, observer: impl Observer) -> Result {
        let observer: KBox<dyn Observer> = KBox::new(observer, GFP_KERNEL)?;
        self.observer.replace(Some(Arc::new(observer, GFP_KERNEL)?));
        Ok(())
    }

    /// It sleeps.
    pub(crate) fn stop_observing(&self) {
        self.observer.replace(None);
    }

    /// Makes the tables of the chosen probes, unless they are there. One caller at a time; it sleeps.
    pub(crate) fn make_room_for_calls(&self) -> Result {
        for id in TableId::OF_CALLS {
            let cell = self.tables.get(id as usize).filter(|cell| cell.get().is_none());
            if let (Some(cell), Storage::Fixed(capacity, _)) = (cell, id.plan().storage) {
                cell.replace(Some(new_table(id, capacity)?));
            }
        }
        Ok(())
    }

    /// Asks for more room if there are many more threads than there were.
    #[inline(always)]
    pub(crate) fn watch_crowd(&self) {
        if task::count() > self.room.threads_allowed_for.get() {
            self.growth.ask();
        }
    }

    /// Runs `body`, which must not sleep, on a table of fixed size.
    pub(crate) fn with_table<R>(&self, id: TableId, body: impl FnOnce(&Table) -> R) -> Option<R> {
        self.tables.get(id as usize)?.with(|table| body(&table))
    }

    /// A table, for a reader that may sleep.
    pub(crate) fn table(&self, id: TableId) -> Result<Arc<Table>> {
        self.tables.get(id as usize).and_then(RcuCell::get).ok_or(EINVAL)
    }

    /// Records one of the kernel's events where its kind is declared to go, if the phase has a table for it.
    #[inline(always)]
    pub(crate) fn record(&self, event: Event<'_>) {
        self.record_apart_if(false, event);
    }

    /// The same, but in its kind's second group if it is to be set `apart`.
    #[inline(always)]
    pub(crate) fn record_apart_if(&self, apart: bool, event: Event<'_>) {
        self.destination(apart, event.kind).inspect(|&id| self.store(id, &event));
    }

    /// The same, for a fact of some `length` whose table grows. It is compiled into its caller, which runs often.
    #[inline(always)]
    pub(crate) fn record_inline<'a, F: Fields<'a>>(&self, apart: bool, origin: Origin, fact: F, length: u64) {
        if let Some(id) = self.destination(apart, F::KIND) {
            let taken = rcu::section(
                #[inline(always)]
                |section| self.append(section, id, &Event::new(origin, fact), F::KIND, length),
            );
            if !taken {
                self.lose(id, origin.time, length);
            }
            if let Some(mirror) = self.mirror() {
                // Made again, so that the first can stay in registers.
                mirror.add(id, &Event::new(origin, fact), taken);
            }
        }
    }

    /// Records an event as part of `phase`, whatever the present one is.
    #[inline(always)]
    pub(crate) fn record_during(&self, phase: Phase, event: Event<'_>) {
        TableId::usual(event.kind, phase).inspect(|&id| self.store(id, &event));
    }

    /// Like [`Self::record_inline`], whether or not the kernel's sources record.
    #[inline(always)]
    pub(super) fn record_marker(&self, origin: Origin, usage: [u64; 4], marker: kind::Marker<'_>) {
        match TableId::usual(Kind::Marker, self.phase()) {
            Some(id) if self.mirror().is_some() => self.store(id, &Event::row(origin, usage, marker)),
            Some(id) => rcu::section(
                #[inline(always)]
                |section| _ = self.push(section, id, &Inlined(&Event::row(origin, usage, marker), Kind::Marker)),
            ),
            None => {}
        }
    }

    /// Like [`Self::record_inline`], for a row whose table is of fixed size.
    #[inline(always)]
    pub(crate) fn record_labelled<F: Fields<'static>>(&self, section: Section<'_>, row: Labelled<'_, F, impl Author>) {
        if let Some(id) = self.destination(false, F::KIND) {
            let taken = self.push(section, id, &row);
            if let Some(mirror) = self.mirror() {
                table::rarely();
                row.with_event(|event| mirror.add(id, &event, taken));
            }
        }
    }

    #[inline(always)]
    fn destination(&self, apart: bool, kind: Kind) -> Option<TableId> {
        let [usual, other] = kind.schema().groups;
        let phase = tracing_kernel().then(|| self.phase())?;
        if apart {
            TableId::of(other, phase)
        } else {
            TableId::of(usual, phase)
        }
    }

    #[inline(never)]
    pub(super) fn store(&self, id: TableId, event: &Event<'_>) {
        let grows = id.plan().buffer().is_some();
        let has_length =
            matches!(event.kind, Kind::Work | Kind::Timer) || matches!(event.kind.schema().role, Role::Span(_));
        let length = if has_length { own_length(event) } else { LONG_NS };
        let taken = rcu::section(|section| match grows {
            true => self.append(section, id, event, event.kind, length),
            false => self.push(section, id, &Inlined(event, event.kind)),
        });
        if grows && !taken {
            self.lose(id, event.completed(), own_length(event));
        }
        self.mirror().inspect(|mirror| mirror.add(id, event, taken));
    }

    /// Adds an event to a table that grows. Returns false if there is no room.
    #[inline(always)]
    fn append(&self, section: Section<'_>, id: TableId, event: &Event<'_>, kind: Kind, length: u64) -> bool {
        let cell = id.plan().buffer().and_then(|buffer| self.room.buffers.get(BufferId::index(buffer)));
        let Some(growing) = cell.and_then(|cell| cell.borrow(section)) else {
            return false;
        };
        let priority = if length < LONG_NS { Priority::Short } else { Priority::Long };
        let taken = growing.buffer.push(id as u8, Inlined(event, kind).words(), priority, &Inlined(event, kind));
        if growing.buffer.take_alarm() {
            self.growth.ask();
        }
        taken
    }

    pub(super) fn lose(&self, id: TableId, time: u64, length: u64) {
        self.room.losses.get(id as usize).inspect(|losses| losses.add(time, length));
    }

    /// Returns false if the table is full.
    #[inline(always)]
    fn push(&self, section: Section<'_>, id: TableId, record: &impl Record) -> bool {
        match self.tables.get(id as usize).and_then(|cell| cell.borrow(section)) {
            Some(table) => table.push(record),
            None => false,
        }
    }
}
