//! Stalls, and what was in progress at the end.

use super::text::{duration, titled};
use crate::analysis::findings::Finding;
use crate::analysis::findings::stuck::{Stalled, Stuck};
use crate::trace::{Kind, Phase, milliseconds};
use serde::Serialize;

/// `10.001 s: device sda (sd)`, and then `detail`.
pub fn line(stuck: &Stuck, detail: Option<&str>) -> String {
    format!("{}: {} {}", duration(stuck.length), stuck.kind.label(), titled(&stuck.name, stuck.unit.as_deref(), detail))
}

#[derive(Serialize)]
pub struct Json<'a> {
    name: &'a str,
    kind: Kind,
    ms: f64,
    unit: Option<&'a str>,
    stack: &'a [String],
}

pub fn json(finding: &Finding<Stuck>) -> Json<'_> {
    let Stuck { name, kind, unit, length } = &finding.what;
    Json { name, kind: *kind, ms: milliseconds(*length), unit: unit.as_deref(), stack: finding.stack() }
}

#[derive(Serialize)]
pub struct StallJson<'a> {
    at_ms: f64,
    phase: Phase,
    tid: u32,
    kind: Kind,
    name: &'a str,
    unit: Option<&'a str>,
    ms: f64,
    stack: &'a [String],
}

pub fn stall_json(finding: &Finding<Stalled>) -> StallJson<'_> {
    let Stalled { ref stuck, time, phase, tid } = finding.what;
    let (name, unit, ms) = (&*stuck.name, stuck.unit.as_deref(), milliseconds(stuck.length));
    StallJson { at_ms: milliseconds(time), phase, tid, kind: stuck.kind, name, unit, ms, stack: finding.stack() }
}
