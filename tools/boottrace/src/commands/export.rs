use super::{Input, caveats, write_caveats, write_json, write_to};
use crate::blame::{self, Row};
use crate::critical_path::CriticalPath;
use crate::text::{Nanos, milliseconds};
use crate::timeline::Timeline;
use crate::trace::Phase;
use anyhow::Result;
use serde_json::json;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Chrome's JSON, for ui.perfetto.dev
    Perfetto,
    /// The critical path as folded stacks, in microseconds, for flame graph tools
    Folded,
    /// One row for each span
    Csv,
    /// The spans, the markers and the critical paths
    Json,
}

#[derive(clap::Args)]
pub struct Export {
    #[arg(short, long, value_enum)]
    format: Format,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Fold the shutdown's critical path, and not the boot's; the other formats have both
    #[arg(long)]
    shutdown: bool,
    #[command(flatten)]
    input: Input,
}

impl Export {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let timeline = self.input.timeline()?;
        write_to(self.output.as_deref(), out, |out| match self.format {
            Format::Perfetto => crate::perfetto::write(&timeline, out),
            Format::Folded => write_folded(&timeline, timeline.default_phase(self.shutdown), out),
            Format::Csv => write_csv(&timeline, out),
            Format::Json => write_all_json(&timeline, out),
        })?;
        let mut notes: Vec<_> = [Phase::Boot, Phase::Run, Phase::Shutdown]
            .into_iter()
            .flat_map(|phase| caveats(&timeline, phase))
            .collect();
        notes.sort();
        notes.dedup();
        write_caveats(out, notes, true)
    }
}

/// Every span, in time order.
fn spans(timeline: &Timeline) -> Vec<(Phase, Row)> {
    let rows = |phase| {
        let nothing = CriticalPath { start: 0, end: 0, steps: Vec::new() };
        let path = CriticalPath::of(timeline, phase).ok().filter(|_| phase != Phase::Run).unwrap_or(nothing);
        blame::rows(timeline, phase, &path).into_iter().map(move |row| {
            // Here a daemon has its real length.
            let length = row.span.map_or(row.length, |id| timeline.spans[id].length());
            (phase, Row { length, ..row })
        })
    };
    let mut spans: Vec<_> = [Phase::Boot, Phase::Run, Phase::Shutdown].into_iter().flat_map(rows).collect();
    spans.sort_by(|a, b| a.1.start_ms.unwrap_or(f64::MAX).total_cmp(&b.1.start_ms.unwrap_or(f64::MAX)));
    spans
}

fn write_folded(timeline: &Timeline, phase: Phase, out: &mut dyn Write) -> Result<()> {
    let mut totals: BTreeMap<String, Nanos> = BTreeMap::new();
    for step in &CriticalPath::of(timeline, phase)?.steps {
        let frames = CriticalPath::stack(timeline, step).into_iter().map(|name| name.to_string());
        // The last frame is always ours, so no name can end in what a reader would take for a second count.
        let activity = format!(
            "[{}]",
            Some(step.activity()).filter(|activity| !activity.is_empty()).unwrap_or("untraced".to_owned())
        );
        let frames =
            [phase.label().to_owned()].into_iter().chain(frames).chain([activity]).map(|frame| frame.replace(';', ","));
        *totals.entry(frames.collect::<Vec<_>>().join(";")).or_default() += step.length;
    }
    Ok(totals
        .into_iter()
        .filter(|total| total.1 >= 500)
        .try_for_each(|(stack, length)| writeln!(out, "{stack} {}", (length + 500) / 1000))?)
}

/// Text that a spreadsheet will not take for a formula.
fn cell(text: Option<&str>) -> String {
    let text = text.unwrap_or_default();
    format!(
        "{}{text}",
        if text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) { "'" } else { "" }
    )
}

fn write_csv(timeline: &Timeline, out: &mut dyn Write) -> Result<()> {
    let mut table = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    table.write_record([
        "phase",
        "kind",
        "name",
        "start_ms",
        "ms",
        "self_ms",
        "critical",
        "unfinished",
        "daemon",
        "unit",
        "pid",
        "detail",
    ])?;
    for (phase, row) in spans(timeline) {
        let [start, length, own] = [row.start_ms, Some(milliseconds(row.length)), Some(milliseconds(row.own))]
            .map(|ms| ms.map(|ms| format!("{ms:.3}")));
        let (name, unit, detail) = (cell(Some(&row.name)), cell(row.unit.as_deref()), cell(row.detail.as_deref()));
        table.serialize((
            phase,
            row.kind,
            name,
            start,
            length,
            own,
            row.critical,
            row.unfinished,
            row.daemon,
            unit,
            row.pid,
            detail,
        ))?;
    }
    Ok(out.write_all(&table.into_inner()?)?)
}

fn write_all_json(timeline: &Timeline, out: &mut dyn Write) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Span {
        phase: Phase,
        #[serde(flatten)]
        row: Row,
    }
    #[derive(serde::Serialize)]
    struct Everything<'a> {
        #[serde(flatten)]
        identity: &'a crate::timeline::Identity,
        spans: Vec<Span>,
        markers: Vec<serde_json::Value>,
        critical_path: BTreeMap<&'static str, Vec<crate::critical_path::Step>>,
        stalls: &'a [crate::timeline::Stall],
        losses: &'a [crate::timeline::losses::Loss],
    }
    let marker = |marker: &crate::timeline::Marker| json!({"phase": marker.phase, "at_ms": milliseconds(marker.time), "process": marker.process, "text": marker.text});
    let paths = [Phase::Boot, Phase::Shutdown]
        .into_iter()
        .filter_map(|phase| Some((phase.label(), CriticalPath::of(timeline, phase).ok()?.steps)));
    let everything = Everything {
        identity: &timeline.identity,
        spans: spans(timeline).into_iter().map(|(phase, row)| Span { phase, row }).collect(),
        markers: timeline.markers.iter().map(marker).collect(),
        critical_path: paths.collect(),
        stalls: &timeline.stalls,
        losses: &timeline.losses,
    };
    write_json(out, &everything)
}
