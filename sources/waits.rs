// SPDX-License-Identifier: GPL-2.0

//! Waits: who slept, for how long, and what woke it. One small record is written when each ends.

use super::long_ones::{self, LONG_NS};
use super::source::{Arming, NotArmed, Period, Plan, Source};
use crate::record::{cause::Cause, event::Event, field::Value, kind};
use crate::store::recorder::Recorder;
use crate::store::slots::{Slot, Slots};
use crate::sys::tracepoint::{self as point, Leaving, SoftIrq, Tracepoints};
use crate::sys::work::{Job, OnDemand};
use crate::sys::{cpu, here, memory::Words, object::Irq, origin::Origin, task, task::Task, word::Word};
use kernel::{prelude::*, sync::Arc};

/// A thread's preemptions are summed into one record, written when it next sleeps or when they
/// reach the maximum. Less than the minimum is taken as running.
const QUEUED_MIN_NS: u64 = 200_000;
const QUEUED_MAX_NS: u64 = 100_000_000;

/// The fields of [`ThreadState`], after its id.
type Threads = Slots<5>;
const RETRY_MS: u32 = 100;
/// A CPU's words fill a cache line. The first two are the causes of its hard and soft interrupts.
const CPU_WORDS: usize = 8;

/// Flags in the low bits of the time at which a thread left its CPU.
const PREEMPTED: u64 = 1;
const UNINTERRUPTIBLE: u64 = 2;
const FLAGS: u64 = 3;

/// The scheduler's locks keep the hooks for one thread apart, so these need no protocol.
struct ThreadState<'a> {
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

struct Handler {
    recorder: Arc<Recorder>,
    /// When the last hook was attached. Nothing is known of a wait before that.
    armed: Word,
    threads: Arc<Threads>,
    more_threads: OnDemand<Threads>,
    cpus: Words,
    /// A bit for each interrupt whose handler's name has been recorded.
    named_irqs: [Word; 32],
    /// Wake-ups and switches of threads that there was no room for.
    missed: Word,
}

pub(super) struct Waits(Tracepoints<Handler>);

impl Source for Waits {
    fn plan() -> Plan {
        Plan::during("waits", &[Period::Boot, Period::Shutdown, Period::Reboot])
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let threads = Arc::new(Threads::new(), GFP_KERNEL)?;
        threads.extend(task::count() as usize).ok_or(ENOMEM)?;
        let handler = Handler {
            recorder: arming.recorder.clone(),
            armed: Word::new(u64::MAX),
            more_threads: OnDemand::new(threads.clone())?,
            threads,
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
        let hooks = arming.tracepoints(Arc::new(handler, GFP_KERNEL)?, &points);
        hooks.handler().armed.set(here::now());
        Ok(Self(hooks))
    }

    fn missed_waits(&self) -> u64 {
        self.0.handler().missed.get()
    }
}

impl Job for Threads {
    const URGENT: bool = true;

    fn run(&self) -> Option<u32> {
        self.extend(task::count() as usize).is_none().then_some(RETRY_MS)
    }
}

/// A cause and its thread or interrupt, in one word.
#[inline(always)]
fn waker(cause: Cause, by: u32) -> u64 {
    u64::from(by) << 32 | cause.to_bits()
}

impl Handler {
    #[inline(always)]
    fn thread(&self, tid: u32) -> Option<ThreadState<'_>> {
        let Slot { key: id, words: [left, woken, waker, queued, resumed], .. } =
            self.threads.find(tid, |_, id| id.get() == tid.into()).or_else(|| self.new_thread(tid))?;
        Some(ThreadState { id, left, woken, waker, queued, resumed })
    }

    #[cold]
    #[inline(never)]
    fn new_thread(&self, tid: u32) -> Option<Slot<'_, 5>> {
        // The waker and the thread may both be claiming a slot. They then meet in the same one.
        let claim = |_, id: &Word| id.swap_if(0, tid.into()).map_or_else(|owner| owner == tid.into(), |()| true);
        let slot = self.threads.find(tid, claim);
        if self.threads.is_running_low(slot.map(|slot| slot.index)) {
            self.more_threads.ask();
        }
        self.missed.add(slot.is_none().into());
        slot
    }

    #[inline(always)]
    fn interrupt_cause(&self, cpu: u32, hard: bool) -> Option<&Word> {
        self.cpus.get(cpu as usize * CPU_WORDS + usize::from(!hard))
    }

    fn set_interrupt_cause(&self, hard: bool, cause: Cause, by: u32) {
        self.interrupt_cause(cpu::current(), hard).inspect(|word| word.set(waker(cause, by)));
    }

    #[inline(always)]
    fn leave(&self, task: Task<'_>, why: Leaving, origin: Origin) -> Option<()> {
        let (thread, now) = (self.thread(task.tid())?, origin.time);
        if why != Leaving::Preempted && thread.queued.get() != 0 {
            self.record_preemptions(&thread, origin);
        }
        match why {
            Leaving::Preempted => thread.left.set(now & !FLAGS | PREEMPTED),
            Leaving::Sleeps => thread.left.set(now & !FLAGS),
            Leaving::Blocks => thread.left.set(now & !FLAGS | UNINTERRUPTIBLE),
            Leaving::Dies => {
                thread.left.set(0);
                thread.woken.set(0);
                thread.id.subtract_release(task.tid().into());
            }
        }
        Some(())
    }

    #[inline(always)]
    fn arrive(&self, task: Task<'_>, origin: Origin) -> Option<()> {
        let thread = self.thread(origin.tid)?;
        let (left, woken) = (thread.left.get(), thread.woken.get());
        thread.woken.set(0);
        let since = (left & !FLAGS).max(self.armed.get()).min(origin.time);
        let (woken, waker) = match woken {
            _ if left & PREEMPTED != 0 || (left == 0 && woken == 0) => {
                thread.queued.set(thread.queued.get() + origin.time.saturating_sub(since));
                thread.resumed.set(origin.time);
                return (thread.queued.get() >= QUEUED_MAX_NS).then(|| self.record_preemptions(&thread, origin));
            }
            0 => (origin.time, waker(Cause::Unknown, 0)),
            // A wake-up can begin while the task is still on its way off the CPU.
            _ => (woken.max(since), thread.waker.get()),
        };

        let wait = kind::Wait {
            asleep_ns: woken.saturating_sub(since),
            uninterruptible: left & UNINTERRUPTIBLE != 0,
            cause: Cause::from_bits((waker as u32).into()),
            by: (waker >> 32) as u32,
            queued_ns: origin.time.saturating_sub(woken),
        };
        self.record(origin, wait);
        if origin.time - since >= LONG_NS {
            long_ones::keep(&self.recorder, task, Event::new(origin, wait));
        }
        Some(())
    }

    #[inline(never)]
    fn record_irq(&self, irq: u32, handler: Irq<'_>) {
        self.recorder.record(Event::new(here::origin(), kind::Irq { handler: handler.name(&mut [0; 256]), irq }));
    }

    fn record_preemptions(&self, thread: &ThreadState<'_>, origin: Origin) {
        let queued = thread.queued.get();
        thread.queued.set(0);
        if queued >= QUEUED_MIN_NS {
            let wait = kind::Wait { asleep_ns: 0, uninterruptible: false, cause: Cause::Cpu, by: 0, queued_ns: queued };
            self.record(Origin { time: thread.resumed.get(), ..origin }, wait);
        }
    }

    #[inline(never)]
    fn record(&self, origin: Origin, wait: kind::Wait) {
        self.recorder.record_inline(origin.tid == 1, origin, wait, wait.asleep_ns + wait.queued_ns);
    }
}

/// The idle task waits for nothing. RCU's threads wake at every tick, and "RCU" says all there is to say.
#[inline(always)]
fn is_followed(task: Task<'_>) -> bool {
    task.tid() != 0 && !(task.is_kernel_thread() && task.comm().starts_with(b"rcu_"))
}

impl point::OnSwitch for Handler {
    fn switch(&self, from: Task<'_>, why: Leaving, to: Task<'_>) {
        let origin = here::origin();
        if is_followed(from) {
            self.leave(from, why, Origin { tid: from.tid(), ..origin });
        }
        if is_followed(to) {
            self.arrive(to, Origin { tid: to.tid(), ..origin });
        }
    }
}

impl point::OnWaking for Handler {
    fn waking(&self, task: Task<'_>) {
        if !is_followed(task) {
            return;
        }
        let (origin, waker_is_followed) = here::with(|here| (here.origin, here.task.map(is_followed)));
        let waker = match waker_is_followed {
            _ if task.waits_for_io() => waker(Cause::Io, 0),
            Some(true) => waker(Cause::Task, origin.tid),
            Some(false) if origin.tid != 0 => waker(Cause::Rcu, 0),
            Some(false) => waker(Cause::Interrupt, 0),
            None => match self.interrupt_cause(origin.cpu, here::in_hard_interrupt()).map_or(0, Word::get) {
                0 => waker(Cause::Interrupt, 0),
                known => known,
            },
        };
        if let Some(thread) = self.thread(task.tid()) {
            thread.waker.set(waker);
            thread.woken.set(origin.time);
        }
    }
}

impl point::OnFork for Handler {
    /// A new thread starts out queued.
    fn fork(&self, _: Task<'_>, child: Task<'_>) {
        self.leave(child, Leaving::Preempted, here::origin());
    }
}

impl point::OnTimer for Handler {
    fn timer_expires(&self) {
        self.set_interrupt_cause(true, Cause::Timer, 0);
    }
}

impl point::OnTimerDone for Handler {
    fn timer_done(&self) {
        self.set_interrupt_cause(true, Cause::Interrupt, 0);
    }
}

impl point::OnIrq for Handler {
    fn irq_arrives(&self, irq: u32, handler: Irq<'_>) {
        self.set_interrupt_cause(true, Cause::Irq, irq);
        let (Some(named), bit) = (self.named_irqs.get(irq as usize / 64), 1 << (irq % 64)) else {
            return;
        };
        let before = named.get();
        if before & bit == 0 && named.swap_if(before, before | bit).is_ok() {
            self.record_irq(irq, handler);
        }
    }
}

impl point::OnIrqDone for Handler {
    fn irq_done(&self) {
        self.set_interrupt_cause(true, Cause::Interrupt, 0);
    }
}

impl point::OnSoftIrq for Handler {
    fn soft_irq_starts(&self, which: SoftIrq) {
        let cause = match which {
            SoftIrq::Timer => Cause::Timer,
            SoftIrq::Network => Cause::Network,
            SoftIrq::Block => Cause::Io,
            SoftIrq::Rcu => Cause::Rcu,
            SoftIrq::Other => Cause::Interrupt,
        };
        self.set_interrupt_cause(false, cause, 0);
    }
}
