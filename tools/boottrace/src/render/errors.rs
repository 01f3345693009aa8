//! The words of every error: one line, with the cause and the cure.

use super::next_boot::rebuild_command;
use super::recovery::cause;
use super::text::{counted, duration, strerror};
use crate::analysis::{budget, history, what_if};
use crate::trace::text::harmless;
use crate::{import, system, timeline, trace};
use std::error::Error;
use std::ffi::OsString;
use std::fmt::{self, Display, Formatter};
use std::io;
use std::path::PathBuf;

const DENIED: &str = "permission denied; traces are for root only, so use sudo";

pub const MORE_MEMORY: &str = "raise the limit on memory, or read a copy on a larger machine";

/// An error and its causes, safe to print.
pub fn message(error: &dyn Error) -> String {
    let causes: Vec<_> = std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect();
    harmless(&causes.join(": ")).into()
}

pub(super) fn save_failed(failure: system::Failure) -> String {
    let reason = Some(failure.0).filter(|&errno| errno != 0).map(|errno| format!(" ({})", strerror(errno)));
    format!("saving failed{}", reason.unwrap_or_default())
}

/// A request that cannot be met as it stands.
#[derive(Debug)]
pub enum Refusal {
    NoSuchEvent(String),
    NoSuchThing { name: String, is_unit: bool, phase: trace::Phase },
    UnknownChartFormat(PathBuf),
    RemovalWithoutAddition,
    NothingToTrace,
    CountInUse,
    NoBranchRecords,
    CannotRun(OsString, io::Error),
}

impl Error for Refusal {}

impl Display for Refusal {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchEvent(event) => {
                write!(out, "no marker or span has \"{event}\" in its name; `boottrace blame --all` lists the spans")
            }
            Self::NoSuchThing { name, is_unit, phase } => {
                let (thing, kind) = if *is_unit { ("no unit", " --kind unit") } else { ("nothing", "") };
                let shutdown = if *phase == trace::Phase::Shutdown { " --shutdown" } else { "" };
                write!(out, "{thing} in the {} is named \"{name}\"; ", phase.label())?;
                write!(out, "`boottrace blame --all{kind}{shutdown}` lists the names")
            }
            Self::UnknownChartFormat(file) => write!(out, "{} must end in .html or .svg", file.display()),
            Self::RemovalWithoutAddition => write!(out, "-r needs -a or -m; for all functions but some, use -a '*'"),
            Self::NothingToTrace => write!(out, "name the functions to trace with -a, -m or -S"),
            Self::CountInUse => {
                write!(out, "a count is armed or holds a result; `boottrace count --claim` shows it and frees it")
            }
            Self::NoBranchRecords => write!(
                out,
                "no hardware branch records are being kept; begin with -b, or use `boottrace ktrace`, \
                 which works anywhere"
            ),
            Self::CannotRun(program, error) => write!(out, "cannot run {}: {error}", program.to_string_lossy()),
        }
    }
}

impl Error for trace::Error {}

impl Display for trace::Error {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::NewerFormat { version, newest_known } => write!(
                out,
                "it is a trace in format {version}, and this boottrace reads up to {newest_known}; upgrade boottrace"
            ),
            Self::DamagedSignature => write!(out, "the trace is cut off or damaged in its first line; copy it again"),
        }
    }
}

const CAPTURE: &str = "save it with plain `dmesg` or `journalctl -k -o json`";

impl Error for import::Error {}

impl Display for import::Error {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(out),
            Self::Trace(error) => error.fmt(out),
            Self::Denied => out.write_str(DENIED),
            Self::TooLarge => write!(out, "it is over the limit of 2 GiB; cut it down to the boot that you want"),
            Self::TooLargeForMemory { available } => write!(
                out,
                "it is too large for the {} MiB of memory that are available; {MORE_MEMORY}",
                available >> 20
            ),
            Self::DamagedCompression => write!(out, "its compressed data is cut off or damaged; copy it again"),
            Self::Empty => write!(out, "it is empty"),
            Self::UnknownFormat => write!(
                out,
                "it is not a trace, nor a log of a boot; give a copy of /proc/boottrace/events, the output of `dmesg` or \
                 `journalctl -b -o json`, or a console capture"
            ),
            Self::KernelLogWithoutTimes => write!(
                out,
                "this kernel log lacks the time since boot; {CAPTURE}, and if that has no times, boot with printk.time=1"
            ),
            Self::OnlyDeltas => write!(out, "`dmesg -H` drops the time of the first line of each minute; {CAPTURE}"),
            Self::JournalsOwnTimes => {
                write!(
                    out,
                    "its times are when the journal read each line, and not when the kernel wrote it; {CAPTURE}"
                )
            }
            Self::ClockWasSet => write!(
                out,
                "it has only dates, and the clock was set during the boot; save it with `journalctl -b -o json` or plain `dmesg`"
            ),
            Self::BootIsLost { first } => write!(
                out,
                "this kernel log starts at {}, and has no sign of the boot; save it soon after one, or boot with log_buf_len=4M",
                duration(*first)
            ),
            Self::TooShort => write!(out, "this kernel log ends before anything has taken time; save all of `dmesg`"),
            Self::SeveralBoots(count) => {
                write!(out, "it holds {count} boots; pick one with --nth 1 to --nth {count}, or --nth -1 for the last")
            }
            Self::TooFewBoots(count) => write!(out, "it holds only {}", counted(*count, "boot")),
        }
    }
}

impl Error for system::Error {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::At(_, error) => Some(error),
            Self::CannotWrite(_, error) => Some(error),
            _ => None,
        }
    }
}

impl Display for system::Error {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(out),
            Self::Unreadable(error) => error.fmt(out),
            Self::Denied => out.write_str(DENIED),
            Self::At(path, _) => path.display().fmt(out),
            Self::CannotWrite(path, _) => write!(out, "cannot write {}", path.display()),
            Self::NotLoaded => {
                write!(out, "boottrace.ko is not loaded; load it from the initramfs and reboot, or name a trace file")
            }
            Self::LockedDown => write!(out, "the kernel is locked down for confidentiality, which forbids tracing it"),
            Self::UserMarkersOff => write!(out, "markers from user space are off; load the module with dotrace_user=1"),
            Self::NoSuchBoot { offset, directory, saved, nothing_recovered } => {
                write!(
                    out,
                    "there is no boot {offset}: {} has {}",
                    directory.display(),
                    counted(*saved, "earlier boot")
                )?;
                nothing_recovered.iter().try_for_each(|&why| write!(out, ", and nothing recovered: {}", cause(why)))
            }
            Self::NeverSaved(None) => write!(out, "that boot was reset, or lost power, before it was saved"),
            Self::NeverSaved(Some(failure)) => write!(out, "that boot was not saved: {}", save_failed(*failure)),
            Self::Refused(reason) => out.write_str(reason),
            Self::NoSuchFunction(text) => write!(out, "{text} matches no function that can be traced"),
            Self::Knob { knob, text, error } => write!(out, "{knob}: {text}: {error}"),
            Self::NoCountArmed => write!(
                out,
                "no count is armed; give --from, --to or -- COMMAND. If one was armed for this boot, \
                 dmesg says why it failed"
            ),
            Self::Unquotable(parameter) => write!(out, "{parameter} cannot hold quotes, backslashes or # at boot"),
            Self::TooLong { parameter, limit } => write!(out, "{parameter} is over {limit} bytes; use globs"),
            Self::NeedsRoot(path) => write!(out, "only root can change {}; use sudo", path.display()),
            Self::RebuildFailed(generator) => {
                write!(out, "`{}` failed, so nothing was changed", rebuild_command(*generator, None))
            }
        }
    }
}

impl Error for timeline::Error {}

impl Display for timeline::Error {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::NothingRecovered(why) => write!(out, "nothing recovered: {}", why.reason),
            Self::CutBeforeFirstEvent => write!(out, "the trace is cut off before its first event; copy it again"),
            Self::NotTraced => write!(out, "that boot was not traced: boottrace.ko was not loaded"),
            Self::Disabled => write!(out, "the trace has no events: the module ran with enabled=0"),
            Self::NoShutdown => write!(out, "this trace has no shutdown; for the last one, add -b -1"),
            Self::OnlyShutdown => write!(out, "this trace has only a shutdown; add --shutdown"),
        }
    }
}

impl Error for what_if::Error {}

impl Display for what_if::Error {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timeline(error) => error.fmt(out),
            Self::NotEnded(phase) => write!(
                out,
                "the {}'s end is not on record, so no change can be said to bring it sooner; `boottrace` shows how far it got",
                phase.label()
            ),
            Self::NoWaits => {
                write!(out, "--cpus needs a replay, and so a trace from boottrace.ko that has lost no waits")
            }
        }
    }
}

impl Error for history::Error {}

impl Display for history::Error {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::System(error) => out.write_str(&message(error)),
            Self::Timeline(error) => error.fmt(out),
        }
    }
}

impl Error for budget::Error {}

impl Display for budget::Error {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax { number, line, message } => {
                // Debug formatting shows a no-break space or a stray CR for what it is.
                let line: String = line.chars().take(60).collect();
                write!(out, "line {number}: {}: {line:?}", message.trim().replace('\n', "; "))
            }
            Self::NoLimits => write!(out, "it sets no limit; add [phases] or a [[span]]"),
        }
    }
}

impl Display for budget::TimeWithoutUnit {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "write a time with its unit, in quotes: \"1.5s\" or \"300ms\"")
    }
}
