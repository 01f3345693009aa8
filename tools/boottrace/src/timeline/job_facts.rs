//! Makes jobs of systemd's facts: the starts and ends in the journal, its units' own times, and its list of jobs.

use super::jobs::{Action, Job, Jobs, Unit, UnitId};
use super::model::Timeline;
use super::span::Outcome;
use super::threads::Threads;
use crate::trace::{Event, EventKind, Nanos, Phase, Record, SECOND, Trace};
use rustc_hash::FxHashMap;

/// systemd logs a change within so long of making it.
const LOGGED_WITHIN: Nanos = SECOND;
const STOP_LOGGED_WITHIN: Nanos = 5 * SECOND;

/// A job, as far as it is known yet.
#[derive(Clone, Copy)]
struct Draft {
    action: Action,
    phase: Phase,
    start: Option<Nanos>,
    end: Option<(Nanos, Outcome)>,
}

impl Draft {
    fn first_sign(&self) -> Nanos {
        self.start.or(self.end.map(|end| end.0)).unwrap_or(Nanos::MAX)
    }
}

#[derive(Default)]
pub(super) struct Facts {
    /// In time order.
    drafts: FxHashMap<(UnitId, Phase), Vec<Draft>>,
    /// Each with the draft that it would make by itself.
    activations: Vec<(UnitId, Draft)>,
    /// When systemd last listed its jobs.
    listed: FxHashMap<Phase, Nanos>,
    /// Those in every list. Each ends at the time of its list, running or waiting.
    pending: Vec<(UnitId, Draft)>,
}

fn action(word: &str) -> Action {
    match word {
        // The second half of a restart is logged as a start.
        "stop" | "restart" => Action::Stop,
        "reload" => Action::Reload,
        _ => Action::Start,
    }
}

fn outcome(result: &str) -> Outcome {
    match result {
        "done" | "active" => Outcome::Done,
        "skipped" => Outcome::Skipped,
        "timeout" => Outcome::TimedOut,
        "dependency" => Outcome::Dependency,
        "failed" | "assert" => Outcome::Failed,
        _ => Outcome::Unknown,
    }
}

impl Facts {
    fn job_starts(&self) -> impl Iterator<Item = (UnitId, Nanos)> {
        self.drafts.iter().flat_map(|(&(unit, _), drafts)| drafts.iter().map(move |draft| (unit, draft.first_sign())))
    }

    /// What is of the units themselves goes straight to `jobs`.
    pub(super) fn read(trace: &Trace, jobs: &mut Jobs, threads: &Threads) -> Self {
        let mut facts = Self::default();
        let events = trace.of_kinds(EventKind::is_from_systemd).filter(|event| event.phase != Phase::Run);
        events.for_each(|event| facts.add(event, jobs, threads));
        facts
    }

    fn add(&mut self, event: Event<'_>, jobs: &mut Jobs, threads: &Threads) {
        let (record, Event { time, phase, .. }) = (event.record(), event);
        match (record.unit().map(|unit| jobs.unit_id(unit)), record) {
            (Some(unit), Record::JobStart(job)) => {
                let since = jobs.beginning_at(time);
                self.open(unit, action(&job.action), phase, since).start.get_or_insert(time);
            }
            (Some(unit), Record::JobEnd(job)) => {
                self.open(unit, action(&job.action), phase, 0).end = Some((time, outcome(&job.result)));
            }
            (Some(unit), Record::Activation(activation)) => {
                let end =
                    (activation.state != "activating").then(|| (time + activation.ns, outcome(&activation.state)));
                self.activations.push((unit, Draft { action: Action::Start, phase, start: Some(time), end }));
            }
            (Some(unit), Record::JobPending(job)) => {
                let end = Some((time, if job.running { Outcome::Running } else { Outcome::Waiting }));
                self.pending.push((unit, Draft { action: action(&job.action), phase, start: None, end }));
            }
            (Some(unit), Record::UnitFailed(failed)) => {
                jobs.units[unit].failures.push((time, threads.name(&failed.result)))
            }
            (Some(unit), Record::UnitRestart(_)) => jobs.units[unit].restarts.push(time),
            (Some(unit), Record::Order(order)) => {
                jobs.units[unit].has_order = true;
                let mut ids = |list: &str| list.split_ascii_whitespace().map(|other| jobs.unit_id(other)).collect();
                let pulled = (ids(&order.wants), ids(&order.needs));
                (jobs.units[unit].wants, jobs.units[unit].needs) = pulled;
                for (list, is_earlier) in [(&order.after, true), (&order.before, false)] {
                    for other in list.split_ascii_whitespace() {
                        let other = jobs.unit_id(other);
                        let (earlier, later) = if is_earlier { (other, unit) } else { (unit, other) };
                        jobs.units[later].after.push(earlier);
                        jobs.units[earlier].before.push(later);
                    }
                }
            }
            (_, Record::JobsListed(_)) => _ = self.listed.insert(phase, time),
            (_, Record::UnitsLoaded(_)) => jobs.beginnings.push(time),
            _ => {}
        }
    }

    /// The unit's job of that sort which is in progress and no older than `since`, or else a new one.
    fn open(&mut self, unit: UnitId, action: Action, phase: Phase, since: Nanos) -> &mut Draft {
        let drafts = self.drafts.entry((unit, phase)).or_default();
        let goes_on = |last: &Draft| last.end.is_none() && last.action == action && last.first_sign() >= since;
        if !drafts.last().is_some_and(goes_on) {
            drafts.push(Draft { action, phase, start: None, end: None });
        }
        let last = drafts.len() - 1;
        &mut drafts[last]
    }

    /// An activation has exact times for a job that the journal may have too.
    fn add_activations(&mut self) {
        for (unit, activation) in std::mem::take(&mut self.activations) {
            let (time, end) = (activation.first_sign(), activation.end);
            let drafts = self.drafts.entry((unit, activation.phase)).or_default();
            let later = drafts.partition_point(|draft| draft.first_sign() < time);
            // A job may have begun long before its unit stirs, as a device's does.
            let around = later.checked_sub(1).filter(|&index| drafts[index].end.is_some_and(|end| end.0 >= time));
            let is_logged = |&index: &usize| {
                drafts.get(index).is_some_and(|draft| {
                    draft.action == Action::Start && end.is_none_or(|end| draft.first_sign() <= end.0 + LOGGED_WITHIN)
                })
            };
            let index = around.into_iter().chain([later]).find(is_logged).unwrap_or_else(|| {
                drafts.insert(later, activation);
                later
            });
            let draft = &mut drafts[index];
            // The journal calls a job that was skipped done.
            let logged = |own| draft.end.filter(|_| own != Outcome::Skipped).map_or(own, |logged| logged.1);
            let ended = end.map(|(end, own)| (end, logged(own)));
            (draft.start, draft.end) = (Some(time), ended.or(draft.end));
        }
    }

    /// Marks the jobs in systemd's last list that have not ended since.
    fn add_pending(&mut self, timeline: &Timeline) {
        for (unit, pending) in std::mem::take(&mut self.pending) {
            let (time, phase) = (pending.first_sign(), pending.phase);
            let last = self.drafts.get(&(unit, phase)).and_then(|own| own.last());
            let has_ended = last.is_some_and(|draft| draft.end.is_some_and(|end| end.0 >= time));
            if self.listed.get(&phase) == Some(&time) && timeline.is_under_way(phase) && !has_ended {
                let draft = self.open(unit, pending.action, phase, 0);
                let has_begun =
                    pending.end != Some((time, Outcome::Waiting)) || draft.start.is_some_and(|start| start > time);
                draft.end =
                    Some((timeline.phase_end(phase), if has_begun { Outcome::Running } else { Outcome::Waiting }));
            }
        }
    }
}

impl Timeline {
    pub(super) fn add_jobs(&mut self, mut facts: Facts) {
        facts.add_activations();
        self.join_redacted_units(facts.job_starts());
        facts.add_pending(self);
        self.add_members();
        self.begin_stops_at_their_first_act(&mut facts);

        let mut drafts: Vec<_> = facts.drafts.into_iter().collect();
        drafts.sort_by_key(|own| own.0);
        for ((unit, phase), drafts) in drafts {
            // The unit's earlier commands may be those of a soft reboot.
            let shutdown = self.shutdown.filter(|_| phase == Phase::Shutdown);
            let mut since = shutdown.map_or(0, |window| window.start.saturating_sub(LOGGED_WITHIN));
            for (index, &draft) in drafts.iter().enumerate() {
                let next = drafts.get(index + 1).map(Draft::first_sign);
                let end = draft.end.unwrap_or_else(|| self.unlogged_end(unit, draft, next, facts.listed.get(&phase)));
                let job = self.finished(unit, draft, since, end);
                since = job.end;
                self.jobs.all.push(job);
            }
        }
        // Of two that end together, the one that took time held up the other.
        self.jobs.all.sort_by_key(|job| (job.end, job.start));
        let Jobs { all, units, .. } = &mut self.jobs;
        all.iter().enumerate().for_each(|(id, job)| units[job.unit].jobs.push(id));
        for list in units.iter_mut().flat_map(|unit| [&mut unit.after, &mut unit.before]) {
            list.sort_unstable();
            list.dedup();
        }
    }

    fn add_members(&mut self) {
        for (id, thread) in self.threads.all.iter().enumerate() {
            if let Some(unit) = &self.threads[thread.leader].unit {
                let unit = self.jobs.unit_id(unit);
                let unit = &mut self.jobs.units[unit];
                unit.threads.push(id);
                unit.commands.extend((thread.leader == id && self.threads.is_child_of_init(id)).then_some(id));
            }
        }
        for list in self.jobs.units.iter_mut().flat_map(|unit| [&mut unit.threads, &mut unit.commands]) {
            list.sort_by_key(|&id| self.threads[id].born);
        }
    }

    /// systemd logs a stop after its first signal or fork, and much later if what it woke took the CPU.
    fn begin_stops_at_their_first_act(&self, facts: &mut Facts) {
        let signals =
            self.stops.iter().filter(|stop| self.threads[stop.sender].tid == 1).map(|stop| &self.spans[stop.span]);
        let signals = signals.filter_map(|span| Some((*self.jobs.by_name.get(span.unit.as_ref()?)?, span.start)));
        let units = self.jobs.units.iter().enumerate();
        let commands =
            units.flat_map(|(id, unit)| unit.commands.iter().map(move |&command| (id, &self.threads[command])));
        let forks = commands.filter(|(_, command)| command.forked_in == Some(Phase::Shutdown));
        for (unit, time) in signals.chain(forks.map(|(unit, command)| (unit, command.born))) {
            let Some(drafts) = facts.drafts.get_mut(&(unit, Phase::Shutdown)) else {
                continue;
            };
            let next = drafts.partition_point(|draft| draft.first_sign() <= time);
            let is_between = drafts[..next].last().is_none_or(|last| last.end.is_some_and(|end| end.0 < time));
            let stop = drafts.get_mut(next).filter(|draft| is_between && draft.action == Action::Stop);
            if let Some(start) =
                stop.and_then(|stop| stop.start.as_mut()).filter(|start| **start <= time + STOP_LOGGED_WITHIN)
            {
                *start = time;
            }
        }
    }

    /// When the last of a unit's threads ended, if all had by `time`, and it is not waiting to be restarted.
    pub fn deserted(&self, unit: &Unit, time: Nanos) -> Option<Nanos> {
        let threads = unit.threads.iter().map(|&id| &self.threads[id]).take_while(|thread| thread.born < time);
        let mut ends = threads.map(|thread| thread.end().filter(|&end| end <= time));
        let first = ends.next().filter(|_| unit.failures.is_empty())??;
        ends.try_fold(first, |last, end| Some(last.max(end?)))
    }

    /// A job with no end was cancelled, or the journal lost that, or it is still running. `next` is the unit's next.
    fn unlogged_end(
        &self,
        unit: UnitId,
        draft: Draft,
        next: Option<Nanos>,
        listed: Option<&Nanos>,
    ) -> (Nanos, Outcome) {
        let began = draft.first_sign().min(self.now);
        let replaced = self.jobs.beginnings.iter().copied().find(|&beginning| beginning > began);
        let is_over = draft.phase == Phase::Shutdown && !self.is_under_way(Phase::Shutdown);
        let limit = next.into_iter().chain(replaced).min();
        let horizon = limit.unwrap_or(self.phase_end(draft.phase)).max(began);
        match self.deserted(&self.jobs.units[unit], horizon) {
            Some(end) => (end.max(began), Outcome::Unknown),
            None if limit.is_some() => (horizon, Outcome::Unknown),
            None if is_over || listed.is_some_and(|&listed| listed > began) => (began, Outcome::Unknown),
            None => (horizon, Outcome::Running),
        }
    }

    /// Fills in what the facts left open. The unit's job before it ended at `since`.
    fn finished(&self, unit: UnitId, draft: Draft, since: Nanos, end: (Nanos, Outcome)) -> Job {
        let (Draft { action, phase, .. }, own) = (draft, &self.jobs.units[unit]);
        let (began, phase_end) = (draft.first_sign().min(self.now), self.phase_end(phase));
        let since = since.max(self.jobs.beginning_at(began));
        // Someone gave up on the boot, and that ended the job.
        let was_cut_short = self.is_under_way(phase) && began < phase_end && phase_end < end.0;
        let (end, mut outcome) = if was_cut_short { (phase_end, Outcome::Running) } else { end };
        let start = draft.start.unwrap_or_else(|| match (action, outcome) {
            (Action::Start, Outcome::TimedOut | Outcome::Running) if own.is_device() && since > 0 => since,
            (Action::Start, Outcome::Done | Outcome::Failed | Outcome::Running) => {
                // Its start came before journald's.
                let first = own.commands.get(own.commands.partition_point(|&id| self.threads[id].born < since));
                first.map_or(end, |&id| self.threads[id].born)
            }
            _ => end,
        });
        let (start, end) = (start.min(end), end.max(since.min(self.now)));

        let failures = &own.failures[own.failures.partition_point(|failure| failure.0 < start)..];
        let last_failure = failures[..failures.partition_point(|failure| failure.0 <= end)].last();
        if let Some((_, how)) = last_failure.filter(|_| action == Action::Stop || outcome != Outcome::Done) {
            outcome = match (outcome, &**how) {
                (Outcome::Running | Outcome::Waiting | Outcome::Dependency, _) => outcome,
                (_, "timeout") => Outcome::TimedOut,
                _ => Outcome::Failed,
            };
        }
        let is_late = start > phase_end && outcome != Outcome::Waiting;
        Job { unit, action, phase: if is_late { Phase::Run } else { phase }, start, end, outcome, span: None }
    }
}
