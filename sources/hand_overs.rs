// SPDX-License-Identifier: GPL-2.0

//! Work items and timers, each with who asked for it: the thread that runs one is seldom the one to blame.

use super::threads::{Activity, Threads};
use super::wakers::{Waker, Wakers};
use super::{ids::Ids, symbols};
use crate::record::{cause::Cause, event::Event, kind};
use crate::store::recorder::Recorder;
use crate::store::requests::{self, Request, Requests, SET_WORDS};
use crate::sys::callback::{self, Timer, WorkItem};
use crate::sys::here::{self, Here};
use crate::sys::module::{Change, Module, ModuleWatcher};
use crate::sys::tracepoint::{self as point, Point};
use crate::sys::{cpu, memory::Words, origin::Origin, rcu, task::Task, word::Word};
use kernel::{prelude::*, sync::Arc};

/// A work item that set nothing else going is recorded only if it took this long, from being queued to its end.
const IDLE_WORK_MIN_NS: u64 = 1_000_000;
/// A cache line, for the timer that is running in a CPU's hard interrupt or in its soft one.
const EXPIRING_WORDS: usize = 8;

pub(super) struct HandOvers {
    recorder: Arc<Recorder>,
    threads: Arc<Threads>,
    wakers: Arc<Wakers>,
    requests: Requests<Words>,
    expiring: Words,
    functions: Ids,
}

/// A timer whose function is running.
struct Expiring {
    address: usize,
    function: usize,
    is_precise: bool,
    armer: Waker,
    /// 0 if that is not known.
    armed: u64,
}

impl Expiring {
    fn delay(&self, now: u64) -> u64 {
        now.saturating_sub(if self.armed == 0 { now } else { self.armed })
    }
}

impl HandOvers {
    pub(super) fn new(recorder: Arc<Recorder>, threads: Arc<Threads>, wakers: Arc<Wakers>) -> Result<Self> {
        let sets = 120 + 8 * cpu::online_count() as usize;
        Ok(Self {
            recorder,
            threads,
            wakers,
            requests: Requests(Words::zeroed(sets * SET_WORDS)?),
            expiring: Words::zeroed(2 * crate::sys::cpu::numbers() as usize * EXPIRING_WORDS)?,
            functions: Ids::new()?,
        })
    }

    /// Each end comes before its beginning, so that none is missed. The waits' hooks pass on the expiry of hrtimers.
    pub(super) fn points() -> [Point<Self>; 7] {
        [
            point::workqueue_execute_end(),
            point::workqueue_execute_start(),
            point::timer_expire_exit(),
            point::timer_expire_entry(),
            point::workqueue_queue_work(),
            point::timer_start(),
            point::hrtimer_start(),
        ]
    }

    /// The present task has woken, queued, armed or forked something.
    #[inline(always)]
    pub(super) fn acts(&self, here: Here<'_>) {
        if here.task.is_some_and(Task::is_worker) {
            if let Some([.., acted]) = self.threads.during(Activity::RunsWork, here.origin.tid).map(|slot| slot.words) {
                acted.set(1);
            }
        }
    }

    #[inline(never)]
    fn function_id(&self, origin: Origin, function: usize) -> u32 {
        self.functions.id(&self.recorder, origin, function as u64, &|origin, id| {
            self.recorder.record(Event::new(origin, kind::Symbol { name: &symbols::name_of(function), id }));
        })
    }

    fn expiring_words(&self) -> Option<&[Word; 6]> {
        let index = 2 * cpu::current() as usize + usize::from(here::in_hard_interrupt());
        self.expiring.get(index * EXPIRING_WORDS..)?.first_chunk()
    }

    fn expiring(&self) -> Option<Expiring> {
        let [address, function, is_precise, armer, armed, runner] = self.expiring_words()?;
        (address.get() != 0 && runner.get() == soft_interrupt_thread()).then(|| Expiring {
            address: address.get() as usize,
            function: function.get() as usize,
            is_precise: is_precise.get() != 0,
            armer: Waker(armer.get()),
            armed: armed.get(),
        })
    }

    /// The present context asks for a timer or for a work item.
    #[inline(never)]
    fn ask(&self, key: u64, for_work: bool) {
        here::with(|here| {
            let (asker, time) = (self.wakers.at(here), here.origin.time);
            let timer = (for_work && asker.is_a_timer()).then(|| self.expiring()).flatten();
            let (asker, delay_ns) = match timer.filter(|timer| timer.armed != 0) {
                Some(timer) => (timer.armer, timer.delay(time)),
                None => (asker, 0),
            };
            self.requests.put(key, Request { asker: asker.0, time, delay_ns });
            self.acts(here);
        });
    }

    #[inline(always)]
    fn arm(&self, timer: Timer<'_>) {
        if !timer.is_hard && !here::has_on_stack(timer.address()) {
            self.ask(requests::key(timer.address(), timer.function), false);
        }
    }

    #[inline(never)]
    pub(super) fn expire(&self, timer: Timer<'_>) {
        // If it has been armed again already, the request may be the new one.
        let request = self.requests.take(requests::key(timer.address(), timer.function));
        let Request { asker, time, .. } = request.filter(|_| !timer.is_pending()).unwrap_or_default();
        let values = [
            timer.address() as u64,
            timer.function as u64,
            timer.is_precise().into(),
            asker,
            time,
            soft_interrupt_thread(),
        ];
        rcu::section(|_| {
            self.expiring_words().inspect(|words| words.iter().zip(values).for_each(|(word, value)| word.set(value)));
        });
    }

    pub(super) fn expired(&self) {
        self.expiring_words().inspect(|[address, ..]| address.set(0));
    }

    /// A timer's function wakes `task` at the time of `origin`.
    #[inline(never)]
    pub(super) fn timer_wakes(&self, task: Task<'_>, origin: Origin) -> Option<()> {
        let timer = self.expiring()?;
        // Every timer that a program can set is precise.
        let is_its_own = task.stack().contains(&timer.address)
            || (timer.is_precise && timer.armer == Waker::new(Cause::Task, task.tid()));
        (!is_its_own && !callback::queues_delayed_work(timer.function)).then(|| {
            let function = self.function_id(origin, timer.function);
            let (cause, by, delay_ns) = (timer.armer.cause(), timer.armer.by(), timer.delay(origin.time));
            let origin = Origin { tid: task.tid(), ..origin };
            self.recorder.record(Event::new(origin, kind::Timer { function, cause, by, delay_ns }));
        })
    }
}

/// The worker that is running the last work item which `asker` queued.
pub(super) fn worker_for(threads: &Threads, asker: u32) -> Option<u32> {
    let mut latest = None;
    threads.for_each_at(Activity::RunsWork, |worker, [_, own_asker, queued, ..]| {
        if Waker(own_asker.get()) == Waker::new(Cause::Task, asker) {
            latest = latest.max(Some((queued.get(), worker)));
        }
    });
    latest.map(|(_, worker)| worker)
}

/// With `PREEMPT_RT` one thread's soft interrupt can preempt another's, so the CPU alone does not tell them apart.
#[inline(always)]
fn soft_interrupt_thread() -> u64 {
    if cfg!(CONFIG_PREEMPT_RT) {
        here::running_tid().into()
    } else {
        0
    }
}

impl point::OnWorkQueued for HandOvers {
    fn work_queued(&self, work: WorkItem<'_>) {
        if !work.is_of_this_module() {
            self.ask(requests::key(work.address(), work.function()), true);
        }
    }
}

impl point::OnWork for HandOvers {
    fn work_starts(&self, work: WorkItem<'_>) {
        // If it has been queued again already, the request may be the new one.
        let request = self.requests.take(requests::key(work.address(), work.function())).filter(|_| !work.is_pending());
        // Some run in a soft interrupt, and have no worker.
        let Origin { tid: tid @ 1.., time, .. } = here::origin() else {
            return;
        };
        if request.is_none() && work.is_of_this_module() {
            return;
        }
        if let Some([started, asker, queued, delay, acted]) = self.threads.begin(Activity::RunsWork, tid) {
            let request = request.unwrap_or(Request { time, ..Request::default() });
            started.set(time);
            asker.set(request.asker);
            queued.set(request.time);
            delay.set(request.delay_ns);
            acted.set(0);
        }
    }
}

impl point::OnWorkDone for HandOvers {
    fn work_done(&self, function: usize) {
        let end = here::origin();
        let Some(slot) = self.threads.during(Activity::RunsWork, end.tid) else {
            return;
        };
        let [started, asker, queued, delay_ns, acted] = slot.words.each_ref().map(Word::get);
        Threads::end(slot);
        if acted != 0 || end.time.saturating_sub(queued) >= IDLE_WORK_MIN_NS {
            let work = kind::Work {
                ns: end.time.saturating_sub(started),
                function: self.function_id(end, function),
                cause: Waker(asker).cause(),
                by: Waker(asker).by(),
                pending_ns: started.saturating_sub(queued),
                delay_ns,
            };
            self.recorder.record(Event::new(Origin { time: started, ..end }, work));
        }
    }
}

impl point::OnTimerArmed for HandOvers {
    fn timer_armed(&self, timer: Timer<'_>) {
        self.arm(timer);
    }
}

impl point::OnPreciseTimerArmed for HandOvers {
    fn precise_timer_armed(&self, timer: Timer<'_>) {
        self.arm(timer);
    }
}

impl point::OnTimer for HandOvers {
    fn timer_expires(&self, timer: Timer<'_>) {
        self.expire(timer);
    }
}

impl point::OnTimerDone for HandOvers {
    fn timer_done(&self) {
        self.expired();
    }
}

impl ModuleWatcher for HandOvers {
    fn changed(&self, module: Module<'_>, change: Change) {
        if change == Change::Going {
            self.functions.forget(|function| module.frees(function as usize, change));
        }
    }
}
