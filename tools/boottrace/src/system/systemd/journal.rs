//! Reads systemd's messages about its jobs through journalctl.

use crate::import::journal::{FIELDS, fact, message_ids};
use crate::trace::{Nanos, Record};
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

/// One end of a boot's journal. Between the two there may be years of it.
#[derive(Clone, Copy)]
pub enum Stretch {
    Until(Nanos),
    Since(Nanos),
}

/// In time order. There are none if the journal is missing, or has forgotten that boot.
pub fn facts(boot_id: &str, stretch: Stretch) -> Vec<(Nanos, Record<'static>)> {
    let mut command = Command::new("journalctl");
    command.args(["--system", "--quiet", "--no-pager", "--output=json", &format!("--output-fields={FIELDS}")]);
    command.args(matches!(stretch, Stretch::Since(_)).then_some("--reverse"));
    command.args(["_PID=1", &format!("_BOOT_ID={boot_id}")]).args(message_ids().map(|id| format!("MESSAGE_ID={id}")));
    command.env("SYSTEMD_COLORS", "0").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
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
