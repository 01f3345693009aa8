//! A trace in memory. Its events stay in its text, and their fields are read when they are asked for.

use super::event::Event;
use super::fields::{number, unquoted};
use super::header::{Info, NothingRecovered, Source, Table};
use super::phase::Phase;
use super::record::{EventKind, Record};
use super::text::quoted;
use super::time::Nanos;
use std::collections::BTreeMap;
use std::ops::Range;

pub(super) struct Line {
    pub time: Nanos,
    pub phase: Phase,
    pub cpu: u32,
    pub tid: u32,
    pub kind: EventKind,
    pub text: Range<usize>,
}

#[derive(Default)]
pub struct Trace {
    pub(super) text: String,
    pub(super) lines: Vec<Line>,
    /// The fields of the `info` lines, as they stand between their quotes.
    pub(super) info: BTreeMap<String, String>,
    pub tables: BTreeMap<String, Table>,
    pub missed: BTreeMap<String, u64>,
    pub skipped: Vec<String>,
    pub nothing_recovered: Option<NothingRecovered>,
    /// `None` if the module wrote it.
    pub source: Option<Source>,
    /// Its last line is missing.
    pub cut: bool,
    pub unreadable_lines: usize,
}

impl Trace {
    /// Adds an event. Call [`Self::sort`] after the last.
    pub fn push(&mut self, time: Nanos, phase: Phase, (cpu, tid): (u32, u32), record: Record<'_>) {
        let text = record.to_string();
        let kind = EventKind::named(text.split(' ').next().unwrap_or_default());
        self.push_event(Event { time, phase, cpu, tid, kind, text: &text });
    }

    /// The same, for an event of another trace.
    pub fn push_event(&mut self, Event { time, phase, cpu, tid, kind, text }: Event<'_>) {
        self.lines.push(Line { time, phase, cpu, tid, kind, text: self.text.len()..self.text.len() + text.len() });
        self.text.push_str(text);
    }

    pub fn sort(&mut self) {
        if !self.lines.is_sorted_by_key(|line| line.time) {
            self.lines.sort_by_key(|line| line.time);
        }
    }

    pub fn events(&self) -> impl DoubleEndedIterator<Item = Event<'_>> + Clone {
        self.lines.iter().map(|line| self.event(line))
    }

    pub fn of_kind(&self, kind: EventKind) -> impl DoubleEndedIterator<Item = Event<'_>> + Clone {
        self.lines.iter().filter(move |line| line.kind == kind).map(|line| self.event(line))
    }

    fn event(&self, &Line { time, phase, cpu, tid, kind, ref text }: &Line) -> Event<'_> {
        Event { time, phase, cpu, tid, kind, text: &self.text[text.clone()] }
    }

    pub fn info(&self, info: Info) -> Option<String> {
        self.info.get(info.key()).map(|value| unquoted(value).into_owned())
    }

    pub fn info_number(&self, info: Info) -> u64 {
        self.info.get(info.key()).and_then(|value| number(value)).unwrap_or(0)
    }

    pub fn set_info(&mut self, info: Info, value: impl ToString) {
        let quoted = quoted(&value.to_string());
        self.info.insert(info.key().to_owned(), quoted[1..quoted.len() - 1].to_owned());
    }
}
