//! Lays a timeline out as rows of bars, once, for both the page and the SVG.

pub mod svg;

use crate::blame::{self, Row};
use crate::commands::{blame::title, caveats, titled};
use crate::critical_path::{CriticalPath, State, Step};
use crate::ending::Ending;
use crate::text::{Nanos, duration, markup, milliseconds};
use crate::timeline::Timeline;
use crate::timeline::span::Kind;
use crate::trace::Phase;
use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io::Write;

/// What a bar's colour says.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Running,
    Queued,
    Sleeping,
    Io,
    Untraced,
    Unexplained,
    /// On the flame chart: it is waiting for what is drawn on top of it.
    Waiting,
    Critical,
    Other,
}

/// Each tone's name in a style sheet and in the legend, and its colours for a light and a dark page.
pub const TONES: [(Tone, &str, &str, &str, &str); 9] = [
    (Tone::Running, "running", "running", "#f2994a", "#c9712a"),
    (Tone::Queued, "queued", "queued for a CPU", "#f5d76e", "#94791c"),
    (Tone::Sleeping, "sleeping", "sleeping", "#7db8f0", "#2f6fb0"),
    (Tone::Io, "io", "I/O", "#6fcf97", "#23824f"),
    (Tone::Waiting, "waiting", "waiting for what is above", "#dcd3ee", "#463c63"),
    (Tone::Untraced, "untraced", "not traced", "#cfd4da", "#474e57"),
    (Tone::Unexplained, "unexplained", "unexplained", "#f08aa5", "#a83557"),
    (Tone::Critical, "critical", "span on the critical path", "#ffb3a1", "#a5432c"),
    (Tone::Other, "other", "other span", "#e3e8ee", "#2e353e"),
];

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
pub struct Finding {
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
    pub findings: Vec<Finding>,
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
    pub fn new(timeline: &Timeline, shutdown: bool) -> Result<Self> {
        let identity = &timeline.identity;
        let subtitle = [identity.kernel.as_ref().map(|kernel| format!("Linux {kernel}")), identity.date.clone()];
        let subtitle = subtitle.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let mut page = Self {
            subtitle,
            views: Vec::new(),
            texts: Vec::new(),
            only_first: shutdown,
            indexes: FxHashMap::default(),
        };
        let hung = timeline.shutdown.is_some() && !Ending::of(timeline).in_progress.is_empty();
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
        let rows = blame::rows(timeline, phase, path);
        let traced = timeline.window(phase).is_ok_and(|window| window.traced_from.is_some());
        let whole = rows.iter().find(|row| row.kind == Kind::Phase && &*row.name == phase.label());
        let ended = (phase == Phase::Shutdown).then(|| {
            format!(" It ended in {}.", Ending::of(timeline).summary.split([';', ',']).next().unwrap_or_default())
        });
        let verb = if whole.is_some_and(|row| row.unfinished) { "was traced for" } else { "took" };
        View {
            name: phase.label(),
            heading: format!(
                "The {} {verb} {}.{}",
                phase.label(),
                duration(path.end - path.start),
                ended.filter(|ended| ended.contains(" in a")).unwrap_or_default()
            ),
            start: milliseconds(path.start),
            end: milliseconds(path.end.max(path.start + 1000)),
            findings: if traced { longest_steps(path) } else { longest_spans(&rows, path) },
            notes: caveats(timeline, phase),
            flame: self.flame(timeline, path),
            groups: self.groups(timeline, phase, &rows),
        }
    }

    fn flame(&mut self, timeline: &Timeline, path: &CriticalPath) -> Vec<Vec<Bar>> {
        // For each depth: the start, the end, the name, and the step if the frame is on top.
        type Frame<'a> = (Nanos, Nanos, crate::timeline::threads::Name, Option<&'a Step>);
        let mut levels: Vec<Vec<Frame<'_>>> = Vec::new();
        for step in &path.steps {
            let (stack, end) = (CriticalPath::stack(timeline, step), step.start + step.length);
            levels.resize_with(levels.len().max(stack.len() + 1), Vec::new);
            let top = stack[stack.len() - 1].clone();
            // The step's colour goes in a row of its own, so that its frame stays in one piece.
            let frames = stack.into_iter().map(|name| (name, None)).chain([(top, Some(step))]);
            let mut continues = true;
            for (level, (name, step_on_top)) in levels.iter_mut().zip(frames) {
                let alike = |other: Option<&Step>| {
                    other.map(|step| (step.state, &step.on)) == step_on_top.map(|step| (step.state, &step.on))
                };
                match level
                    .last_mut()
                    .filter(|last| continues && last.1 == step.start && last.2 == name && alike(last.3))
                {
                    Some(last) => last.1 = end,
                    None => {
                        level.push((step.start, end, name, step_on_top));
                        continues = false;
                    }
                }
            }
        }
        let mut bar = |(start, end, name, step): Frame<'_>| match step {
            Some(step) => {
                let activity = Some(step.activity()).filter(|activity| !activity.is_empty());
                let label = activity
                    .unwrap_or(if step.state == State::Unexplained { "unexplained" } else { "not traced" }.to_owned());
                self.bar(
                    (start, end),
                    tone(step),
                    &label,
                    &titled(&name, step.unit.as_deref(), None),
                    label == "never finished",
                )
            }
            None => self.bar((start, end), Tone::Waiting, &name, "", false),
        };
        levels.into_iter().rev().map(|level| level.into_iter().map(&mut bar).collect()).collect()
    }

    fn groups(&mut self, timeline: &Timeline, phase: Phase, rows: &[Row]) -> Vec<Group> {
        // By place on the page and title: the bars, and their time on the critical path.
        let mut groups: BTreeMap<(u8, String), (Vec<Bar>, Nanos)> = BTreeMap::new();
        for (row, span) in rows.iter().filter_map(|row| Some((row, &timeline.spans[row.span?]))) {
            let group = match (row.kind, &row.unit) {
                (Kind::Phase | Kind::Stage, _) => (0, "Phases"),
                (Kind::Initcall, _) => (1, "Initcalls"),
                (Kind::Module, _) => (2, "Modules"),
                (Kind::Probe | Kind::Deferred | Kind::Firmware, _) => (3, "Probes and firmware"),
                (Kind::Mount | Kind::Sync | Kind::Unmount | Kind::Remount, _) => (4, "File systems"),
                (Kind::Device, _) => (5, "Devices"),
                (Kind::Marker, _) => (7, "Markers"),
                (Kind::Process | Kind::Stop | Kind::Unit, Some(unit)) => (9, &**unit),
                (Kind::Process | Kind::Stop, None) => (8, "Processes outside units"),
                _ => (6, "Kernel"),
            };
            let pid =
                row.pid.filter(|_| !row.kind.is_operation()).map(|pid| format!(", pid {pid}")).unwrap_or_default();
            let kind = format!("{}{pid}{}", row.kind.label(), if row.daemon { ", keeps running" } else { "" });
            let details = titled(&kind, row.unit.as_deref(), row.detail.as_deref());
            let tone = if row.critical && row.on_path >= span.length() / 10 && row.kind != Kind::Phase {
                Tone::Critical
            } else {
                Tone::Other
            };
            let (bars, on_path) = groups.entry((group.0, group.1.to_owned())).or_default();
            bars.push(self.bar((span.start, span.end), tone, &row.name, &details, row.unfinished));
            *on_path = row.on_path.max(*on_path);
        }
        let is_edge = |text: &str| text.ends_with(" start") || text.ends_with(" done");
        for marker in timeline.markers.iter().filter(|marker| marker.phase == phase && !is_edge(&marker.text)) {
            let bar = self.bar(
                (marker.time, marker.time),
                Tone::Other,
                &marker.text,
                &format!("marker from {}", marker.process),
                false,
            );
            groups.entry((7, "Markers".to_owned())).or_default().0.push(bar);
        }

        let length = timeline.window(phase).map_or(0, |window| window.length());
        let few = groups.values().map(|group| group.0.len()).sum::<usize>() < 200;
        let mut groups: Vec<_> =
            groups.into_iter().map(|((place, title), (bars, on_path))| (place, title, pack(bars), on_path)).collect();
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

fn tone(step: &Step) -> Tone {
    match (step.state, step.on.as_deref()) {
        (State::Ran, _) => Tone::Running,
        (State::Queued, _) => Tone::Queued,
        (State::Waited, Some(on)) if on == "I/O" || on == "the network" || on.starts_with("interrupt") => Tone::Io,
        (State::Waited, _) => Tone::Sleeping,
        (State::Untraced, _) => Tone::Untraced,
        (State::Unexplained, _) => Tone::Unexplained,
    }
}

fn longest_steps(path: &CriticalPath) -> Vec<Finding> {
    let mut rows = path.summary();
    rows.sort_by_key(|row| Reverse(row.length));
    let finding = |row: &Step| {
        let last = path
            .steps
            .iter()
            .rfind(|step| (&step.name, step.state, &step.on, &step.unit) == (&row.name, row.state, &row.on, &row.unit))
            .unwrap_or(row);
        let text = titled(&row.name, row.unit.as_deref(), Some(&row.activity()));
        Finding {
            time: duration(row.length),
            name: row.name.to_string(),
            text,
            range: (milliseconds(row.start), milliseconds(last.start + last.length)),
        }
    };
    rows.iter().take(5).map(finding).collect()
}

fn longest_spans(rows: &[Row], path: &CriticalPath) -> Vec<Finding> {
    let finding = |row: &Row| {
        let range = row.start_ms.map_or((milliseconds(path.start), milliseconds(path.end)), |start| {
            (start, start + milliseconds(row.length))
        });
        Finding { time: duration(row.length), name: row.name.to_string(), text: title(row), range }
    };
    rows.iter().filter(|row| row.kind != Kind::Phase).take(5).map(finding).collect()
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

/// The colours as custom properties, for the light page or for the dark one.
fn palette(dark: bool) -> String {
    TONES.map(|(_, name, _, on_light, on_dark)| format!("--{name}:{};", if dark { on_dark } else { on_light })).concat()
}

pub fn write_html(page: &Page, out: &mut dyn Write) -> Result<()> {
    let legend = TONES.iter().map(|(_, name, meaning, ..)| {
        format!("<li><i style=\"background:var(--{name})\"></i>{}</li>", markup(meaning))
    });
    let style = include_str!("page.css").replace("/*light*/", &palette(false)).replace("/*dark*/", &palette(true));
    let html = include_str!("page.html")
        .replace("/*style*/", &style)
        .replace("<!--legend-->", &legend.collect::<String>())
        .replace("/*script*/", include_str!("page.js"));
    let (before, after) = html.split_once("/*data*/").unwrap_or_default();
    // With no `<` in it, nothing in the data can end its element.
    Ok(write!(out, "{before}{}{after}", serde_json::to_string(page)?.replace('<', "\\u003c"))?)
}
