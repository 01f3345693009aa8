//! Spans by their length, their own share of it, and their part in the critical path.

use super::critical_path::CriticalPath;
use super::usage::unit_cpu_times;
use crate::timeline::Timeline;
use crate::timeline::span::{Detail, End, Part, Span, SpanId};
use crate::timeline::threads::{Exit, Name};
use crate::trace::{Kind, Nanos, Phase};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::rc::Rc;

#[derive(Clone)]
pub struct Row {
    pub name: Name,
    pub kind: Kind,
    pub part: Option<Part>,
    /// For a daemon, only the time that it spent on the critical path itself.
    pub length: Nanos,
    /// The length less that of the spans within it.
    pub own: Nanos,
    /// `None` if the trace does not say.
    pub start: Option<Nanos>,
    pub critical: bool,
    pub on_path: Nanos,
    pub unfinished: bool,
    pub daemon: bool,
    pub unit: Option<Name>,
    pub pid: Option<u32>,
    pub detail: Option<Rc<Detail>>,
    /// Of a process that ended with it.
    pub exit: Option<Exit>,
    /// That of the same, or on a unit's first row that of its processes in the whole phase.
    pub cpu: Option<Nanos>,
    /// How long a unit waited for its turn to stop, and for which unit last.
    pub queued: Option<Nanos>,
    pub behind: Option<Name>,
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
            part: span.part,
            length: span.length(),
            own: span.length(),
            start: None,
            critical: false,
            on_path: 0,
            unfinished: span.ending == End::Unfinished,
            daemon: span.ending == End::Daemon,
            unit: span.unit.clone(),
            pid: thread.map(|thread| timeline.threads[thread.leader].tid),
            detail: span.detail.clone(),
            exit,
            cpu: exit.map(|exit| exit.cpu),
            queued: None,
            behind: None,
            span: None,
        }
    }
}

/// Every span of a phase, longest first.
pub fn rows(timeline: &Timeline, phase: Phase, path: &CriticalPath) -> Vec<Row> {
    longest_first(unsorted_rows(timeline, phase, path).collect())
}

pub fn longest_first(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_by_cached_key(|row| Reverse(row.length));
    rows
}

/// Leaves one row for a unit that had only one process: the process's, unless that is a daemon or is only a small part.
pub fn join_units_and_only_processes(rows: &mut Vec<Row>) {
    #[derive(Default)]
    struct Members {
        /// Its first process, and whether it had any other.
        pid: Option<(Option<u32>, bool)>,
        in_process: Nanos,
        unit: Option<Row>,
    }
    let is_process = |row: &Row| matches!(row.kind, Kind::Process | Kind::Stop);
    let mut units: FxHashMap<Name, Members> = FxHashMap::default();
    for row in rows.iter().filter(|row| is_process(row) || row.kind == Kind::Unit) {
        let Some(members) = row.unit.clone().map(|unit| units.entry(unit).or_default()) else {
            continue;
        };
        if is_process(row) {
            let (first, has_others) = members.pid.get_or_insert((row.pid, false));
            *has_others |= *first != row.pid;
            members.in_process += if row.daemon { 0 } else { row.length };
        } else if members.unit.as_ref().is_none_or(|longest| longest.length < row.length) {
            members.unit = Some(row.clone());
        }
    }
    rows.retain_mut(|row| {
        let members = row.unit.as_ref().and_then(|unit| units.get(unit));
        let Some(Members { pid: Some((_, false)), in_process, unit: Some(unit) }) = members else {
            return true;
        };
        // A daemon's row says only how long others waited for it.
        let keeps_process = *in_process > unit.length / 2 || (unit.length == 0 && unit.detail.is_none());
        if is_process(row) {
            (row.queued, row.behind) = (unit.queued, unit.behind.clone());
            return keeps_process;
        }
        row.kind != Kind::Unit || !keeps_process
    });
}

/// Every span of a phase, each row made when it is asked for.
pub fn unsorted_rows<'a>(
    timeline: &'a Timeline,
    phase: Phase,
    path: &CriticalPath,
) -> impl Iterator<Item = Row> + use<'a> {
    let (on_path, covered) = (path.time_in_spans(timeline), time_in_children(timeline));
    let mut own_steps = vec![0; timeline.spans.len()];
    for &(place, length) in path.steps.places() {
        // A daemon's unit is as slow as the daemon's start, and PID 1 is not as slow as all of its children.
        let owners = timeline
            .lineage(place.span())
            .enumerate()
            .filter(|&(depth, id)| depth == 0 || timeline.spans[id].unit.is_some());
        owners.for_each(|(_, id)| own_steps[id] += length);
    }

    let mut cpu_times: FxHashMap<_, _> = unit_cpu_times(timeline, phase).ranked().into_iter().collect();
    let placed = timeline.spans_in(phase).map(move |(id, span)| {
        let mut row = Row { span: Some(id), start: Some(span.start), ..Row::new(timeline, span) };
        row.own = row.length.saturating_sub(covered[id]);
        if row.daemon {
            (row.length, row.own) = (own_steps[id], if span.kind == Kind::Unit { 0 } else { own_steps[id] });
        }
        row.on_path = if span.kind == Kind::Phase { row.length } else { on_path[id].min(row.length) };
        // The path may brush against anything, when it passes a lock or a shared helper.
        row.critical = row.on_path > 0 && row.on_path >= row.length / 10;
        if span.kind == Kind::Unit {
            row.cpu = cpu_times.remove(&span.name);
        }
        if let Some((queued, behind)) = timeline.queueing.get(&id) {
            (row.queued, row.behind) = (Some(*queued), behind.clone());
        }
        row
    });
    let unplaced =
        timeline.unplaced.iter().filter(move |span| span.phase == phase).map(|span| Row::new(timeline, span));
    placed.chain(unplaced)
}

/// Every span of every phase, in time order. Here a daemon has its real length.
pub fn all_spans(timeline: &Timeline) -> Vec<(Phase, Row)> {
    let rows = |phase| {
        let path = CriticalPath::of(timeline, phase).ok().filter(|_| phase != Phase::Run).unwrap_or_default();
        unsorted_rows(timeline, phase, &path).map(move |row| (phase, row))
    };
    let mut spans: Vec<_> = Phase::ALL.into_iter().flat_map(rows).collect();
    spans.sort_by_cached_key(|(phase, row)| (row.start.unwrap_or(Nanos::MAX), *phase, Reverse(row.length)));
    for (_, row) in &mut spans {
        row.length = row.span.map_or(row.length, |id| timeline.spans[id].length());
    }
    spans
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::{Boot, boot_with_program};
    use crate::trace::MILLISECOND;

    fn row(boot: &Boot, name: &str) -> Row {
        let timeline = boot.timeline();
        let rows = rows(&timeline, Phase::Boot, &CriticalPath::of(&timeline, Phase::Boot).unwrap());
        rows.into_iter().find(|row| &*row.name == name).unwrap()
    }

    #[test]
    fn children_that_overlap_are_taken_from_their_parents_own_time_once() {
        let mut boot = Boot::new();
        boot.spawn(110, 1, 10, "/bin/parent").spawn(120, 10, 11, "/bin/a").spawn(150, 10, 12, "/bin/b");
        boot.exit(200, 11).exit(250, 12).exit(300, 10).end_boot(400);
        let parent = row(&boot, "/bin/parent");
        assert_eq!((parent.length, parent.own), (190 * MILLISECOND, 60 * MILLISECOND));
    }

    #[test]
    fn a_span_that_the_path_only_brushes_is_not_critical() {
        let with_length = |length: u64| {
            let mut boot = Boot::new();
            boot.spawn(110, 1, 10, "/bin/a").wait(1, [110, 120, 120], "10").exit(110 + length, 10).end_boot(900);
            row(&boot, "/bin/a")
        };
        assert_eq!(with_length(101).on_path, 10 * MILLISECOND);
        assert_eq!([with_length(100).critical, with_length(101).critical], [true, false]);
    }

    #[test]
    fn a_daemon_counts_for_its_time_on_the_path_and_is_exported_at_its_real_length() {
        let mut boot = Boot::new();
        boot.spawn(110, 1, 9, "/bin/daemon").wait(1, [110, 140, 140], "9").end_boot(1000);
        assert_eq!(row(&boot, "/bin/daemon").length, 30 * MILLISECOND);
        let exported = all_spans(&boot.timeline()).into_iter().find(|(_, row)| &*row.name == "/bin/daemon");
        assert_eq!(exported.unwrap().1.length, 890 * MILLISECOND);
    }

    #[test]
    fn a_unit_is_critical_through_its_processes() {
        let unit = row(&boot_with_program(500), "a.service");
        assert_eq!((unit.critical, unit.on_path, unit.own), (true, 520 * MILLISECOND, 0));
    }
}
