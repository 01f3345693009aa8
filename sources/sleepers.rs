// SPDX-License-Identifier: GPL-2.0

//! Records what each long wait is for, while it lasts. A job looks over the threads, so a wake-up costs no more.
//! A wait that is too short for that, and that its waker does not explain, gets a briefer look as it ends.

use super::awaited::{self, Object};
use super::threads::{Activity, ThreadState, Threads, PREEMPTED, SEEN, UNINTERRUPTIBLE};
use super::{hand_overs, privacy, wakers::is_followed};
use crate::record::{awaited::Awaited, cause::Cause, event::Event, kind, text::Line};
use crate::store::recorder::{tracing_kernel, Recorder};
use crate::store::{phase::Phase, tables::SLEEPERS_RESERVED};
use crate::sys::task::{self, Task};
use crate::sys::tracepoint::{self as point, Point};
use crate::sys::{cpu, here, origin::Origin, sleeping_lock::SleepingLock, word::Word, work::Job};
use kernel::sync::Arc;

pub(super) const PERIOD_MS: u32 = 200;
const AGE_MIN_NS: u64 = 100_000_000;
/// A shorter uninterruptible wait is not worth the name of its function.
const BLOCKED_MIN_NS: u64 = 4_000_000;
/// The rest are left for the next pass.
const RECORDS_PER_PASS: usize = 256;

pub(super) struct Sleepers {
    recorder: Arc<Recorder>,
    threads: Arc<Threads>,
    /// Whether the threads that were asleep before the hooks were armed have been given their state.
    has_older_ones: Word,
    /// Where the last pass stopped, or 0.
    resume_at: Word,
    /// The last thread that a sample found so, or 0. An interrupt cannot look at its files, and this job can.
    pub(super) busy_with_files: Word,
    /// The thread and its `left`, for the record in each slot of reserved memory.
    mirrored: [[Word; 2]; SLEEPERS_RESERVED],
}

impl Sleepers {
    pub(super) fn new(recorder: Arc<Recorder>, threads: Arc<Threads>) -> Self {
        let mirrored = core::array::from_fn(|_| Default::default());
        Self {
            recorder,
            threads,
            has_older_ones: Word::new(0),
            resume_at: Word::new(0),
            busy_with_files: Word::new(0),
            mirrored,
        }
    }

    /// A task's stack does not show that it waits for a lock, since the kernel hides those frames with the scheduler's.
    pub(super) fn points() -> [Point<Self>; 2] {
        [point::contention_end(), point::contention_begin()]
    }

    fn pass(&self) {
        if self.has_older_ones.add(1) == 0 {
            task::for_each(|task| {
                if is_followed(task)
                    && task.asleep().is_some_and(|uninterruptible| is_of_interest(task, uninterruptible))
                {
                    self.threads.state_rarely(task.tid());
                }
            });
        }
        let (now, first, mut recorded) = (here::now(), self.resume_at.take() as usize, 0);
        self.threads.for_each(|index, thread| {
            let left = thread.left.get();
            if left & (SEEN | UNINTERRUPTIBLE) == SEEN | UNINTERRUPTIBLE {
                self.renew_holder(thread.id.get() as u32, now);
            }
            if left & (PREEMPTED | SEEN) != 0 || index < first || recorded == RECORDS_PER_PASS {
                return;
            }
            if now.saturating_sub(self.threads.since(left)) >= AGE_MIN_NS {
                let tid = thread.id.get() as u32;
                recorded +=
                    usize::from(task::with_thread(tid, |task| self.look_at(task, &thread, left)).flatten().is_some());
                if recorded == RECORDS_PER_PASS {
                    self.resume_at.set(index as u64);
                }
                cpu::yield_now();
            }
        });
    }

    #[inline(never)]
    fn record_newest_file(&self, task: Task<'_>) {
        let mut path = Object::default();
        awaited::newest_file(task, &mut path);
        if !path.is_empty() {
            self.recorder.record(Event::new(Origin { tid: task.tid(), ..here::origin() }, kind::Open { path: &path }));
        }
    }

    /// Records the wait that began with `left`, if that is still in progress.
    #[inline(never)]
    fn look_at(&self, task: Task<'_>, thread: &ThreadState<'_>, left: u64) -> Option<()> {
        let (tid, uninterruptible) = (task.tid(), task.asleep()?);
        // The scheduler's hook just stores to this word, so whichever comes first, the next wait starts out unseen.
        let mark_seen =
            || (thread.id.get() == tid.into()).then(|| thread.left.swap_if(left, left | SEEN).ok()).flatten();
        if !is_of_interest(task, uninterruptible) {
            mark_seen();
            return None;
        }
        let (site, mut object) = (awaited::site(task), Object::default());
        let described = awaited::describe(task, &site, uninterruptible, &mut object);
        let in_flush = site.starts_with(b"__flush_work") || site.starts_with(b"flush_work");
        let (mut on, holder) = self.holder(tid, in_flush).unwrap_or((described, 0));
        let buffer = &mut [0; 32];
        if let Some(source) = self.awaited_lock(tid).and_then(|lock| lock.frozen_file_system(buffer)) {
            on = Awaited::Frozen;
            if object.is_empty() {
                object = privacy::name(source);
            }
        }
        // If it has run meanwhile, it is either not asleep or has left its CPU again.
        task.asleep().and_then(|_| mark_seen())?;
        self.choose_reserved_slot(tid, left);
        let origin = Origin { time: self.threads.since(left), cpu: cpu::current(), tid };
        self.recorder
            .record(Event::new(origin, kind::Asleep { site: &site, object: &object, on, uninterruptible, holder }));
        if holder != 0 {
            self.recorder.holders.note(tid, (on, holder), here::now());
        }
        Some(())
    }

    #[inline(never)]
    fn awaited_lock(&self, tid: u32) -> Option<SleepingLock> {
        let [.., flags, address] = self.threads.during(Activity::AwaitsLock, tid)?.words;
        Some(SleepingLock { address: address.get() as usize, flags: flags.get() as u32 })
    }

    /// If a thread waits for a lock, or is `in_flush`: which, and for whom or else 0.
    #[inline(never)]
    fn holder(&self, tid: u32, in_flush: bool) -> Option<(Awaited, u32)> {
        match self.awaited_lock(tid) {
            Some(lock) => Some((Awaited::Mutex, lock.holder().unwrap_or(0))),
            None => in_flush.then(|| (Awaited::Work, hand_overs::worker_for(&self.threads, tid).unwrap_or(0))),
        }
    }

    /// A lock may pass from one holder to the next while a thread waits for it.
    fn renew_holder(&self, tid: u32, now: u64) {
        let in_flush = matches!(self.recorder.holders.of(tid, now), Some((Awaited::Work, _)));
        if let Some(found) = self.holder(tid, in_flush).filter(|found| found.1 != 0) {
            self.recorder.holders.note(tid, found, now);
        }
    }

    /// `task` is about to run again after `wait`, which began with `left`. Returns what it waited for, if that matters.
    #[inline(always)]
    pub(super) fn look_back(&self, task: Task<'_>, left: u64, wait: kind::Wait) -> Option<Awaited> {
        let (tid, uninterruptible) = (task.tid(), wait.uninterruptible);
        let needs_cause = match wait.cause {
            Cause::Io => false,
            _ if uninterruptible => wait.asleep_ns >= BLOCKED_MIN_NS,
            cause => cause != Cause::Task && !task.is_kernel_thread(),
        };
        let call = needs_cause.then(|| task.system_call())?;
        let on = match awaited::by_call(call) {
            _ if self.awaited_lock(tid).is_some() => Awaited::Mutex,
            // Every start of a program would have one.
            Awaited::Child if uninterruptible => return None,
            _ if uninterruptible => Awaited::Other,
            on => on,
        };
        if left & SEEN == 0 {
            let site =
                if matches!(on, Awaited::Mutex | Awaited::Other) { awaited::site(task) } else { Line::default() };
            let origin = Origin { time: self.threads.since(left), cpu: cpu::current(), tid };
            let asleep = kind::Asleep { site: &site, object: b"", on, uninterruptible, holder: 0 };
            self.recorder.record_apart_if(true, Event::new(origin, asleep));
        }
        Some(on)
    }

    /// Passes over the records of waits that are still in progress, or a daemon that wakes each second would soon
    /// push out the thread that is stuck.
    fn choose_reserved_slot(&self, tid: u32, left: u64) {
        let is_in_progress = |slot: usize| {
            self.mirrored.get(slot).is_some_and(|[tid, left]| self.threads.left(tid.get() as u32) == Some(left.get()))
        };
        let slot = self.recorder.skip_reserved_slots(kind::Kind::Asleep, &is_in_progress);
        if let Some([own_tid, own_left]) = slot.and_then(|slot| self.mirrored.get(slot)) {
            own_tid.set(tid.into());
            own_left.set(left | SEEN);
        }
    }
}

/// A kernel thread with nothing to do sleeps interruptibly, or as idle.
fn is_of_interest(task: Task<'_>, uninterruptible: bool) -> bool {
    uninterruptible || !task.is_kernel_thread()
}

impl Job for Sleepers {
    fn run(&self) -> Option<u32> {
        if tracing_kernel() && self.recorder.phase() != Phase::Run {
            self.pass();
            task::with_thread(self.busy_with_files.take() as u32, |task| self.record_newest_file(task));
        }
        Some(PERIOD_MS)
    }
}

impl point::OnContention for Sleepers {
    fn contends(&self, lock: SleepingLock) {
        if lock.spins() {
            return;
        }
        let tid = here::running_tid();
        let known = self.threads.during(Activity::AwaitsLock, tid).map(|slot| slot.words);
        if let Some([.., flags, address]) = known.or_else(|| self.threads.begin(Activity::AwaitsLock, tid)) {
            flags.set(lock.flags.into());
            address.set(lock.address as u64);
        }
    }
}

impl point::OnContentionDone for Sleepers {
    fn contended(&self, lock: usize) {
        // The wait for a mutex may have waits for spinlocks within it.
        let slot = self.threads.during(Activity::AwaitsLock, here::running_tid());
        slot.filter(|slot| matches!(slot.words, [.., awaited] if awaited.get() == lock as u64)).map(Threads::end);
    }
}
