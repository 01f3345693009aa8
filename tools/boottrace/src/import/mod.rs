//! Reads any file that can stand for a trace, as people save them.

mod analyze;
mod boot_log;
mod boots;
mod bootstage;
mod clock;
mod dump;
mod ftrace_text;
mod importer;
mod initcalls;
mod job_messages;
pub mod journal;
mod journal_entries;
mod journal_jobs;
mod kernel_log;
mod kmsg;
mod line;
mod log;
mod memory;
pub mod pstore;
mod row;
mod scheduling;
mod silences;
mod stamp;
mod startup;
mod subject;
mod text;
mod trace_events;
mod tslog;

pub use importer::{Error, Importer};
pub use kernel_log::KernelLog;
pub use kmsg::Kmsg;
pub use memory::room;
pub use startup::add_phases;
pub use trace_events::TraceEvents;

use crate::trace::Trace;
use boots::Boots;
use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroIsize;
use std::path::Path;

/// The formats that a file may be in. The first to find a boot has it.
const IMPORTERS: &[&dyn Importer] = &[&KernelLog, &log::Log, &bootstage::Bootstage, &tslog::Tslog, &analyze::Analyze];

/// Reads the file at `path`, or standard input for `-`. It may be compressed. `nth` picks one of several boots in it.
pub fn read(path: &Path, nth: Option<NonZeroIsize>) -> Result<Trace, Error> {
    if path.as_os_str() == "-" { read_from(io::stdin(), nth) } else { read_from(open(path)?, nth) }
}

/// The same, for text in any format.
pub fn parse(text: String, nth: Option<NonZeroIsize>) -> Result<Trace, Error> {
    read_from(text.as_bytes(), nth)
}

/// A saved trace less its waits, which are most of it.
pub fn read_without_waits(path: &Path) -> Result<Trace, Error> {
    let (mut boots, mut watch) = (Boots::new(None), memory::Watch::default());
    text::read_lines(open(path)?, |lines| {
        let is_kept = |line: &&str| line.split(' ').nth(4) != Some("wait");
        boots.read(&lines.split_inclusive('\n').filter(is_kept).collect::<String>());
        watch.check(lines.len(), boots.size())
    })?;
    boots.finish(import)
}

pub fn read_text(path: &Path) -> Result<String, Error> {
    let (mut text, mut watch) = (String::new(), memory::Watch::default());
    text::read_lines(open(path)?, |lines| {
        text.push_str(lines);
        watch.check(lines.len(), text.len())
    })?;
    Ok(text)
}

fn open(path: &Path) -> Result<File, Error> {
    let file = File::open(path)?;
    if file.metadata()?.len() > text::SIZE_MAX { Err(Error::TooLarge) } else { Ok(file) }
}

fn read_from(input: impl Read, nth: Option<NonZeroIsize>) -> Result<Trace, Error> {
    let (mut boots, mut watch) = (Boots::new(nth), memory::Watch::default());
    text::read_lines(input, |lines| {
        boots.read(&text::without_terminal_codes(lines));
        watch.check(lines.len(), boots.size())
    })?;
    boots.finish(import)
}

/// The boots in a text that holds no trace.
fn import(text: String) -> Result<Vec<Trace>, Error> {
    // A log that is copied from a web page or a mail has no-break spaces where it had runs of spaces.
    let text = if text.contains('\u{a0}') { text.replace('\u{a0}', " ") } else { text };
    let mut refusal = None;
    for importer in IMPORTERS {
        match importer.boots(&text) {
            Ok(boots) if boots.is_empty() => {}
            Ok(boots) => return Ok(boots),
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    Err(refusal.unwrap_or(if text.trim().is_empty() { Error::Empty } else { Error::UnknownFormat }))
}
