//! Cuts systemd's own time into *acts*, which may come in another order.
//!
//! An act leads up to a job's start, end or time-out, or to the fork of a command. It needs the jobs that it is ordered after,
//! the unit's act before it, and what the unit's processes had done meanwhile.

use super::script::Gate;
use super::wake_ups::{Follows, LONG, Point, Scene, WakeUp};
use crate::timeline::Timeline;
use crate::timeline::jobs::{Action, DEVICE_MANAGER, JobId, Unit, UnitId};
use crate::timeline::span::Outcome;
use crate::timeline::threads::{ThreadId, Wait};
use crate::trace::Nanos;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// An act that begins just as something that it needs is done could lose its turn to a rounding error.
const MARGIN: Nanos = 20_000;

#[derive(Clone, Copy)]
struct Act {
    time: Nanos,
    unit: UnitId,
    job: Option<JobId>,
    ends_job: bool,
}

struct Manager<'a> {
    scene: &'a Scene<'a>,
    init: ThreadId,
    sleeps: Vec<Wait>,
    latest: FxHashMap<UnitId, Act>,
    ends: FxHashMap<JobId, Nanos>,
}

/// `ordinary` are init's wake-ups as those of any other thread.
pub fn wake_ups(scene: &Scene<'_>, init: ThreadId, ordinary: Vec<WakeUp>) -> Vec<WakeUp> {
    let (latest, ends) = Default::default();
    let mut manager = Manager { scene, init, sleeps: scene.sleeps(init).collect(), latest, ends };
    let mut all: BTreeMap<_, _> = ordinary.into_iter().map(|wake_up| (wake_up.start, wake_up)).collect();
    for wait in manager.sleeps.iter().filter(|wait| wait.is_idle() && scene.managed.contains(&wait.woken)) {
        let mut wake_up = WakeUp { takes_turn: true, ..scene.after_wait(init, *wait) };
        if wait.cause.waker().is_some() {
            (wake_up.gate, wake_up.follows) = (Gate::Waker, manager.beginning(wait.start));
        }
        all.insert(wait.woken, wake_up);
    }
    let mut previous = manager.awake_from(scene.managed.start);
    for mut act in acts(scene) {
        act.time = manager.awake_from(manager.before_sleep(act.time).max(previous + 1));
        let mut wake_up = manager.leading_to(act, previous);
        wake_up.asleep_from = all.get(&wake_up.start).map_or(wake_up.start, |replaced| replaced.asleep_from);
        all.insert(wake_up.start, wake_up);
        all.insert(act.time, WakeUp { takes_turn: true, ..WakeUp::pause(act.time, act.time) });
        manager.latest.insert(act.unit, act);
        manager.ends.extend(act.job.filter(|_| act.ends_job).map(|job| (job, act.time)));
        previous = act.time;
    }
    all.into_values().filter(|wake_up| wake_up.start <= scene.times.end).collect()
}

/// In time order.
fn acts(scene: &Scene<'_>) -> Vec<Act> {
    let Timeline { jobs, threads, .. } = scene.timeline;
    let mut acts = Vec::new();
    for (unit, own) in jobs.units.iter().enumerate() {
        let forks = own.commands.iter().map(|&command| threads[command].born);
        acts.extend(forks.map(|time| Act {
            time,
            unit,
            job: jobs.current(own, time).filter(|&job| jobs[job].phase == scene.phase),
            ends_job: false,
        }));
    }
    for (id, job) in jobs.all.iter().enumerate().filter(|(_, job)| job.phase == scene.phase) {
        let act = |time, ends_job| Act { time, unit: job.unit, job: Some(id), ends_job };
        // Nothing is done to start a device.
        acts.extend((job.start < job.end && !jobs.unit_of(id).is_device()).then(|| act(job.start, false)));
        acts.extend(time_outs(scene, id).into_iter().map(|time| act(time, false)));
        acts.extend(job.has_ended().then(|| act(job.end, true)));
    }
    acts.retain(|act| (scene.managed.start + 1..=scene.managed.end).contains(&act.time));
    acts.sort_by_key(|act| act.time);
    acts
}

/// When init signalled the processes of a job that had run out of time.
fn time_outs(scene: &Scene<'_>, id: JobId) -> Vec<Nanos> {
    let Timeline { jobs, stops, threads, .. } = scene.timeline;
    let (job, unit) = (&jobs[id], jobs.unit_of(id));
    if job.outcome != Outcome::TimedOut {
        return Vec::new();
    }
    let sleeps = unit.threads.iter().flat_map(|&thread| scene.sleeps(thread));
    let woken = sleeps.filter(|wait| wait.cause.waker() == scene.init && wait.woken >= wait.start + LONG);
    let kills = stops.iter().filter(|stop| threads[stop.thread].unit.as_ref() == Some(&unit.name));
    let times = woken.map(|wait| wait.woken).chain(kills.filter_map(|stop| stop.killed));
    times.filter(|time| (job.start + LONG..job.end).contains(time)).collect()
}

impl<'a> Manager<'a> {
    fn beginning(&self, time: Nanos) -> Follows {
        Follows::Progress(self.scene.timeline.jobs.beginning_at(time).max(self.scene.managed.start))
    }

    /// The journal may give an act a time early in the sleep that came after it.
    fn before_sleep(&self, time: Nanos) -> Nanos {
        let sleep = self.sleeps.get(self.sleeps.partition_point(|wait| wait.woken < time));
        let is_early_in = |wait: &&Wait| (wait.start..wait.start.midpoint(wait.woken)).contains(&time);
        sleep.filter(is_early_in).map_or(time, |wait| wait.start.saturating_sub(MARGIN))
    }

    /// `time`, or just after the end of the sleep that init was in then.
    fn awake_from(&self, mut time: Nanos) -> Nanos {
        let later = self.sleeps[self.sleeps.partition_point(|wait| wait.woken < time)..].iter();
        for wait in later {
            if wait.start > time {
                break;
            }
            time = wait.woken + 1;
        }
        time
    }

    /// The start of an act. Init's act before it, for any unit, ended at `previous`.
    fn leading_to(&self, act: Act, previous: Nanos) -> WakeUp {
        let jobs = &self.scene.timeline.jobs;
        let before = &self.sleeps[..self.sleeps.partition_point(|wait| wait.woken < act.time)];
        let idle = before.iter().rfind(|wait| wait.is_idle()).copied();
        let earliest = idle.map_or(previous, |idle| idle.woken.max(previous));
        let mut joins =
            self.needs(act, earliest, idle.filter(|idle| idle.woken > previous).and_then(|idle| idle.cause.waker()));
        let ready = joins
            .iter()
            .map(|join| join.1.time)
            .fold(jobs.beginning_at(act.time).max(self.scene.managed.start), Nanos::max);
        let start = if ready > earliest { self.awake_from(ready + MARGIN).min(act.time - 1) } else { earliest };

        let mut wake_up = WakeUp::pause(start, start);
        // All that is known to be needed was done, and yet init slept on.
        if let Some(idle) = idle.filter(|idle| idle.woken > ready) {
            match idle.cause.waker().filter(|&waker| self.may_have_caused(act, waker, ready)) {
                Some(thread) => joins.push((Gate::Join, Point { thread, time: idle.woken })),
                None => wake_up.since = start - (idle.woken - ready),
            }
        }
        WakeUp { follows: self.beginning(act.time), joins, client: Some(act.unit), takes_turn: true, ..wake_up }
    }

    /// Otherwise the act is taken to have waited for a timer that began at `ready`.
    fn may_have_caused(&self, act: Act, waker: ThreadId, ready: Nanos) -> bool {
        let Timeline { jobs, threads, .. } = self.scene.timeline;
        let unit = &jobs.units[act.unit];
        let is_timed =
            self.is_timed_out(act) || unit.restarts.iter().any(|restart| (ready..=act.time).contains(restart));
        let is_own = threads.unit(waker).is_some_and(|own| own == unit.name);
        is_own || (!is_timed && (threads[waker].is_kernel || self.is_first(act)))
    }

    fn is_timed_out(&self, act: Act) -> bool {
        act.job.is_some_and(|job| self.scene.timeline.jobs[job].outcome == Outcome::TimedOut)
    }

    fn is_first(&self, act: Act) -> bool {
        self.latest.get(&act.unit).is_none_or(|latest| latest.job != act.job)
    }

    /// What had to come before `act`. Init had been at it since `earliest` at most, when `waker` woke it.
    fn needs(&self, act: Act, earliest: Nanos, waker: Option<ThreadId>) -> Vec<(Gate, Point)> {
        let Timeline { jobs, threads, sleepers, .. } = self.scene.timeline;
        let (unit, of_init) = (&jobs.units[act.unit], |time| Point { thread: self.init, time });
        let awaited = act.job.filter(|_| self.is_first(act)).into_iter().flat_map(|job| jobs.awaited(job));
        let mut needs: Vec<_> = awaited.filter_map(|job| Some((Gate::Order, of_init(*self.ends.get(&job)?)))).collect();

        // A thread that is still running may have had its say at any time, but no later than init began to act on it.
        let progress = |thread| {
            let last = sleepers.last_awake(threads, thread, act.time);
            Point { thread, time: if last < act.time { last } else { sleepers.last_awake(threads, thread, earliest) } }
        };
        let born = |unit: &'a Unit| unit.threads.iter().copied().take_while(|&thread| threads[thread].born < act.time);
        let is_alive = |point: &Point| threads[point.thread].born < point.time;
        // The one that woke init is preferred to those that were only at work then.
        let rank = |point: &Point| (Some(point.thread) == waker, point.time);
        let last_at_work = |unit| born(unit).map(progress).filter(is_alive).max_by_key(rank);
        let has_ended = |&thread: &ThreadId| threads[thread].exit.is_some_and(|exit| exit.time < act.time);
        if let Some(latest) = self.latest.get(&act.unit) {
            let command = unit.commands.iter().copied().rfind(|&command| threads[command].born < act.time);
            let exit = command.filter(has_ended).map(progress).filter(|exit| exit.time > latest.time);
            let done = match act.job.map(|job| jobs[job].action) {
                Some(Action::Stop) => born(unit).filter(has_ended).map(progress).collect(),
                _ if self.is_first(act) || self.is_timed_out(act) => Vec::from_iter(exit),
                _ => Vec::from_iter(exit.or_else(|| last_at_work(unit))),
            };
            let done = done.into_iter().filter(|point| point.time > latest.time);
            needs.extend(done.chain([of_init(latest.time)]).map(|point| (Gate::Join, point)));
        }
        let was_found = unit.is_device() && act.job.is_some_and(|job| jobs[job].outcome == Outcome::Done);
        let udev = jobs.named(DEVICE_MANAGER).filter(|_| was_found);
        needs.extend(udev.and_then(last_at_work).map(|point| (Gate::Join, point)));
        needs
    }
}
