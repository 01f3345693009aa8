//! Reads systemd's messages about its jobs through journalctl.

use crate::import::journal::{FIELDS, fact, message_ids};
use crate::trace::{Nanos, Record};
use rustc_hash::FxHashSet;
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

/// At each end of a boot.
const ENTRIES_MAX: usize = 20_000;

/// One end of a boot's journal. Between the two there may be years of it.
#[derive(Clone, Copy)]
pub enum Stretch {
    Until(Nanos),
    Since(Nanos),
}

fn journalctl(fields: &str) -> Command {
    let mut command = Command::new("journalctl");
    command.args(["--system", "--quiet", "--no-pager", "--output=json", &format!("--output-fields={fields}")]);
    command.env("SYSTEMD_COLORS", "0").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// What PID 1 and the kernel wrote as a boot began and as it ended, and that boot's id.
pub fn ends_of_journal(boot: &str, only_its_end: bool) -> Option<(String, String)> {
    let read = |options: &[&str], is_last: &dyn Fn(&str) -> bool| {
        let fields = format!(
            "{FIELDS},MESSAGE,SYSLOG_IDENTIFIER,_PID,_TRANSPORT,_SOURCE_MONOTONIC_TIMESTAMP,_SOURCE_BOOTTIME_TIMESTAMP"
        );
        let mut child = journalctl(&fields).arg(format!("--boot={boot}")).args(options).spawn().ok()?;
        let mut lines = Vec::new();
        for line in BufReader::new(child.stdout.take()?).lines().map_while(io::Result::ok).take(ENTRIES_MAX) {
            lines.push(line);
            if lines.last().is_some_and(|line| is_last(line)) {
                break;
            }
        }
        let _ = child.wait();
        Some(lines)
    };
    let is_finish = |line: &str| line.contains("\"Startup finished in ");
    let mut lines = read(&["--reverse", "_PID=1"], &is_finish)?;
    lines.reverse();
    if !only_its_end {
        let start = read(&["_PID=1", "+", "_TRANSPORT=kernel"], &is_finish)?;
        let known: FxHashSet<_> = start.iter().filter_map(|line| cursor(line)).collect();
        lines.retain(|line| cursor(line).is_none_or(|cursor| !known.contains(&cursor)));
        lines.splice(..0, start);
    }
    let id = field(lines.first()?, "_BOOT_ID")?;
    Some((lines.join("\n"), id))
}

fn field(entry: &str, name: &str) -> Option<String> {
    Some(serde_json::from_str::<serde_json::Value>(entry).ok()?.get(name)?.as_str()?.to_owned())
}

fn cursor(entry: &str) -> Option<String> {
    field(entry, "__CURSOR")
}

/// In time order. There are none if the journal is missing, or has forgotten that boot.
pub fn facts(boot_id: &str, stretch: Stretch) -> Vec<(Nanos, Record<'static>)> {
    let mut command = journalctl(FIELDS);
    command.args(matches!(stretch, Stretch::Since(_)).then_some("--reverse"));
    command.args(["_PID=1", &format!("_BOOT_ID={boot_id}")]).args(message_ids().map(|id| format!("MESSAGE_ID={id}")));
    let Ok(mut child) = command.spawn() else {
        return Vec::new();
    };
    let lines = child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines());
    let is_within = |&(time, _): &(Nanos, _)| match stretch {
        Stretch::Until(end) => time <= end,
        Stretch::Since(start) => time >= start,
    };
    let mut facts: Vec<_> =
        lines.map_while(io::Result::ok).filter_map(|line| fact(&line)).take_while(is_within).collect();
    // If it has more to say, the closed pipe ends it.
    let _ = child.wait();
    if let Stretch::Since(_) = stretch {
        facts.reverse();
    }
    facts
}

/// Whether journald is writing to memory, and so will not last as long as what is saved in `directory`.
pub fn is_lost_at_reboot(directory: &str) -> bool {
    const JOURNAL: &str = "/var/log/journal";
    let is_in_run = fs::read_dir("/run/log/journal").is_ok_and(|mut entries| entries.next().is_some());
    let device = |path| fs::metadata(path).map(|found| found.dev()).ok();
    let file_system = |path| rustix::fs::statfs(path).map(|found| found.f_type).ok();
    is_in_run || (device(JOURNAL) != device(directory) && file_system(JOURNAL) == file_system("/run"))
}
