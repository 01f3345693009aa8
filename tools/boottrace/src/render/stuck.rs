//! Stalls, and what was in progress at the end.

use super::text::{duration, titled};
use super::waits::{blockage, polled, target};
use super::why::doing;
use crate::analysis::findings::Finding;
use crate::analysis::findings::stuck::{Blocker, Holder, Stalled, Stuck};
use crate::timeline::sleepers::On;
use crate::trace::{Kind, Phase, milliseconds};
use serde::Serialize;
use std::io::{self, Write};

/// `10.001 s: device sda (sd)`, and then `detail`.
pub fn line(stuck: &Stuck, detail: Option<&str>) -> String {
    format!("{}: {} {}", duration(stuck.length), stuck.kind.label(), titled(&stuck.name, stuck.unit.as_deref(), detail))
}

/// The same after `opening`, and under it what a job is waiting for, with so many `frames` of each stack.
pub fn write(out: &mut dyn Write, opening: &str, found: &Finding<Stuck>, frames: usize) -> io::Result<()> {
    let stuck = &found.what;
    writeln!(out, "  {opening}{}", line(stuck, None))?;
    match (&stuck.holder, &stuck.device) {
        (Some(Holder { program, pid, poll: Some(poll), .. }), _) => {
            writeln!(out, "    {program}[{pid}] has {} since {}", polled(poll), duration(poll.start))
        }
        (Some(Holder { program, pid, blocked: Some((on, since)), .. }), _) => {
            writeln!(out, "    {program}[{pid}] has been waiting for {} since {}", blockage(on), duration(*since))
        }
        (Some(Holder { program, pid, .. }), _) => writeln!(out, "    {program}[{pid}] is in no long wait"),
        (_, Some(device)) => writeln!(out, "    {device} has not appeared"),
        _ => Ok(()),
    }?;
    write_frames(out, found.stack(), frames)?;
    write_blockers(out, stuck, frames)
}

fn write_frames(out: &mut dyn Write, stack: &[String], frames: usize) -> io::Result<()> {
    stack.iter().take(frames).try_for_each(|frame| writeln!(out, "      at {frame}"))
}

pub fn write_blockers(out: &mut dyn Write, stuck: &Stuck, frames: usize) -> io::Result<()> {
    for Blocker { program, tid, has, blocked, stack } in &stuck.blockers {
        let what = if *has == On::Work { "runs its work item" } else { "holds its lock" };
        let place =
            (frames == 0 && !stack.is_empty()).then(|| format!("in {}", stack[..stack.len().min(3)].join(" < ")));
        let doing = place.or_else(|| blocked.as_ref().map(doing)).map(|doing| format!(", and is {doing}"));
        writeln!(out, "    {program}[{tid}] {what}{}", doing.unwrap_or_default())?;
        write_frames(out, stack, frames / 2)?;
    }
    Ok(())
}

#[derive(Serialize)]
struct BlockerJson<'a> {
    name: &'a str,
    tid: u32,
    has: &'static str,
    on: Option<String>,
    stack: &'a [String],
}

fn blockers_json(stuck: &Stuck) -> Vec<BlockerJson<'_>> {
    let blockers = stuck.blockers.iter().map(|Blocker { program, tid, has, blocked, stack }| BlockerJson {
        name: program,
        tid: *tid,
        has: if *has == On::Work { "work" } else { "lock" },
        on: blocked.as_ref().map(blockage),
        stack,
    });
    blockers.collect()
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
    holders: Vec<BlockerJson<'a>>,
}

pub fn json(finding: &Finding<Stuck>) -> Json<'_> {
    let Stuck { name, kind, unit, length, holder, .. } = &finding.what;
    let process = holder.as_ref().map(|Holder { program, pid, blocked, poll }| HolderJson {
        name: program,
        pid: *pid,
        on: poll.as_ref().map(|poll| target(&poll.target)).or(blocked.as_ref().map(|blocked| blockage(&blocked.0))),
        since_ms: poll.as_ref().map(|poll| poll.start).or(blocked.as_ref().map(|blocked| blocked.1)).map(milliseconds),
    });
    Json {
        name,
        kind: *kind,
        ms: milliseconds(*length),
        unit: unit.as_deref(),
        stack: finding.stack(),
        process,
        holders: blockers_json(&finding.what),
    }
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
    holders: Vec<BlockerJson<'a>>,
}

pub fn stall_json(finding: &Finding<Stalled>) -> StallJson<'_> {
    let Stalled { ref stuck, time, phase, tid } = finding.what;
    let (name, unit, ms) = (&*stuck.name, stuck.unit.as_deref(), milliseconds(stuck.length));
    StallJson {
        at_ms: milliseconds(time),
        phase,
        tid,
        kind: stuck.kind,
        name,
        unit,
        ms,
        stack: finding.stack(),
        holders: blockers_json(stuck),
    }
}
