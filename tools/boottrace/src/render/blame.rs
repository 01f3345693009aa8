//! Spans as rows: the `blame` table, and the titles that other views share.

use super::json::{self, Array};
use super::text::{duration, errno, signal_name, titled};
use crate::analysis::blame::Row;
use crate::timeline::silences::Silence;
use crate::timeline::span::{Detail, Outcome, Stopping, UnitTrouble};
use crate::trace::{Kind, milliseconds};
use serde::Serialize;
use std::io::{self, Write};

pub(super) fn stopping(&Stopping { signal, ignored, killed_after, survived }: &Stopping) -> String {
    let signal = signal_name(signal);
    match (killed_after, ignored) {
        (Some(after), _) if survived => format!("survived SIGKILL, sent {} after {signal}", duration(after)),
        (Some(after), true) => format!("ignored {signal}, and was killed after {}", duration(after)),
        (Some(after), false) => format!("outlived {signal}, and was killed after {}", duration(after)),
        (None, true) => format!("ignored {signal}"),
        (None, false) => format!("after {signal}"),
    }
}

pub(super) fn detail(detail: &Detail) -> String {
    match detail {
        Detail::Returned(value) => format!("returned {value}"),
        Detail::Failed(result) => errno(*result),
        Detail::Reason(reason) => reason.to_string(),
        Detail::Deferred { reason: None } => "deferred".to_owned(),
        Detail::Deferred { reason: Some(reason) } => format!("deferred: {reason}"),
        Detail::Exited { status } => format!("exit status {status}"),
        Detail::EndedBy { signal } => format!("ended by {}", signal_name(*signal)),
        Detail::Stopped(how) => stopping(how),
        Detail::Queued { length, behind } => format!("first queued for {}, last behind {behind}", duration(*length)),
        Detail::Stopping => "its stop".to_owned(),
        Detail::Troubled(trouble) => unit_trouble(trouble),
        Detail::Silence(cause, is_certain) => silence(*cause).to_owned() + if *is_certain { "" } else { " (a guess)" },
    }
}

fn silence(cause: Silence) -> &'static str {
    match cause {
        Silence::RootDevice => "waiting for the root device",
        Silence::RootDelay => "the pause that rootdelay= asks for",
        Silence::Unpacking => "unpacking the initramfs",
        Silence::ConsoleReplay => "printing the log so far on a serial console",
        Silence::LinkReset => "resetting a disk's link",
        Silence::FirmwareTimeOut => "waiting for firmware that did not come",
        Silence::Entropy => "waiting for entropy",
        Silence::Dhcp => "waiting for DHCP",
        Silence::DeferredProbes => "waiting for deferred probes",
        Silence::ClockStart => "the clock starting, and no wait",
        Silence::Countdown => "the loader's wait for a key",
    }
}

fn unit_trouble(UnitTrouble { outcome, failures, how, pause }: &UnitTrouble) -> String {
    let how = how.as_deref().map(|how| format!(" ({how})")).unwrap_or_default();
    let what = match (outcome, failures) {
        (Outcome::Dependency, _) => "not started, as a unit that it needs failed".to_owned(),
        (Outcome::TimedOut, 0 | 1) => "timed out".to_owned(),
        (_, 0 | 1) => format!("failed{how}"),
        (_, failures) => format!("failed {failures} times{how}"),
    };
    let restart = if *failures > 1 { "each" } else { "its" };
    pause.iter().fold(what, |what, &pause| format!("{what}, with {} before {restart} restart", duration(pause)))
}

/// A row, with its detail in words.
pub(super) struct Worded<'a> {
    pub row: &'a Row,
    pub detail: Option<String>,
}

pub(super) fn worded(row: &Row) -> Worded<'_> {
    Worded { row, detail: row.detail.as_deref().map(detail) }
}

impl Worded<'_> {
    pub fn title(&self) -> String {
        let row = self.row;
        let note = match (row.unfinished, row.daemon) {
            (true, _) => " (unfinished)",
            (_, true) => " (keeps running; its time on the path)",
            _ => "",
        };
        titled(&row.name, row.unit.as_deref(), self.detail.as_deref()) + note
    }
}

impl Serialize for Worded<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'a> {
            name: &'a str,
            kind: Kind,
            ms: f64,
            self_ms: f64,
            start_ms: Option<f64>,
            critical: bool,
            critical_ms: f64,
            unfinished: bool,
            daemon: bool,
            unit: Option<&'a str>,
            pid: Option<u32>,
            detail: Option<&'a str>,
            cpu_ms: Option<f64>,
            read_bytes: Option<u64>,
            written_bytes: Option<u64>,
            queued_ms: Option<f64>,
            behind: Option<&'a str>,
        }
        let row = self.row;
        let json = Json {
            name: &row.name,
            kind: row.kind,
            ms: milliseconds(row.length),
            self_ms: milliseconds(row.own),
            start_ms: row.start.map(milliseconds),
            critical: row.critical,
            critical_ms: milliseconds(row.on_path),
            unfinished: row.unfinished,
            daemon: row.daemon,
            unit: row.unit.as_deref(),
            pid: row.pid,
            detail: self.detail.as_deref(),
            cpu_ms: row.cpu.map(milliseconds),
            read_bytes: row.exit.map(|exit| exit.read_bytes),
            written_bytes: row.exit.map(|exit| exit.written_bytes),
            queued_ms: row.queued.map(milliseconds),
            behind: row.behind.as_deref(),
        };
        json.serialize(serializer)
    }
}

pub fn write_json(out: &mut dyn Write, rows: &[Row]) -> io::Result<()> {
    json::write(out, &Array(rows.iter().map(worded)))
}

/// `more` is how many rows were left out.
pub fn write(out: &mut dyn Write, rows: &[Row], more: usize) -> io::Result<()> {
    writeln!(out, "{:>10} {:>10}   {:<9} name (* is on the critical path)", "time", "self", "kind")?;
    for row in rows {
        let mark = if row.critical { '*' } else { ' ' };
        writeln!(
            out,
            "{:>10} {:>10} {mark} {:<9} {}",
            duration(row.length),
            duration(row.own),
            row.kind.label(),
            worded(row).title()
        )?;
    }
    write_more(out, more)
}

pub(super) fn write_more(out: &mut dyn Write, more: usize) -> io::Result<()> {
    if more > 0 { writeln!(out, "({more} more; --all shows them)") } else { Ok(()) }
}
