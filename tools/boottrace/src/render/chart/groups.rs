//! The parallel timeline: spans by kind and by unit.

use super::bar::{Bar, Group, SpanFacts, Texts, pack, rounded};
use super::facts::Facts;
use super::style::Tone;
use crate::analysis::blame::Row;
use crate::render::blame::worded;
use crate::render::text::{counted, titled};
use crate::timeline::jobs::Action;
use crate::timeline::span::{Span, SpanId};
use crate::timeline::threads::Name;
use crate::timeline::{Timeline, Window};
use crate::trace::record::Edge;
use crate::trace::{self, BeforeKernel, Kind, Nanos, Phase};
use std::collections::BTreeMap;

/// The longest spans get a bar each, and the first of those all that is known of them.
const BARS_MAX: usize = 8000;
const DETAILED_MAX: usize = 600;
const MARKERS_MAX: usize = 2000;
/// The others of one kind are merged within each such part of the phase.
const MERGED_PARTS: Nanos = 200;

type Key = (trace::Group, Option<Name>);

pub struct Spans<'a> {
    pub timeline: &'a Timeline,
    pub phase: Phase,
    pub window: Window,
    /// Longest first.
    pub rows: &'a [Row],
    /// Those that the page leads with.
    pub findings: &'a [SpanId],
}

impl Spans<'_> {
    pub fn groups(&self, texts: &mut Texts, facts: &Facts<'_>, notes: &mut Vec<String>) -> Vec<Group> {
        // Each with its time on the critical path.
        let mut groups: BTreeMap<Key, (Vec<Bar>, Nanos)> = BTreeMap::new();
        let mut placed = self.rows.iter().filter_map(|row| Some((row, row.span?)));
        for (index, (row, id)) in placed.by_ref().take(BARS_MAX).enumerate() {
            let (group, more) = (row.kind.group(), if index < DETAILED_MAX { facts.of(row, id) } else { Vec::new() });
            let (bars, on_path) =
                groups.entry((group, row.unit.clone().filter(|_| group == trace::Group::Processes))).or_default();
            bars.push(self.bar(texts, row, id, more));
            *on_path = row.on_path.max(*on_path);
        }
        let merged = self.merged(texts, placed.map(|(_, id)| &self.timeline.spans[id]), notes);
        merged.into_iter().for_each(|(group, bar)| groups.entry((group, None)).or_default().0.push(bar));
        let markers = self.markers(texts, notes);
        groups.extend((!markers.is_empty()).then(|| {
            let (spans, on_path) = groups.get(&(trace::Group::Markers, None)).cloned().unwrap_or_default();
            ((trace::Group::Markers, None), ([spans, markers].concat(), on_path))
        }));

        let few = groups.values().map(|group| group.0.len()).sum::<usize>() < 200;
        let packed = groups.into_iter().map(|((group, unit), (bars, on_path))| {
            let rows = pack(bars);
            let open = (few || on_path >= self.window.length() / 20) && rows.len() <= 8;
            ((group, unit.is_some()), Group { title: title(group, unit), open, rows })
        });
        let mut packed: Vec<_> = packed.collect();
        packed.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.rows[0][0].start.total_cmp(&b.1.rows[0][0].start)));
        packed.into_iter().map(|group| group.1).collect()
    }

    fn bar(&self, texts: &mut Texts, row: &Row, id: SpanId, more: Vec<(&str, String)>) -> Bar {
        let (span, jobs) = (&self.timeline.spans[id], &self.timeline.jobs);
        let pid = row.pid.filter(|_| !row.kind.is_operation()).map(|pid| format!(", pid {pid}")).unwrap_or_default();
        let daemon = row.daemon && row.detail.is_none();
        let kind = format!("{}{pid}{}", row.kind.label(), if daemon { ", keeps running" } else { "" });
        let details = titled(&kind, row.unit.as_deref(), worded(row).detail.as_deref());
        let is_critical = row.critical && row.on_path >= span.length() / 10 && row.kind != Kind::Phase;
        let job = row.unit.as_ref().and_then(|unit| jobs.current(jobs.named(unit)?, span.start)).map(|job| &jobs[job]);
        let ready =
            job.filter(|job| daemon && job.action == Action::Start && job.phase == self.phase && job.has_ended());
        let facts = SpanFacts {
            kind: texts.id(row.kind.label()),
            unit: texts.id(row.unit.as_deref().unwrap_or_default()),
            on_path: rounded(row.on_path),
            daemon,
            ready: ready.map(|job| rounded(job.end)),
            more: more.iter().map(|(heading, text)| (texts.id(heading), texts.id(text))).collect(),
        };
        Bar {
            is_unfinished: row.unfinished,
            finding: self.findings.iter().position(|&finding| finding == id),
            span: Some(facts),
            ..texts.bar(
                (span.start, span.end),
                if is_critical { Tone::Critical } else { Tone::Other },
                &row.name,
                &details,
            )
        }
    }

    fn merged<'s>(
        &self,
        texts: &mut Texts,
        spans: impl Iterator<Item = &'s Span>,
        notes: &mut Vec<String>,
    ) -> Vec<(trace::Group, Bar)> {
        let (part, mut crowds) = ((self.window.length() / MERGED_PARTS).max(1), BTreeMap::new());
        for span in spans {
            let index = (span.start.saturating_sub(self.window.start) / part).min(MERGED_PARTS);
            let (start, end, count) = crowds.entry((span.kind.group(), index)).or_insert((span.start, span.start, 0));
            // A daemon's bar would reach to the end.
            (*start, *end, *count) =
                (span.start.min(*start), span.end.min(span.start.saturating_add(part)).max(*end), *count + 1);
        }
        let count: usize = crowds.values().map(|crowd| crowd.2).sum();
        notes.extend(
            (count > 0).then(|| format!("The shortest {} are merged. The exports have each.", counted(count, "span"))),
        );
        let bar = |((group, _), (start, end, count))| {
            (group, texts.bar((start, end), Tone::Untraced, &counted(count, "short span"), "merged"))
        };
        crowds.into_iter().map(bar).collect()
    }

    fn markers(&self, texts: &mut Texts, notes: &mut Vec<String>) -> Vec<Bar> {
        let markers = self.timeline.markers.iter();
        let markers = markers.filter(|marker| marker.phase == self.phase && Edge::parse(&marker.text).is_none());
        let hidden = markers.clone().count().saturating_sub(MARKERS_MAX);
        notes.extend((hidden > 0).then(|| format!("The first {} are left out.", counted(hidden, "marker"))));
        let shown = markers.skip(hidden);
        shown
            .map(|marker| {
                texts.bar(
                    (marker.time, marker.time),
                    Tone::Other,
                    &marker.text,
                    &format!("marker from {}", marker.process),
                )
            })
            .collect()
    }
}

/// Its times are negative, since the trace's clock begins with the kernel.
pub fn before_kernel(texts: &mut Texts, BeforeKernel { split, .. }: BeforeKernel) -> Option<Group> {
    let (whole, loader) = (split.sum().or(split.loader())?, split.loader());
    let first = if loader.is_some() { "firmware" } else { "firmware and boot loader" };
    let parts =
        [(first, whole, whole - loader.unwrap_or(0)), ("boot loader", loader.unwrap_or(0), loader.unwrap_or(0))];
    let bars = parts.into_iter().filter(|part| part.2 > 0);
    let bars = bars.map(|(name, before, length)| Bar {
        start: -rounded(before),
        ..texts.bar((0, length), Tone::Untraced, name, "")
    });
    Some(Group { title: "Before the kernel".to_owned(), open: true, rows: vec![bars.collect()] }).filter(|_| whole > 0)
}

fn title(group: trace::Group, unit: Option<Name>) -> String {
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
