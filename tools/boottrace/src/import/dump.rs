//! What the module prints on the console: the shutdown table, its slowest things, and stalls.

use super::log::{self, Row};
use crate::text::{Nanos, SECOND, quoted};
use crate::trace::{Phase, Trace};

/// Reads one line, without its `boottrace: `. `time` is the kernel log's, if it shows one.
pub fn add_line(line: &str, time: Option<Nanos>, trace: &mut Trace) {
    let line = line.trim();
    if let Some(row) = Row::parse(line) {
        row.add_to(trace, Phase::Shutdown);
        trace.cut = true;
    } else if line.starts_with("Total measured time:") {
        trace.cut = false;
    } else if line.starts_with("shutdown table (threshold") || line.ends_with("earlier rows are not shown)") {
        trace.set_info("partial", 1);
    } else if add_stall(line, time, trace).or_else(|| add_slowest(line, trace)).is_none()
        && !log::add_losses(line, trace, Phase::Shutdown)
        && log::is_cut_row(line)
        && line.starts_with(|c: char| c.is_ascii_digit())
    {
        trace.unreadable_lines += 1;
    }
}

fn seconds(text: &str) -> Option<Nanos> {
    text.parse::<f64>()
        .ok()
        .filter(|seconds| (0.0..1e8).contains(seconds))
        .map(|seconds| (seconds * SECOND as f64).round() as Nanos)
}

/// `stall: SUBJECT has taken 10.001 s, in task NAME[TID]`, or a frame of its stack.
fn add_stall(line: &str, time: Option<Nanos>, trace: &mut Trace) -> Option<()> {
    if let Some(function) = line.strip_prefix("at ") {
        let stall = trace.events().next_back().filter(|event| matches!(event.kind, "stall" | "frame"))?;
        let (time, phase, tid) = (stall.time, stall.phase, stall.tid);
        trace.push(time, phase, (0, tid), &format!("frame function={}", quoted(function)));
        return Some(());
    }
    let (subject, rest) = line.strip_prefix("stall: ")?.rsplit_once(" has taken ")?;
    let (age, task) = rest.split_once(" s, in task ")?;
    let (age, tid) = (seconds(age)?, task.rsplit_once('[')?.1.strip_suffix(']')?.parse().ok()?);
    let (kind, name, text) = parts(subject)?;
    let phase = if matches!(kind, "probe" | "firmware" | "initcall") { Phase::Boot } else { Phase::Shutdown };
    let time = time.unwrap_or(trace.info_number("now") + age);
    trace.set_info("now", time.max(trace.info_number("now")));
    trace.set_info("phase", phase.label());
    if phase == Phase::Shutdown && trace.info("shutdown_start").is_none() {
        trace.set_info("shutdown_start", time.saturating_sub(age));
    }
    trace.push(
        time,
        phase,
        (0, tid),
        &format!("stall name={} text={} age_ns={age} of={kind}", quoted(name), quoted(text)),
    );
    Some(())
}

/// `2.003 s  SUBJECT`. The console does not say when it began.
fn add_slowest(line: &str, trace: &mut Trace) -> Option<()> {
    let (length, subject) = line.split_once(" s ")?;
    let (subject, unfinished) = subject.strip_suffix(" (unfinished)").map_or((subject, 0), |subject| (subject, 1));
    let (length, (kind, name, text)) = (seconds(length)?, parts(subject.trim())?);
    let rest =
        format!("summary of={kind} name={} text={} ns={length} unfinished={unfinished}", quoted(name), quoted(text));
    trace.push(trace.info_number("shutdown_start"), Phase::Shutdown, (0, 0), &rest);
    Some(())
}

/// The kind, name and text of the span that the module describes as `subject`.
fn parts(subject: &str) -> Option<(&'static str, &str, &str)> {
    const FORMS: [(&str, &str, &str); 6] = [
        ("device", "shutdown of device ", " (driver "),
        ("probe", "probe of device ", " (driver "),
        ("firmware", "request for firmware ", " (device "),
        ("unmount", "unmount of ", " ("),
        ("remount", "remount of ", " ("),
        ("initcall", "initcall ", " ["),
    ];
    let process = |kind, start| {
        let rest = subject.strip_prefix(start)?;
        let (process, unit) = rest.rsplit_once("] in ").unwrap_or((rest, ""));
        Some((kind, process.rsplit_once('[')?.0, unit))
    };
    let form = FORMS.iter().find_map(|&(kind, start, middle)| {
        let (text, name) = subject.strip_prefix(start)?.strip_suffix([')', ']'])?.rsplit_once(middle)?;
        Some((kind, name, text))
    });
    form.or_else(|| process("stop", "signalled process "))
        .or_else(|| process("command", "command "))
        .or_else(|| {
            subject.strip_prefix("sync of ").map(|name| ("sync", name.trim_start_matches("all file systems"), ""))
        })
        .or((subject == "wait_for_device_probe").then_some(("barrier", "", subject)))
}
