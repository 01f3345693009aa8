// SPDX-License-Identifier: GPL-2.0

//! The lines of `/proc/boottrace/events`. Documentation/trace-format.rst describes them.

use crate::event::Stored;
use crate::kind::Number;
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
            }
        }
        Ok(())
    }
}
