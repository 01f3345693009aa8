// SPDX-License-Identifier: GPL-2.0

//! The lines of `/proc/boottrace/events`. Documentation/trace-format.rst describes them.

use crate::record::event::{Event, Outcome, NAME_MAX, TEXT_MAX};
use crate::record::field::Written;
use crate::record::schema::{Role, USAGE};
use crate::record::text::Line;
use crate::store::losses::Gap;
use crate::table::Tally;
use core::fmt::{self, Display};

/// The first line. Raise the version when a reader of the old one would get a trace wrong.
pub(crate) const FORMAT_LINE: &str = "boottrace-events 1";

/// Room for both strings with every byte escaped, and for the longest numbers with their labels.
pub(crate) type EventLine = Line<{ 4 * (NAME_MAX + TEXT_MAX) + 400 }>;

/// Makes an event's line. `core::fmt` would take three times as long, and a shutdown waits for this.
pub(crate) fn write_event(line: &mut EventLine, phase: &'static str, event: &Event<'_>) {
    let (origin, schema) = (event.origin, event.kind.schema());
    line.clear();
    line.push_number(origin.time);
    let (cpu, tid) = (Written::Unsigned(origin.cpu.into()), Written::Unsigned(origin.tid.into()));
    for value in [Written::Word(phase), cpu, tid, Written::Word(schema.label)] {
        line.push(b" ");
        write_value(line, value);
    }
    for (label, text, end) in [(schema.name, event.parts.name, ""), (schema.text, event.parts.text, event.ellipsis())] {
        if !label.is_empty() {
            write_field(line, label, Written::Word("\""));
            line.push_quotable(text);
            line.push(end.as_bytes());
            line.push(b"\"");
        }
    }
    match schema.role {
        Role::Fact => {}
        Role::Row => USAGE
            .iter()
            .zip(event.usage())
            .for_each(|(label, value)| write_field(line, label, Written::Unsigned(value))),
        Role::Span(_) => {
            let Outcome { ns, result } = event.outcome();
            write_field(line, "ns", Written::Unsigned(ns));
            line.push(if result.is_none() { b" unfinished=1" } else { b"" });
            write_field(line, "result", Written::Signed(result.unwrap_or(0)));
        }
    }
    for field in schema.fields {
        write_field(line, field.label, (field.written)(field.get(&event.parts.numbers)));
    }
    line.push(b"\n");
}

fn write_field(line: &mut EventLine, label: &str, value: Written) {
    line.push(b" ");
    line.push(label.as_bytes());
    line.push(b"=");
    write_value(line, value);
}

#[inline(always)]
fn write_value(line: &mut EventLine, value: Written) {
    match value {
        Written::Word(word) => line.push(word.as_bytes()),
        Written::Unsigned(number) => line.push_number(number),
        Written::Signed(number) => {
            if number < 0 {
                line.push(b"-");
            }
            line.push_number(number.unsigned_abs());
        }
    }
}

/// The line that says how full a table was, without its end.
pub(crate) struct TableLine {
    pub(crate) name: &'static str,
    pub(crate) size: u64,
    pub(crate) tally: Tally,
    pub(crate) gap: Option<Gap>,
}

impl Display for TableLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, size, tally: Tally { used, dropped, overwritten, .. }, gap } = self;
        write!(out, "table name={name} used={used} size={size} dropped={dropped} overwritten={overwritten}")?;
        gap.map_or(Ok(()), |Gap { under_ns, from, to }| {
            write!(out, " lost_under_ns={under_ns} lost_from={from} lost_to={to}")
        })
    }
}
