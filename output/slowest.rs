// SPDX-License-Identifier: GPL-2.0

//! The end of the console dump: the slowest things of the shutdown, for someone with only a serial cable.

use crate::record::event::{Event, Stored, RECORD_MAX};
use crate::record::text::Seconds;
use crate::store::{phase::Phase, recorder::Recorder, spans, tables::TableId};
use crate::sys::{here, print::console};

/// Prints a heading and up to `count` lines. With nowhere to sort, it makes a pass for each.
pub(super) fn print(recorder: &Recorder, count: usize) {
    let now = here::now();
    let mut ceiling = (u64::MAX, u64::MAX);
    for line in 0..count {
        let mut slowest = None;
        for_each_span(recorder, now, |rank, _| slowest = slowest.max((rank < ceiling).then_some(rank)));
        let Some(slowest) = slowest else {
            return;
        };
        if line == 0 {
            console(format_args!("slowest:"));
        }
        let mut printed = false;
        for_each_span(recorder, now, |rank, span| {
            if rank == slowest && !core::mem::replace(&mut printed, true) {
                let note = if span.outcome().result.is_none() { " (unfinished)" } else { "" };
                console(format_args!("  {}  {span}{note}", Seconds(rank.0)));
            }
        });
        ceiling = slowest;
    }
}

/// Visits the shutdown's spans, each with its length and start.
fn for_each_span(recorder: &Recorder, now: u64, mut visit: impl FnMut((u64, u64), &Event<'_>)) {
    for &id in TableId::ALL.iter().filter(|id| id.takes_shutdown_spans()) {
        recorder.with_table(id, |table| {
            table.scan(table.tickets(), &mut [0; RECORD_MAX], |slot| {
                Stored::decode(slot).inspect(|span| visit((span.outcome().ns, span.origin.time), span));
            })
        });
    }
    let shutdown_start = recorder.phases.shutdown_start();
    recorder.for_each_open(|_, span| {
        // After a panic in another phase, what is open is from before the shutdown.
        let recent = span.origin.time >= recorder.phases.prelude_of(shutdown_start);
        if recent || spans::phase_of(span, shutdown_start) == Phase::Boot {
            visit((span.age(now), span.origin.time), span);
        }
    });
}
