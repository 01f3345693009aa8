//! The chain of work and waits that a boot or a shutdown had to go through. Its steps sum to its length.

mod step;
mod steps;
#[cfg(test)]
mod tests;
mod walk;

pub use step::{Awaited, State, Step, Subject};
pub use steps::Steps;

use crate::timeline::span::{End, Span, SpanId};
use crate::timeline::threads::ThreadId;
use crate::timeline::{Error, Timeline, Window};
use crate::trace::{Kind, Nanos, Phase};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use step::{describe, operation_at};
use steps::Backwards;
use walk::{Activity, Segment};

#[derive(Default)]
pub struct CriticalPath {
    pub start: Nanos,
    pub end: Nanos,
    pub steps: Steps,
}

impl CriticalPath {
    pub fn of(timeline: &Timeline, phase: Phase) -> Result<Self, Error> {
        Ok(Self::within(timeline, phase, timeline.window(phase)?))
    }

    /// The path to the first marker, or the end of the first span, with that name or else with that in its name.
    pub fn to_event(timeline: &Timeline, phase: Phase, event: &str) -> Result<Option<Self>, Error> {
        let window = timeline.window(phase)?;
        let markers =
            timeline.markers.iter().filter(|marker| (marker.phase == Phase::Shutdown) == (phase == Phase::Shutdown));
        let markers = markers.flat_map(|marker| {
            [marker.text.clone(), format!("{}:{}", marker.process, marker.text)]
                .into_iter()
                .filter(|name| name.contains(event))
                .map(|name| (name != event, marker.time, marker.thread))
        });
        // A unit has no thread of its own, so it ends with its last member.
        let mut last_members: FxHashMap<SpanId, &Span> = FxHashMap::default();
        for member in &timeline.spans {
            if let Some(unit) = member.parent.filter(|&parent| timeline.spans[parent].kind == Kind::Unit) {
                let last = last_members.entry(unit).or_insert(member);
                *last = std::cmp::max_by_key(*last, member, |member| member.end);
            }
        }
        let spans = timeline.spans_in(phase).filter(|(_, span)| span.name.contains(event)).map(|(id, span)| {
            let last = last_members.get(&id).copied().unwrap_or(span);
            // A daemon has no end.
            (&*span.name != event, if last.ending == End::Daemon { last.start } else { last.end }, last.thread)
        });
        let found = markers.chain(spans).min_by_key(|&(is_partial, time, _)| (is_partial, time));
        Ok(found.map(|(_, end, last_thread)| {
            Self::within(timeline, phase, Window { end: end.max(window.start), last_thread, ..window })
        }))
    }

    fn within(timeline: &Timeline, phase: Phase, window: Window) -> Self {
        let init = timeline.threads.find(1, window.start);
        // A thread whose fork was lost leads nowhere.
        let at_work =
            window.last_thread.filter(|&last| !timeline.threads.incomplete || timeline.threads.is_known(last));
        let stuck = at_work.is_none().then(|| stuck_thread(timeline, phase).or(init)).flatten();
        let last_thread = at_work.or(stuck);

        // Until the module loads, the boot is whatever PID 1 does.
        let walked_from = match (phase, window.traced_from) {
            (Phase::Shutdown, _) => window.start,
            (_, traced_from) => traced_from.unwrap_or(window.end).clamp(window.start, window.end),
        };
        let before_load = timeline.loaded.unwrap_or(walked_from).clamp(window.start, walked_from);
        let untraced =
            |start, end, thread| Segment { start, end, thread, activity: Activity::Unrecorded, waiter: None };
        let early = [untraced(window.start, before_load, init), untraced(before_load, walked_from, None)];
        let phases: Vec<_> = timeline
            .spans_in(Phase::Boot)
            .filter(|(_, span)| span.part.is_some_and(|part| !part.is_whole()))
            .map(|(id, _)| id)
            .collect();
        let (mut steps, mut parts) = (Backwards::default(), Vec::new());
        let mut add = |segment: Segment| {
            let early_phases = (phase == Phase::Boot && segment.end <= before_load).then_some(&phases[..]);
            split(timeline, segment, early_phases, &mut parts);
            parts.drain(..).rev().for_each(|step| steps.push(step));
        };
        match last_thread {
            Some(thread) => {
                let times = (walked_from, window.traced_from.unwrap_or(Nanos::MAX), window.end);
                walk::walk(timeline, phase, times, thread, stuck.is_some(), &mut add);
            }
            None => add(untraced(walked_from, window.end, None)),
        }
        early.into_iter().rev().for_each(add);
        Self { start: window.start, end: window.end, steps: steps.finish() }
    }

    /// One step for each thing and what it did, in order of first appearance.
    pub fn summary(&self) -> Vec<Step> {
        let mut rows = self.steps.rows().to_vec();
        rows.sort_by_key(|row| row.start);
        rows
    }

    /// The first `count` of the same by length, without boottrace's own work.
    pub fn longest(&self, count: usize) -> Vec<Step> {
        let mut rows: Vec<_> = self.steps.rows().iter().filter(|row| !row.is_own).collect();
        rows.sort_unstable_by_key(|row| (Reverse(row.length), row.start));
        rows.into_iter().take(count).cloned().collect()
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
            for id in timeline.lineage(place.span()).chain(timeline.lineage(place.waiter_span())) {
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

/// Makes steps of a segment, split wherever its thread enters or leaves a span.
fn split(timeline: &Timeline, segment: Segment, early_phases: Option<&[SpanId]>, steps: &mut Vec<Step>) {
    let mut start = segment.start;
    while start < segment.end {
        let (operation, change) =
            segment.thread.map_or((None, Nanos::MAX), |thread| operation_at(timeline, thread, start));
        let phase = early_phases.and_then(|phases| phases.iter().copied().find(|&id| timeline.spans[id].end > start));
        let end = segment.end.min(change).min(phase.map_or(Nanos::MAX, |id| timeline.spans[id].end));
        let mut step = describe(timeline, Segment { start, end, ..segment }, operation);
        if early_phases.is_some() && operation.is_none() && (phase.is_some() || timeline.loaded.is_some()) {
            step = step.into_early(timeline, phase);
        }
        steps.push(step);
        start = end;
    }
}

/// Where a boot that never ended was waiting: in what stalled, or else in the oldest thing left open.
fn stuck_thread(timeline: &Timeline, phase: Phase) -> Option<ThreadId> {
    let open = timeline
        .spans_in(phase)
        .map(|(_, span)| span)
        .filter(|span| span.ending == End::Unfinished && span.kind != Kind::Marker);
    open.filter_map(|span| Some((!span.kind.is_operation(), span.start, span.thread?))).min().map(|oldest| oldest.2)
}
