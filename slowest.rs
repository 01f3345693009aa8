// SPDX-License-Identifier: GPL-2.0

//! The end of the console dump: the slowest things of the shutdown, for someone with only a serial cable.

use crate::event::{Stored, RECORD_MAX};
use crate::kind::UNFINISHED;
use crate::recorder::Recorder;
use crate::room::{Phase, Room};
use crate::spans::{self, Seconds, Subject};
use crate::sys::{print::console, task::Here};

const ROOMS: [Room; 4] = [Room::ShutdownSlow, Room::ShutdownStops, Room::ShutdownFileSystems, Room::ShutdownDevices];

/// Prints a heading and up to `count` lines. With nowhere to sort, it makes a pass for each.
pub(crate) fn print(recorder: &Recorder, count: usize) {
    let now = Here::now().origin.time;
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
                let note = if span.number(0) & UNFINISHED != 0 { " (unfinished)" } else { "" };
                console(format_args!("  {}  {}{note}", Seconds(rank.0), Subject(span)));
            }
        });
        ceiling = slowest;
    }
}

/// Visits the shutdown's spans, each with its length and start.
fn for_each_span(recorder: &Recorder, now: u64, mut visit: impl FnMut((u64, u64), &Stored<'_>)) {
    for room in ROOMS {
        recorder.with_table(room, |table| {
            table.scan(table.tickets(), &mut [0; RECORD_MAX], |slot| {
                Stored::decode(slot).inspect(|span| visit((span.number(0) & !UNFINISHED, span.origin.time), span));
            })
        });
    }
    let shutdown_start = recorder.shutdown_start.get();
    recorder.for_each_open(|_, span| {
        // After a panic in another phase, what is open is from before the shutdown.
        let recent = span.origin.time >= recorder.prelude_of(shutdown_start);
        if recent || spans::phase_of(span, shutdown_start) == Phase::Boot {
            visit((now.saturating_sub(span.origin.time), span.origin.time), span);
        }
    });
}
