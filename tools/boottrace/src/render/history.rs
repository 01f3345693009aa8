//! The list of saved boots, and the saves that failed.

use super::json::{self, Array};
use super::text::duration;
use super::{ending, errors, identity};
use crate::analysis::history::{Entry, Error, Failures};
use crate::system;
use crate::trace::milliseconds;
use serde::Serialize;
use std::io::{self, Write};

/// From so many boots on, each has a bar, of which the longest is so wide.
const TREND_FROM: usize = 3;
const TREND_WIDTH: usize = 16;

fn ending(entry: &Entry) -> String {
    let ending = match &entry.outline {
        Ok(outline) => outline.ending.as_ref().map_or("running".to_owned(), ending::brief),
        Err(error @ Error::System(system::Error::NeverSaved(_))) => return errors::message(error),
        Err(error) => errors::message(error),
    };
    entry.failure.into_iter().fold(ending, |ending, failure| format!("{ending}; {}", errors::save_failed(failure)))
}

/// The notes that a report ends with.
pub fn failure_notes(Failures { running, earlier }: &Failures) -> impl Iterator<Item = String> {
    let note = |failure: &Option<_>, boot, effect| {
        failure.map(|failure| format!("For {boot}, {}, so {effect}.", errors::save_failed(failure)))
    };
    let running =
        note(running, "the running boot", "boots may be missing from the list; `boottrace doctor` has the cure");
    running.into_iter().chain(note(earlier, "the earlier boot", "the end of its trace is missing"))
}

pub fn write(out: &mut dyn Write, entries: &[Entry]) -> io::Result<()> {
    let before_kernel = |entry: &Entry| entry.identity.before_kernel?.split.sum();
    let is_known = entries.iter().any(|entry| before_kernel(entry).is_some());
    let column = |text: &str| if is_known { format!(" {text:>10}") } else { String::new() };
    let length = |entry: &Entry| entry.outline.as_ref().ok()?.boot;
    let has_trend = entries.iter().filter_map(length).count() >= TREND_FROM;
    let longest = entries.iter().filter_map(length).max().unwrap_or(0).max(1);
    let trend = |text: &str| if has_trend { format!("  {text:<TREND_WIDTH$}") } else { String::new() };
    writeln!(
        out,
        "{:>3} {:<8} {:<23}{} {:>10}{}  ending",
        "-b",
        "id",
        "booted",
        column("before"),
        "boot",
        trend("trend")
    )?;
    for entry in entries {
        let id = entry.identity.boot_id.as_deref().unwrap_or_default();
        let date = identity::date(&entry.identity).unwrap_or_default();
        let boot = length(entry).map(duration).unwrap_or_default();
        let before = column(&before_kernel(entry).map(duration).unwrap_or_default());
        let marks = length(entry).map_or(0.0, |length| (length as f64 / longest as f64 * TREND_WIDTH as f64).round());
        let trend = trend(&"#".repeat(marks as usize));
        writeln!(out, "{:>3} {id:<8.8} {date:<23}{before} {boot:>10}{trend}  {}", entry.offset, ending(entry))?;
    }
    Ok(())
}

#[derive(Serialize)]
struct Json<'a> {
    offset: isize,
    #[serde(flatten)]
    identity: identity::Json<'a>,
    file: Option<String>,
    boot_ms: Option<f64>,
    shutdown_ms: Option<f64>,
    ending: String,
}

pub fn write_json(out: &mut dyn Write, entries: &[Entry]) -> io::Result<()> {
    let rows = entries.iter().map(|entry| {
        let outline = entry.outline.as_ref().ok();
        Json {
            offset: entry.offset,
            identity: identity::json(&entry.identity),
            file: entry.file.as_ref().map(|file| file.display().to_string()),
            boot_ms: outline.and_then(|outline| outline.boot).map(milliseconds),
            shutdown_ms: outline.and_then(|outline| outline.shutdown).map(milliseconds),
            ending: ending(entry),
        }
    });
    json::write(out, &Array(rows))
}
