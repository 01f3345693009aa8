//! What a trace lacks, in words.

use super::identity;
use super::text::{counted, duration};
use crate::analysis::findings::Finding;
use crate::analysis::findings::caveats::{self, Caveat};
use crate::timeline::Timeline;
use crate::timeline::losses::{Contents, Fate, Loss, Lost};
use crate::trace::{Kept, Phase};
use serde::Serialize;
use std::io::{self, Write};

fn contents(contents: &Contents) -> &str {
    match contents {
        Contents::Markers => "markers",
        Contents::Calls => "calls of chosen functions",
        Contents::Milestones => "milestones",
        Contents::Processes => "process events",
        Contents::Spans(Kept::Boot) => "module, probe and mount events",
        Contents::Spans(Kept::Stops) => "short stops of processes",
        Contents::Spans(Kept::Devices) => "short device shutdowns",
        Contents::Spans(Kept::FileSystems) => "short file system steps",
        Contents::Sleeps => "kernel sleeps",
        Contents::Topics => "events from other modules",
        Contents::Waits => "waits",
        Contents::Stalls => "stall records",
        Contents::EarlierShutdowns => "events of a soft reboot",
        Contents::Other(name) => name,
    }
}

pub(super) fn loss(loss: &Loss) -> String {
    match &loss.what {
        Lost::End => "the trace is cut off, so later events are missing".to_owned(),
        Lost::DamagedLines(count) => format!("{} could not be read", counted(*count, "damaged line")),
        Lost::ConsoleRows => "the console showed only some rows of the shutdown table".to_owned(),
        Lost::Records { table, contents: held, count, fate } => {
            let fate = if *fate == Fate::Dropped { "dropped" } else { "overwritten" };
            format!("{count} {} were {fate} (table {table})", contents(held))
        }
        Lost::Source { name, time, .. } => {
            let cure = if loss.is_of_waits() { "; boottrace.wait_table_size= makes more room" } else { "" };
            format!("{name} were not recorded after {}, for lack of room{cure}", duration(*time))
        }
        Lost::DamagedRecords(count) => format!("{} in reserved memory", counted(*count as usize, "damaged record")),
        Lost::MissedWaits(count) => format!("{count} wake-ups and switches were missed"),
        Lost::MissedOperations(count) => format!("{count} kernel operations were missed"),
        Lost::MissedCalls { hook, count } => format!("{count} calls were missed ({hook})"),
        Lost::Hooks(hooks) => format!("this kernel could not be hooked at {}", hooks.join(", ")),
    }
}

#[derive(Serialize)]
pub(super) struct LossJson {
    what: String,
    phase: Option<Phase>,
}

pub(super) fn loss_json(lost: &Loss) -> LossJson {
    LossJson { what: loss(lost), phase: lost.phase }
}

pub(super) fn sentence(caveat: &Finding<Caveat>) -> String {
    match &caveat.what {
        Caveat::Lost(lost) => format!("Lost: {}.", loss(lost)),
        Caveat::Imported(source) => format!(
            "This is {}: it shows no processes and no waits. A copy of /proc/boottrace/events has them.",
            identity::source(*source)
        ),
        Caveat::EarlyBootUnseen { loaded, logged } => {
            let cure = if *logged {
                "the kernel log has lost them; add log_buf_len=4M"
            } else {
                "boot with initcall_debug log_buf_len=4M"
            };
            format!("To see the initcalls of the first {}, {cure}.", duration(*loaded))
        }
    }
}

/// Those that bear on a view of `phase`, or of every phase for `None`.
pub fn sentences(timeline: &Timeline, phase: Option<Phase>) -> Vec<String> {
    caveats::find(timeline, phase).iter().map(sentence).collect()
}

/// Ends a view with its caveats. They go to standard error if the view is for a program.
pub fn write(out: &mut dyn Write, caveats: Vec<String>, for_a_program: bool) -> io::Result<()> {
    for (index, caveat) in caveats.iter().enumerate() {
        if for_a_program {
            writeln!(io::stderr(), "boottrace: {caveat}")?;
        } else {
            writeln!(out, "{}{caveat}", if index == 0 { "\n" } else { "" })?;
        }
    }
    Ok(())
}
