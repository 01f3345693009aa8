//! Lays a timeline out as rows of bars.

use super::style::Tone;
use crate::analysis::blame::{self, Row};
use crate::analysis::critical_path::{Awaited, CriticalPath, State, Step};
use crate::analysis::findings::ending;
use crate::render::blame::worded;
use crate::render::critical_path::{activity, name, stack, title};
use crate::render::ending::ended_in;
use crate::render::text::{duration, titled};
use crate::render::{before_kernel, caveats, identity};
use crate::timeline::threads::Name;
use crate::timeline::{Error, Timeline};
use crate::trace::record::Edge;
use crate::trace::{self, Kind, Nanos, Phase, milliseconds};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

/// The most steps, and the most spans, that a view has. A browser cannot open many more.
const SHOWN_MAX: usize = 100_000;

/// Start and length in milliseconds, tone, name, details, and whether it is unfinished. Texts are indexes.
#[derive(Serialize)]
pub struct Bar(pub f64, pub f64, pub Tone, pub usize, pub usize, pub bool);

#[derive(Serialize)]
pub struct Group {
    pub title: String,
    /// Whether it starts unfolded.
    pub open: bool,
    /// Each in time order, with no overlaps.
    pub rows: Vec<Vec<Bar>>,
}

/// One of the longest things on the critical path.
#[derive(Serialize)]
pub struct Highlight {
    pub time: String,
    pub name: String,
    pub text: String,
    /// Where to zoom to, in milliseconds.
    range: (f64, f64),
}

/// The boot or the shutdown.
#[derive(Serialize)]
pub struct View {
    pub name: &'static str,
    pub heading: String,
    pub start: f64,
    pub end: f64,
    pub findings: Vec<Highlight>,
    pub notes: Vec<String>,
    /// The flame chart, whose first row is its top.
    pub flame: Vec<Vec<Bar>>,
    pub groups: Vec<Group>,
}

#[derive(Serialize)]
pub struct Page {
    pub subtitle: String,
    /// The first is the one to open on.
    pub views: Vec<View>,
    pub texts: Vec<String>,
    #[serde(skip)]
    pub only_first: bool,
    #[serde(skip)]
    indexes: FxHashMap<String, usize>,
}

impl Page {
    pub fn new(timeline: &Timeline, shutdown: bool) -> Result<Self, Error> {
        let subtitle = [identity::kernel(&timeline.identity), identity::date(&timeline.identity)];
        let mut subtitle = subtitle.into_iter().flatten().collect::<Vec<_>>().join(", ");
        if let Some(time) = timeline.identity.before_kernel {
            subtitle = format!("{subtitle}. {}", before_kernel::line(time));
        }
        let mut page = Self {
            subtitle,
            views: Vec::new(),
            texts: Vec::new(),
            only_first: shutdown,
            indexes: FxHashMap::default(),
        };
        let hung = timeline.shutdown.is_some() && !ending::find(timeline).what.in_progress.is_empty();
        let first = timeline.default_phase(shutdown || hung);
        timeline.window(first)?;
        for phase in if first == Phase::Boot { [Phase::Boot, Phase::Shutdown] } else { [Phase::Shutdown, Phase::Boot] }
        {
            if let Ok(path) = CriticalPath::of(timeline, phase) {
                let view = page.view(timeline, phase, &path);
                page.views.push(view);
            }
        }
        Ok(page)
    }

    fn text(&mut self, text: &str) -> usize {
        self.indexes.get(text).copied().unwrap_or_else(|| {
            self.texts.push(text.to_owned());
            *self.indexes.entry(text.to_owned()).or_insert(self.texts.len() - 1)
        })
    }

    fn bar(&mut self, (start, end): (Nanos, Nanos), tone: Tone, name: &str, details: &str, unfinished: bool) -> Bar {
        let rounded = |time| (milliseconds(time) * 1000.0).round() / 1000.0;
        Bar(rounded(start), rounded(end - start), tone, self.text(name), self.text(details), unfinished)
    }

    fn view(&mut self, timeline: &Timeline, phase: Phase, path: &CriticalPath) -> View {
        let mut rows = blame::rows(timeline, phase, path);
        let mut notes = caveats::sentences(timeline, Some(phase));
        if rows.len() > SHOWN_MAX {
            notes.push(format!(
                "The {} shortest spans are left out. The exports have them all.",
                rows.len() - SHOWN_MAX
            ));
            rows.truncate(SHOWN_MAX);
        }
        let traced = timeline.window(phase).is_ok_and(|window| window.traced_from.is_some());
        let whole = rows.iter().find(|row| row.part.is_some_and(|part| part.is_whole()));
        let ended = (phase == Phase::Shutdown).then(|| ended_in(&ending::find(timeline).what.how)).flatten();
        let verb = if whole.is_some_and(|row| row.unfinished) { "was traced for" } else { "took" };
        View {
            name: phase.label(),
            heading: format!(
                "The {} {verb} {}.{}",
                phase.label(),
                duration(path.end - path.start),
                ended.map(|event| format!(" It ended in {event}.")).unwrap_or_default()
            ),
            start: milliseconds(path.start),
            end: milliseconds(path.end.max(path.start + 1000)),
            findings: if traced { longest_steps(timeline, path) } else { longest_spans(timeline, &rows, path) },
            notes,
            flame: self.flame(timeline, path),
            groups: self.groups(timeline, phase, &rows),
        }
    }

    fn flame(&mut self, timeline: &Timeline, path: &CriticalPath) -> Vec<Vec<Bar>> {
        // For each depth: the start, the end, the name, and the step if the frame is on top.
        type Frame = (Nanos, Nanos, Name, Option<Step>);
        let mut levels: Vec<Vec<Frame>> = Vec::new();
        let (shortest, crowd) = (shortest_shown(path), Name::from("steps too short to draw"));
        for step in path.steps.iter() {
            let end = step.start + step.length;
            if step.length < shortest {
                levels.resize_with(levels.len().max(1), Vec::new);
                match levels[0].last_mut().filter(|last| Name::ptr_eq(&last.2, &crowd)) {
                    Some(last) => last.1 = end,
                    None => levels[0].push((step.start, end, crowd.clone(), None)),
                }
                continue;
            }
            let stack = stack(timeline, &step);
            levels.resize_with(levels.len().max(stack.len() + 1), Vec::new);
            let top = stack[stack.len() - 1].clone();
            // The step's colour goes in a row of its own, so that its frame stays in one piece.
            let frames = stack.into_iter().map(|name| (name, None)).chain([(top, Some(&step))]);
            let mut continues = true;
            for (level, (name, step_on_top)) in levels.iter_mut().zip(frames) {
                let alike = |other: Option<&Step>| other.map(|step| &step.state) == step_on_top.map(|step| &step.state);
                match level
                    .last_mut()
                    .filter(|last| continues && last.1 == step.start && last.2 == name && alike(last.3.as_ref()))
                {
                    Some(last) => last.1 = end,
                    None => {
                        level.push((step.start, end, name, step_on_top.cloned()));
                        continues = false;
                    }
                }
            }
        }
        let mut bar = |(start, end, name, step): Frame| match &step {
            Some(step) => {
                let untold = if step.state == State::Unexplained { "unexplained" } else { "not traced" };
                let label = activity(step).unwrap_or(untold.to_owned());
                self.bar(
                    (start, end),
                    tone(step),
                    &label,
                    &titled(&name, step.unit.as_deref(), None),
                    step.state == State::Untraced { unfinished: true },
                )
            }
            None => self.bar((start, end), Tone::Waiting, &name, "", false),
        };
        levels.into_iter().rev().map(|level| level.into_iter().map(&mut bar).collect()).collect()
    }

    fn groups(&mut self, timeline: &Timeline, phase: Phase, rows: &[Row]) -> Vec<Group> {
        // By group and unit: the bars, and their time on the critical path.
        let mut groups: BTreeMap<(trace::Group, Option<Name>), (Vec<Bar>, Nanos)> = BTreeMap::new();
        for (row, span) in rows.iter().filter_map(|row| Some((row, &timeline.spans[row.span?]))) {
            let group = row.kind.group();
            let pid =
                row.pid.filter(|_| !row.kind.is_operation()).map(|pid| format!(", pid {pid}")).unwrap_or_default();
            let kind = format!("{}{pid}{}", row.kind.label(), if row.daemon { ", keeps running" } else { "" });
            let details = titled(&kind, row.unit.as_deref(), worded(row).detail.as_deref());
            let tone = if row.critical && row.on_path >= span.length() / 10 && row.kind != Kind::Phase {
                Tone::Critical
            } else {
                Tone::Other
            };
            let (bars, on_path) =
                groups.entry((group, row.unit.clone().filter(|_| group == trace::Group::Processes))).or_default();
            bars.push(self.bar((span.start, span.end), tone, &row.name, &details, row.unfinished));
            *on_path = row.on_path.max(*on_path);
        }
        for marker in
            timeline.markers.iter().filter(|marker| marker.phase == phase && Edge::parse(&marker.text).is_none())
        {
            let bar = self.bar(
                (marker.time, marker.time),
                Tone::Other,
                &marker.text,
                &format!("marker from {}", marker.process),
                false,
            );
            groups.entry((trace::Group::Markers, None)).or_default().0.push(bar);
        }

        let length = timeline.window(phase).map_or(0, |window| window.length());
        let few = groups.values().map(|group| group.0.len()).sum::<usize>() < 200;
        let mut groups: Vec<_> = groups
            .into_iter()
            .map(|((group, unit), (bars, on_path))| {
                ((group, unit.is_some()), group_title(group, unit), pack(bars), on_path)
            })
            .collect();
        groups.sort_by(|a, b| a.0.cmp(&b.0).then(a.2[0][0].0.total_cmp(&b.2[0][0].0)));
        groups
            .into_iter()
            .map(|(_, title, rows, on_path)| Group {
                title,
                open: (few || on_path >= length / 20) && rows.len() <= 8,
                rows,
            })
            .collect()
    }
}

/// The length under which steps are drawn as one, so that no more than [`SHOWN_MAX`] are drawn apart.
fn shortest_shown(path: &CriticalPath) -> Nanos {
    let mut lengths: Vec<_> = path.steps.iter().map(|step| step.length).collect();
    let hidden = lengths.len().checked_sub(SHOWN_MAX + 1);
    hidden.map_or(0, |last| *lengths.select_nth_unstable(last).1 + 1)
}

fn group_title(group: trace::Group, unit: Option<Name>) -> String {
    let title = match group {
        trace::Group::Phases => "Phases",
        trace::Group::Initcalls => "Initcalls",
        trace::Group::Modules => "Modules",
        trace::Group::Probes => "Probes and firmware",
        trace::Group::FileSystems => "File systems",
        trace::Group::Devices => "Devices",
        trace::Group::Kernel => "Kernel",
        trace::Group::Markers => "Markers",
        trace::Group::Processes => unit.as_deref().unwrap_or("Processes outside units"),
    };
    title.to_owned()
}

fn tone(step: &Step) -> Tone {
    match step.state {
        State::Ran => Tone::Running,
        State::Queued => Tone::Queued,
        State::Waited(Awaited::Io | Awaited::Network | Awaited::Interrupt(_)) => Tone::Io,
        State::Waited(_) => Tone::Sleeping,
        State::Untraced { .. } => Tone::Untraced,
        State::Unknown | State::Unexplained => Tone::Unexplained,
    }
}

fn longest_steps(timeline: &Timeline, path: &CriticalPath) -> Vec<Highlight> {
    let highlight = |row: &Step| {
        let is_alike = |step: &Step| {
            let is_on_cpu = row.queued.is_some() && matches!(step.state, State::Ran | State::Queued);
            (&step.subject, &step.unit) == (&row.subject, &row.unit) && (step.state == row.state || is_on_cpu)
        };
        let last = path.steps.iter().rfind(is_alike).unwrap_or_else(|| row.clone());
        Highlight {
            time: duration(row.length),
            name: name(row).to_string(),
            text: title(row),
            range: (milliseconds(row.start), milliseconds(last.start + last.length)),
        }
    };
    path.longest(timeline, 5).iter().map(highlight).collect()
}

fn longest_spans(timeline: &Timeline, rows: &[Row], path: &CriticalPath) -> Vec<Highlight> {
    let highlight = |row: &Row| {
        let range = row.start.map(milliseconds).map_or((milliseconds(path.start), milliseconds(path.end)), |start| {
            (start, start + milliseconds(row.length))
        });
        Highlight { time: duration(row.length), name: row.name.to_string(), text: worded(row).title(), range }
    };
    let is_own = |row: &Row| row.span.is_some_and(|id| timeline.is_own(&timeline.spans[id]));
    rows.iter().filter(|row| row.kind != Kind::Phase && !is_own(row)).take(5).map(highlight).collect()
}

/// Puts each bar in the first row where it overlaps no other.
fn pack(mut bars: Vec<Bar>) -> Vec<Vec<Bar>> {
    bars.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.total_cmp(&a.1)));
    let micros = |ms: f64| (ms * 1000.0).round() as u64;
    let (mut rows, mut busy, mut free) =
        (Vec::<Vec<Bar>>::new(), BinaryHeap::<Reverse<(u64, usize)>>::new(), BinaryHeap::new());
    for bar in bars {
        while let Some(Reverse((_, row))) = busy.peek().copied().filter(|first| first.0.0 <= micros(bar.0)) {
            busy.pop();
            free.push(Reverse(row));
        }
        let row = free.pop().map_or(rows.len(), |Reverse(row)| row);
        rows.resize_with(rows.len().max(row + 1), Vec::new);
        busy.push(Reverse((micros(bar.0 + bar.1), row)));
        rows[row].push(bar);
    }
    rows
}
