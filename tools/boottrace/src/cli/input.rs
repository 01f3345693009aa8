//! Where a trace comes from.

use crate::analysis::history::{self, Failures, failures};
use crate::system::files::read_trace;
use crate::system::history::History;
use crate::system::{live, module, redact, without_module};
use crate::timeline::Timeline;
use crate::trace::{Info, Trace};
use anyhow::{Context, Result};
use std::num::NonZeroIsize;
use std::path::{Path, PathBuf};

pub enum Place<'a> {
    /// With the boot to take, if it holds several.
    File(&'a Path, Option<NonZeroIsize>),
    Saved {
        directory: Option<&'a Path>,
        boot: isize,
    },
    Running,
}

impl<'a> Place<'a> {
    /// What `-b` and `-D` name. With neither it is the running system.
    pub fn of_boot(boot: Option<isize>, directory: Option<&'a Path>) -> Self {
        match (boot, directory) {
            (None, None) => Self::Running,
            _ => Self::Saved { directory, boot: boot.unwrap_or(0) },
        }
    }

    /// The files and the saved boots, or else the latest boot.
    pub fn several(files: &'a [PathBuf], boots: &[isize], directory: Option<&'a Path>) -> Vec<Self> {
        let saved = boots.iter().map(|&boot| Self::Saved { directory, boot });
        let places: Vec<_> = files.iter().map(|file| Self::File(file, None)).chain(saved).collect();
        if places.is_empty() { vec![Self::of_boot(None, directory)] } else { places }
    }

    /// As the command line gives it.
    pub fn name(&self) -> String {
        match self {
            Self::File(file, _) => file.display().to_string(),
            Self::Saved { boot, .. } => format!("-b {boot}"),
            Self::Running => "-b 0".to_owned(),
        }
    }

    pub fn trace(&self) -> Result<Trace> {
        let mut trace = match *self {
            Self::File(file, nth) => read_trace(file, nth)?,
            Self::Saved { directory: Some(directory), boot } => History::boot(Some(directory), boot)?,
            Self::Saved { directory: None, boot } => history::boot_of_this_machine(boot, false)?,
            Self::Running if module::is_loaded() => live::trace()?,
            Self::Running => without_module::running().map_or_else(live::trace, Ok)?,
        };
        // An earlier version may have saved more of it than this one would.
        if let Some(line) = trace.info(Info::CommandLine) {
            trace.set_info(Info::CommandLine, redact::command_line(&line));
        }
        Ok(trace)
    }

    pub fn timeline(&self) -> Result<Timeline> {
        let timeline = Timeline::consuming(self.trace()?);
        if let Self::File(..) = self { timeline.with_context(|| self.name()) } else { Ok(timeline?) }
    }
}

/// Where a trace comes from.
#[derive(clap::Args)]
pub struct Input {
    /// A trace, or a log of a boot such as dmesg, the journal or a console capture; - is standard input [default: the running system]
    #[arg(value_name = "TRACE")]
    file: Option<PathBuf>,
    /// A saved boot: 0 is this one, -1 the last, 1 the oldest
    #[arg(short, long, value_name = "N", allow_negative_numbers = true, conflicts_with = "file")]
    pub boot: Option<isize>,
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

    /// The failed saves that bear on it. A report on the running boot speaks of the last one too.
    pub fn failures(&self) -> Failures {
        let offset = if self.is_live() { -1 } else { self.boot.unwrap_or(0) };
        if self.file.is_some() { Failures::default() } else { failures(self.directory.as_deref(), offset) }
    }

    pub fn timeline(&self) -> Result<Timeline> {
        match &self.file {
            Some(file) => Place::File(file, self.nth).timeline(),
            None => Place::of_boot(self.boot, self.directory.as_deref()).timeline(),
        }
    }
}
