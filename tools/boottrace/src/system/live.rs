//! The running system: the module's files, what the kernel kept from before the module loaded, and systemd's jobs.

use super::command_line::CommandLine;
use super::error::{Error, Result};
use super::files::read_trace;
use super::module::{self, REPORTS};
use super::{early_boot, redact, systemd};
use crate::import::read_text;
use crate::trace::{Info, Trace};
use std::fs;
use std::io;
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

pub(super) fn describe(trace: &mut Trace) -> Result<()> {
    let uptime: f64 =
        fs::read_to_string("/proc/uptime")?.split(' ').next().unwrap_or_default().parse().map_err(io::Error::other)?;
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    trace.set_info(Info::BootId, boot_id("/".as_ref())?);
    trace.set_info(Info::Date, now.as_secs().saturating_sub(uptime as u64));
    trace.set_info(Info::Kernel, fs::read_to_string("/proc/sys/kernel/osrelease")?.trim());
    trace.set_info(Info::CommandLine, redact::command_line(&read_text("/proc/cmdline".as_ref())?));
    super::firmware::add_to(trace);
    Ok(())
}

pub fn trace() -> Result<Trace> {
    module::require()?;
    let mut trace = read_trace(&Path::new(REPORTS).join("events"), None)?;
    describe(&mut trace)?;
    early_boot::add_to(&mut trace, CommandLine(&read_text("/proc/cmdline".as_ref())?));
    systemd::add_to_running_boot(&mut trace, &boot_id("/".as_ref())?);
    Ok(trace)
}

/// What the last boot left in reserved memory, or the reason why there is nothing.
pub fn previous() -> Result<Option<Trace>> {
    module::is_loaded().then(|| read_trace(&Path::new(REPORTS).join("previous"), None)).transpose()
}
