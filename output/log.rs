// SPDX-License-Identifier: GPL-2.0

//! The log: the text of FreeBSD's boottrace(4).

use crate::record::event::Event;
use crate::record::text::{Escaped, Padded};
use crate::table::Tally;
use core::fmt::{self, Display};

pub(crate) const HEADER: &str = concat!(
    "CPU      msecs      delta process                  ",
    "event                                      PID CPUtime IBlks OBlks"
);

/// One row, without its line end.
pub(crate) struct Row<'a> {
    pub(crate) event: Event<'a>,
    pub(crate) msecs: u64,
    pub(crate) delta: u64,
}

impl Display for Row<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let event = &self.event;
        let [pid, cpu_ns, blocks_in, blocks_out] = event.usage();
        let centiseconds = cpu_ns / 10_000_000;
        write!(
            out,
            "{:3} {:10} {:10} {} {} {:5} {:4}.{:02} {:5} {:5}",
            event.origin.cpu,
            self.msecs,
            self.delta,
            Padded(Escaped(event.parts.name), 24),
            Padded(event, 40),
            pid,
            centiseconds / 100,
            centiseconds % 100,
            blocks_in,
            blocks_out,
        )
    }
}

/// Turns one table's events into rows. It shows as the table's footer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock {
    /// The `msecs` of the first row and of the latest.
    range: Option<(u64, u64)>,
}

impl Clock {
    pub(crate) fn row<'a>(&mut self, event: Event<'a>) -> Row<'a> {
        let msecs = event.origin.time / 1_000_000;
        let (first, previous) = self.range.unwrap_or((msecs, msecs));
        // The console gets rows unsorted, and two CPUs may have stored theirs in the other order.
        let msecs = msecs.max(previous);
        self.range = Some((first, msecs));
        Row { event, msecs, delta: msecs.saturating_sub(previous) }
    }
}

impl Display for Clock {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, last) = self.range.unwrap_or_default();
        write!(out, "Total measured time: {} msecs", last.saturating_sub(first))
    }
}

/// The line that follows the footer of a table that lost rows.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Losses {
    pub(crate) dropped: u64,
    pub(crate) overwritten: u64,
    /// Calls that a chosen probe could not see.
    pub(crate) missed: u64,
}

impl Losses {
    pub(crate) fn add(&mut self, tally: &Tally) {
        self.dropped = self.dropped.saturating_add(tally.dropped);
        self.overwritten = self.overwritten.saturating_add(tally.overwritten);
    }

    pub(crate) fn any(&self) -> bool {
        *self != Self::default()
    }
}

impl Display for Losses {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { dropped, overwritten, missed } = self;
        write!(out, "Lost events: {dropped} dropped, {overwritten} overwritten, {missed} missed")
    }
}
