// SPDX-License-Identifier: GPL-2.0

//! Waits: who slept, for how long, and what woke it. One small record is written when each ends.

use super::skipped::Skipped;
use crate::event::{Event, Origin};
use crate::kind::{pack, Cause, Kind, SLEEP, WAKE};
use crate::recorder::{tracing_kernel, Recorder};
use crate::room::Room;
use crate::sys::task::{in_hard_interrupt, Here, Task};
use crate::sys::tracepoint::{self as point, Leaving, Tracepoints};
use crate::sys::{memory::Words, object::Irq, word::Word};
use kernel::{prelude::*, sync::Arc};

/// A thread's preemptions are summed into one record, written when it next sleeps or when they
/// reach the maximum. Less than the minimum is taken as running.
const QUEUED_MIN_NS: u64 = 200_000;
const QUEUED_MAX_NS: u64 = 100_000_000;

/// Room for the threads that are alive at once, and how far from its own slot one may be.
const THREADS: usize = 4096;
const WINDOW: usize = 16;
/// A thread's words: its id, then the fields of [`Sleeper`].
const THREAD_WORDS: usize = 6;
/// A CPU's words fill a cache line. The first two are the causes of its hard and soft interrupts.
const CPU_WORDS: usize = 8;

/// Flags in the low bits of the time at which a thread left its CPU.
const PREEMPTED: u64 = 1;
const UNINTERRUPTIBLE: u64 = 2;
const FLAGS: u64 = 3;

/// The scheduler's locks keep the hooks for one thread apart, so these need no protocol.
struct Sleeper<'a> {
    id: &'a Word,
    /// 0 if it has not left a CPU since the hooks were armed.
    left: &'a Word,
    /// 0 if nothing has woken it since it last got a CPU.
    woken: &'a Word,
    waker: &'a Word,
    /// The preemptions that are not recorded yet, and when the last one ended.
    queued: &'a Word,
    resumed: &'a Word,
}

pub(super) struct Waits {
    recorder: Arc<Recorder>,
    /// When the last hook was attached. Nothing is known of a wait before that.
    armed: Word,
    threads: Words,
    cpus: Words,
    /// A bit for each interrupt whose handler's name has been recorded.
    named_irqs: [Word; 32],
    /// Wake-ups and switches of threads that there was no room for.
    pub(super) missed: Word,
}

pub(super) fn arm(recorder: &Arc<Recorder>, skipped: &Skipped) -> Result<Tracepoints<Waits>> {
    let waits = Waits {
        recorder: recorder.clone(),
        armed: Word::new(u64::MAX),
        threads: Words::zeroed((THREADS + WINDOW) * THREAD_WORDS)?,
        cpus: Words::zeroed(kernel::cpu::nr_cpu_ids() as usize * CPU_WORDS)?,
        named_irqs: Default::default(),
        missed: Word::new(0),
    };
    let points = [
        point::hrtimer_expire_exit(),
        point::hrtimer_expire_entry(),
        point::irq_handler_exit(),
        point::irq_handler_entry(),
        point::softirq_entry(),
        point::sched_waking(),
        point::sched_process_fork(),
        point::sched_switch(),
    ];
    let hooks = skipped.attach(Tracepoints::new(Arc::new(waits, GFP_KERNEL)?), &points);
    hooks.handler().armed.set(Here::now().origin.time);
    Ok(hooks)
}

#[inline(always)]
fn waker(cause: Cause, by: u32) -> u64 {
    pack(&WAKE, [cause as u64, by.into(), 0])
}

impl Waits {
    #[inline(always)]
    fn sleeper(&self, tid: u32) -> Option<Sleeper<'_>> {
        let start = tid as usize % THREADS * THREAD_WORDS;
        let window =
            || self.threads.get(start..start + WINDOW * THREAD_WORDS).unwrap_or_default().chunks_exact(THREAD_WORDS);
        let tid = u64::from(tid);
        // The waker and the sleeper may both be claiming a slot. They then meet in the same one.
        let claim = |id: &Word| id.swap_if(0, tid).map_or_else(|owner| owner == tid, |()| true);
        let found = window().find(|words| words.first().is_some_and(|id| id.get() == tid));
        match found.or_else(|| window().find(|words| words.first().is_some_and(claim))) {
            Some([id, left, woken, waker, queued, resumed]) => {
                Some(Sleeper { id, left, woken, waker, queued, resumed })
            }
            _ => {
                self.missed.add(1);
                None
            }
        }
    }

    #[inline(always)]
    fn interrupt_cause(&self, cpu: u32, hard: bool) -> Option<&Word> {
        self.cpus.get(cpu as usize * CPU_WORDS + usize::from(!hard))
    }

    fn set_interrupt_cause(&self, hard: bool, cause: Cause, by: u32) {
        self.interrupt_cause(crate::sys::task::this_cpu(), hard).inspect(|word| word.set(waker(cause, by)));
    }

    #[inline(always)]
    fn leave(&self, task: Task<'_>, why: Leaving, origin: Origin) -> Option<()> {
        let (sleeper, now) = (self.sleeper(task.tid())?, origin.time);
        if why != Leaving::Preempted && sleeper.queued.get() != 0 {
            self.record_preemptions(&sleeper, origin);
        }
        match why {
            Leaving::Preempted => sleeper.left.set(now & !FLAGS | PREEMPTED),
            Leaving::Sleeps => sleeper.left.set(now & !FLAGS),
            Leaving::Blocks => sleeper.left.set(now & !FLAGS | UNINTERRUPTIBLE),
            Leaving::Dies => {
                sleeper.left.set(0);
                sleeper.woken.set(0);
                sleeper.id.subtract_release(task.tid().into());
            }
        }
        Some(())
    }

    #[inline(always)]
    fn arrive(&self, origin: Origin) -> Option<()> {
        let sleeper = self.sleeper(origin.tid)?;
        let (left, woken) = (sleeper.left.get(), sleeper.woken.get());
        sleeper.woken.set(0);
        let since = (left & !FLAGS).max(self.armed.get()).min(origin.time);
        let (woken, waker) = match woken {
            _ if left & PREEMPTED != 0 || (left == 0 && woken == 0) => {
                sleeper.queued.set(sleeper.queued.get() + origin.time.saturating_sub(since));
                sleeper.resumed.set(origin.time);
                return (sleeper.queued.get() >= QUEUED_MAX_NS).then(|| self.record_preemptions(&sleeper, origin));
            }
            0 => (origin.time, waker(Cause::Unknown, 0)),
            // A wake-up can begin while the task is still on its way off the CPU.
            _ => (woken.max(since), sleeper.waker.get()),
        };

        let numbers = [
            pack(&SLEEP, [woken.saturating_sub(since), (left & UNINTERRUPTIBLE != 0).into()]),
            pack(&WAKE, [0, 0, origin.time.saturating_sub(woken)]) | waker,
        ];
        self.record(origin, &numbers)
    }

    fn record_preemptions(&self, sleeper: &Sleeper<'_>, origin: Origin) {
        let queued = sleeper.queued.get();
        sleeper.queued.set(0);
        if queued >= QUEUED_MIN_NS {
            self.record(
                Origin { time: sleeper.resumed.get(), ..origin },
                &[0, pack(&WAKE, [Cause::Cpu as u64, 0, queued])],
            );
        }
    }

    fn record(&self, origin: Origin, numbers: &[u64; 2]) -> Option<()> {
        let shutdown = if origin.tid == 1 { Room::ShutdownInitWaits } else { Room::ShutdownWaits };
        let room = self.recorder.phase().either(Room::BootWaits, shutdown).filter(|_| tracing_kernel())?;
        self.recorder.record_inline(room, &Event { origin, kind: Kind::Wait, numbers, name: b"", text: b"" });
        Some(())
    }
}

/// The idle task waits for nothing. RCU's threads wake at every tick, and "RCU" says all there is to say.
#[inline(always)]
fn is_followed(task: Task<'_>) -> bool {
    task.tid() != 0 && !(task.is_kernel_thread() && task.comm().starts_with(b"rcu_"))
}

impl point::OnSwitch for Waits {
    fn switch(&self, from: Task<'_>, why: Leaving, to: Task<'_>) {
        let origin = Here::now().origin;
        if is_followed(from) {
            self.leave(from, why, Origin { tid: from.tid(), ..origin });
        }
        if is_followed(to) {
            self.arrive(Origin { tid: to.tid(), ..origin });
        }
    }
}

impl point::OnWaking for Waits {
    fn waking(&self, task: Task<'_>) {
        if !is_followed(task) {
            return;
        }
        let here = Here::now();
        let waker = match here.task {
            _ if task.waits_for_io() => waker(Cause::Io, 0),
            Some(current) if is_followed(current) => waker(Cause::Task, here.origin.tid),
            Some(_) if here.origin.tid != 0 => waker(Cause::Rcu, 0),
            Some(_) => waker(Cause::Interrupt, 0),
            None => match self.interrupt_cause(here.origin.cpu, in_hard_interrupt()).map_or(0, Word::get) {
                0 => waker(Cause::Interrupt, 0),
                known => known,
            },
        };
        if let Some(sleeper) = self.sleeper(task.tid()) {
            sleeper.waker.set(waker);
            sleeper.woken.set(here.origin.time);
        }
    }
}

impl point::OnFork for Waits {
    /// A new thread starts out queued.
    fn fork(&self, _: Task<'_>, child: Task<'_>) {
        self.leave(child, Leaving::Preempted, Here::now().origin);
    }
}

impl point::OnTimer for Waits {
    fn timer_expires(&self) {
        self.set_interrupt_cause(true, Cause::Timer, 0);
    }
}

impl point::OnTimerDone for Waits {
    fn timer_done(&self) {
        self.set_interrupt_cause(true, Cause::Interrupt, 0);
    }
}

impl point::OnIrq for Waits {
    fn irq_arrives(&self, irq: u32, handler: Irq<'_>) {
        self.set_interrupt_cause(true, Cause::Irq, irq);
        let (Some(named), bit) = (self.named_irqs.get(irq as usize / 64), 1 << (irq % 64)) else {
            return;
        };
        let before = named.get();
        if before & bit == 0 && named.swap_if(before, before | bit).is_ok() && tracing_kernel() {
            if let Some(room) = self.recorder.phase().either(Room::BootAlive, Room::ShutdownAlive) {
                let origin = Here::now().origin;
                self.recorder.record(
                    room,
                    &Event { origin, kind: Kind::Irq, numbers: &[irq.into()], name: b"", text: handler.name() },
                );
            }
        }
    }
}

impl point::OnIrqDone for Waits {
    fn irq_done(&self) {
        self.set_interrupt_cause(true, Cause::Interrupt, 0);
    }
}

impl point::OnSoftIrq for Waits {
    fn soft_irq_starts(&self, cause: Cause) {
        self.set_interrupt_cause(false, cause, 0);
    }
}
