// SPDX-License-Identifier: GPL-2.0

//! The lines of `/proc/boottrace/events`. Documentation/trace-format.rst describes them.

use crate::record::event::{Event, Outcome};
use crate::record::schema::{Role, USAGE};
use crate::record::text::Quotable;
use crate::table::Tally;
use core::fmt::{self, Display};

/// The first line. Raise the version when a reader of the old one would get a trace wrong.
pub(crate) const FORMAT_LINE: &str = "boottrace-events 1";

/// An event's line, without its end.
pub(crate) struct EventLine<'a> {
    pub(crate) phase: &'static str,
    pub(crate) event: Event<'a>,
}

impl Display for EventLine<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { phase, event } = self;
        let (origin, schema) = (event.origin, event.kind.schema());
        write!(out, "{} {phase} {} {} {}", origin.time, origin.cpu, origin.tid, schema.label)?;
        if !schema.name.is_empty() {
            write!(out, " {}=\"{}\"", schema.name, Quotable(event.parts.name))?;
        }
        if !schema.text.is_empty() {
            write!(out, " {}=\"{}{}\"", schema.text, Quotable(event.parts.text), event.ellipsis())?;
        }
        match (schema.role, event.outcome()) {
            (Role::Fact, _) => {}
            (Role::Row, _) => {
                USAGE.iter().zip(event.usage()).try_for_each(|(label, value)| write!(out, " {label}={value}"))?
            }
            (Role::Span(_), Outcome { ns, result: Some(result) }) => write!(out, " ns={ns} result={result}")?,
            (Role::Span(_), Outcome { ns, result: None }) => write!(out, " ns={ns} unfinished=1 result=0")?,
        }
        schema.fields.iter().try_for_each(|field| {
            write!(out, " {}=", field.label)?;
            (field.show)(field.get(&event.parts.numbers), out)
        })
    }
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
