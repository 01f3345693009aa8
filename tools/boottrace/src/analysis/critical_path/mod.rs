//! The chain of work and waits that a boot or a shutdown had to go through. Its steps sum to its length.

mod explain;
mod init;
mod job;
mod job_chain;
mod kills;
mod segment;
mod siblings;
mod step;
mod steps;
#[cfg(test)]
mod tests;
mod time_outs;
mod units;
mod wakers;
mod walk;
pub mod why;

pub use segment::JobWait;
pub use step::{Awaited, State, Step, Subject};
pub use steps::Steps;
pub use units::{Owner, UnitRow};

use super::holders;
use crate::timeline::jobs::{Action, JobId};
use crate::timeline::span::{End, Part, Span, SpanId};
use crate::timeline::threads::ThreadId;
use crate::timeline::{Error, Timeline, Window};
use crate::trace::{Kind, Nanos, Phase, SECOND};
use rustc_hash::FxHashMap;
use segment::{Activity, Segment};
use std::cmp::Reverse;
use step::{describe, operation_at};
use steps::Backwards;
use walk::At;

const EXPLAINED_SHARE: Nanos = 200;

#[derive(Default)]
pub struct CriticalPath {
    pub start: Nanos,
    pub end: Nanos,
    pub steps: Steps,
    /// The jobs that it goes through, in order.
    chain: Vec<JobId>,
}

impl CriticalPath {
    pub fn of(timeline: &Timeline, phase: Phase) -> Result<Self, Error> {
        let window = timeline.window(phase)?;
        let job = holders::jobs(timeline, phase).first().copied();
        Ok(Self::within(timeline, phase, window, job))
    }

    /// The path to the first marker, or the end of the first span or job, with that name or else with that in its name.
    pub fn to_event(timeline: &Timeline, phase: Phase, event: &str) -> Result<Option<Self>, Error> {
        let window = timeline.window(phase)?;
        let markers =
            timeline.markers.iter().filter(|marker| (marker.phase == Phase::Shutdown) == (phase == Phase::Shutdown));
        let markers = markers.flat_map(|marker| {
            [marker.text.clone(), format!("{}:{}", marker.process, marker.text)]
                .into_iter()
                .filter(|name| name.contains(event))
                .map(|name| (name != event, marker.time, marker.thread, None))
        });
        // A unit has no thread of its own, so it ends with its last member.
        let mut last_members: FxHashMap<SpanId, &Span> = FxHashMap::default();
        for member in &timeline.spans {
            if let Some(unit) = member.parent.filter(|&parent| timeline.spans[parent].kind == Kind::Unit) {
                let last = last_members.entry(unit).or_insert(member);
                *last = std::cmp::max_by_key(*last, member, |member| member.end);
            }
        }
        let spans = timeline.spans_in(phase).filter(|(_, span)| !span.is_job && span.name.contains(event));
        let spans = spans.map(|(id, span)| {
            let last = last_members.get(&id).copied().unwrap_or(span);
            // A daemon has no end.
            (&*span.name != event, if last.ending == End::Daemon { last.start } else { last.end }, last.thread, None)
        });
        let jobs = &timeline.jobs;
        let jobs = jobs.units.iter().filter(|unit| unit.name.contains(event)).filter_map(|unit| {
            // As with systemd's own times, a later start takes the place of an earlier, such as the initramfs's.
            let of_phase = unit.jobs.iter().copied().filter(|&job| jobs[job].phase == phase);
            let job = of_phase.max_by_key(|&job| phase == Phase::Shutdown || jobs[job].action == Action::Start)?;
            let is_exact = [Some(&*unit.name), unit.name.strip_suffix(".service")].contains(&Some(event));
            let end = if jobs[job].has_ended() { jobs[job].end } else { window.end };
            let holder = holders::of_waiting_job(timeline, job).unwrap_or(job);
            Some((!is_exact, end, None, Some(holder)))
        });
        let found = markers.chain(spans).chain(jobs).min_by_key(|&(is_partial, time, ..)| (is_partial, time));
        Ok(found.map(|(_, end, last_thread, job)| {
            let window = Window { end: end.max(window.start), last_thread, complete: true, ..window };
            Self::within(timeline, phase, window, job)
        }))
    }

    /// Where the walk begins: at `job`, with the thread that was at work, or with the one that is stuck.
    fn last(timeline: &Timeline, phase: Phase, window: Window, job: Option<JobId>) -> Option<(ThreadId, At<'static>)> {
        let init = timeline.threads.find(1, window.start);
        if let Some((init, job)) = init.zip(job) {
            return Some((init, At::Job(job)));
        }
        // A thread whose fork was lost leads nowhere, and one that a timer started leads only to that.
        let at_work = window.last_thread.filter(|&last| {
            (!timeline.threads.incomplete || timeline.threads.is_known(last)) && !timeline.is_own_timer(last)
        });
        let in_foreground = (!window.complete).then(|| holders::in_foreground(timeline, phase)).flatten();
        match (at_work, in_foreground) {
            (Some(thread), None) => Some((thread, At::Thread)),
            _ => Some((holders::in_open_span(timeline, phase).or(in_foreground).or(init)?, At::Stuck)),
        }
    }

    fn within(timeline: &Timeline, phase: Phase, window: Window, job: Option<JobId>) -> Self {
        let init = timeline.threads.find(1, window.start);
        // Until the module loads, the boot is whatever PID 1 does.
        let by_jobs = is_by_jobs(timeline, phase);
        let walked_from = match (phase, window.traced_from) {
            (Phase::Shutdown, _) => window.start,
            _ if by_jobs => {
                let parts =
                    timeline.spans_in(phase).filter(|(_, span)| span.is_job || span.part == Some(Part::Userspace));
                parts.map(|(_, span)| span.start).min().unwrap_or(window.start).clamp(window.start, window.end)
            }
            (_, traced_from) => traced_from.unwrap_or(window.end).clamp(window.start, window.end),
        };
        let before_load = timeline.loaded.unwrap_or(walked_from).clamp(window.start, walked_from);
        let untraced = Segment::untraced;
        let early = [untraced(window.start, before_load, init), untraced(before_load, walked_from, None)];
        let phases: Vec<_> = timeline
            .spans_in(Phase::Boot)
            .filter(|(_, span)| span.part.is_some_and(|part| !part.is_whole()))
            .map(|(id, _)| id)
            .collect();
        let has_initcalls = timeline.loaded.is_none() && timeline.spans.iter().any(|span| span.kind == Kind::Initcall);
        let arming = window.arming_from.zip(window.traced_from).map_or(0..0, |(start, end)| start..end);
        let (mut steps, mut parts, mut next_unit) = (Backwards::default(), Vec::new(), None);
        let mut add = |segment: Segment<'_>| {
            let early_phases =
                (phase == Phase::Boot && segment.end <= before_load).then_some((&phases[..], has_initcalls));
            if let Activity::Job(job, _) = segment.activity {
                next_unit = Some(timeline.jobs.unit_of(job).name.clone());
            }
            split(timeline, segment, early_phases, &mut parts);
            for step in parts.drain(..).rev() {
                let is_arming = step.subject == Subject::Unknown
                    && arming.start <= step.start
                    && step.start + step.length <= arming.end;
                let is_long = step.length >= window.length() / 20;
                steps.push(match () {
                    () if is_arming => step.into_arming(),
                    () if by_jobs && step.subject == Subject::Unknown => {
                        step.into_between_jobs(next_unit.clone().filter(|_| is_long))
                    }
                    () => step,
                });
            }
        };
        let mut chain = Vec::new();
        match Self::last(timeline, phase, window, job) {
            _ if by_jobs => chain = job_chain::walk(timeline, phase, walked_from..window.end, job, &mut add),
            Some(last) => {
                let times = (walked_from, window.traced_from.unwrap_or(Nanos::MAX), window.end);
                chain = walk::walk(timeline, phase, times, last, &mut add);
            }
            None => add(untraced(walked_from, window.end, None)),
        }
        early.into_iter().rev().for_each(add);
        chain.reverse();
        Self { start: window.start, end: window.end, steps: steps.finish(), chain }
    }

    /// One row for each unit, and one for each part of the phase outside units, in order of first appearance.
    pub fn by_unit(&self, timeline: &Timeline, phase: Phase) -> Vec<UnitRow> {
        units::rows(timeline, phase, &self.steps, &self.chain)
    }

    /// One step for each thing and what it did, in order of first appearance.
    pub fn summary(&self, timeline: &Timeline) -> Vec<Step> {
        let mut rows = self.steps.rows().to_vec();
        rows.sort_by_key(|row| row.start);
        self.explained(timeline, rows)
    }

    /// The first `count` of the same by length, without boottrace's own work. Running and queueing are one row here.
    pub fn longest(&self, timeline: &Timeline, count: usize) -> Vec<Step> {
        let (mut rows, mut on_cpu) = (Vec::<Step>::new(), FxHashMap::default());
        for row in self.steps.rows().iter().filter(|row| !row.is_own) {
            let wants_cpu = matches!(row.state, State::Ran | State::Queued);
            match wants_cpu.then(|| on_cpu.insert((&row.subject, row.kind, &row.unit), rows.len())).flatten() {
                Some(other) => rows[other].take_in(row),
                None => rows.push(row.clone()),
            }
        }
        rows.sort_unstable_by_key(|row| (Reverse(row.length), row.start));
        rows.truncate(count);
        self.explained(timeline, rows)
    }

    /// Gives the rows that are long enough to matter their causes.
    fn explained(&self, timeline: &Timeline, mut rows: Vec<Step>) -> Vec<Step> {
        let least = ((self.end - self.start) / EXPLAINED_SHARE).min(SECOND);
        explain::fill_in(timeline, &self.steps, rows.iter_mut().filter(|row| row.length >= least).collect());
        rows
    }

    fn total(&self, counts: impl Fn(&Step) -> bool) -> Nanos {
        self.steps.rows().iter().filter(|row| counts(row)).map(|row| row.length).sum()
    }

    /// The time of which the trace does not say how it was spent.
    pub fn unexplained(&self) -> Nanos {
        self.total(|row| matches!(row.state, State::Unexplained | State::Unknown))
    }

    pub fn own_work(&self) -> Nanos {
        self.total(|row| row.is_own)
    }

    /// For each span, how much of the path is in it or is spent on its behalf.
    pub fn time_in_spans(&self, timeline: &Timeline) -> Vec<Nanos> {
        let mut times = vec![0; timeline.spans.len()];
        // The latest place that each span was counted for, since the two lineages can meet.
        let mut counted = vec![u32::MAX; timeline.spans.len()];
        for (index, &(place, length)) in (0..).zip(self.steps.places()) {
            // What a unit's daemon does once it is up is no part of its job.
            let around = timeline.lineage(place.span()).chain(timeline.lineage(place.waiter_span()));
            for id in around.filter(|&id| !timeline.spans[id].is_job).chain(place.owner()) {
                if std::mem::replace(&mut counted[id], index) != index {
                    times[id] += length;
                }
            }
        }

        // A marker's span counts the time that its process, children included, was on the path meanwhile.
        let mut on_path: FxHashMap<SpanId, Vec<(Nanos, Nanos)>> = FxHashMap::default();
        let markers: Vec<_> = timeline.spans.iter().enumerate().filter(|(_, span)| span.kind == Kind::Marker).collect();
        let writer = |span: &Span| timeline.program_span(span.thread?, span.start);
        on_path.extend(markers.iter().filter_map(|(_, span)| Some((writer(span)?, vec![(0, 0)]))));
        for step in self.steps.iter().take_while(|_| !markers.is_empty()) {
            for id in timeline.lineage(step.waiter_span().or(step.span())) {
                if let Some(totals) = on_path.get_mut(&id) {
                    totals.push((step.start + step.length / 2, totals[totals.len() - 1].1 + step.length));
                }
            }
        }
        for (id, span) in markers {
            if let Some(totals) = writer(span).map(|writer| &on_path[&writer]) {
                let until = |time| totals[totals.partition_point(|total| total.0 <= time) - 1].1;
                times[id] = (until(span.end) - until(span.start)).min(span.length());
            }
        }
        times
    }
}

/// Whether all that a path can go by is systemd's jobs.
pub fn is_by_jobs(timeline: &Timeline, phase: Phase) -> bool {
    timeline.identity.source.is_some() && timeline.jobs.has_any_in(phase)
}

/// Makes steps of a segment, split wherever its thread enters or leaves a span.
fn split(timeline: &Timeline, segment: Segment<'_>, early: Option<(&[SpanId], bool)>, steps: &mut Vec<Step>) {
    let mut start = segment.start;
    while start < segment.end {
        let (operation, change) =
            segment.thread.map_or((None, Nanos::MAX), |thread| operation_at(timeline, thread, start));
        let phase = early.and_then(|(phases, _)| phases.iter().copied().find(|&id| timeline.spans[id].end > start));
        let end = segment.end.min(change).min(phase.map_or(Nanos::MAX, |id| timeline.spans[id].end));
        let mut step = describe(timeline, Segment { start, end, ..segment }, operation);
        let is_bare = operation.is_none() && (phase.is_some() || timeline.loaded.is_some());
        if let Some((_, has_initcalls)) = early.filter(|_| is_bare) {
            step = step.into_early(timeline, phase, has_initcalls);
        }
        steps.push(step);
        start = end;
    }
}
