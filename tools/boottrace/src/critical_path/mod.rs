//! The chain of work and waits that a boot or a shutdown had to go through. Its steps sum to its length.

mod walk;

use crate::text::{Nanos, as_milliseconds};
use crate::timeline::span::{End, Kind, SpanId};
use crate::timeline::threads::{Cause, Name, ThreadId};
use crate::timeline::{Timeline, Window};
use crate::trace::Phase;
use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use serde::Serialize;
use walk::{Activity, Segment};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ran,
    /// It was ready, and waited for a CPU.
    Queued,
    Waited,
    /// What it was is known, but no waits were recorded then.
    Untraced,
    Unexplained,
}

#[derive(Clone, Serialize)]
pub struct Step {
    pub name: Name,
    pub kind: Kind,
    #[serde(rename = "ms", serialize_with = "as_milliseconds")]
    pub length: Nanos,
    #[serde(rename = "start_ms", serialize_with = "as_milliseconds")]
    pub start: Nanos,
    pub state: State,
    /// What it waited for.
    pub on: Option<Name>,
    pub unit: Option<Name>,
    /// The innermost span that it is part of.
    #[serde(skip)]
    pub span: Option<SpanId>,
    #[serde(skip)]
    pub thread: Option<ThreadId>,
    /// The thread that it was holding up, with that thread's innermost span.
    #[serde(skip)]
    pub waiter: Option<(ThreadId, Option<SpanId>)>,
}

impl Step {
    /// `ran`, `waited for a timer`.
    pub fn activity(&self) -> String {
        match (self.state, &self.on) {
            (State::Ran, _) => "ran".to_owned(),
            (State::Queued, _) => "queued for a CPU".to_owned(),
            (State::Waited, Some(on)) if self.kind == Kind::Stop => on.to_string(),
            (State::Waited, Some(on)) => format!("waited for {on}"),
            (_, on) => on.as_deref().unwrap_or_default().to_owned(),
        }
    }
}

pub struct CriticalPath {
    pub start: Nanos,
    pub end: Nanos,
    /// In time order, without gaps.
    pub steps: Vec<Step>,
}

impl CriticalPath {
    pub fn of(timeline: &Timeline, phase: Phase) -> Result<Self> {
        Ok(Self::within(timeline, phase, timeline.window(phase)?))
    }

    /// The path to the first marker, or the end of the first span, with that name or else with that in its name.
    pub fn to_event(timeline: &Timeline, phase: Phase, event: &str) -> Result<Self> {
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
        let (_, end, last_thread) = markers
            .chain(spans)
            .filter(|(name, ..)| name.contains(event))
            .min_by_key(|(name, time, _)| (name != event, *time))
            .with_context(|| {
                format!("no marker or span has \"{event}\" in its name; `boottrace blame --all` lists the spans")
            })?;
        Ok(Self::within(timeline, phase, Window { end: end.max(window.start), last_thread, ..window }))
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
        let walked = match last_thread {
            Some(thread) => {
                let times = (walked_from, window.traced_from.unwrap_or(Nanos::MAX), window.end);
                walk::walk(timeline, phase, times, thread, stuck.is_some())
            }
            None => vec![untraced(walked_from, window.end, None)],
        };
        let phases: Vec<_> = timeline
            .spans_in(Phase::Boot)
            .filter(|(_, span)| span.kind == Kind::Phase && &*span.name != "boot")
            .map(|(id, _)| id)
            .collect();
        path.steps.reserve(walked.len() + walked.len() / 2);
        for segment in early.into_iter().chain(walked) {
            path.add(timeline, segment, (phase == Phase::Boot && segment.end <= before_load).then_some(&phases[..]));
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
                let part = phase.map_or("boot", |id| &timeline.spans[id].name);
                let name = if timeline.loaded.is_some() {
                    format!("{part}, before boottrace loaded")
                } else {
                    format!("{part}, outside initcalls")
                };
                step = Step {
                    name: name.into(),
                    kind: Kind::Phase,
                    state: State::Untraced,
                    on: None,
                    span: phase,
                    thread: None,
                    ..step
                };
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
            let place = *places.entry((&step.name, step.kind, step.state, &step.on, &step.unit)).or_insert_with(|| {
                rows.push(Step { length: 0, ..step.clone() });
                rows.len() - 1
            });
            rows[place].length += step.length;
        }
        rows
    }

    /// What a step is nested in, outermost first, and then the step itself.
    ///
    /// As in TSLOG's charts, the thread that is waited for goes on top of the one that waits.
    pub fn stack(timeline: &Timeline, step: &Step) -> Vec<Name> {
        let names = |span| {
            let spans = timeline.lineage(span).map(|id| &timeline.spans[id]);
            let mut names: Vec<Name> = spans
                .map(|span| {
                    if span.kind == Kind::Sleep { format!("sleep in {}", span.name).into() } else { span.name.clone() }
                })
                .collect();
            names.reverse();
            names
        };
        let mut stack = step.waiter.map_or_else(Vec::new, |(thread, span)| match names(span) {
            names if names.is_empty() => vec![timeline.threads.title(thread, step.start)],
            names => names,
        });
        let mut own = names(step.span);
        if let Some(thread) = step.thread.filter(|&thread| timeline.process_span(thread, step.start).is_none()) {
            own.insert(0, timeline.threads.title(thread, step.start));
        }
        // Two processes share their ancestors.
        let shared = stack.iter().zip(&own).take_while(|(waiter, own)| waiter == own).count();
        stack.extend(own.drain(shared.min(own.len().saturating_sub(1))..));
        if !stack.contains(&step.name) {
            stack.push(step.name.clone());
        }
        stack
    }

    pub fn unexplained(&self) -> Nanos {
        self.steps.iter().filter(|step| step.state == State::Unexplained).map(|step| step.length).sum()
    }

    /// For each span, how much of the path is in it or is spent on its behalf.
    pub fn time_in_spans(&self, timeline: &Timeline) -> Vec<Nanos> {
        let mut by_place: FxHashMap<_, Nanos> = FxHashMap::default();
        for step in &self.steps {
            *by_place.entry((step.span, step.waiter.and_then(|waiter| waiter.1))).or_default() += step.length;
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
        let writer = |span: &crate::timeline::span::Span| timeline.program_span(span.thread?, span.start);
        on_path.extend(markers.iter().filter_map(|(_, span)| Some((writer(span)?, vec![(0, 0)]))));
        for step in self.steps.iter().filter(|_| !markers.is_empty()) {
            for id in timeline.lineage(step.waiter.and_then(|waiter| waiter.1).or(step.span)) {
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

/// A thread's innermost operation at `time`, and when that next changes.
fn operation_at(timeline: &Timeline, thread: ThreadId, time: Nanos) -> (Option<SpanId>, Nanos) {
    let (operations, spans) = (&timeline.operations[thread], &timeline.spans);
    let begun = operations.partition_point(|&id| spans[id].start <= time);
    let around = timeline.lineage(operations[..begun].last().copied()).take_while(|&id| spans[id].kind.is_operation());
    let current = around.into_iter().find(|&id| spans[id].end > time);
    let next_start = operations.get(begun).map_or(Nanos::MAX, |&id| spans[id].start);
    (current, next_start.min(current.map_or(Nanos::MAX, |id| spans[id].end)))
}

fn describe(timeline: &Timeline, segment: Segment, operation: Option<SpanId>) -> Step {
    let Segment { start, end, thread, activity, .. } = segment;
    let (threads, spans) = (&timeline.threads, &timeline.spans);
    let innermost = |thread| operation_at(timeline, thread, start).0.or_else(|| timeline.process_span(thread, start));
    let mut step = Step {
        name: "unexplained".into(),
        kind: Kind::Unexplained,
        length: end - start,
        start,
        state: State::Unexplained,
        on: None,
        unit: None,
        span: None,
        thread: None,
        waiter: segment.waiter.map(|waiter| (waiter, innermost(waiter))),
    };
    let Some(thread) = thread else {
        return step;
    };
    let span = if let Activity::Outlived(stop) = activity { Some(stop) } else { innermost(thread) };
    let sleep = operation.filter(|&id| spans[id].kind == Kind::Sleep);
    // A sleep is how something waits, rather than what it is.
    let named = timeline
        .lineage(span)
        .find(|&id| Some(id) != sleep)
        .map(|id| &spans[id])
        .filter(|span| span.kind.is_operation() || span.kind == Kind::Stop);
    let waited = |on: &str| (State::Waited, Some(threads.name(on)));
    (step.state, step.on) = match activity {
        Activity::Ran => (State::Ran, None),
        Activity::Queued | Activity::Waited(Cause::Cpu) => (State::Queued, None),
        Activity::Outlived(stop) => (State::Waited, spans[stop].detail.clone()),
        Activity::Waited(Cause::Timer) => {
            sleep.map_or_else(|| waited("a timer"), |id| waited(&format!("a sleep in {}", spans[id].name)))
        }
        Activity::Spawning => waited("a child to start"),
        Activity::Waited(Cause::Io) => waited("I/O"),
        Activity::Waited(Cause::Network) => waited("the network"),
        Activity::Waited(Cause::Rcu) => waited("an RCU grace period"),
        Activity::Waited(Cause::Irq(irq)) => {
            waited(&format!("interrupt {}", threads.irq_names.get(&irq).cloned().unwrap_or(irq.to_string())))
        }
        Activity::Waited(Cause::Thread(waker)) => waited(&threads.program(waker, end)),
        Activity::Unrecorded if named.is_some() || span.is_some_and(|id| spans[id].phase == Phase::Shutdown) => {
            (State::Untraced, span.filter(|&id| spans[id].ending == End::Unfinished).map(|_| "never finished".into()))
        }
        Activity::Unrecorded | Activity::Waited(Cause::Unknown) => return step,
    };
    (step.name, step.kind) = match named {
        Some(span) if span.kind != Kind::Stop || !matches!(activity, Activity::Waited(_)) => {
            (span.name.clone(), span.kind)
        }
        _ => (threads.title(thread, start), if threads[thread].is_kernel { Kind::Kthread } else { Kind::Process }),
    };
    Step { unit: threads.unit(thread), span, thread: Some(thread), ..step }
}
