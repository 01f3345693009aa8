//! What each of a thread's stretches of work had to wait for.

use super::script::Gate;
use crate::timeline::jobs::{Action, UnitId};
use crate::timeline::poll_targets::{Arrival, Target};
use crate::timeline::polls::UNWATCHED_MAX;
use crate::timeline::sleepers::On;
use crate::timeline::threads::{Cause, ThreadId, Wait};
use crate::timeline::{Deferred, Timeline};
use crate::trace::{MILLISECOND, Nanos, Phase};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A wait this long was for something that had to happen, and not for a server's attention or an interrupt's latency.
pub const LONG: Nanos = 100 * MILLISECOND;

/// Where a thread had got to at a recorded time.
#[derive(Clone, Copy, PartialEq)]
pub struct Point {
    pub thread: ThreadId,
    pub time: Nanos,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Follows {
    /// The thread's step before it.
    Previous,
    /// The thread's having got as far as it had then.
    Progress(Nanos),
    Nothing,
}

/// The start of a stretch in which a thread did not sleep.
pub struct WakeUp {
    /// When the thread's stretch before it ended.
    pub asleep_from: Nanos,
    /// When its wait began. That of an act may overlap the acts before it.
    pub since: Nanos,
    pub start: Nanos,
    pub gate: Gate,
    pub waker: Option<Point>,
    pub follows: Follows,
    /// What it needs beside that.
    pub joins: Vec<(Gate, Point)>,
    pub client: Option<UnitId>,
    pub takes_turn: bool,
}

impl WakeUp {
    pub fn pause(since: Nanos, start: Nanos) -> Self {
        let (gate, follows, joins) = (Gate::Pause, Follows::Previous, Vec::new());
        Self { asleep_from: since, since, start, gate, waker: None, follows, joins, client: None, takes_turn: false }
    }

    fn by(self, gate: Gate, waker: Point) -> Self {
        Self { gate, waker: Some(waker), ..self }
    }

    /// It comes with its waker, or at its recorded time if it has none, whatever its thread did before.
    fn detached(self, waker: Option<Point>) -> Self {
        Self { gate: Gate::Waker, waker, follows: Follows::Nothing, ..self }
    }
}

pub struct Scene<'a> {
    pub timeline: &'a Timeline,
    pub phase: Phase,
    pub times: Range<Nanos>,
    pub init: Option<ThreadId>,
    /// The process that ended the phase, and its ancestors.
    foreground: Vec<ThreadId>,
    /// When PID 1 was systemd, running jobs.
    pub managed: Range<Nanos>,
    /// Each process's first signal.
    signals: FxHashMap<ThreadId, Point>,
}

impl<'a> Scene<'a> {
    /// `last` is the thread that ended the phase.
    pub fn new(timeline: &'a Timeline, phase: Phase, times: Range<Nanos>, last: ThreadId) -> Self {
        let jobs = &timeline.jobs;
        let managed = match (phase, jobs.all.iter().rfind(|job| job.phase == phase)) {
            (_, None) => 0..0,
            (Phase::Shutdown, Some(last)) => times.start..last.end.min(times.end),
            _ => jobs.beginnings.first().map_or(times.start, |&first| first.max(times.start))..times.end,
        };
        let stops = timeline.stops.iter().filter(|_| phase == Phase::Shutdown);
        let signals =
            stops.map(|stop| (stop.thread, Point { thread: stop.sender, time: timeline.spans[stop.span].start }));
        let init = timeline.threads.find(1, times.end);
        let foreground = timeline.threads.ancestors(last).chain([timeline.threads[last].leader]).collect();
        Self { timeline, phase, times, init, foreground, managed, signals: signals.collect() }
    }

    /// A thread's sleeps that ended within the replay.
    pub fn sleeps(&self, thread: ThreadId) -> impl DoubleEndedIterator<Item = Wait> {
        let waits = &self.timeline.threads[thread].waits;
        let waits = &waits[waits.partition_point(|wait| wait.woken <= self.times.start)..];
        let waits = waits[..waits.partition_point(|wait| wait.woken <= self.times.end)].iter();
        waits
            .filter(|wait| wait.cause != Cause::Cpu)
            .map(|&wait| Wait { start: wait.start.max(self.times.start), ..wait })
    }

    /// In time order, from the thread's fork or the start of the replay.
    pub fn wake_ups(&self, thread: ThreadId) -> Vec<WakeUp> {
        let own = &self.timeline.threads[thread];
        let born = own.born.max(self.times.start);
        let parent = own.parent.filter(|_| own.born > self.times.start);
        let first = WakeUp::pause(born, born).detached(parent.map(|thread| Point { thread, time: born }));
        let (mut all, mut ready) = (vec![first], None);
        for wait in self.sleeps(thread).filter(|wait| wait.woken >= born) {
            let mut wake_up = self.after_wait(thread, wait);
            if wake_up.waker.is_some_and(|waker| self.serves(thread, waker.thread, wait)) {
                wake_up = WakeUp {
                    gate: Gate::Waker,
                    follows: Follows::Progress(*ready.get_or_insert(wait.start)),
                    ..wake_up
                };
            }
            all.push(wake_up);
        }
        self.cut_time_outs_short(thread, &mut all);
        self.end_short_polls(thread, &mut all);
        if own.is_kernel {
            self.add_work_items(thread, &mut all);
        } else if let Some(stop) = self.stop(thread) {
            begin_anew(&mut all, stop, born);
        }
        all
    }

    pub fn after_wait(&self, thread: ThreadId, wait: Wait) -> WakeUp {
        let Timeline { threads, deferred, polls, .. } = self.timeline;
        let (pause, is_long) = (WakeUp::pause(wait.start.min(wait.woken), wait.woken), wait.woken >= wait.start + LONG);
        if let Some(waker) = wait.cause.waker().filter(|&waker| waker != thread) {
            let is_needed = !wait.uninterruptible && (is_long || self.are_kin(thread, waker, wait.woken));
            return pause
                .by(if is_needed { Gate::Waker } else { Gate::Either }, Point { thread: waker, time: wait.woken });
        }
        let poll = polls.round(thread, wait).map(|round| &round.poll.target);
        if let Some(&Target::File { arrival: Arrival::Made { thread, time, .. }, .. }) = poll {
            return pause.by(if time <= wait.woken { Gate::Waker } else { Gate::Either }, Point { thread, time });
        }
        let armer = deferred.timer_at(thread, wait.woken).filter(|timer| timer.asked > wait.start).and_then(asker);
        match (wait.cause, armer) {
            (Cause::Timer, Some(armer)) => pause.by(Gate::Waker, armer),
            (Cause::Network | Cause::Irq(_), _) if is_long && wait.is_idle() && !threads[thread].is_kernel => {
                WakeUp { gate: Gate::Outside, ..pause }
            }
            _ => pause,
        }
    }

    fn are_kin(&self, first: ThreadId, second: ThreadId, time: Nanos) -> bool {
        self.timeline.threads.are_kin(first, second, self.managed.contains(&time))
    }

    /// Whether `thread` was idle, and is there to do what others such as `client` ask of it.
    fn serves(&self, thread: ThreadId, client: ThreadId, wait: Wait) -> bool {
        let Timeline { threads, jobs, deferred, .. } = self.timeline;
        let process = &threads[threads[thread].leader];
        if !wait.is_idle() || wait.cause.waker().is_none() {
            return false;
        }
        if threads[thread].is_kernel {
            return deferred.work_at(thread, wait.woken).is_none();
        }
        let job = process.unit.as_ref().and_then(|unit| jobs.current(jobs.named(unit)?, wait.woken));
        (process.is_daemon || process.forked_in != Some(self.phase))
            && job.is_none_or(|job| jobs[job].start > wait.woken)
            && self.stop(thread).is_none_or(|stop| stop.time > wait.woken)
            && !self.are_kin(thread, client, wait.woken)
            && !self.foreground.contains(&threads[thread].leader)
    }

    /// What set an earlier process stopping: its first signal, or its unit's job if that came sooner.
    pub fn stop(&self, thread: ThreadId) -> Option<Point> {
        let Timeline { threads, jobs, .. } = self.timeline;
        let (process, born) = (threads[thread].leader, threads[thread].born);
        let unit =
            threads[process].unit.as_ref().filter(|_| self.phase == Phase::Shutdown).and_then(|unit| jobs.named(unit));
        let job = unit.and_then(|unit| {
            unit.jobs.iter().find(|&&id| jobs[id].action == Action::Stop && jobs[id].phase == self.phase)
        });
        let job = job.zip(self.init).map(|(&job, thread)| Point { thread, time: jobs[job].start });
        // A command of the stop that is signalled in its turn has only run out of time.
        let is_of_stop = job.is_some_and(|job| job.time <= born);
        let signal = self.signals.get(&process).copied().filter(|_| !is_of_stop);
        signal.into_iter().chain(job).filter(|stop| stop.time > born.max(self.times.start)).min_by_key(|stop| stop.time)
    }

    /// A wait that timed out and was taken up again would have ended with the waker that came in the end.
    fn cut_time_outs_short(&self, thread: ThreadId, all: &mut [WakeUp]) {
        let Timeline { threads, sleepers, .. } = self.timeline;
        let mut later = None;
        for wake_up in all.iter_mut().rev().filter(|wake_up| wake_up.since < wake_up.start) {
            let blockage = sleepers.at(threads, thread, wake_up.start).map(|asleep| &asleep.blockage);
            let blockage = blockage.filter(|blockage| !matches!(blockage.on, On::Sleep | On::Other));
            later = match (wake_up.waker, later) {
                (Some(waker), _) => blockage.filter(|_| wake_up.follows == Follows::Previous).map(|on| (on, waker)),
                (None, Some((on, waker)))
                    if wake_up.gate == Gate::Pause && blockage.is_some_and(|own| own.on == on.on) =>
                {
                    (wake_up.gate, wake_up.waker) = (Gate::Either, Some(waker));
                    later
                }
                _ => None,
            };
        }
    }

    /// The module does not watch a poll that is soon over. Its unit's other processes are what it is taken to be for.
    fn end_short_polls(&self, thread: ThreadId, all: &mut [WakeUp]) {
        let Timeline { threads, sleepers, jobs, .. } = self.timeline;
        let unit = threads.unit(thread).filter(|_| all.len() > 2 && !threads[thread].is_daemon);
        let Some(unit) = unit.and_then(|unit| jobs.named(&unit)) else {
            return;
        };
        let is_nap = |wake_up: &&mut WakeUp| {
            let asleep = sleepers.at(threads, thread, wake_up.start).filter(|_| wake_up.gate == Gate::Pause);
            asleep.is_some_and(|asleep| asleep.blockage.on == On::Sleep)
        };
        let mut naps: Vec<_> = all.iter_mut().filter(is_nap).collect();
        let [first, .., last] = &naps[..] else {
            return;
        };
        let (began, last_nap) = (first.since, last.since..last.start);
        let others =
            unit.threads.iter().copied().filter(|&other| other != thread && threads[other].born < last_nap.end);
        let others = others.take_while(|_| last_nap.end < began + UNWATCHED_MAX);
        let points = others.map(|thread| Point { thread, time: sleepers.last_awake(threads, thread, last_nap.end) });
        if let Some(provider) = points.filter(|point| last_nap.contains(&point.time)).max_by_key(|point| point.time) {
            for nap in &mut naps {
                (nap.gate, nap.waker) =
                    (if nap.since < last_nap.start { Gate::Either } else { Gate::Waker }, Some(provider));
            }
        }
    }

    /// Any worker could have run a work item, so each needs only whoever queued it.
    fn add_work_items(&self, worker: ThreadId, all: &mut Vec<WakeUp>) {
        let works = self.timeline.deferred.works(worker).iter().filter(|work| self.times.contains(&work.start));
        let (mut later, mut last_end) = (Vec::new(), 0);
        for work in works {
            let index = all.partition_point(|wake_up| wake_up.start <= work.start).saturating_sub(1);
            let WakeUp { since, start, .. } = all[index];
            // The first since the worker woke has the wake-up's time in the queue too.
            if index > 0 && last_end <= since && work.asked <= start {
                all[index] = WakeUp::pause(since, start).detached(asker(work));
            } else if work.start > start && all.get(index + 1).is_none_or(|next| work.start <= next.since) {
                later.push(WakeUp::pause(work.start, work.start).detached(asker(work)));
            }
            last_end = work.end;
        }
        all.extend(later);
        all.sort_by_key(|wake_up| wake_up.start);
    }
}

fn asker(work: &Deferred) -> Option<Point> {
    Some(Point { thread: work.asker.waker()?, time: work.asked })
}

/// What a thread does once it is told to stop comes after that, and not after what it was doing before.
fn begin_anew(all: &mut Vec<WakeUp>, stop: Point, born: Nanos) {
    let index = all.partition_point(|wake_up| wake_up.start < stop.time);
    match all.get_mut(index).filter(|wake_up| wake_up.since <= stop.time) {
        Some(wake_up) => {
            let waker = wake_up.waker.filter(|waker| (stop.time..=wake_up.start).contains(&waker.time));
            *wake_up = WakeUp {
                follows: Follows::Progress(born),
                ..WakeUp::pause(wake_up.since, wake_up.start).detached(waker.or(Some(stop)))
            };
        }
        None => all.insert(index, WakeUp::pause(stop.time, stop.time).detached(Some(stop))),
    }
}
