//! Spans by their length, their own share of it, and their part in the critical path.

use crate::critical_path::CriticalPath;
use crate::text::{Nanos, as_milliseconds, milliseconds};
use crate::timeline::Timeline;
use crate::timeline::span::{End, Kind, Span, SpanId};
use crate::timeline::threads::Name;
use crate::trace::Phase;
use serde::Serialize;

#[derive(Serialize)]
pub struct Row {
    pub name: Name,
    pub kind: Kind,
    /// For a daemon, only the time that it spent on the critical path itself.
    #[serde(rename = "ms", serialize_with = "as_milliseconds")]
    pub length: Nanos,
    /// The length less that of the spans within it.
    #[serde(rename = "self_ms", serialize_with = "as_milliseconds")]
    pub own: Nanos,
    pub start_ms: Option<f64>,
    pub critical: bool,
    #[serde(rename = "critical_ms", serialize_with = "as_milliseconds")]
    pub on_path: Nanos,
    pub unfinished: bool,
    pub daemon: bool,
    pub unit: Option<Name>,
    pub pid: Option<u32>,
    pub detail: Option<Name>,
    pub cpu_ms: Option<f64>,
    pub read_bytes: Option<u64>,
    pub written_bytes: Option<u64>,
    /// How long a unit waited for its turn to stop, and for which unit last.
    pub queued_ms: Option<f64>,
    pub behind: Option<Name>,
    #[serde(skip)]
    pub span: Option<SpanId>,
}

impl Row {
    fn new(timeline: &Timeline, span: &Span) -> Self {
        let thread = span.thread.map(|thread| &timeline.threads[thread]);
        let exit =
            thread.and_then(|thread| thread.exit).filter(|exit| exit.time == span.end && !span.kind.is_operation());
        Self {
            name: span.name.clone(),
            kind: span.kind,
            length: span.length(),
            own: span.length(),
            start_ms: None,
            critical: false,
            on_path: 0,
            unfinished: span.ending == End::Unfinished,
            daemon: span.ending == End::Daemon,
            unit: span.unit.clone(),
            pid: thread.map(|thread| timeline.threads[thread.leader].tid),
            detail: span.detail.clone(),
            cpu_ms: exit.map(|exit| milliseconds(exit.cpu)),
            read_bytes: exit.map(|exit| exit.read_bytes),
            written_bytes: exit.map(|exit| exit.written_bytes),
            queued_ms: None,
            behind: None,
            span: None,
        }
    }
}

/// Every span of a phase, longest first.
pub fn rows(timeline: &Timeline, phase: Phase, path: &CriticalPath) -> Vec<Row> {
    let (on_path, covered) = (path.time_in_spans(timeline), time_in_children(timeline));
    let mut own_steps = vec![0; timeline.spans.len()];
    for step in &path.steps {
        // A daemon's unit is as slow as the daemon's start, and PID 1 is not as slow as all of its children.
        let owners = timeline
            .lineage(step.span)
            .enumerate()
            .filter(|&(depth, id)| depth == 0 || timeline.spans[id].unit.is_some());
        owners.for_each(|(_, id)| own_steps[id] += step.length);
    }

    let placed = timeline.spans_in(phase).map(|(id, span)| {
        let mut row = Row { span: Some(id), start_ms: Some(milliseconds(span.start)), ..Row::new(timeline, span) };
        row.own = row.length.saturating_sub(covered[id]);
        if row.daemon {
            (row.length, row.own) = (own_steps[id], if span.kind == Kind::Unit { 0 } else { own_steps[id] });
        }
        row.on_path = if span.kind == Kind::Phase { row.length } else { on_path[id].min(row.length) };
        // The path may brush against anything, when it passes a lock or a shared helper.
        row.critical = row.on_path > 0 && row.on_path >= row.length / 10;
        if let Some((queued, behind)) = timeline.queueing.get(&id) {
            (row.queued_ms, row.behind) = (Some(milliseconds(*queued)), behind.clone());
        }
        row
    });
    let unplaced = timeline.unplaced.iter().filter(|span| span.phase == phase).map(|span| Row::new(timeline, span));
    let mut rows: Vec<_> = placed.chain(unplaced).collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.length));
    rows
}

/// For each span, how much of it at least one of its children covers.
fn time_in_children(timeline: &Timeline) -> Vec<Nanos> {
    let spans = &timeline.spans;
    let children = spans.iter().filter(|span| span.ending != End::Daemon);
    let mut children: Vec<_> = children.filter_map(|span| Some((span.parent?, span.start, span.end))).collect();
    children.sort_unstable();
    let mut covered = vec![0; spans.len()];
    for family in children.chunk_by(|a, b| a.0 == b.0) {
        let parent = family[0].0;
        let mut reached = spans[parent].start;
        for &(_, start, end) in family {
            let end = end.min(spans[parent].end);
            covered[parent] += end.saturating_sub(start.max(reached));
            reached = reached.max(end);
        }
    }
    covered
}
