// SPDX-License-Identifier: GPL-2.0

//! Records what each long wait is for, while it lasts. A job looks over the threads, so a wake-up costs no more.

use super::awaited::{self, Object};
use super::threads::{Activity, ThreadState, Threads, PREEMPTED, SEEN};
use super::wakers::is_followed;
use crate::record::{awaited::Awaited, event::Event, kind};
use crate::store::recorder::{tracing_kernel, Recorder};
use crate::store::{phase::Phase, tables::SLEEPERS_RESERVED};
use crate::sys::task::{self, Task};
use crate::sys::tracepoint::{self as point, Point};
use crate::sys::{cpu, here, origin::Origin, word::Word, work::Job};
use kernel::sync::Arc;

pub(super) const PERIOD_MS: u32 = 200;
const AGE_MIN_NS: u64 = 100_000_000;
/// The rest are left for the next pass.
const RECORDS_PER_PASS: usize = 256;

pub(super) struct Sleepers {
    recorder: Arc<Recorder>,
    threads: Arc<Threads>,
    /// Whether the threads that were asleep before the hooks were armed have been given their state.
    has_older_ones: Word,
    /// Where the last pass stopped, or 0.
    resume_at: Word,
    /// The thread and its `left`, for the record in each slot of reserved memory.
    mirrored: [[Word; 2]; SLEEPERS_RESERVED],
}

impl Sleepers {
    pub(super) fn new(recorder: Arc<Recorder>, threads: Arc<Threads>) -> Self {
        let mirrored = core::array::from_fn(|_| Default::default());
        Self { recorder, threads, has_older_ones: Word::new(0), resume_at: Word::new(0), mirrored }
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
        let on = match self.threads.during(Activity::AwaitsLock, tid) {
            Some(_) => Awaited::Mutex,
            None => awaited::describe(task, &site, uninterruptible, &mut object),
        };
        // If it has run meanwhile, it is either not asleep or has left its CPU again.
        task.asleep().and_then(|_| mark_seen())?;
        self.choose_reserved_slot(tid, left);
        let origin = Origin { time: self.threads.since(left), cpu: cpu::current(), tid };
        self.recorder.record(Event::new(origin, kind::Asleep { site: &site, object: &object, on, uninterruptible }));
        Some(())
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
        }
        Some(PERIOD_MS)
    }
}

impl point::OnContention for Sleepers {
    fn contends(&self, lock: usize, sleeps: bool) {
        if !sleeps {
            return;
        }
        let tid = here::running_tid();
        let known = self.threads.during(Activity::AwaitsLock, tid).map(|slot| slot.words);
        if let Some([.., awaited]) = known.or_else(|| self.threads.begin(Activity::AwaitsLock, tid)) {
            awaited.set(lock as u64);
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
