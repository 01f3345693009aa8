//! Kernel logs and console captures: the lines of `initcall_debug`, and the module's own.

use super::dump;
use crate::text::{Nanos, SECOND, quoted};
use crate::trace::{Phase, Trace, fields::number};
use anyhow::{Result, bail};
use std::collections::BTreeMap;

/// What a line of the kernel log says about the boot.
pub enum Message<'a> {
    Version(&'a str),
    Calling {
        function: &'a str,
        tid: u32,
    },
    Initcall {
        function: &'a str,
        result: i64,
        length: Nanos,
    },
    Probe {
        device: &'a str,
        driver: &'a str,
        result: i64,
        length: Nanos,
    },
    Init(&'a str),
    /// One of the above, cut short.
    Cut,
}

impl<'a> Message<'a> {
    /// Finds the message in a line, and returns it with what stands before it.
    pub fn find(line: &'a str) -> Option<(&'a str, Self)> {
        let returned = |text: &'a str| {
            let (subject, rest) = text.rsplit_once(" returned ")?;
            let (result, length) = rest.strip_suffix(" usecs")?.split_once(" after ")?;
            Some((subject, result.parse().ok()?, number(length).filter(|&length| length < 1 << 45)? * 1000))
        };
        let line = line.trim_end();
        if let Some((before, rest)) = line.split_once("calling ").filter(|split| split.1.contains("+0x")) {
            let calling = || {
                rest.split_once(" @ ").and_then(|(function, tid)| {
                    Some(Self::Calling { function: function.trim(), tid: tid.parse().ok()? })
                })
            };
            return Some((before, calling().unwrap_or(Self::Cut)));
        }
        if let Some((before, rest)) = line.split_once("initcall ").filter(|split| split.1.contains("+0x")) {
            let initcall = returned(rest).map(|(function, result, length)| Self::Initcall { function, result, length });
            return Some((before, initcall.unwrap_or(Self::Cut)));
        }
        if let Some((before, rest)) = line.split_once("probe of ").filter(|split| split.1.contains(" returned")) {
            let probe = returned(rest).map(|(subject, result, length)| {
                let (device, driver) = subject.split_once(" with driver ").unwrap_or((subject, ""));
                Self::Probe { device, driver, result, length }
            });
            return Some((before, probe.unwrap_or(Self::Cut)));
        }
        if let Some((before, path)) = line.strip_suffix(" as init process").and_then(|line| line.rsplit_once("Run ")) {
            return Some((before, Self::Init(path)));
        }
        let (before, rest) = line.split_once("Linux version ")?;
        Some((before, Self::Version(rest.split(' ').next()?)))
    }
}

/// The kernel's timestamp: the last `[SECONDS.MICROSECONDS]`, since a terminal program's come before it.
fn timestamp(before: &str) -> Option<Nanos> {
    before.rsplit('[').find_map(|bracket| {
        // `dmesg -d` adds a delta in angle brackets.
        let (seconds, fraction) =
            bracket.split_once([']', '<'])?.0.trim().split_once('.').filter(|split| split.1.len() == 6)?;
        Some(number(seconds).filter(|&seconds| seconds < 1 << 29)? * SECOND + number(fraction)? * 1000)
    })
}

/// Turns one boot's messages into events.
#[derive(Default)]
pub struct Initcalls {
    pub trace: Trace,
    /// The initcall that each thread is in, and since when.
    calling: BTreeMap<u32, (String, Nanos)>,
}

impl Initcalls {
    pub fn add(&mut self, time: Nanos, message: Message<'_>) {
        match message {
            Message::Version(release) => self.trace.set_info("kernel", release),
            Message::Calling { function, tid } => _ = self.calling.insert(tid, (function.to_owned(), time)),
            Message::Initcall { function, result, length } => {
                let tid = self.calling.iter().find(|(_, call)| call.0 == function).map_or(1, |(&tid, _)| tid);
                self.calling.remove(&tid);
                self.add_initcall(time.saturating_sub(length), tid, function, &format!("ns={length} result={result}"));
            }
            Message::Probe { device, driver, result, length } => {
                let start = time.saturating_sub(length);
                // A probe that began within the only initcall in progress is taken to be part of it.
                let inside =
                    self.calling.first_key_value().filter(|(_, call)| self.calling.len() == 1 && call.1 <= start);
                // Before Linux 5.14, success was 1. Since, a driver's own errors are positive.
                let result = if result == 1 && driver.is_empty() { 0 } else { -result.saturating_abs() };
                let rest =
                    format!("probe driver={} device={} ns={length} result={result}", quoted(driver), quoted(device));
                self.trace.push(start, Phase::Boot, (0, inside.map_or(0, |(&tid, _)| tid)), &rest);
            }
            Message::Init(path) => {
                self.trace.push(time, Phase::Boot, (0, 1), &format!("init_exec path={}", quoted(path)))
            }
            Message::Cut => self.trace.unreadable_lines += 1,
        }
    }

    /// Ends the initcall that `tid` is in, for a source that gives no length.
    pub fn finish(&mut self, time: Nanos, function: &str, result: i64) {
        if let Some(start) = self.calling.values().find(|call| call.0 == function).map(|call| call.1) {
            self.add(time, Message::Initcall { function, result, length: time.saturating_sub(start) });
        }
    }

    fn add_initcall(&mut self, start: Nanos, tid: u32, symbol: &str, outcome: &str) {
        let function = symbol.split('+').next().unwrap_or(symbol);
        let module = symbol.split_once(" [").map_or("", |split| split.1.trim_end_matches(']'));
        let rest = format!("initcall module={} function={} {outcome}", quoted(module), quoted(function));
        self.trace.push(start, Phase::Boot, (0, tid), &rest);
    }

    fn into_trace(mut self) -> Option<Trace> {
        let now = self.trace.info_number("now");
        for (tid, (function, start)) in std::mem::take(&mut self.calling) {
            self.add_initcall(
                start,
                tid,
                &function,
                &format!("ns={} unfinished=1 result=0", now.saturating_sub(start)),
            );
        }
        let mut trace = self.trace;
        let initcalls = trace.events().any(|event| matches!(event.kind, "initcall" | "probe"));
        trace.set_info("source", if initcalls { "a kernel log" } else { "a console capture" });
        trace.sort();
        // What follows init's start in a kernel log is not known to be part of the boot.
        let init = trace
            .events()
            .rfind(|event| event.kind == "init_exec" && event.phase == Phase::Boot)
            .map(|event| event.time);
        if let Some(init) = init {
            trace.set_info("boot_end", init);
        }
        let usable = initcalls || trace.events().any(|event| event.kind != "init_exec");
        usable.then_some(trace)
    }
}

/// Each boot in `text` that has initcall times or lines from the module.
pub fn boots(text: &str) -> Result<Vec<Trace>> {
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
            boots.extend(std::mem::take(&mut boot).into_trace());
            (latest, dumped) = (0, false);
        }
        dumped |= dump_begins;
        latest = latest.max(time.unwrap_or(0));
        match (own, message, time) {
            (Some((_, rest)), ..) => dump::add_line(rest, time, &mut boot.trace),
            (_, Some((_, message)), Some(time)) => {
                boot.trace.set_info("now", latest);
                boot.add(time, message);
            }
            (_, Some((_, Message::Initcall { .. })), None) => {
                untimed = true;
                boot.trace.unreadable_lines += 1;
            }
            _ => {}
        }
    }
    boots.extend(boot.into_trace());
    if untimed && boots.is_empty() {
        bail!(
            "this kernel log lacks the time since boot; save it with plain `dmesg` or `journalctl -k -o short-monotonic`"
        );
    }
    Ok(boots)
}
