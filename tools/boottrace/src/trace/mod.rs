//! A trace in the module's own format. Documentation/trace-format.rst describes it.

pub mod fields;
mod merge;

use crate::text::Nanos;
use anyhow::{Result, bail};
use fields::{Fields, number};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

pub const SIGNATURE: &str = "boottrace-events ";
const VERSION: u64 = 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Boot,
    Run,
    Shutdown,
}

impl Phase {
    pub fn label(self) -> &'static str {
        ["boot", "run", "shutdown"][self as usize]
    }

    fn named(label: &str) -> Option<Self> {
        [Self::Boot, Self::Run, Self::Shutdown].into_iter().find(|phase| phase.label() == label)
    }
}

/// How full one of the module's tables was.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub struct Table {
    pub used: u64,
    pub size: u64,
    pub dropped: u64,
    pub overwritten: u64,
}

#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub time: Nanos,
    pub phase: Phase,
    pub cpu: u32,
    pub tid: u32,
    pub kind: &'a str,
    pub fields: Fields<'a>,
}

impl std::fmt::Display for Event<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {} {} {} {} {}", self.time, self.phase.label(), self.cpu, self.tid, self.kind, self.fields.0)
    }
}

/// An event, with its kind and fields left in the trace's text.
struct Line {
    time: Nanos,
    phase: Phase,
    cpu: u32,
    tid: u32,
    tag: u32,
    rest: Range<usize>,
}

#[derive(Default)]
pub struct Trace {
    text: String,
    lines: Vec<Line>,
    /// The fields of the `info` lines, as they stand between their quotes.
    info: BTreeMap<String, String>,
    pub tables: BTreeMap<String, Table>,
    pub missed: BTreeMap<String, u64>,
    pub skipped: Vec<String>,
    /// Why `/proc/boottrace/previous` is empty.
    pub nothing_recovered: Option<String>,
    /// Its last line is missing.
    pub cut: bool,
    pub unreadable_lines: usize,
}

impl Trace {
    /// Reads the trace whose signature is at `text[start..]`.
    pub fn parse(text: String, start: usize) -> Result<Self> {
        let mut trace = Self { cut: true, ..Self::default() };
        let mut lines = text[start..].split_inclusive('\n');
        let first = lines.next().unwrap_or_default();
        match first.strip_prefix(SIGNATURE).and_then(|version| number(version.trim())) {
            Some(1..=VERSION) => {}
            Some(version @ 2..) => {
                bail!("it is a trace in format {version}, and this boottrace reads up to {VERSION}; upgrade boottrace")
            }
            _ => bail!("the trace is cut off or damaged in its first line; copy it again"),
        }
        let mut end = start + first.len();
        for whole in lines {
            let line = whole.trim_ascii_end();
            let line_end = end + line.len();
            end += whole.len();
            if line.split_ascii_whitespace().next_back() == Some("end") && !line.contains('=') {
                trace.cut = false;
                break;
            }
            if line.contains(SIGNATURE) && !line.contains('=') {
                break;
            }
            // A terminal program may have put a few words of its own first.
            let starts = std::iter::once(0).chain(line.match_indices([' ', '\t', ']']).map(|found| found.0 + 1));
            let understood = whole.ends_with('\n')
                && starts.take(32).any(|start| trace.read_line(&line[start..], line_end).is_some());
            trace.unreadable_lines += usize::from(!understood && !line.is_empty() && whole.ends_with('\n'));
        }
        trace.text = text;
        trace.sort();
        Ok(trace)
    }

    fn read_line(&mut self, line: &str, line_end: usize) -> Option<()> {
        let (first, rest) = word(line)?;
        let fields = Fields(rest);
        match first {
            "info" => self.info.extend(fields.map(|(key, value)| (key.to_owned(), value.to_owned()))),
            "table" => {
                fields.raw("overwritten")?;
                let [used, size, dropped, overwritten] =
                    ["used", "size", "dropped", "overwritten"].map(|key| fields.number(key));
                self.tables.insert(fields.text("name"), Table { used, size, dropped, overwritten });
            }
            "missed" => _ = self.missed.insert(fields.text("hook"), fields.number("count")),
            "skipped" => self.skipped.push(fields.text("hook")),
            "nothing" => self.nothing_recovered = Some(crate::text::harmless(rest.strip_prefix("recovered: ")?).into()),
            _ => {
                let time = number(first)?;
                let (phase, rest) = word(rest)?;
                let (cpu, rest) = word(rest)?;
                let (tid, rest) = word(rest)?;
                let (phase, cpu, tid) = (Phase::named(phase)?, cpu.parse().ok()?, tid.parse().ok()?);
                is_whole(rest).then(|| {
                    self.lines.push(Line {
                        time,
                        phase,
                        cpu,
                        tid,
                        tag: tag(rest),
                        rest: line_end - rest.len()..line_end,
                    })
                })?;
            }
        }
        Some(())
    }

    /// Adds an event. `rest` is its kind and fields. Call [`Self::sort`] after the last.
    pub fn push(&mut self, time: Nanos, phase: Phase, (cpu, tid): (u32, u32), rest: &str) {
        self.lines.push(Line {
            time,
            phase,
            cpu,
            tid,
            tag: tag(rest),
            rest: self.text.len()..self.text.len() + rest.len(),
        });
        self.text.push_str(rest);
    }

    pub fn sort(&mut self) {
        if !self.lines.is_sorted_by_key(|line| line.time) {
            self.lines.sort_by_key(|line| line.time);
        }
    }

    pub fn events(&self) -> impl DoubleEndedIterator<Item = Event<'_>> + Clone {
        self.lines.iter().map(|line| self.event(line))
    }

    /// The events of one kind. It does not touch the text of most others, which makes it much quicker.
    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl DoubleEndedIterator<Item = Event<'a>> + Clone {
        let tag = tag(kind);
        self.lines
            .iter()
            .filter(move |line| line.tag == tag)
            .map(|line| self.event(line))
            .filter(move |event| event.kind == kind)
    }

    fn event(&self, &Line { time, phase, cpu, tid, ref rest, .. }: &Line) -> Event<'_> {
        let rest = &self.text[rest.clone()];
        let (kind, fields) = word(rest).unwrap_or((rest, ""));
        Event { time, phase, cpu, tid, kind, fields: Fields(fields) }
    }

    pub fn info(&self, key: &str) -> Option<String> {
        self.info.get(key).map(|value| Fields(&format!("value=\"{value}\"")).text("value"))
    }

    pub fn info_number(&self, key: &str) -> u64 {
        self.info.get(key).and_then(|value| number(value)).unwrap_or(0)
    }

    pub fn set_info(&mut self, key: &str, value: impl ToString) {
        let quoted = crate::text::quoted(&value.to_string());
        self.info.insert(key.to_owned(), quoted[1..quoted.len() - 1].to_owned());
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{SIGNATURE}{VERSION}")?;
        for (key, value) in &self.info {
            writeln!(out, "info {key}=\"{value}\"")?;
        }
        for (name, Table { used, size, dropped, overwritten }) in &self.tables {
            writeln!(out, "table name={name} used={used} size={size} dropped={dropped} overwritten={overwritten}")?;
        }
        self.missed.iter().try_for_each(|(hook, count)| writeln!(out, "missed hook=\"{hook}\" count={count}"))?;
        self.skipped.iter().try_for_each(|hook| writeln!(out, "skipped hook=\"{hook}\""))?;
        self.events().try_for_each(|event| writeln!(out, "{event}"))?;
        if self.cut { Ok(()) } else { writeln!(out, "end") }
    }
}

/// The last four bytes of the kind that `text` starts with.
fn tag(text: &str) -> u32 {
    text.bytes().take_while(|byte| !byte.is_ascii_whitespace()).fold(0, |tag, byte| (tag << 8) | u32::from(byte))
}

/// The first word, and what follows the spaces after it.
fn word(text: &str) -> Option<(&str, &str)> {
    let (first, rest) = text.split_at(text.bytes().position(|byte| byte.is_ascii_whitespace())?);
    Some((first, rest.trim_ascii_start()))
}

/// Whether an event's line has been spared by whatever cuts lines, as far as that can be told.
fn is_whole(rest: &str) -> bool {
    let last_field = rest.rsplit_once(' ').map_or("", |split| split.1);
    match word(rest).map(|split| split.0) {
        Some("wait") => rest.contains(" queued_ns=") && !rest.ends_with('='),
        Some(_) => {
            memchr::memchr_iter(b'"', rest.as_bytes()).count() % 2 == 0
                && (rest.ends_with('"') || last_field.trim_end_matches('=').contains('='))
        }
        None => false,
    }
}
