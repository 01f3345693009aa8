// SPDX-License-Identifier: GPL-2.0

//! The lines of `/proc/boottrace/events`. Documentation/trace-format.rst describes them.

use crate::event::Stored;
use crate::kind::{Field, Kind, Number, UNFINISHED};
use crate::table::Tally;
use crate::text::Quotable;
use core::fmt::{self, Display};

/// The first line. Raise the version when a reader of the old one would get a trace wrong.
pub(crate) const FORMAT_LINE: &str = "boottrace-events 1";

/// An event's line, without its end.
pub(crate) struct EventLine<'a> {
    pub(crate) phase: &'static str,
    pub(crate) event: Stored<'a>,
}

impl Display for EventLine<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { phase, event } = self;
        let (origin, schema) = (event.origin, event.kind.schema());
        write!(out, "{} {phase} {} {} {}", origin.time, origin.cpu, origin.tid, schema.label)?;
        if !schema.name.is_empty() {
            write!(out, " {}=\"{}\"", schema.name, Quotable(event.name))?;
        }
        if !schema.text.is_empty() {
            write!(out, " {}=\"{}{}\"", schema.text, Quotable(event.text), event.ellipsis())?;
        }
        for (index, number) in schema.numbers.iter().enumerate() {
            let value = event.number(index);
            match number {
                Number::Unsigned(label) => write!(out, " {label}={value}")?,
                Number::Signed(label) => write!(out, " {label}={}", value as i64)?,
                Number::Elapsed if value & UNFINISHED != 0 => write!(out, " ns={} unfinished=1", value & !UNFINISHED)?,
                Number::Elapsed => write!(out, " ns={value}")?,
                Number::KindOf(label) => {
                    write!(out, " {label}={}", Kind::from_number(value).map_or("unknown", |kind| kind.schema().label))?
                }
                Number::Packed(fields) => write_fields(out, fields, value)?,
            }
        }
        Ok(())
    }
}

fn write_fields(out: &mut fmt::Formatter<'_>, fields: &[Field], mut word: u64) -> fmt::Result {
    for Field { label, bits, names } in fields {
        let value = word & ((1 << bits) - 1);
        word >>= bits;
        match names.get(value as usize) {
            Some(name) => write!(out, " {label}={name}")?,
            None => write!(out, " {label}={value}")?,
        }
    }
    Ok(())
}

/// The line that says how full a table was, without its end.
pub(crate) struct TableLine {
    pub(crate) name: &'static str,
    pub(crate) size: u64,
    pub(crate) tally: Tally,
}

impl Display for TableLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, size, tally: Tally { used, dropped, overwritten, .. } } = self;
        write!(out, "table name={name} used={used} size={size} dropped={dropped} overwritten={overwritten}")
    }
}
