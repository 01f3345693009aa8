// SPDX-License-Identifier: GPL-2.0

//! The storage that grows, and the two jobs that keep room in it. Recording only ever asks for the first of them.

use super::buffer::{Buffer, CHUNK};
use super::losses::Losses;
use super::open_spans::OpenSpans;
use super::phase::Phase;
use super::tables::{BufferId, Contents, TableId};
use super::thinning::{self, Thinner};
use crate::record::event::{Event, Stored, RECORD_MAX, SPAN_WORDS};
use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::memory::{self, Words};
use crate::sys::work::{Job, Work};
use crate::sys::{cpu, here, params::Setting, rcu::RcuCell, task, word::Word};
use crate::table::{self, Found, Tally, WhenFull};
use kernel::{prelude::*, sync::Arc, time};

type Table = table::Table<Words>;

const KIB: u64 = 1024 / 8;
/// No buffer takes more than this by itself, however much RAM there is.
const SHARE_MAX: u64 = 512 * 1024 * KIB;
const WAITS_MAX: u32 = 10_000_000;
/// What a thread may need all at once, when it is found alive or is signalled with all of the others.
const WORDS_FOR_A_THREAD: u64 = 48;
/// A buffer that asks for more room this soon gets twice the margin.
const HASTE_NS: u64 = 100_000_000;
const RETRY_MS: u32 = 100;
const PRELUDE_MIN: usize = 128;

/// A buffer, and how it is kept in room. Sizes are in words.
pub(super) struct Growing {
    pub(super) buffer: Buffer,
    holds: u64,
    thin_at: Word,
    /// The room that it should always have.
    margin: Word,
    extended: Word,
}

impl Growing {
    /// What a buffer holds without giving anything up. The rest of its share takes what comes during a thinning.
    pub(super) fn holds(id: BufferId) -> u64 {
        let share = |part: u64| (memory::total() / 8 / part).min(SHARE_MAX) / 10 * 7;
        match (id.contents, Setting::WaitTableSize.get().min(WAITS_MAX)) {
            (Contents::Waits, asked @ 1..) if id.phase == Phase::Boot => u64::from(asked) * (id.longest() as u64 + 1),
            (Contents::Waits, _) => share(16),
            (Contents::Work, _) => share(32),
            (Contents::Load, _) => share(64),
            (Contents::Topics, _) => share(256),
        }
    }

    fn new(id: BufferId) -> Result<Arc<Self>> {
        let (holds, cpus) = (Self::holds(id), u64::from(cpu::online_count()));
        let margin = match id.contents {
            Contents::Waits => (96 + 32 * cpus) * KIB,
            Contents::Work => (32 + 8 * cpus) * KIB + task::count() * WORDS_FOR_A_THREAD,
            Contents::Load => (24 + 8 * cpus) * KIB,
            Contents::Topics => 32 * KIB,
        };
        let buffer = Buffer::new(holds / 7 * 10 + 4 * CHUNK, id.longest());
        let [thin_at, margin, extended] = [holds + holds / 32, margin, 0].map(Word::new);
        Ok(Arc::new(Self { buffer, holds, thin_at, margin, extended }, GFP_KERNEL)?)
    }

    pub(super) fn held(&self) -> u64 {
        let held = self.buffer.held();
        held.end.saturating_sub(held.start)
    }

    fn needs_thinning(&self) -> bool {
        self.held() >= self.thin_at.get()
    }

    fn extend(&self, least_margin: u64) -> Option<()> {
        let (buffer, now) = (&self.buffer, here::now());
        if self.needs_thinning() {
            return buffer.extend(u64::MAX);
        }
        let mut margin = self.margin.get().max(least_margin).max(self.held() / 8);
        if buffer.room() <= margin {
            if self.held() > 0 && now < self.extended.get() + HASTE_NS {
                margin = (2 * margin).min(self.holds / 4).max(margin);
                self.margin.set(margin);
            }
            self.extended.set(now);
            buffer.extend(margin + margin / 2)?;
        }
        let until_thinning = self.thin_at.get().saturating_sub(self.held());
        match buffer.room().checked_sub(margin) {
            Some(spare @ 1..) => buffer.set_alarm(spare.min(until_thinning)),
            // The ring is whole. If the next thinning is beyond it, there is nothing more to be done.
            _ if until_thinning < buffer.room() => buffer.set_alarm(until_thinning),
            _ => {}
        }
        Some(())
    }
}

pub(crate) struct Room {
    pub(super) buffers: [RcuCell<Growing>; BufferId::ALL.len()],
    pub(super) losses: [Losses; TableId::ALL.len()],
    pub(super) spans: OpenSpans,
    /// The stops that ended outside a shutdown.
    pub(super) prelude: RcuCell<Table>,
    /// With more threads than this, there may not be room for all of them to be signalled at once.
    pub(super) threads_allowed_for: Word,
    /// Keeps clearing, thinning and reading apart. Recording never takes it, and nor does growth.
    pub(super) clearing: BoxedMutex<()>,
    growing: BoxedMutex<()>,
}

/// All of these sleep.
impl Room {
    pub(super) fn new() -> Result<Arc<Self>> {
        let room = try_init!(Self {
            buffers: [const { RcuCell::empty() }; BufferId::ALL.len()],
            losses <- pin_init::init_array_from_fn(|_| Losses::default()),
            spans: OpenSpans::new(),
            prelude: RcuCell::empty(),
            threads_allowed_for: Word::new(0),
            clearing: boxed_mutex!(())?,
            growing: boxed_mutex!(())?,
        });
        let room = Arc::init(room, GFP_KERNEL)?;
        room.renew(Phase::Boot).map(|()| room)
    }

    /// Gives a phase new buffers. What the old ones held counts as cleared. The caller holds `clearing`.
    pub(super) fn renew(&self, phase: Phase) -> Result {
        let mut renewed = Ok(());
        for (id, cell) in BufferId::ALL.iter().zip(&self.buffers).filter(|(id, _)| id.phase == phase) {
            let new = Growing::new(*id).inspect_err(|&error| renewed = Err(error));
            if let Some(old) = cell.replace(new.ok()) {
                old.buffer.scan(old.buffer.held(), &mut || false, &mut |tag, _| {
                    self.losses.get(usize::from(tag)).inspect(|losses| losses.add_cleared());
                });
            }
        }
        self.threads_allowed_for.set(0);
        self.grow().ok_or(ENOMEM).and(renewed)
    }

    /// Fails if any part found no memory.
    fn grow(&self) -> Option<()> {
        let _growing = self.growing.lock();
        let threads = task::count();
        let mut grown = self.grow_with_crowd(threads).and(self.spans.extend(0));
        for (id, cell) in BufferId::ALL.iter().zip(&self.buffers) {
            let takes_signals = (id.phase, id.contents) == (Phase::Shutdown, Contents::Work);
            let margin = if takes_signals { threads * WORDS_FOR_A_THREAD } else { 0 };
            grown = cell.get().map_or(Some(()), |growing| growing.extend(margin)).and(grown);
        }
        grown
    }

    /// One kill(2) can signal every process, with no chance for this job to run in between.
    fn grow_with_crowd(&self, threads: u64) -> Option<()> {
        if threads <= self.threads_allowed_for.get() {
            return Some(());
        }
        let newcomers = threads / 8 + 24;
        let mut processes = newcomers as usize;
        task::for_each(|task| processes += usize::from(task.tid() == task.pid() && !task.is_kernel_thread()));
        self.spans.extend(processes)?;
        if self.prelude.get().is_none_or(|prelude| prelude.capacity() < processes as u64) {
            let words = Words::zeroed(Table::words_for((2 * processes).max(PRELUDE_MIN), SPAN_WORDS)).ok()?;
            let prelude = Arc::new(Table::new(words, SPAN_WORDS, WhenFull::Wrap), GFP_KERNEL).ok()?;
            if let Some(old) = self.prelude.replace(Some(prelude.clone())) {
                for_each_in(&old, |stop| _ = prelude.push(stop));
            }
        }
        self.threads_allowed_for.set(threads + newcomers);
        Some(())
    }

    fn to_be_thinned(&self) -> impl Iterator<Item = Arc<Growing>> + '_ {
        self.buffers.iter().filter_map(RcuCell::get).filter(|growing| growing.needs_thinning())
    }
}

/// Visits a table's events, oldest first.
pub(super) fn for_each_in(table: &Table, mut visit: impl FnMut(&Event<'_>)) -> Tally {
    let mut copy = [0; RECORD_MAX];
    for ticket in table.tickets() {
        if table.read(ticket, &mut copy) == Found::Record {
            Stored::decode(&copy).inspect(|event| visit(event));
        }
    }
    table.tally()
}

/// Waits for a writer, which cannot sleep and so is soon done, unless its CPU has stopped for good.
pub(super) fn patience() -> impl FnMut() -> bool {
    let mut naps = 0..2000;
    move || naps.next().inspect(|_| time::delay::fsleep(time::Delta::from_millis(1))).is_some()
}

/// Adds memory. It never waits for a reader, as the thinning must.
pub(super) struct Growth {
    room: Arc<Room>,
    thinning: Work<Thinning>,
}

impl Growth {
    pub(super) fn new(room: &Arc<Room>) -> Result<Arc<Self>> {
        let thinning = Work::new(Arc::new(Thinning(room.clone()), GFP_KERNEL)?)?;
        Ok(Arc::new(Self { room: room.clone(), thinning }, GFP_KERNEL)?)
    }
}

impl Job for Growth {
    const URGENT: bool = true;

    fn run(&self) -> Option<u32> {
        let grown = self.room.grow();
        if self.room.to_be_thinned().next().is_some() {
            self.thinning.schedule(0);
        }
        grown.is_none().then_some(RETRY_MS)
    }
}

struct Thinning(Arc<Room>);

impl Job for Thinning {
    const URGENT: bool = true;

    fn run(&self) -> Option<u32> {
        struct Books<'a, F>(&'a Room, F);
        impl<F: FnMut() -> bool> Thinner for Books<'_, F> {
            fn pause(&mut self) {
                cpu::yield_now();
            }

            fn wait(&mut self) -> bool {
                self.1()
            }

            fn lost(&mut self, tag: u8, event: &Event<'_>, length: u64) {
                self.0.losses.get(usize::from(tag)).inspect(|losses| losses.add(event.completed(), length));
            }
        }

        let room = &self.0;
        let clearing = room.clearing.lock();
        for growing in room.to_be_thinned() {
            let (holds, held) = (growing.holds, growing.held());
            let thinned = thinning::thin(&growing.buffer, &mut Books(room, patience()));
            // After a failure, it takes more records to be worth another try.
            growing.thin_at.set(thinned.map_or(held + holds / 8 + CHUNK, |()| holds + holds / 32));
        }
        drop(clearing);
        match room.grow() {
            None => Some(RETRY_MS),
            Some(()) => room.to_be_thinned().next().map(|_| 0),
        }
    }
}
