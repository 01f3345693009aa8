//! What the kernel says of its initcalls and probes, wherever that was kept.

use crate::trace::record::{Path, Span};
use crate::trace::text::split_symbol;
use crate::trace::{Info, Kind, Nanos, Phase, Record, Trace, fields::number};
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
    /// A PCI quirk.
    Quirk {
        device: &'a str,
        function: &'a str,
        length: Nanos,
    },
    Init(&'a str),
    /// One of the above, cut short.
    Cut,
}

impl<'a> Message<'a> {
    /// Finds the message in a line, and returns it with what stands before it.
    pub fn find(line: &'a str) -> Option<(&'a str, Self)> {
        let length = |text: &str| {
            let (length, unit) = text.split_once(' ')?;
            let unit = [("usecs", 1000), ("msecs", 1_000_000)].into_iter().find(|known| known.0 == unit)?.1;
            Some(number(length).filter(|&length| length < 1 << 35)? * unit)
        };
        let returned = |text: &'a str| {
            let (subject, rest) = text.rsplit_once(" returned ")?;
            let (result, taken) = rest.split_once(" after ")?;
            Some((subject, result.parse().ok()?, length(taken)?))
        };
        // Without kallsyms a function is only its address.
        let names_function = |split: &(&str, &str)| {
            split.1.split_whitespace().next().is_some_and(|name| name.contains("+0x") || name.starts_with("0x"))
        };
        let line = line.trim_end();
        if let Some((before, rest)) = split(line, "calling ").filter(names_function) {
            // After a device's name it is one of its quirks, or a step of a suspend.
            if before.contains(": ") && before.trim_end().ends_with(':') && !before.ends_with("kernel: ") {
                return None;
            }
            let (function, tid) = rest.split_once(" @ ").unwrap_or((rest, "1"));
            let is_whole = rest.contains(" @ ") || function.contains('/') || function.trim().starts_with("0x");
            let calling =
                tid.parse().ok().filter(|_| is_whole).map(|tid| Self::Calling { function: function.trim(), tid });
            return Some((before, calling.unwrap_or(Self::Cut)));
        }
        if let Some((before, rest)) = split(line, "initcall ").filter(names_function) {
            let initcall = returned(rest).map(|(function, result, length)| Self::Initcall { function, result, length });
            let is_remark = rest.contains(" returned with ") || rest.ends_with(" blacklisted");
            return (!is_remark).then(|| (before, initcall.unwrap_or(Self::Cut)));
        }
        if let Some((subject, taken)) = line.ends_with(" usecs").then(|| line.rsplit_once(" took ")).flatten() {
            let (device, function) = subject.rsplit_once(": ").filter(names_function)?;
            return Some(("", Self::Quirk { device: device.rsplit(' ').next()?, function, length: length(taken)? }));
        }
        if let Some((before, rest)) = split(line, "probe of ").filter(|split| split.1.contains(" returned")) {
            let probe = returned(rest).map(|(subject, result, length)| {
                let (device, driver) = subject.split_once(" with driver ").unwrap_or((subject, ""));
                Self::Probe { device, driver, result, length }
            });
            return Some((before, probe.unwrap_or(Self::Cut)));
        }
        if let Some((before, path)) = line.strip_suffix(" as init process").and_then(|line| line.rsplit_once("Run ")) {
            return Some((before, Self::Init(path)));
        }
        let (before, rest) = split(line, "Linux version ")?;
        Some((before, Self::Version(rest.split(' ').next()?)))
    }
}

/// Few lines have any of the words, and `contains` is much the quicker at saying so.
fn split<'a>(line: &'a str, word: &str) -> Option<(&'a str, &'a str)> {
    line.contains(word).then(|| line.split_once(word))?
}

/// Turns one boot's messages into events.
#[derive(Default)]
pub struct Initcalls {
    pub trace: Trace,
    /// The initcall that each thread is in, and since when.
    calling: BTreeMap<u32, (String, Nanos)>,
    /// That of the log's clock, if it is coarse.
    pub step: Nanos,
}

impl Initcalls {
    pub fn add(&mut self, time: Nanos, message: Message<'_>) {
        match message {
            Message::Version(release) => self.trace.set_info(Info::Kernel, release),
            Message::Calling { function, tid } => {
                // The end of the one before is not in the log.
                self.trace.unreadable_lines +=
                    usize::from(self.calling.insert(tid, (function.to_owned(), time)).is_some());
            }
            Message::Initcall { function, result, length } => {
                let tid = self.calling.iter().find(|(_, call)| call.0 == function).map_or(1, |(&tid, _)| tid);
                let start = self.calling.get(&tid).filter(|call| call.0 == function).map(|call| call.1);
                // The kernel's own figure is from the latest call of any thread, so it only refines a coarse clock's.
                let start = start.filter(|&start| (time.saturating_sub(start)).abs_diff(length) >= self.step);
                self.calling.retain(|&own, call| own != tid || call.0 != function);
                let start = start.unwrap_or(time.saturating_sub(length)).min(time);
                self.add_initcall(start, tid, function, time - start, Some(result));
            }
            Message::Quirk { device, function, length } => {
                let quirk = Span::new(
                    Kind::Quirk,
                    device.into(),
                    function.split('+').next().unwrap_or(function).into(),
                    length,
                );
                self.add_to_caller(time.saturating_sub(length), quirk);
            }
            Message::Probe { device, driver, result, length } => {
                let start = time.saturating_sub(length);
                // Before Linux 5.14, success was 1. Since, a driver's own errors are positive.
                let result = if result == 1 && driver.is_empty() { 0 } else { -result.saturating_abs() };
                let probe = Span { result, ..Span::new(Kind::Probe, driver.into(), device.into(), length) };
                self.add_to_caller(start, probe);
            }
            Message::Init(path) => {
                self.trace.push(time, Phase::Boot, (0, 1), Record::InitExec(Path { path: path.into() }))
            }
            Message::Cut => self.trace.unreadable_lines += 1,
        }
    }

    /// What began within the only initcall in progress is taken to be part of it.
    fn add_to_caller(&mut self, start: Nanos, span: Span<'_>) {
        let inside = self.calling.first_key_value().filter(|(_, call)| self.calling.len() == 1 && call.1 <= start);
        self.trace.push(start, Phase::Boot, (0, inside.map_or(0, |(&tid, _)| tid)), Record::Span(span));
    }

    /// The boot has gone on, so the log only lacks the end of PID 1's initcall.
    pub fn forget_call(&mut self) {
        self.trace.unreadable_lines += usize::from(self.calling.remove(&1).is_some());
    }

    /// Ends the initcalls that never returned.
    pub fn abandon(&mut self, now: Nanos) {
        for (tid, (function, start)) in std::mem::take(&mut self.calling) {
            self.add_initcall(start, tid, &function, now.saturating_sub(start), None);
        }
    }

    fn add_initcall(&mut self, start: Nanos, tid: u32, symbol: &str, length: Nanos, result: Option<i64>) {
        let (function, module) = (symbol.split('+').next().unwrap_or(symbol), split_symbol(symbol).1);
        let span = Span::new(Kind::Initcall, module.unwrap_or_default().into(), function.into(), length);
        let span = Span { result: result.unwrap_or(0), unfinished: result.is_none(), ..span };
        self.trace.push(start, Phase::Boot, (0, tid), Record::Span(span));
    }
}
