// SPDX-License-Identifier: GPL-2.0

//! Waits: who slept, for how long, and what woke it. One small record is written when each ends.

use super::long_ones::{self, LONG_NS};
use super::sleepers::{self, Sleepers};
use super::source::{Arming, NotArmed, Period, Plan, Source};
use super::threads::{ThreadState, Threads, FLAGS, PREEMPTED, UNINTERRUPTIBLE};
use super::wakers::{is_followed, Waker, Wakers};
use super::{disks::Disks, hand_overs::HandOvers, polls::Polls, privacy, samples::Samples};
use crate::record::{awaited::Awaited, cause::Cause, event::Event, kind};
use crate::store::recorder::Recorder;
use crate::sys::tracepoint::{self as point, Leaving, SoftIrq, Tracepoints};
use crate::sys::{callback::Timer, module::ModuleNotifier, work::Work};
use crate::sys::{here, interrupted, object::Irq, origin::Origin, task::Task, word::Word};
use kernel::{prelude::*, sync::Arc};

/// A thread's preemptions are summed into one record, written when it next sleeps or when they
/// reach the maximum. Less than the minimum is taken as running.
const QUEUED_MIN_NS: u64 = 200_000;
const QUEUED_MAX_NS: u64 = 100_000_000;
/// Nothing more is asked about a shorter wait.
const NOTABLE_NS: u64 = 1_000_000;

struct Handler {
    recorder: Arc<Recorder>,
    threads: Arc<Threads>,
    wakers: Arc<Wakers>,
    hand_overs: Arc<HandOvers>,
    sleepers: Arc<Sleepers>,
    samples: Samples,
    polls: Polls,
    /// A bit for each interrupt whose handler's name has been recorded.
    named_irqs: [Word; 32],
}

/// Work items, timers, sleepers, samples, disks and polls explain waits, and are armed with them. The parts stop in this order.
pub(super) struct Waits {
    _search: Work<Sleepers>,
    _locks: Tracepoints<Sleepers>,
    _hand_overs: Tracepoints<HandOvers>,
    _disks: Tracepoints<Disks>,
    hooks: Tracepoints<Handler>,
    _modules: ModuleNotifier<HandOvers>,
}

impl Source for Waits {
    fn plan() -> Plan {
        Plan::during("waits", &[Period::Boot, Period::Shutdown, Period::Reboot])
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let recorder = arming.recorder.clone();
        let (threads, wakers) = (Arc::new(Threads::new()?, GFP_KERNEL)?, Arc::new(Wakers::new()?, GFP_KERNEL)?);
        let hand_overs = Arc::new(HandOvers::new(recorder.clone(), threads.clone(), wakers.clone())?, GFP_KERNEL)?;
        let sleepers = Arc::new(Sleepers::new(recorder.clone(), threads.clone()), GFP_KERNEL)?;
        let (search, modules) = (Work::new(sleepers.clone())?, ModuleNotifier::new(hand_overs.clone())?);
        let disks = Arc::new(Disks::new(recorder.clone(), wakers.clone())?, GFP_KERNEL)?;
        let handler = Handler {
            polls: Polls::new(recorder.clone())?,
            samples: Samples::new(&recorder)?,
            recorder,
            threads,
            wakers,
            hand_overs: hand_overs.clone(),
            sleepers: sleepers.clone(),
            named_irqs: Default::default(),
        };
        let points = [
            point::hrtimer_expire_exit(),
            point::hrtimer_expire_entry(),
            point::irq_handler_exit(),
            point::irq_handler_entry(),
            point::softirq_raise(),
            point::softirq_entry(),
            point::sched_waking(),
            point::sched_process_fork(),
            point::sched_switch(),
        ];
        let hooks = arming.tracepoints(Arc::new(handler, GFP_KERNEL)?, &points);
        hooks.handler().threads.armed.set(here::now());
        search.schedule(sleepers::PERIOD_MS);
        Ok(Self {
            _search: search,
            _locks: arming.tracepoints(sleepers, &Sleepers::points()),
            _hand_overs: arming.tracepoints(hand_overs, &HandOvers::points()),
            _disks: arming.tracepoints(disks, &Disks::points()),
            hooks,
            _modules: modules,
        })
    }

    fn missed_waits(&self) -> u64 {
        self.hooks.handler().threads.missed.get()
    }
}

impl Handler {
    #[inline(always)]
    fn leave(&self, task: Task<'_>, why: Leaving, origin: Origin) -> Option<()> {
        let (thread, now) = (self.threads.state(task.tid())?, origin.time);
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
        let thread = self.threads.state(origin.tid)?;
        let (left, woken) = (thread.left.get(), thread.woken.get());
        thread.woken.set(0);
        let since = self.threads.since(left).min(origin.time);
        let (woken, waker) = match woken {
            _ if left & PREEMPTED != 0 || (left & !FLAGS == 0 && woken == 0) => {
                thread.queued.set(thread.queued.get() + origin.time.saturating_sub(since));
                thread.resumed.set(origin.time);
                return (thread.queued.get() >= QUEUED_MAX_NS).then(|| self.record_preemptions(&thread, origin));
            }
            0 => (origin.time, Waker::new(Cause::Unknown, 0)),
            // A wake-up can begin while the task is still on its way off the CPU.
            _ => (woken.max(since), Waker(thread.waker.get())),
        };

        let wait = kind::Wait {
            asleep_ns: woken.saturating_sub(since),
            uninterruptible: left & UNINTERRUPTIBLE != 0,
            cause: waker.cause(),
            by: waker.by(),
            queued_ns: origin.time.saturating_sub(woken),
        };
        self.record(origin, wait);
        if origin.time - since >= NOTABLE_NS {
            self.explain(task, left, origin, wait);
        }
        Some(())
    }

    #[inline(never)]
    fn explain(&self, task: Task<'_>, left: u64, origin: Origin, wait: kind::Wait) {
        let on = (wait.asleep_ns >= NOTABLE_NS).then(|| self.sleepers.look_back(task, left, wait)).flatten();
        if on == Some(Awaited::Sleep) {
            self.polls.slept(task, wait.asleep_ns, origin.time);
        }
        if wait.asleep_ns + wait.queued_ns >= LONG_NS {
            long_ones::keep(&self.recorder, task, Event::new(origin, wait));
        }
    }

    #[inline(never)]
    fn record_irq(&self, irq: u32, handler: Irq<'_>) {
        let (device, name) = (&mut [0; 256], &mut [0; 256]);
        let (device, name) = (&privacy::name(handler.device(device)), &privacy::name(handler.name(name)));
        let irq = kind::Irq { device, handler: name, irq };
        self.recorder.record(Event::new(here::origin(), irq));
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

impl point::OnSwitch for Handler {
    fn switch(&self, from: Task<'_>, why: Leaving, to: Task<'_>) {
        let origin = here::origin();
        if is_followed(from) {
            self.leave(from, why, Origin { tid: from.tid(), ..origin });
        } else if from.tid() == 0 {
            self.samples.leave_idle(origin);
        }
        if is_followed(to) {
            self.arrive(to, Origin { tid: to.tid(), ..origin });
        } else if to.tid() == 0 {
            self.samples.enter_idle(origin);
        }
    }
}

impl point::OnWaking for Handler {
    fn waking(&self, task: Task<'_>) {
        if !is_followed(task) {
            return;
        }
        let (origin, waker) = here::with(
            #[inline(always)]
            |here| {
                self.hand_overs.acts(here);
                (
                    here.origin,
                    if task.waits_for_io() { self.wakers.transfer(here.origin) } else { self.wakers.at(here) },
                )
            },
        );
        if let Some(thread) = self.threads.state(task.tid()) {
            thread.waker.set(waker.0);
            thread.woken.set(origin.time);
        }
        if waker.is_a_timer() {
            self.hand_overs.timer_wakes(task, origin);
        }
    }
}

impl point::OnFork for Handler {
    /// A new thread starts out queued.
    fn fork(&self, _: Task<'_>, child: Task<'_>) {
        here::with(|here| {
            self.leave(child, Leaving::Preempted, here.origin);
            self.hand_overs.acts(here);
        });
    }
}

impl point::OnPreciseTimer for Handler {
    fn precise_timer_expires(&self, timer: Timer<'_>) {
        self.wakers.set_interrupt(true, Cause::Timer, 0);
        if !timer.is_hard {
            self.hand_overs.expire(timer);
        }
    }
}

impl point::OnPreciseTimerDone for Handler {
    fn precise_timer_done(&self) {
        self.wakers.set_interrupt(true, Cause::Interrupt, 0);
        self.hand_overs.expired();
        if here::in_hard_interrupt() {
            interrupted::with_task(|task| self.samples.take(&self.recorder, task, &self.sleepers.busy_with_files));
        }
    }
}

impl point::OnIrq for Handler {
    fn irq_arrives(&self, irq: u32, handler: Irq<'_>) {
        self.wakers.set_interrupt(true, Cause::Irq, irq);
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
        self.wakers.set_interrupt(true, Cause::Interrupt, 0);
    }
}

impl point::OnSoftIrqRaised for Handler {
    fn soft_irq_raised(&self, which: SoftIrq) {
        if matches!(which, SoftIrq::Tasklet) {
            self.wakers.raise_tasklets();
        }
    }
}

impl point::OnSoftIrq for Handler {
    fn soft_irq_starts(&self, which: SoftIrq) {
        let cause = match which {
            SoftIrq::Timer => Cause::Timer,
            SoftIrq::Network => Cause::Network,
            SoftIrq::Block => Cause::Io,
            SoftIrq::Rcu => Cause::Rcu,
            SoftIrq::Tasklet => {
                let raiser = self.wakers.tasklets_raiser();
                return self.wakers.set_interrupt(false, raiser.cause(), raiser.by());
            }
            SoftIrq::Other => Cause::Interrupt,
        };
        self.wakers.set_interrupt(false, cause, 0);
    }
}
