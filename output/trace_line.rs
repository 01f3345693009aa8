// SPDX-License-Identifier: GPL-2.0

//! The lines of `/proc/boottrace/events`. Documentation/trace-format.rst describes them.

use crate::record::event::{Event, Outcome};
use crate::record::field::Written;
use crate::record::schema::{Role, USAGE};
use crate::record::text::{write_quotable, Sink};
use crate::store::losses::Gap;
use crate::table::Tally;
use core::fmt::{self, Display};

/// The first line. Raise the version when a reader of the old one would get a trace wrong.
pub(crate) const FORMAT_LINE: &str = "boottrace-events 1";

/// An event's line, without its end.
pub(crate) struct EventLine<'a> {
    pub(crate) phase: &'static str,
    pub(crate) event: Event<'a>,
}

impl EventLine<'_> {
    /// `core::fmt` would take three times as long, and a shutdown waits for this.
    pub(crate) fn write(&self, out: &mut impl Sink) -> fmt::Result {
        let Self { phase, event } = self;
        let (origin, schema) = (event.origin, event.kind.schema());
        write_value(out, Written::Unsigned(origin.time))?;
        let (cpu, tid) = (Written::Unsigned(origin.cpu.into()), Written::Unsigned(origin.tid.into()));
        for value in [Written::Word(phase), cpu, tid, Written::Word(schema.label)] {
            out.put(b" ")?;
            write_value(out, value)?;
        }
        for (label, text, ellipsis) in [(schema.name, event.parts.name, ""), (schema.text, event.parts.text, event.ellipsis())] {
            if !label.is_empty() {
                write_field(out, label, Written::Word("\""))?;
                write_quotable(out, text)?;
                out.put(ellipsis.as_bytes())?;
                out.put(b"\"")?;
            }
        }
        match (schema.role, event.outcome()) {
            (Role::Fact, _) => {}
            (Role::Row, _) => {
                USAGE.iter().zip(event.usage()).try_for_each(|(label, value)| write_field(out, label, Written::Unsigned(value)))?
            }
            (Role::Span(_), Outcome { ns, result }) => {
                write_field(out, "ns", Written::Unsigned(ns))?;
                out.put(if result.is_none() { b" unfinished=1" } else { b"" })?;
                write_field(out, "result", Written::Signed(result.unwrap_or(0)))?;
            }
        }
        schema.fields.iter().try_for_each(|field| write_field(out, field.label, (field.written)(field.get(&event.parts.numbers))))
    }
}

#[inline(never)]
fn write_field(out: &mut impl Sink, label: &str, value: Written) -> fmt::Result {
    out.put(b" ")?;
    out.put(label.as_bytes())?;
    out.put(b"=")?;
    write_value(out, value)
}

#[inline(never)]
fn write_value(out: &mut impl Sink, value: Written) -> fmt::Result {
    let mut rest = match value {
        Written::Word(word) => return out.put(word.as_bytes()),
        Written::Unsigned(number) => number,
        Written::Signed(number @ 0..) => number.unsigned_abs(),
        Written::Signed(number) => out.put(b"-").map(|()| number.unsigned_abs())?,
    };
    let mut digits = [0; 20];
    let first = digits.iter_mut().rposition(|digit| {
        (*digit, rest) = (b'0' + (rest % 10) as u8, rest / 10);
        rest == 0
    });
    out.put(first.and_then(|first| digits.get(first..)).unwrap_or_default())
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
        gap.map_or(Ok(()), |Gap { under_ns, from, to }| write!(out, " lost_under_ns={under_ns} lost_from={from} lost_to={to}"))
    }
}
