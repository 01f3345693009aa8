//! The knobs in /sys/kernel/boottrace/ktrace, and the files that the three tracers fill.

use crate::live::{self, KNOBS, REPORTS};
use anyhow::{Result, anyhow};
use rustix::fs::OFlags;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, ErrorKind, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub fn open_kernel_log() -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open("/dev/kmsg")
}

fn is_lockdown(error: &io::Error) -> bool {
    error.raw_os_error() == Some(rustix::io::Errno::PERM.raw_os_error())
}

const LOCKED_DOWN: &str = "the kernel is locked down for confidentiality, which forbids tracing it";

/// Writes to a knob. If the module refuses, the error has the cause that it logged.
pub fn write(knob: &str, text: &str) -> Result<()> {
    live::require_module()?;
    let mut file = OpenOptions::new()
        .write(true)
        .open(Path::new(KNOBS).join("ktrace").join(knob))
        .map_err(live::explain_denial)?;
    let log = open_kernel_log().and_then(|mut log| log.seek(SeekFrom::End(0)).map(|_| log));
    file.write(format!("{text}\n").as_bytes()).map(drop).map_err(|error| {
        let lines = log.into_iter().flat_map(|log| BufReader::new(log).lines().map_while(Result::ok));
        let logged =
            lines.filter_map(|line| Some(line.split_once(&format!(";boottrace: {knob}: "))?.1.to_owned())).last();
        // The module limits how much it logs.
        match (logged, error.kind()) {
            _ if is_lockdown(&error) => anyhow!(LOCKED_DOWN),
            (Some(cause), _) => anyhow!(cause),
            (None, ErrorKind::NotFound) => anyhow!("{text} matches no function that can be traced"),
            (None, _) => anyhow!("{knob}: {text}: {error}"),
        }
    })
}

/// Runs `body` with this process's own calls left out of the trace, and of any count that it arms.
pub fn unobserved<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    write("observer", &std::process::id().to_string())?;
    let result = body();
    write("observer", "0").and(result)
}

fn read(path: &Path) -> Result<String> {
    live::require_module()?;
    std::fs::read_to_string(path)
        .map_err(|error| if is_lockdown(&error) { anyhow!(LOCKED_DOWN) } else { live::explain_denial(error) })
}

pub fn read_knob(knob: &str) -> Result<String> {
    read(&Path::new(KNOBS).join("ktrace").join(knob))
}

pub fn read_report(name: &str) -> Result<String> {
    read(&Path::new(REPORTS).join(name))
}

/// The options that choose functions.
#[derive(clap::Args)]
pub struct Selection {
    /// Add a function: a name, a glob, or a hexadecimal or decimal address
    #[arg(short = 'a', long = "add", value_name = "FUNC", value_parser = word)]
    functions: Vec<String>,
    /// Add the functions of the modules that match a glob
    #[arg(short = 'm', long = "module", value_name = "MODULE", value_parser = word)]
    modules: Vec<String>,
    /// Remove a function, after the additions; harmless if it is absent
    #[arg(short = 'r', long = "remove", value_name = "FUNC", value_parser = word)]
    pub removed: Vec<String>,
}

/// One item of a list. An empty one would be left out, and the list might then mean everything.
pub fn word(text: &str) -> Result<String, &'static str> {
    let is_word =
        !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c.is_control() || ",\"'#\\".contains(c));
    is_word.then(|| text.to_owned()).ok_or("give one name or glob for each use of the option")
}

impl Selection {
    /// The items for a `functions` knob.
    pub fn items(&self) -> Vec<String> {
        let added = self
            .functions
            .iter()
            .map(|function| format!("+{function}"))
            .chain(self.modules.iter().map(|module| format!("+{module}:*")));
        added.chain(self.removed.iter().map(|function| format!("-{function}"))).collect()
    }

    pub fn adds(&self) -> bool {
        !self.functions.is_empty() || !self.modules.is_empty()
    }
}

/// `name [module]` as its two parts.
pub fn split_symbol(symbol: &str) -> (&str, Option<&str>) {
    symbol.split_once(" [").map_or((symbol, None), |(name, module)| (name, Some(module.trim_end_matches(']'))))
}
