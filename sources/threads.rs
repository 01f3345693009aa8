// SPDX-License-Identifier: GPL-2.0

//! What is remembered of each thread while waits are recorded.

use crate::store::slots::{Slot, Slots};
use crate::sys::work::{Job, OnDemand};
use crate::sys::{task, word::Word};
use kernel::{prelude::*, sync::Arc};

const WORDS: usize = 5;
const RETRY_MS: u32 = 100;

/// Flags in the low bits of the time at which a thread left its CPU.
pub(super) const PREEMPTED: u64 = 1;
pub(super) const UNINTERRUPTIBLE: u64 = 2;
/// The search for sleepers has dealt with this wait.
pub(super) const SEEN: u64 = 4;
pub(super) const FLAGS: u64 = 7;

/// The scheduler's locks keep the hooks for one thread apart, so these need no protocol.
pub(super) struct ThreadState<'a> {
    pub(super) id: &'a Word,
    /// Its time is 0 if it has not left a CPU since the hooks were armed.
    pub(super) left: &'a Word,
    /// 0 if nothing has woken it since it last got a CPU.
    pub(super) woken: &'a Word,
    pub(super) waker: &'a Word,
    /// The preemptions that are not recorded yet, and when the last one ended.
    pub(super) queued: &'a Word,
    pub(super) resumed: &'a Word,
}

impl<'a> ThreadState<'a> {
    #[inline(always)]
    fn of(Slot { key: id, words: [left, woken, waker, queued, resumed], .. }: Slot<'a, WORDS>) -> Self {
        Self { id, left, woken, waker, queued, resumed }
    }
}

/// Few threads are doing one of these at once, so each has a further slot for just that long. Only the thread writes it.
#[derive(Clone, Copy)]
pub(super) enum Activity {
    RunsWork = 1 << 30,
    AwaitsLock = 1 << 29,
}

pub(super) struct Threads {
    /// When the last hook was attached. Nothing is known of a wait before that.
    pub(super) armed: Word,
    slots: Arc<Slots<WORDS>>,
    more_slots: OnDemand<Slots<WORDS>>,
    /// The times that there was no room.
    pub(super) missed: Word,
}

impl Job for Slots<WORDS> {
    const URGENT: bool = true;

    fn run(&self) -> Option<u32> {
        self.extend(task::count() as usize).is_none().then_some(RETRY_MS)
    }
}

impl Threads {
    pub(super) fn new() -> Result<Self> {
        const { assert!(task::TID_LIMIT <= Activity::AwaitsLock as u32) };
        let slots = Arc::new(Slots::new(), GFP_KERNEL)?;
        slots.extend(task::count() as usize).ok_or(ENOMEM)?;
        Ok(Self { armed: Word::new(u64::MAX), more_slots: OnDemand::new(slots.clone())?, slots, missed: Word::new(0) })
    }

    #[inline(always)]
    fn find(&self, key: u32) -> Option<Slot<'_, WORDS>> {
        self.slots.find(key, |_, own| own.get() == key.into())
    }

    /// Makes room for a thread that has none.
    #[inline(always)]
    pub(super) fn state(&self, tid: u32) -> Option<ThreadState<'_>> {
        self.find(tid).or_else(|| self.claim(tid)).map(ThreadState::of)
    }

    /// The same, for a caller that should be small rather than quick.
    #[inline(never)]
    pub(super) fn state_rarely(&self, tid: u32) -> Option<ThreadState<'_>> {
        self.state(tid)
    }

    /// A thread's [`ThreadState::left`], if it has a state.
    #[inline(never)]
    pub(super) fn left(&self, tid: u32) -> Option<u64> {
        self.find(tid).filter(|_| tid != 0).map(|slot| ThreadState::of(slot).left.get())
    }

    #[inline(never)]
    fn claim(&self, key: u32) -> Option<Slot<'_, WORDS>> {
        // The waker and the thread may both be claiming a slot. They then meet in the same one.
        let claim = |_, id: &Word| match id.get() {
            0 => id.swap_if(0, key.into()).map_or_else(|owner| owner == key.into(), |()| true),
            owner => owner == key.into(),
        };
        let slot = self.slots.find(key, claim);
        if self.slots.is_running_low(slot.map(|slot| slot.index)) {
            self.more_slots.ask();
        }
        if slot.is_none() {
            self.missed.add(1);
        }
        slot
    }

    #[inline(never)]
    pub(super) fn during(&self, activity: Activity, tid: u32) -> Option<Slot<'_, WORDS>> {
        self.find(tid | activity as u32)
    }

    /// The thread must not be at that activity already.
    pub(super) fn begin(&self, activity: Activity, tid: u32) -> Option<&[Word; WORDS]> {
        self.claim(tid | activity as u32).map(|slot| slot.words)
    }

    pub(super) fn end(slot: Slot<'_, WORDS>) {
        slot.words.iter().for_each(|word| word.set(0));
        slot.key.set_release(0);
    }

    /// Visits each thread, with a number that rises from one to the next.
    pub(super) fn for_each(&self, mut visit: impl FnMut(usize, ThreadState<'_>)) {
        self.slots.for_each(|slot| {
            if slot.key.get() < task::TID_LIMIT.into() {
                visit(slot.index, ThreadState::of(slot));
            }
        });
    }

    /// Visits each thread that is at an activity.
    pub(super) fn for_each_at(&self, activity: Activity, mut visit: impl FnMut(u32, &[Word; WORDS])) {
        self.slots.for_each(|slot| {
            let tid = slot.key.get() as u32 ^ activity as u32;
            if tid < task::TID_LIMIT {
                visit(tid, slot.words);
            }
        });
    }

    /// When a thread's wait began, going by its `left`.
    #[inline(always)]
    pub(super) fn since(&self, left: u64) -> u64 {
        (left & !FLAGS).max(self.armed.get())
    }
}
