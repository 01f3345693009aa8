//! What the module prints on the console: the shutdown table, its slowest things, and stalls.

use super::row::{self, Row};
use super::subject::Subject;
use crate::trace::record::{Frame, Holder, Stall, Summary};
use crate::trace::{EventKind, Info, Nanos, Phase, Record, SECOND, Trace};

/// Reads one line, without its `boottrace: `. `time` is the kernel log's, if it shows one.
pub fn add_line(line: &str, time: Option<Nanos>, trace: &mut Trace) {
    let line = line.trim();
    if let Some(row) = Row::parse(line) {
        row.add_to(trace, Phase::Shutdown);
        trace.cut = true;
    } else if line.starts_with("Total measured time:") {
        trace.cut = false;
    } else if line.starts_with("shutdown table (threshold") || line.ends_with("earlier rows are not shown)") {
        trace.set_info(Info::Partial, 1);
    } else if let Some(function) = line.strip_prefix("at ") {
        add_frame(function, trace);
    } else if let Some(holder) = line.strip_prefix("it waits for ") {
        trace.unreadable_lines += usize::from(add_holder(holder, trace).is_none());
    } else if let Some(stall) = line.strip_prefix("stall: ") {
        trace.unreadable_lines += usize::from(add_stall(stall, time, trace).is_none());
    } else if let Some((length, subject)) = line.split_once(" s ").and_then(|split| Some((seconds(split.0)?, split.1)))
    {
        trace.unreadable_lines += usize::from(add_slowest(length, subject, trace).is_none());
    } else if !row::add_losses(line, trace, Phase::Shutdown) {
        let is_cut = row::is_cut_row(line) || seconds(line.trim_end_matches(" s")).is_some();
        trace.unreadable_lines += usize::from(is_cut && line.starts_with(|c: char| c.is_ascii_digit()));
    }
}

/// `boot ID at 12.345 s`: the id, and that time.
pub fn boot_named(line: &str) -> Option<(&str, Nanos)> {
    let (id, now) = line.strip_prefix("boot ")?.strip_suffix(" s")?.split_once(" at ")?;
    (id.len() == 32 && id.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some((id, seconds(now)?))
}

fn seconds(text: &str) -> Option<Nanos> {
    text.parse::<f64>()
        .ok()
        .filter(|seconds| (0.0..1e8).contains(seconds))
        .map(|seconds| (seconds * SECOND as f64).round() as Nanos)
}

/// The time, the phase and the thread of the stall that the last lines were about.
fn open_stall(trace: &Trace) -> Option<(Nanos, Phase, u32)> {
    let latest = trace.events().next_back()?;
    let is_part = matches!(latest.kind, EventKind::Stall | EventKind::Frame | EventKind::Holder);
    is_part.then_some((latest.time, latest.phase, latest.tid))
}

/// `a lock that is held by NAME[TID]`.
fn add_holder(line: &str, trace: &mut Trace) -> Option<()> {
    let words = [("a lock that is held by ", "mutex"), ("a work item that runs in ", "work")];
    let (task, on) = words.into_iter().find_map(|(start, on)| Some((line.strip_prefix(start)?, on)))?;
    let ((comm, tid), (time, phase, waiter)) = (task_of(task)?, open_stall(trace)?);
    trace.push(time, phase, (0, tid), Record::Holder(Holder { comm: comm.into(), waiter, on: on.into() }));
    Some(())
}

fn task_of(text: &str) -> Option<(&str, u32)> {
    let (comm, tid) = text.strip_suffix(']')?.rsplit_once('[')?;
    Some((comm, tid.parse().ok()?))
}

/// One frame of the latest stall's stack.
fn add_frame(function: &str, trace: &mut Trace) {
    if let Some((time, phase, tid)) = open_stall(trace) {
        trace.push(time, phase, (0, tid), Record::Frame(Frame { function: function.into(), depth: 0 }));
    }
}

/// `SUBJECT has taken 10.001 s, in task NAME[TID]`.
fn add_stall(line: &str, time: Option<Nanos>, trace: &mut Trace) -> Option<()> {
    let (subject, rest) = line.rsplit_once(" has taken ")?;
    let (age, task) = rest.split_once(" s, in task ")?;
    let (age, tid) = (seconds(age)?, task_of(task)?.1);
    let Subject { kind, name, text } = Subject::parse(subject)?;
    let phase = kind.format().stalls_in;
    let time = time.unwrap_or(trace.info_number(Info::Now) + age);
    trace.set_info(Info::Now, time.max(trace.info_number(Info::Now)));
    trace.set_info(Info::Phase, phase.label());
    if phase == Phase::Shutdown && trace.info(Info::ShutdownStart).is_none() {
        trace.set_info(Info::ShutdownStart, time.saturating_sub(age));
    }
    let stall = Stall { name: name.into(), text: text.into(), age_ns: age, of: Some(kind) };
    trace.push(time, phase, (0, tid), Record::Stall(stall));
    Some(())
}

/// One of the slowest things. The console does not say when it began.
fn add_slowest(ns: Nanos, subject: &str, trace: &mut Trace) -> Option<()> {
    let (subject, unfinished) =
        subject.strip_suffix(" (unfinished)").map_or((subject, false), |subject| (subject, true));
    let Subject { kind, name, text } = Subject::parse(subject.trim())?;
    let summary = Summary { of: Some(kind), name: name.into(), text: text.into(), ns, unfinished };
    trace.push(trace.info_number(Info::ShutdownStart), Phase::Shutdown, (0, 0), Record::Summary(summary));
    Some(())
}
