//! What a trace lacks, and what that bears on.

use super::span::Kind;
use crate::text::{Nanos, counted};
use crate::trace::{Phase, Trace};
use serde::Serialize;
use std::ops::Range;

#[derive(Serialize)]
pub struct Loss {
    pub what: String,
    /// `None` if it may be in any.
    pub phase: Option<Phase>,
    /// The kinds of span that may be missing or wrong because of it. `None` is all of them.
    #[serde(skip)]
    kinds: Option<&'static [Kind]>,
}

impl Loss {
    pub fn is_in(&self, phase: Phase) -> bool {
        self.phase.is_none_or(|own| own == phase)
    }

    pub fn is_of_waits(&self) -> bool {
        self.what.contains("waits") || self.what.contains("wake-ups")
    }

    pub fn touches(&self, phase: Phase, kind: Option<Kind>) -> bool {
        self.is_in(phase)
            && self.kinds.is_none_or(|kinds| {
                kind.map_or(kinds.iter().any(|&kind| kind != Kind::Phase), |kind| kinds.contains(&kind))
            })
    }
}

const PROCESSES: &[Kind] = &[Kind::Process, Kind::Unit, Kind::Kthread];
const KERNEL: &[Kind] = &[
    Kind::Module,
    Kind::Initcall,
    Kind::Probe,
    Kind::Deferred,
    Kind::Firmware,
    Kind::Mount,
    Kind::Barrier,
    Kind::Sleep,
];

/// What a table holds, by the end of its name.
fn contents(table: &str) -> (&str, Option<&'static [Kind]>) {
    match table.split_once('_').map_or("markers", |split| split.1) {
        "markers" => ("markers", Some(&[Kind::Marker])),
        "calls" => ("calls of chosen functions", Some(&[Kind::Function])),
        "milestones" | "stages" => ("milestones", Some(&[Kind::Phase, Kind::Stage])),
        "tasks" | "programs" | "alive" | "threads" => ("process events", Some(PROCESSES)),
        "kernel" => ("module, probe and mount events", Some(KERNEL)),
        "sleeps" => ("kernel sleeps", Some(&[Kind::Sleep])),
        "topics" => ("events from other modules", Some(&[Kind::Span])),
        "waits" | "init_waits" => ("waits", Some(&[])),
        "stalls" | "frames" => ("stall records", Some(&[])),
        "stops" => ("short stops of processes", Some(&[Kind::Stop, Kind::Unit])),
        "devices" => ("short device shutdowns", Some(&[Kind::Device])),
        "file_systems" => ("short file system steps", Some(&[Kind::Sync, Kind::Unmount, Kind::Remount])),
        "earlier_shutdowns" => ("events of a soft reboot", Some(&[])),
        other => (other, None),
    }
}

pub fn list(trace: &Trace) -> Vec<Loss> {
    let mut losses = Vec::new();
    let mut add = |what, phase, kinds| losses.push(Loss { what, phase, kinds });
    if trace.cut {
        add("the trace is cut off, so later events are missing".to_owned(), None, None);
    }
    if trace.unreadable_lines > 0 {
        add(format!("{} could not be read", counted(trace.unreadable_lines, "damaged line")), None, None);
    }
    if trace.info("partial").is_some() {
        add("the console showed only some rows of the shutdown table".to_owned(), Some(Phase::Shutdown), None);
    }
    for (name, table) in &trace.tables {
        let phase =
            [Phase::Boot, Phase::Run, Phase::Shutdown].into_iter().find(|phase| name.starts_with(phase.label()));
        let (contents, kinds) = contents(name);
        for (count, fate) in [(table.dropped, "dropped"), (table.overwritten, "overwritten")] {
            if count > 0 {
                add(format!("{count} {contents} were {fate} (table {name})"), phase, kinds);
            }
        }
    }
    for event in trace.of_kind("gave_up") {
        let source = event.fields.text("source");
        let kinds = match source.as_str() {
            "waits" => &[],
            "processes" => PROCESSES,
            _ => KERNEL,
        };
        let cure = if source == "waits" { "; boottrace.wait_table_size= makes more room" } else { "" };
        add(
            format!("{source} were not recorded after {}, for lack of room{cure}", crate::text::duration(event.time)),
            Some(Phase::Boot),
            Some(kinds),
        );
    }
    for (hook, &count) in trace.missed.iter().filter(|missed| *missed.1 > 0) {
        match hook.as_str() {
            "damaged_records" => {
                add(format!("{} in reserved memory", counted(count as usize, "damaged record")), None, None)
            }
            "waits" => add(format!("{count} wake-ups and switches were missed"), None, Some(&[])),
            "spans" | "function_hooks" => add(format!("{count} kernel operations were missed"), None, None),
            _ => add(format!("{count} calls were missed ({hook})"), None, Some(&[Kind::Function])),
        }
    }
    if !trace.skipped.is_empty() {
        add(format!("this kernel could not be hooked at {}", trace.skipped.join(", ")), None, None);
    }
    losses
}

/// The times for which a phase's waits are not all there. Those of PID 1 have their own table in a shutdown.
pub fn wait_gap(trace: &Trace, phase: Phase, of_init: bool, window: Range<Nanos>) -> Range<Nanos> {
    let separate = phase == Phase::Shutdown;
    let name = format!("{}_{}waits", phase.label(), if separate && of_init { "init_" } else { "" });
    let table = trace.tables.get(&name).copied().unwrap_or_default();
    let gave_up =
        phase == Phase::Boot && trace.of_kind("gave_up").any(|event| event.fields.raw("source") == Some("waits"));
    let waits =
        trace.of_kind("wait").filter(|event| event.phase == phase && (!separate || (event.tid == 1) == of_init));
    let times = std::iter::once(window.start).chain(waits.map(|event| event.time));
    if table.dropped > 0 || gave_up || trace.cut || table.used == 0 {
        times.last().unwrap_or_default()..Nanos::MAX
    } else if table.overwritten > 0 {
        // A saved trace and a recovered one may each have their own end of it.
        times
            .clone()
            .zip(times.skip(1))
            .map(|(start, end)| start..end)
            .max_by_key(|gap| gap.end.saturating_sub(gap.start))
            .unwrap_or(window)
    } else {
        0..0
    }
}
