//! The running system: the module's files, and what the kernel kept from before the module loaded.

use crate::import::kernel_log::{Initcalls, Message};
use crate::import::{self, read_text};
use crate::text::{Nanos, SECOND};
use crate::trace::{Phase, Trace};
use anyhow::{Context, Error, Result, anyhow, bail};
use std::fs;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::Path;
use std::time::SystemTime;

pub const KNOBS: &str = "/sys/kernel/boottrace";
pub const REPORTS: &str = "/proc/boottrace";

pub fn is_loaded() -> bool {
    Path::new(KNOBS).exists() || Path::new(REPORTS).exists()
}

pub fn require_module() -> Result<()> {
    if !is_loaded() {
        bail!("boottrace.ko is not loaded; load it from the initramfs and reboot, or name a trace file");
    }
    Ok(())
}

pub fn explain_denial(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::PermissionDenied => anyhow!("permission denied; traces are for root only, so use sudo"),
        _ => error.into(),
    }
}

/// This boot's id, as the journal writes it.
pub fn boot_id() -> Result<String> {
    let path = "/proc/sys/kernel/random/boot_id";
    Ok(fs::read_to_string(path).context(path)?.trim().replace('-', ""))
}

/// What is known of this boot without the module.
pub fn identity() -> Result<Trace> {
    let mut trace = Trace::default();
    describe(&mut trace)?;
    Ok(trace)
}

fn describe(trace: &mut Trace) -> Result<()> {
    let uptime: f64 = fs::read_to_string("/proc/uptime")?.split(' ').next().unwrap_or_default().parse()?;
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    trace.set_info("boot_id", boot_id()?);
    trace.set_info("date", now.as_secs().saturating_sub(uptime as u64));
    trace.set_info("kernel", fs::read_to_string("/proc/sys/kernel/osrelease")?.trim());
    trace.set_info("command_line", crate::redact::command_line(&read_text("/proc/cmdline".as_ref())?));
    Ok(())
}

pub fn trace() -> Result<Trace> {
    require_module()?;
    let mut trace = import::read(&Path::new(REPORTS).join("events"), None)?;
    describe(&mut trace)?;
    add_early_events(&mut trace);
    Ok(trace)
}

/// What the last boot left in reserved memory, or the reason why there is nothing.
pub fn previous() -> Result<Option<Trace>> {
    is_loaded().then(|| import::read(&Path::new(REPORTS).join("previous"), None)).transpose()
}

/// Adds the initcalls and probes from before the module loaded, if the boot was asked to log them.
fn add_early_events(trace: &mut Trace) {
    let Some(loaded) = trace.events().find(|event| event.kind == "load").map(|event| event.time) else {
        return;
    };
    let offset = trace.info("log_clock_offset").and_then(|offset| offset.parse().ok()).unwrap_or(0);
    let command_line = trace.info("command_line").unwrap_or_default();
    let mut early = Initcalls::default();
    // A source that cannot be read leaves that time as one span, and the report says so.
    if command_line.contains("initcall_debug") {
        let _ = read_kernel_log(&mut early);
    } else if command_line.contains("trace_event=") {
        let _ = read_trace_events(&mut early);
    }
    for event in early.trace.events().filter(|event| event.kind != "init_exec") {
        let time = event.time.saturating_add_signed(offset);
        // This module's own initcall is where its records take over.
        if time + event.fields.number("ns") <= loaded {
            trace.push(time, Phase::Boot, (0, event.tid), &format!("{} {}", event.kind, event.fields.0));
        }
    }
    trace.sort();
}

fn read_kernel_log(early: &mut Initcalls) -> io::Result<()> {
    let log = crate::knobs::open_kernel_log()?;
    // Each line is `LEVEL,SEQUENCE,MICROSECONDS,FLAGS;TEXT`, and the end is an error.
    for line in BufReader::new(log).lines() {
        let line = line?;
        let time = line.split(',').nth(2).and_then(|time| time.parse::<Nanos>().ok());
        if let (Some(time), Some(("", message))) = (time, line.split_once(';').and_then(|split| Message::find(split.1)))
        {
            early.add(time * 1000, message);
        }
    }
    Ok(())
}

fn read_trace_events(early: &mut Initcalls) -> Result<()> {
    // Each line is `TASK-TID [CPU] FLAGS SECONDS: initcall_start: func=NAME+0x0/0x10`.
    for line in read_text("/sys/kernel/tracing/trace".as_ref())?.lines() {
        let parse = || {
            let (before, event) = line.split_once(": initcall_")?;
            let tid = before.split_once(" [")?.0.trim().rsplit('-').next()?.parse().ok()?;
            let time = (before.rsplit(' ').next()?.parse::<f64>().ok()? * SECOND as f64) as Nanos;
            Some((tid, time, event.split_once(": func=")?.1))
        };
        if let Some((tid, time, function)) = parse() {
            match function.split_once(" ret=") {
                Some((function, result)) => early.finish(time, function, result.parse().unwrap_or(0)),
                None => early.add(time, Message::Calling { function, tid }),
            }
        }
    }
    Ok(())
}
