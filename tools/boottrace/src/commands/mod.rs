//! One module for each subcommand, and what they share.

pub mod blame;
pub mod branches;
pub mod chart;
pub mod check;
pub mod compare;
pub mod count;
pub mod critical_path;
pub mod doctor;
pub mod export;
pub mod help;
pub mod history;
pub mod ktrace;
pub mod mark;
pub mod report;

use crate::history::History;
use crate::timeline::Timeline;
use crate::trace::{Phase, Trace};
use crate::{import, live};
use anyhow::{Context, Result};
use serde::Serialize;
use std::io::Write;
use std::num::NonZeroIsize;
use std::path::{Path, PathBuf};

/// Where a trace comes from.
#[derive(clap::Args)]
pub struct Input {
    /// A trace, a boottrace log, a console capture or a kernel log; - is standard input [default: the running system]
    #[arg(value_name = "TRACE")]
    file: Option<PathBuf>,
    /// A saved boot: 0 is this one, -1 the last, 1 the oldest
    #[arg(short, long, value_name = "N", allow_negative_numbers = true, conflicts_with = "file")]
    boot: Option<isize>,
    /// Take saved boots from here, and not from /var/lib/boottrace
    #[arg(short = 'D', long, value_name = "DIR", conflicts_with = "file")]
    directory: Option<PathBuf>,
    /// Which boot, if TRACE holds several: 1 is the first, -1 the last
    #[arg(long, value_name = "N", allow_negative_numbers = true, requires = "file")]
    nth: Option<NonZeroIsize>,
}

impl Input {
    pub fn is_live(&self) -> bool {
        self.file.is_none() && self.directory.is_none() && self.boot.unwrap_or(0) == 0
    }

    fn trace(&self) -> Result<Trace> {
        if let Some(file) = &self.file {
            return import::read(file, self.nth);
        }
        if self.is_live() && self.boot.is_none() {
            return live::trace();
        }
        let mut history = History::open(self.directory.as_deref())?;
        history.load(history.index(self.boot.unwrap_or(0))?)
    }

    pub fn timeline(&self) -> Result<Timeline> {
        let timeline = Timeline::new(&self.trace()?);
        match &self.file {
            Some(file) => timeline.with_context(|| file.display().to_string()),
            None => timeline,
        }
    }
}

pub fn timeline_of(file: &Path) -> Result<Timeline> {
    Input { file: Some(file.to_owned()), boot: None, directory: None, nth: None }.timeline()
}

pub fn write_json(out: &mut dyn Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    Ok(writeln!(out)?)
}

/// What a reader must know about the trace before trusting a view of `phase`.
pub fn caveats(timeline: &Timeline, phase: Phase) -> Vec<String> {
    let losses = timeline.losses.iter().filter(|loss| loss.is_in(phase)).map(|loss| format!("Lost: {}.", loss.what));
    losses.chain(timeline.blind_spots()).collect()
}

/// Ends a view with its caveats. They go to standard error if the view is for a program.
pub fn write_caveats(out: &mut dyn Write, caveats: Vec<String>, for_a_program: bool) -> Result<()> {
    for (index, caveat) in caveats.iter().enumerate() {
        if for_a_program {
            writeln!(std::io::stderr(), "boottrace: {caveat}")?;
        } else {
            writeln!(out, "{}{caveat}", if index == 0 { "\n" } else { "" })?;
        }
    }
    Ok(())
}

/// `name [unit]: detail`, without the parts that are missing or would repeat.
pub fn titled(name: &str, unit: Option<&str>, detail: Option<&str>) -> String {
    let unit = unit.filter(|&unit| !name.contains(unit)).map(|unit| format!(" [{unit}]"));
    let detail = detail.filter(|detail| !detail.is_empty()).map(|detail| format!(": {detail}"));
    format!("{name}{}{}", unit.unwrap_or_default(), detail.unwrap_or_default())
}

/// Writes to `file`, or to `out` if there is none or it is `-`.
pub fn write_to(
    file: Option<&Path>,
    out: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    match file.filter(|file| file.as_os_str() != "-") {
        Some(file) => crate::history::write_atomically(file, |own, out| {
            // Under sudo, the person who asked for the file must be able to open it.
            let id = |name| std::env::var(name).ok().and_then(|id| id.parse().ok());
            if let Some(own) = own.filter(|_| rustix::process::geteuid().is_root()) {
                // Some file systems have no owners.
                let _ = std::os::unix::fs::fchown(own, id("SUDO_UID"), id("SUDO_GID"));
            }
            write(out)
        }),
        None => write(out),
    }
}

/// Ends a gate with its verdict, even if its reader has gone: `| head` must not turn a failure into a pass.
pub fn keep_verdict(
    written: Result<()>,
    out: &mut dyn Write,
    verdict: std::process::ExitCode,
) -> Result<std::process::ExitCode> {
    match written.and_then(|()| Ok(out.flush()?)) {
        Err(error) if !crate::is_broken_pipe(&error) => Err(error),
        _ => Ok(verdict),
    }
}
