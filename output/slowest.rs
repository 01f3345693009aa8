// SPDX-License-Identifier: GPL-2.0

//! The end of the console dump: the slowest things of the shutdown, for someone with only a serial cable.

use crate::record::{event::Event, text::Seconds};
use crate::store::{phase::Phase, recorder::Recorder, spans};
use crate::sys::{here, print::console};

pub(super) const COUNT_MAX: usize = 5;

/// A span's length, its start and its thread.
type Rank = (u64, u64, u32);

/// Prints a heading and up to `count` lines. With nowhere to keep the spans, it makes a pass for each.
pub(super) fn print(recorder: &Recorder, count: usize) {
    let now = here::now();
    let mut slowest: [Option<Rank>; COUNT_MAX] = Default::default();
    for_each_span(recorder, now, &mut |rank, _| {
        if !slowest.contains(&Some(rank)) {
            let mut rank = Some(rank);
            slowest.iter_mut().for_each(|place| (*place, rank) = (rank.max(*place), rank.min(*place)));
        }
    });
    for (line, &slowest) in slowest.iter().flatten().take(count).enumerate() {
        if line == 0 {
            console(format_args!("slowest:"));
        }
        let mut printed = false;
        for_each_span(recorder, now, &mut |rank, span| {
            // One that was open may have ended since.
            if (rank.1, rank.2) == (slowest.1, slowest.2) && rank >= slowest && !core::mem::replace(&mut printed, true)
            {
                let note = if span.outcome().result.is_none() { " (unfinished)" } else { "" };
                console(format_args!("  {}  {span}{note}", Seconds(rank.0)));
            }
        });
    }
}

/// Visits the shutdown's spans.
fn for_each_span(recorder: &Recorder, now: u64, visit: &mut dyn FnMut(Rank, &Event<'_>)) {
    let shutdown_start = recorder.phases.shutdown_start();
    // After a panic in another phase, what there is is from before the shutdown.
    let is_recent = |span: &Event<'_>| span.origin.time >= recorder.phases.prelude_of(shutdown_start);
    recorder.for_each_ended_in_shutdown(|span| {
        if is_recent(span) {
            visit((span.outcome().ns, span.origin.time, span.origin.tid), span);
        }
    });
    recorder.for_each_open(|_, span| {
        if is_recent(span) || spans::phase_of(span, shutdown_start) == Phase::Boot {
            visit((span.age(now), span.origin.time, span.origin.tid), span);
        }
    });
}
