//! The running system: the module's files, what the kernel kept from before the module loaded, and systemd's jobs.

use super::command_line::CommandLine;
use super::error::{Error, Result};
use super::files::read_trace;
use super::module::{self, REPORTS};
use super::{knobs, redact, systemd};
use crate::import::{Importer, Kmsg, TraceEvents, read_text};
use crate::trace::{EventKind, Info, Record, Trace};
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::SystemTime;

/// The running boot's id as the journal writes it, on the machine whose files are under `root`.
pub(super) fn boot_id(root: &Path) -> Result<String> {
    let path = &root.join("proc/sys/kernel/random/boot_id");
    Ok(fs::read_to_string(path).map_err(|error| Error::Io(error).at(path))?.trim().replace('-', ""))
}

/// What is known of this boot without the module.
pub fn identity() -> Result<Trace> {
    let mut trace = Trace::default();
    describe(&mut trace)?;
    Ok(trace)
}

fn describe(trace: &mut Trace) -> Result<()> {
    let uptime: f64 =
        fs::read_to_string("/proc/uptime")?.split(' ').next().unwrap_or_default().parse().map_err(io::Error::other)?;
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    trace.set_info(Info::BootId, boot_id("/".as_ref())?);
    trace.set_info(Info::Date, now.as_secs().saturating_sub(uptime as u64));
    trace.set_info(Info::Kernel, fs::read_to_string("/proc/sys/kernel/osrelease")?.trim());
    trace.set_info(Info::CommandLine, redact::command_line(&read_text("/proc/cmdline".as_ref())?));
    Ok(())
}

pub fn trace() -> Result<Trace> {
    module::require()?;
    let mut trace = read_trace(&Path::new(REPORTS).join("events"), None)?;
    describe(&mut trace)?;
    add_early_events(&mut trace);
    systemd::add_to_running_boot(&mut trace, &boot_id("/".as_ref())?);
    Ok(trace)
}

/// What the last boot left in reserved memory, or the reason why there is nothing.
pub fn previous() -> Result<Option<Trace>> {
    module::is_loaded().then(|| read_trace(&Path::new(REPORTS).join("previous"), None)).transpose()
}

/// Adds the initcalls and probes from before the module loaded, if the boot was asked to log them.
fn add_early_events(trace: &mut Trace) {
    let Some(loaded) = trace.of_kind(EventKind::Load).next().map(|event| event.time) else {
        return;
    };
    // A source that cannot be read leaves that time as one span, and the report says so.
    let Some((early, clock)) = early_boot(CommandLine(&trace.info(Info::CommandLine).unwrap_or_default())) else {
        return;
    };
    // Until the next boot, a newer command may be reading an older module, which gives only the log's.
    let offset = trace.info(clock).or(trace.info(Info::LogClockOffset));
    let offset = offset.and_then(|offset| offset.parse().ok()).unwrap_or(0);
    for mut event in early.events() {
        event.time = event.time.saturating_add_signed(offset);
        // This module's own initcall is where its records take over.
        if matches!(event.record(), Record::Span(span) if event.time.saturating_add(span.ns) <= loaded) {
            trace.push_event(event);
        }
    }
    trace.sort();
}

/// Also gives the field that has the offset of their clock.
fn early_boot(command_line: CommandLine<'_>) -> Option<(Trace, Info)> {
    let (importer, text, clock): (&dyn Importer, String, _) = if command_line.logs_initcalls() {
        // The end of the log is an error.
        let lines = BufReader::new(knobs::open_kernel_log().ok()?).lines().map_while(io::Result::ok);
        (&Kmsg, lines.map(|line| line + "\n").collect(), Info::LogClockOffset)
    } else if command_line.has("trace_event") {
        (&TraceEvents, read_text("/sys/kernel/tracing/trace".as_ref()).ok()?, Info::TraceClockOffset)
    } else {
        return None;
    };
    Some((importer.boots(&text).ok()?.pop()?, clock))
}
