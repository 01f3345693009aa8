//! Finds the jobs that are overdue, and has the module report them.

use super::manager::Manager;
use crate::system::error::{Error, Result};
use crate::system::files::{self, RUNTIME};
use crate::system::module::KNOBS;
use crate::trace::{MILLISECOND, Nanos, SECOND};
use rustix::time::{ClockId, clock_gettime};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

/// Lists the units that have been reported or excused, so that each is looked into once.
fn settled() -> PathBuf {
    Path::new(RUNTIME).join("stalls")
}

/// The module's `stall_timeout`, unless that is off.
pub fn timeout() -> Option<Nanos> {
    let seconds: u64 = fs::read_to_string(Path::new(KNOBS).join("stall_timeout")).ok()?.trim().parse().ok()?;
    (seconds > 0).then_some(seconds * SECOND)
}

/// The units that are not settled, and whose jobs have run for `timeout`. This asks little of systemd.
pub fn overdue(timeout: Nanos) -> Option<Vec<String>> {
    let (manager, settled) = (Manager::open()?, fs::read_to_string(settled()).unwrap_or_default());
    let jobs = manager.jobs()?;
    let running = jobs.iter().filter(|job| job.is_running).map(|job| &*job.unit);
    let units: Vec<_> = running.filter(|&unit| settled.lines().all(|line| line != unit)).collect();
    let (loaded, now) = (manager.loaded(false)?, clock_gettime(ClockId::Monotonic).tv_sec as Nanos * SECOND);
    let began = units.iter().zip(manager.times(&units, "InactiveExit")?);
    Some(began.filter(|&(_, began)| began.max(loaded) + timeout <= now).map(|(unit, _)| unit.to_string()).collect())
}

/// The processes that are asking for a passphrase, by systemd's protocol for password agents.
pub fn prompters() -> Vec<u32> {
    let questions = fs::read_dir("/run/systemd/ask-password").into_iter().flatten().flatten();
    let questions = questions.filter(|entry| entry.file_name().to_string_lossy().starts_with("ask."));
    let pid = |question: String| question.lines().find_map(|line| line.strip_prefix("PID=")?.parse().ok());
    questions.filter_map(|entry| pid(fs::read_to_string(entry.path()).ok()?)).collect()
}

pub fn settle(unit: &str) -> Result<()> {
    files::make_private(RUNTIME)?;
    Ok(writeln!(File::options().append(true).create(true).open(settled())?, "{unit}")?)
}

/// Has the module print and record a stall of the job for `unit`, with the stack of the thread `tid` unless that is 0.
pub fn report(unit: &str, tid: u32, age: Nanos) -> Result<()> {
    let knob = Path::new(KNOBS).join("stall");
    fs::write(&knob, format!("{tid} {} {unit}\n", age / MILLISECOND)).map_err(|error| Error::Io(error).at(knob))
}
