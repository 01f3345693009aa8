// SPDX-License-Identifier: GPL-2.0

//! Prints the shutdown table on the console as the kernel stops.
//!
//! The reboot notifier prints the first rows, so that they are out before a driver can hang. The
//! console is still asynchronous then, and too many would overrun the kernel log; so the rest come
//! from the dumper, the last hook, where an orderly shutdown writes every line before the next.

use super::log::{self, Clock, Losses, Row};
use super::slowest;
use crate::record::event::{Stored, RECORD_MAX};
use crate::record::text::Line;
use crate::store::{phase::Phase, recorder::Recorder, tables::TableId};
use crate::sys::{kernel_log, lock::TryLock, params::Setting, print::console};
use crate::table::Found;
use kernel::time::{delay::udelay, Delta};

const NOTIFIER_ROWS_MAX: usize = 200;
/// Enough for one line, and for a whole emergency dump, at 9600 baud.
const LINE_MS_MAX: u32 = 200;
const DUMP_MS_MAX: u32 = 3000;

/// How many rows, and how many of the slowest things, to print. Seven more lines may surround them.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    rows: usize,
    slowest: usize,
}

pub(crate) const ORDERLY: Limits = Limits { rows: usize::MAX, slowest: slowest::COUNT_MAX };
/// At most 20 lines in all leave a panic's backtrace on the screen and in pstore.
pub(crate) const EMERGENCY: Limits = Limits { rows: 7, slowest: 3 };
pub(crate) const EMERGENCY_WITH_KTRACE: Limits = Limits { rows: 2, slowest: 2 };

const TABLES: &[TableId] = TableId::of_log(Phase::Shutdown);

#[derive(Default)]
pub(crate) struct Dump(TryLock<Progress>);

impl Dump {
    /// Prints the first rows, for the reboot notifier.
    pub(crate) fn begin(&self, recorder: &Recorder) {
        self.0.try_with(|progress| {
            progress.open();
            progress.advance(recorder, Reach::Rows(NOTIFIER_ROWS_MAX), |row| console(format_args!("{row}")));
        });
        recorder.sign(console);
    }

    /// Prints the rest, in any context. `missed` is what the chosen probes have missed.
    pub(crate) fn finish(&self, recorder: &Recorder, limits: Limits, missed: u64) {
        let finish = |progress: &mut Progress| Self::finish_from(progress, recorder, limits, missed);
        if self.0.try_with(finish).is_none() {
            // A panic stopped the notifier halfway.
            finish(&mut Progress::default());
        }
    }

    fn finish_from(progress: &mut Progress, recorder: &Recorder, limits: Limits, missed: u64) {
        progress.open();
        let mut waiting = 0usize;
        progress.clone().advance(recorder, Reach::End, |_| waiting += 1);
        let mut skip = waiting.saturating_sub(limits.rows);
        if skip > 0 {
            console(format_args!("({skip} earlier rows are not shown)"));
        }
        progress.advance(recorder, Reach::End, |row| match skip.checked_sub(1) {
            Some(fewer) => skip = fewer,
            None => console(format_args!("{row}")),
        });
        // Near the end, since pstore keeps only that.
        recorder.sign(console);
        console(format_args!("{}", progress.clock));

        let mut losses = Losses { missed, dropped: progress.unfinished, overwritten: 0 };
        for &id in TABLES {
            recorder.with_table(id, |table| losses.add(&table.tally()));
        }
        if losses.any() {
            console(format_args!("{losses}"));
        }
        slowest::print(recorder, limits.slowest);
    }
}

/// An emergency restart does not wait for a console's thread, and the kernel's own flush, where it
/// has one, gives up if that thread is in the middle of a line. So this waits while the thread gets on.
pub(crate) fn let_consoles_finish() {
    let end = kernel_log::end();
    let (mut backlog, mut idle_ms) = (u64::MAX, 0);
    for _ in 0..DUMP_MS_MAX {
        let left = kernel_log::backlog(end);
        idle_ms = if left < backlog { 0 } else { idle_ms + 1 };
        backlog = left;
        if backlog == 0 || idle_ms > LINE_MS_MAX {
            return;
        }
        udelay(Delta::from_millis(1));
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// Stop after about so many rows, or at one that is still being written.
    Rows(usize),
    /// Go to the end. A row that is still being written is lost: its CPU may have been stopped.
    End,
}

/// How far the table has been printed. It needs no allocation and no sorting.
#[derive(Clone, Default)]
struct Progress {
    opened: bool,
    /// The next ticket in each of the phase's tables.
    cursors: [u64; TABLES.len()],
    clock: Clock,
    /// The latest row if the threshold hid it: its record, `msecs` and `delta`.
    hidden: Option<(Line<RECORD_MAX>, u64, u64)>,
    unfinished: u64,
}

impl Progress {
    fn open(&mut self) {
        if !core::mem::replace(&mut self.opened, true) {
            match Setting::ShutdownTraceThreshold.get() {
                0 => console(format_args!("shutdown table")),
                threshold => console(format_args!("shutdown table (threshold {threshold} ms)")),
            }
            console(format_args!("{}", log::HEADER));
        }
    }

    /// Passes the rows that are due to `show`.
    fn advance(&mut self, recorder: &Recorder, reach: Reach, mut show: impl FnMut(&Row<'_>)) {
        let threshold = u64::from(Setting::ShutdownTraceThreshold.get());
        let mut copy = [0; RECORD_MAX];
        let mut shown = 0;
        while !matches!(reach, Reach::Rows(max) if shown >= max) {
            let Some(event) = self.next_event(recorder, reach, &mut copy) else {
                return;
            };
            let row = self.clock.row(*event);
            if row.delta < threshold {
                self.hidden = Some((Line::joined(&[event.bytes]), row.msecs, row.delta));
                continue;
            }
            if let Some((landmark, msecs, delta)) = self.hidden.take() {
                Stored::decode(&landmark).inspect(|event| show(&Row { event: **event, msecs, delta }));
                shown += 1;
            }
            show(&row);
            shown += 1;
        }
    }

    /// Takes the earliest of the events at the cursors.
    fn next_event<'a>(&mut self, recorder: &Recorder, reach: Reach, copy: &'a mut [u8]) -> Option<Stored<'a>> {
        let mut earliest = None;
        for (&id, cursor) in TABLES.iter().zip(&mut self.cursors) {
            let tickets = recorder.with_table(id, |table| table.tickets()).unwrap_or_default();
            *cursor = tickets.start.max(*cursor);
            while *cursor < tickets.end {
                let mut time = [0; 8];
                match recorder.with_table(id, |table| table.read(*cursor, &mut time))? {
                    Found::Record => {
                        let time = u64::from_le_bytes(time);
                        if earliest.as_ref().is_none_or(|&(best, _, _)| time < best) {
                            earliest = Some((time, id, cursor));
                        }
                        break;
                    }
                    Found::Unfinished if reach != Reach::End => return None,
                    Found::Unfinished => self.unfinished += 1,
                    Found::Dropped | Found::Overwritten => {}
                }
                *cursor += 1;
            }
        }
        let (_, id, cursor) = earliest?;
        recorder.with_table(id, |table| table.read(*cursor, copy));
        *cursor += 1;
        Stored::decode(copy)
    }
}
