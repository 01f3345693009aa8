//! One event of a trace. It keeps its text, so that what this command does not know is written back whole.

use super::fields::{Fields, write_number};
use super::phase::Phase;
use super::record::{EventKind, Record, Stall, Summary, Wait};
use super::time::Nanos;
use std::fmt::{self, Display};

#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub time: Nanos,
    pub phase: Phase,
    pub cpu: u32,
    pub tid: u32,
    pub kind: EventKind,
    pub(super) body: Body<'a>,
}

/// An event's kind and fields.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Body<'a> {
    Text(&'a str),
    Wait(&'a Wait),
}

impl<'a> Event<'a> {
    pub fn record(self) -> Record<'a> {
        match self.body {
            Body::Text(text) => Record::read(self.kind, parts(text).1),
            Body::Wait(wait) => Record::Wait(wait.clone()),
        }
    }

    /// Appends its line, without the line's end.
    pub(super) fn write_to(self, line: &mut String) {
        write_number(line, "", self.time);
        line.push(' ');
        line.push_str(self.phase.label());
        write_number(line, " ", self.cpu.into());
        write_number(line, " ", self.tid.into());
        line.push(' ');
        match self.body {
            Body::Text(text) => {
                let (label, fields) = parts(text);
                line.extend([label, " ", fields.0]);
            }
            Body::Wait(wait) => wait.write_to(line),
        }
    }

    /// What this command does not know in it: its kind, or the keys of new fields and of fields with a new value.
    pub fn unknown_parts(self) -> Vec<&'a str> {
        let Body::Text(text) = self.body else {
            return Vec::new();
        };
        let (label, fields) = parts(text);
        let new_value = match self.record() {
            Record::Unknown => return vec![label],
            Record::Wait(Wait { cause: None, .. }) => Some("cause"),
            Record::Stall(Stall { of: None, .. }) | Record::Summary(Summary { of: None, .. }) => Some("of"),
            _ => None,
        };
        fields.map(|(key, _)| key).filter(|key| !self.kind.has_field(key)).chain(new_value).collect()
    }
}

impl Display for Event<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = String::new();
        self.write_to(&mut line);
        out.write_str(&line)
    }
}

/// The label of an event's kind, and its fields.
pub(super) fn parts(text: &str) -> (&str, Fields<'_>) {
    let (label, fields) = word(text).unwrap_or((text, ""));
    (label, Fields(fields))
}

/// The first word, and what follows the spaces after it.
pub(super) fn word(text: &str) -> Option<(&str, &str)> {
    let (first, rest) = text.split_at(text.bytes().position(|byte| byte.is_ascii_whitespace())?);
    Some((first, rest.trim_ascii_start()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::record::Span;
    use crate::trace::{Kind, Trace};

    const EVENTS: &str = "1 boot 0 1 novel a=1\n2 boot 0 1 exec path=\"/a\" extra=\"b c\"\n\
        3 boot 0 1 wait cause=novel queued_ns=0\n4 boot 0 1 stall of=novel\n5 boot 0 1 sync source=\"a\" ns=1 dev=2\n";

    fn trace(events: &str) -> Trace {
        Trace::parse(format!("boottrace-events 1\n{events}end\n"), 0).unwrap()
    }

    #[test]
    fn a_new_kind_field_or_value_is_told_from_a_known_one() {
        let trace = trace(EVENTS);
        let unknown: Vec<_> = trace.events().map(Event::unknown_parts).collect();
        assert_eq!(unknown, [&["novel"][..], &["extra"], &["cause"], &["of"], &[]]);
    }

    #[test]
    fn what_is_new_survives_a_merge_and_a_save() {
        let mut saved = Vec::new();
        trace(EVENTS).merged_with(trace("1 boot 0 1 novel a=1\n")).write(&mut saved).unwrap();
        assert_eq!(String::from_utf8(saved).unwrap(), format!("boottrace-events 1\n{EVENTS}end\n"));
    }

    #[test]
    fn a_record_reads_back_as_it_was_added() {
        let span =
            Span { signal: 15, killed: 9, unfinished: true, ..Span::new(Kind::Stop, "a \"b\\".into(), "/c".into(), 7) };
        let mut trace = Trace::default();
        trace.push(1, Phase::Shutdown, (0, 1), Record::Span(span.clone()));
        assert!(trace.events().map(Event::record).eq([Record::Span(span)]));
    }
}
