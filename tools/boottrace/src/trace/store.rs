//! A trace in memory. All events but waits stay as text, and their fields are read when they are asked for.

use super::event::{Body, Event, parts};
use super::fields::{number, unquoted};
use super::header::{Info, Source, Table};
use super::phase::Phase;
use super::record::{EventKind, Record, Wait};
use super::recovery::NothingRecovered;
use super::text::quoted;
use super::time::Nanos;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub(super) struct Line {
    pub time: Nanos,
    pub phase: Phase,
    pub cpu: u32,
    pub tid: u32,
    pub kind: EventKind,
    /// Where its body is: a range of the text or, with no length, an index into the waits.
    start: usize,
    length: u32,
}

#[derive(Default)]
pub struct Trace {
    pub(super) text: String,
    pub(super) waits: Vec<Wait>,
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
        let (kind, wait) = (EventKind::named(parts(&text).0), Wait::read_exactly(&text));
        self.push_event(Event {
            time,
            phase,
            cpu,
            tid,
            kind,
            body: wait.as_ref().map_or(Body::Text(&text), Body::Wait),
        });
    }

    /// The same, for an event of another trace.
    pub fn push_event(&mut self, Event { time, phase, cpu, tid, kind, body }: Event<'_>) {
        let (start, length) = match body {
            Body::Text(text) => {
                self.text.push_str(text);
                (self.text.len() - text.len(), text.len() as u32)
            }
            Body::Wait(wait) => {
                self.waits.push(wait.clone());
                (self.waits.len() - 1, 0)
            }
        };
        self.lines.push(Line { time, phase, cpu, tid, kind, start, length });
    }

    pub(super) fn with_events_of(self, other: Self) -> Self {
        Self { text: other.text, waits: other.waits, lines: other.lines, ..self }
    }

    pub fn replace_events(&mut self, other: Self) {
        *self = std::mem::take(self).with_events_of(other);
    }

    /// The bytes that its events take.
    pub(super) fn size(&self) -> usize {
        self.text.len() + size_of_val(&*self.waits) + size_of_val(&*self.lines)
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
        self.of_kinds(move |own| own == kind)
    }

    /// This is much quicker than to filter all of the events.
    pub fn of_kinds(
        &self,
        is_wanted: impl Fn(EventKind) -> bool + Clone,
    ) -> impl DoubleEndedIterator<Item = Event<'_>> + Clone {
        self.lines.iter().filter(move |line| is_wanted(line.kind)).map(|line| self.event(line))
    }

    pub(super) fn event(&self, &Line { time, phase, cpu, tid, kind, start, length }: &Line) -> Event<'_> {
        let body = match length {
            0 => Body::Wait(&self.waits[start]),
            _ => Body::Text(&self.text[start..start + length as usize]),
        };
        Event { time, phase, cpu, tid, kind, body }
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
