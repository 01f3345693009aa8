//! The chain of work and waits that a boot or a shutdown had to go through. Its steps sum to its length.

mod step;
#[cfg(test)]
mod tests;
mod walk;

pub use step::{Awaited, State, Step, Subject};

use crate::timeline::span::{End, Span, SpanId};
use crate::timeline::threads::ThreadId;
use crate::timeline::{Error, Timeline, Window};
use crate::trace::{Kind, Nanos, Phase};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use step::{describe, operation_at};
use walk::{Activity, Segment};

/// How many segments become steps before their memory is given back.
const SEGMENTS_PER_RELEASE: usize = 1 << 16;

#[derive(Default)]
pub struct CriticalPath {
    pub start: Nanos,
    pub end: Nanos,
    /// In time order, without gaps.
    pub steps: Vec<Step>,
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
                .map(|name| (name, marker.time, marker.thread))
        });
        let spans = timeline.spans_in(phase).map(|(id, span)| {
            // A unit has no thread of its own, and a daemon no end.
            let last =
                || timeline.spans.iter().filter(|member| member.parent == Some(id)).max_by_key(|member| member.end);
            let span_of_event =
                if span.kind == Kind::Unit && span.name.contains(event) { last().unwrap_or(span) } else { span };
            (
                span.name.to_string(),
                if span_of_event.ending == End::Daemon { span_of_event.start } else { span_of_event.end },
                span_of_event.thread,
            )
        });
        let found = markers
            .chain(spans)
            .filter(|(name, ..)| name.contains(event))
            .min_by_key(|(name, time, _)| (name != event, *time));
        Ok(found.map(|(_, end, last_thread)| {
            Self::within(timeline, phase, Window { end: end.max(window.start), last_thread, ..window })
        }))
    }

    fn within(timeline: &Timeline, phase: Phase, window: Window) -> Self {
        let mut path = Self { start: window.start, end: window.end, steps: Vec::new() };
        let init = timeline.threads.find(1, window.start);
        let stuck = window.last_thread.is_none().then(|| stuck_thread(timeline, phase).or(init)).flatten();
        let last_thread = window.last_thread.or(stuck);

        // Until the module loads, the boot is whatever PID 1 does.
        let walked_from = match (phase, window.traced_from) {
            (Phase::Shutdown, _) => window.start,
            (_, traced_from) => traced_from.unwrap_or(window.end).clamp(window.start, window.end),
        };
        let before_load = timeline.loaded.unwrap_or(walked_from).clamp(window.start, walked_from);
        let untraced =
            |start, end, thread| Segment { start, end, thread, activity: Activity::Unrecorded, waiter: None };
        let early = [untraced(window.start, before_load, init), untraced(before_load, walked_from, None)];
        let mut segments = match last_thread {
            Some(thread) => {
                let times = (walked_from, window.traced_from.unwrap_or(Nanos::MAX), window.end);
                walk::walk(timeline, phase, times, thread, stuck.is_some())
            }
            None => vec![untraced(walked_from, window.end, None)],
        };
        let phases: Vec<_> = timeline
            .spans_in(Phase::Boot)
            .filter(|(_, span)| span.part.is_some_and(|part| !part.is_whole()))
            .map(|(id, _)| id)
            .collect();
        segments.extend(early.into_iter().rev());
        path.steps.reserve(segments.len() + segments.len() / 2);
        while let Some(segment) = segments.pop() {
            path.add(timeline, segment, (phase == Phase::Boot && segment.end <= before_load).then_some(&phases[..]));
            if segments.len() % SEGMENTS_PER_RELEASE == 0 {
                segments.shrink_to_fit();
            }
        }
        path
    }

    /// Adds a segment, split wherever its thread enters or leaves a span.
    fn add(&mut self, timeline: &Timeline, segment: Segment, early_phases: Option<&[SpanId]>) {
        let mut start = segment.start;
        while start < segment.end {
            let (operation, change) =
                segment.thread.map_or((None, Nanos::MAX), |thread| operation_at(timeline, thread, start));
            let phase =
                early_phases.and_then(|phases| phases.iter().copied().find(|&id| timeline.spans[id].end > start));
            let end = segment.end.min(change).min(phase.map_or(Nanos::MAX, |id| timeline.spans[id].end));
            let mut step = describe(timeline, Segment { start, end, ..segment }, operation);
            if early_phases.is_some() && operation.is_none() && (phase.is_some() || timeline.loaded.is_some()) {
                step = step.into_early(timeline, phase);
            }
            self.steps.push(step);
            start = end;
        }
    }

    /// One step for each thing and what it did, in order of first appearance.
    pub fn summary(&self) -> Vec<Step> {
        let mut rows: Vec<Step> = Vec::new();
        let mut places: FxHashMap<_, usize> = FxHashMap::default();
        for step in &self.steps {
            let place = *places.entry(step.key()).or_insert_with(|| {
                let mut row = step.clone();
                row.length = 0;
                rows.push(row);
                rows.len() - 1
            });
            rows[place].length += step.length;
        }
        rows
    }

    /// The first `count` of the same, by length.
    pub fn longest(&self, count: usize) -> Vec<Step> {
        let mut rows = self.summary();
        rows.sort_by_key(|row| Reverse(row.length));
        rows.truncate(count);
        rows
    }

    pub fn unexplained(&self) -> Nanos {
        self.steps.iter().filter(|step| step.state == State::Unexplained).map(|step| step.length).sum()
    }

    /// For each span, how much of the path is in it or is spent on its behalf.
    pub fn time_in_spans(&self, timeline: &Timeline) -> Vec<Nanos> {
        let mut by_place: FxHashMap<_, Nanos> = FxHashMap::default();
        for step in &self.steps {
            *by_place.entry((step.span(), step.waiter_span())).or_default() += step.length;
        }
        let mut times = vec![0; timeline.spans.len()];
        for ((own, waiter), length) in by_place {
            let mut spans: Vec<_> = timeline.lineage(own).chain(timeline.lineage(waiter)).collect();
            spans.sort_unstable();
            spans.dedup();
            spans.into_iter().for_each(|id| times[id] += length);
        }

        // A marker's span counts the time that its process, children included, was on the path meanwhile.
        let mut on_path: FxHashMap<SpanId, Vec<(Nanos, Nanos)>> = FxHashMap::default();
        let markers: Vec<_> = timeline.spans.iter().enumerate().filter(|(_, span)| span.kind == Kind::Marker).collect();
        let writer = |span: &Span| timeline.program_span(span.thread?, span.start);
        on_path.extend(markers.iter().filter_map(|(_, span)| Some((writer(span)?, vec![(0, 0)]))));
        for step in self.steps.iter().filter(|_| !markers.is_empty()) {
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

/// Where a boot that never ended was waiting: in what stalled, or else in the oldest thing left open.
fn stuck_thread(timeline: &Timeline, phase: Phase) -> Option<ThreadId> {
    let open = timeline
        .spans_in(phase)
        .map(|(_, span)| span)
        .filter(|span| span.ending == End::Unfinished && span.kind != Kind::Marker);
    open.filter_map(|span| Some((!span.kind.is_operation(), span.start, span.thread?))).min().map(|oldest| oldest.2)
}
