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
            Message::Version(release) => self.trace.set_info(Info::Kernel, release),
            Message::Calling { function, tid } => _ = self.calling.insert(tid, (function.to_owned(), time)),
            Message::Initcall { function, result, length } => {
                let tid = self.calling.iter().find(|(_, call)| call.0 == function).map_or(1, |(&tid, _)| tid);
                self.calling.remove(&tid);
                self.add_initcall(time.saturating_sub(length), tid, function, length, Some(result));
            }
            Message::Probe { device, driver, result, length } => {
                let start = time.saturating_sub(length);
                // A probe that began within the only initcall in progress is taken to be part of it.
                let inside =
                    self.calling.first_key_value().filter(|(_, call)| self.calling.len() == 1 && call.1 <= start);
                // Before Linux 5.14, success was 1. Since, a driver's own errors are positive.
                let result = if result == 1 && driver.is_empty() { 0 } else { -result.saturating_abs() };
                let probe = Span { result, ..Span::new(Kind::Probe, driver.into(), device.into(), length) };
                self.trace.push(start, Phase::Boot, (0, inside.map_or(0, |(&tid, _)| tid)), Record::Span(probe));
            }
            Message::Init(path) => {
                self.trace.push(time, Phase::Boot, (0, 1), Record::InitExec(Path { path: path.into() }))
            }
            Message::Cut => self.trace.unreadable_lines += 1,
        }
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
