//! Stalls, and what was in progress at the end.

use super::text::{duration, titled};
use super::waits::blockage;
use crate::analysis::findings::Finding;
use crate::analysis::findings::stuck::{Holder, Stalled, Stuck};
use crate::trace::{Kind, Phase, milliseconds};
use serde::Serialize;
use std::io::{self, Write};

/// `10.001 s: device sda (sd)`, and then `detail`.
pub fn line(stuck: &Stuck, detail: Option<&str>) -> String {
    format!("{}: {} {}", duration(stuck.length), stuck.kind.label(), titled(&stuck.name, stuck.unit.as_deref(), detail))
}

/// The same after `opening`, and under it what a job is waiting for.
pub fn write(out: &mut dyn Write, opening: &str, stuck: &Stuck) -> io::Result<()> {
    writeln!(out, "  {opening}{}", line(stuck, None))?;
    match (&stuck.holder, &stuck.device) {
        (Some(Holder { program, pid, blocked: Some((on, since)) }), _) => {
            writeln!(out, "    {program}[{pid}] has been waiting for {} since {}", blockage(on), duration(*since))
        }
        (Some(Holder { program, pid, .. }), _) => writeln!(out, "    {program}[{pid}] is in no long wait"),
        (_, Some(device)) => writeln!(out, "    {device} has not appeared"),
        _ => Ok(()),
    }
}

#[derive(Serialize)]
struct HolderJson<'a> {
    name: &'a str,
    pid: u32,
    on: Option<String>,
    since_ms: Option<f64>,
}

#[derive(Serialize)]
pub struct Json<'a> {
    name: &'a str,
    kind: Kind,
    ms: f64,
    unit: Option<&'a str>,
    stack: &'a [String],
    process: Option<HolderJson<'a>>,
}

pub fn json(finding: &Finding<Stuck>) -> Json<'_> {
    let Stuck { name, kind, unit, length, holder, .. } = &finding.what;
    let process = holder.as_ref().map(|Holder { program, pid, blocked }| HolderJson {
        name: program,
        pid: *pid,
        on: blocked.as_ref().map(|blocked| blockage(&blocked.0)),
        since_ms: blocked.as_ref().map(|blocked| milliseconds(blocked.1)),
    });
    Json { name, kind: *kind, ms: milliseconds(*length), unit: unit.as_deref(), stack: finding.stack(), process }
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
