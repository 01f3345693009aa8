//! Kernel logs and console captures: the lines of `initcall_debug`, and the module's own.

use super::dump;
use super::importer::{Error, Importer};
use super::initcalls::{Initcalls, Message};
use crate::trace::{EventKind, Info, Kind, Nanos, Phase, SECOND, Source, Trace, fields::number};

pub struct KernelLog;

impl Importer for KernelLog {
    /// Each boot in `text` that has initcall times or lines from the module.
    fn boots(&self, text: &str) -> Result<Vec<Trace>, Error> {
        let (mut boots, mut boot, mut latest, mut dumped, mut untimed) =
            (Vec::new(), Initcalls::default(), 0, false, false);
        for line in text.lines() {
            let own = line.split_once("boottrace: ");
            let message = if own.is_some() { None } else { Message::find(line) };
            let Some(before) = own.map(|own| own.0).or(message.as_ref().map(|found| found.0)) else {
                continue;
            };
            let time = timestamp(before);
            let dump_begins = own.is_some_and(|own| own.1.starts_with("shutdown table"));
            let restarted =
                matches!(message, Some((_, Message::Version(_)))) || time.is_some_and(|time| time + SECOND < latest);
            if restarted || (dump_begins && dumped) {
                boots.extend(finish(std::mem::take(&mut boot)));
                (latest, dumped) = (0, false);
            }
            dumped |= dump_begins;
            latest = latest.max(time.unwrap_or(0));
            match (own, message, time) {
                (Some((_, rest)), ..) => dump::add_line(rest, time, &mut boot.trace),
                (_, Some((_, message)), Some(time)) => {
                    boot.trace.set_info(Info::Now, latest);
                    boot.add(time, message);
                }
                (_, Some((_, Message::Initcall { .. })), None) => {
                    untimed = true;
                    boot.trace.unreadable_lines += 1;
                }
                _ => {}
            }
        }
        boots.extend(finish(boot));
        if untimed && boots.is_empty() {
            return Err(Error::KernelLogWithoutTimes);
        }
        Ok(boots)
    }

    fn refusal(&self, text: &str) -> Option<Error> {
        text.contains("Linux version ").then_some(Error::KernelLogWithoutInitcalls)
    }
}

/// The kernel's timestamp: the last `[SECONDS.MICROSECONDS]`, since a terminal program's come before it.
pub(super) fn timestamp(before: &str) -> Option<Nanos> {
    before.rsplit('[').find_map(|bracket| {
        // `dmesg -d` adds a delta in angle brackets.
        let (seconds, fraction) =
            bracket.split_once([']', '<'])?.0.trim().split_once('.').filter(|split| split.1.len() == 6)?;
        Some(number(seconds).filter(|&seconds| seconds < 1 << 29)? * SECOND + number(fraction)? * 1000)
    })
}

/// The boot's trace, if it has anything to show.
fn finish(mut boot: Initcalls) -> Option<Trace> {
    boot.abandon(boot.trace.info_number(Info::Now));
    let mut trace = boot.trace;
    let initcalls = trace.events().any(|event| matches!(event.kind, EventKind::Span(Kind::Initcall | Kind::Probe)));
    trace.source = Some(if initcalls { Source::KernelLog } else { Source::Console });
    trace.sort();
    // What follows init's start in a kernel log is not known to be part of the boot.
    let init = trace.of_kind(EventKind::InitExec).rfind(|event| event.phase == Phase::Boot).map(|event| event.time);
    if let Some(init) = init {
        trace.set_info(Info::BootEnd, init);
    }
    let usable = trace.events().any(|event| event.kind != EventKind::InitExec);
    usable.then_some(trace)
}
