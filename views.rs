// SPDX-License-Identifier: GPL-2.0

//! The texts that readers get: `log`, `events` and `stats`.

use crate::control::Control;
use crate::log::{self, Clock, Losses};
use crate::room::Phase;
use crate::snapshot::{Snapshot, Usage};
use crate::sys::{self, memory::Text, task::Here};
use crate::text::Quotable;
use crate::trace::{EventLine, TableLine, FORMAT_LINE};
use core::fmt::{self, Write};
use kernel::prelude::*;

pub(crate) fn log(control: &Control) -> Result<Text> {
    let phases: &[Phase] = match control.recorder.shutdown_start.get() {
        0 => &[Phase::Boot, Phase::Run],
        _ => &[Phase::Boot, Phase::Run, Phase::Shutdown],
    };
    let mut rooms = KVec::new();
    for phase in phases {
        rooms.extend_from_slice(phase.log_rooms(), GFP_KERNEL)?;
    }
    let snapshot = control.snapshot(&rooms)?;
    let (current, missed) = (control.recorder.phase(), control.probes().missed());
    Text::written_by(|out| {
        phases
            .iter()
            .try_for_each(|&phase| write_table(out, &snapshot, phase, if phase == current { missed } else { 0 }))
    })
}

fn write_table(out: &mut Text, snapshot: &Snapshot, phase: Phase, missed: u64) -> fmt::Result {
    writeln!(out, "\n\n{}", log::HEADER)?;
    let mut clock = Clock::default();
    for (_, event) in snapshot.events().filter(|&(of, _)| of == phase) {
        writeln!(out, "{}", clock.row(event))?;
    }
    writeln!(out, "{clock}")?;

    let mut losses = Losses { missed, ..Losses::default() };
    for usage in snapshot.rooms.iter().filter(|usage| usage.room.plan().phase == phase) {
        losses.add(&usage.tally);
    }
    if losses.any() {
        writeln!(out, "{losses}")?;
    }
    Ok(())
}

pub(crate) fn events(control: &Control) -> Result<Text> {
    let snapshot = control.whole_snapshot()?;
    let recorder = &control.recorder;
    Text::written_by(|out| {
        writeln!(out, "{FORMAT_LINE}")?;
        writeln!(
            out,
            "info kernel=\"{}\" phase={} now={} boot_end={} shutdown_start={} log_clock_offset={} reader={}",
            Quotable(sys::kernel_release()),
            recorder.phase().label(),
            Here::now().origin.time,
            recorder.boot_end.get(),
            recorder.shutdown_start.get(),
            recorder.log_clock_offset,
            Here::now().origin.tid,
        )?;
        control.for_each_miss(|hook, count| writeln!(out, "missed hook=\"{hook}\" count={count}"))?;
        control.for_each_skipped(|hook| writeln!(out, "skipped hook=\"{hook}\""))?;
        write_trace_body(out, &snapshot)
    })
}

/// The tables, the events and the last line of a trace.
pub(crate) fn write_trace_body(out: &mut Text, snapshot: &Snapshot) -> fmt::Result {
    for &Usage { room, size, tally } in &snapshot.rooms {
        writeln!(out, "{}", TableLine { name: room.plan().label, size, tally })?;
    }
    for (phase, event) in snapshot.events() {
        writeln!(out, "{}", EventLine { phase: phase.label(), event })?;
    }
    writeln!(out, "end")
}

pub(crate) fn stats(control: &Control) -> Result<Text> {
    let rooms = control.usage()?;
    Text::written_by(|out| {
        for Usage { room, size, tally } in rooms {
            let counts = [
                ("used", tally.used),
                ("size", size),
                ("dropped", tally.dropped),
                ("overwritten", tally.overwritten),
                ("cleared", tally.cleared),
            ];
            for (name, count) in counts {
                writeln!(out, "{}_{name} {count}", room.plan().label)?;
            }
        }
        control.for_each_miss(|hook, count| writeln!(out, "missed_{hook} {count}"))?;
        control.for_each_source(|source, armed| writeln!(out, "armed_{source} {}", u8::from(armed)))?;
        control.for_each_skipped(|hook| writeln!(out, "skipped_{hook} 1"))
    })
}
