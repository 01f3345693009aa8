//! What a trace lacks, in words.

use super::identity;
use super::text::{counted, duration};
use crate::analysis::findings::Finding;
use crate::analysis::findings::caveats::{self, Caveat};
use crate::timeline::Timeline;
use crate::timeline::losses::{Contents, Fate, Loss, Lost};
use crate::trace::{Kept, KernelLines, MILLISECOND, Nanos, Phase, Source};
use serde::Serialize;
use std::io::{self, Write};

pub(super) const BOOT_NOT_ENDED: &str = "the boot had not ended; take the trace after init has written runtrace";
/// In the module, with its share of the spare room.
const BYTES_FOR_A_WAIT: u64 = 69;
/// The one table whose size is a parameter.
const BOOT_WAITS: &str = "boot_waits";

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
        Contents::Symbols => "names of work items",
        Contents::Sleepers => "records of what threads waited for",
        Contents::Load => "samples of the CPUs and the disks",
        Contents::Stalls => "stall records",
        Contents::EarlierShutdowns => "events of a soft reboot",
        Contents::Early => "trace events from before boottrace loaded",
        Contents::EarlyProbes => "starts and ends of built-in probes",
        Contents::Lines => "lines",
        Contents::Other(name) => name,
    }
}

fn fate(fate: Fate, held: &Contents) -> String {
    let thinning = match fate {
        Fate::Dropped => return "dropped".to_owned(),
        Fate::Overwritten => return "overwritten".to_owned(),
        Fate::Thinned(thinning) => thinning,
    };
    let to = if thinning.to == Nanos::MAX { "the end".to_owned() } else { duration(thinning.to) };
    // A report's smallest unit is a tenth of a millisecond.
    let under = duration(thinning.under.max(MILLISECOND / 10));
    let lengths = match (thinning.is_bounded(), held) {
        (false, _) => "of any length".to_owned(),
        (true, Contents::Processes) => format!("all of threads that lived under {under}"),
        (true, _) => format!("all under {under}"),
    };
    format!("dropped between {} and {to}, {lengths}", duration(thinning.from))
}

pub(super) fn loss(loss: &Loss) -> String {
    match &loss.what {
        Lost::End => "the trace is cut off, so later events are missing".to_owned(),
        Lost::Start(time) => {
            format!("the log lacks its first {}; `dmesg` from a boot with log_buf_len=4M has all", duration(*time))
        }
        Lost::DamagedLines(count) => format!("{} could not be read", counted(*count, "damaged line")),
        Lost::ConsoleRows => "the console showed only some rows of the shutdown table".to_owned(),
        Lost::AllButConsole(from) => {
            let when = if *from == 0 { "of this boot".to_owned() } else { format!("after {}", duration(*from)) };
            format!("all {when} but the stalls, markers and slowest things that pstore kept of the console")
        }
        Lost::Records { table, contents: held, count, fate, kept } => {
            let cure = match (table.as_str(), fate) {
                (BOOT_WAITS, Fate::Thinned(_)) => {
                    let (all, mebibytes) = (kept + count, (kept + count).saturating_mul(BYTES_FOR_A_WAIT) >> 20);
                    format!("; boottrace.wait_table_size={all} makes room for all, in {} MiB", mebibytes + 1)
                }
                (BOOT_WAITS, Fate::Dropped) => "; boottrace.wait_table_size= makes more room".to_owned(),
                _ if *held == Contents::Early => "; trace_buf_size=8M makes more room".to_owned(),
                _ if *held == Contents::EarlyProbes => "; trace_event=initcall:* makes more room".to_owned(),
                (_, Fate::Thinned(_)) => "; its room is a share of the RAM".to_owned(),
                _ => String::new(),
            };
            let effect = if loss.is_of_waits() { ", so how that time went is unknown" } else { "" };
            format!("{count} {} were {} (table {table}){effect}{cure}", contents(held), self::fate(*fate, held))
        }
        Lost::TimedOut { time, seconds } => format!(
            "no init wrote runtrace within {seconds} s, so the boot was traced and is analysed only up to {}; \
             write to /sys/kernel/boottrace/runtrace when the boot is over, or raise boottrace.boot_timeout=",
            duration(*time)
        ),
        Lost::Source { name, time, .. } => {
            format!("{name} were not recorded after {}, for lack of room", duration(*time))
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
        Caveat::Fault(time, line) => format!("At {} the kernel reported: {line}", duration(*time)),
        Caveat::NoEnd => "No line says that init started: the log is cut off, the boot hung, or the log level hid it.".to_owned(),
        Caveat::CoarseClock(step) => format!("This log's clock moves in steps of {}.", duration(*step)),
        Caveat::InCycles => "Its times are counts of cycles, shown as if at 1 GHz. Add the output of `sysctl machdep.tsc_freq` \
             to the file for true ones."
            .to_owned(),
        Caveat::KernelLines(KernelLines::Untimed) => "The kernel's lines have the times at which the journal read them, and are left \
             out. `dmesg` and `journalctl -o json` have their own."
            .to_owned(),
        Caveat::KernelLines(KernelLines::Hidden) => {
            "The log level hid the lines of initcall_debug. `dmesg` has them, and with ignore_loglevel so has the console.".to_owned()
        }
        Caveat::KernelLines(KernelLines::Unread) => "The kernel's log has lost this boot, or needs root.".to_owned(),
        Caveat::Imported(Source::System) => "boottrace.ko was not loaded. It would add each process, what it waited for and why, \
             and the drivers' part of a shutdown."
            .to_owned(),
        Caveat::Imported(Source::Bootstage | Source::Tslog) => "It shows no processes and no waits.".to_owned(),
        // It may be FreeBSD's.
        Caveat::Imported(Source::BoottraceLog) => "This is a boottrace log: it shows no processes and no waits.".to_owned(),
        Caveat::Imported(source) => format!(
            "This is {}: it shows no processes and no waits. A copy of /proc/boottrace/events has them.",
            identity::source(*source)
        ),
        Caveat::NoJobs(phases) => {
            let phases = phases.iter().map(|phase| phase.label()).collect::<Vec<_>>().join(" and the ");
            format!("This trace lacks systemd's jobs of the {phases}, so the path follows wake-ups.")
        }
        Caveat::EarlyBootUnseen { loaded, logged } => {
            let cure = if *logged {
                "the kernel log has lost them; add log_buf_len=4M"
            } else {
                "add to the kernel's command line what `boottrace doctor` says"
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
