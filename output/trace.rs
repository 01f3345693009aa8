// SPDX-License-Identifier: GPL-2.0

//! `events` and `previous`: this boot and the last one, as traces.

use super::trace_line::{EventLine, TableLine, FORMAT_LINE};
use crate::record::text::Quotable;
use crate::sources::set::Sources;
use crate::store::snapshot::{Snapshot, Usage};
use crate::store::{recorder::Recorder, reserved::recovery::Recovered};
use crate::sys::{here, memory::Text, system};
use core::fmt::{self, Write};
use kernel::prelude::*;

pub(crate) fn current(recorder: &Recorder, sources: &Sources) -> Result<Text> {
    let snapshot = recorder.whole_snapshot()?;
    let reader = here::origin();
    Text::written_by(|out| {
        writeln!(out, "{FORMAT_LINE}")?;
        write!(
            out,
            "info kernel=\"{}\" phase={} now={} boot_end={} shutdown_start={} log_clock_offset={} reader={}",
            Quotable(system::release()),
            recorder.phase().label(),
            reader.time,
            recorder.phases.boot_end(),
            recorder.phases.shutdown_start(),
            recorder.clock_offsets.log,
            reader.tid,
        )?;
        writeln!(out, " trace_clock_offset={}", recorder.clock_offsets.trace)?;
        sources.for_each_miss(|hook, count| writeln!(out, "missed hook=\"{hook}\" count={count}"))?;
        sources.for_each_skipped(|hook| writeln!(out, "skipped hook=\"{hook}\""))?;
        write_body(out, &snapshot)
    })
}

pub(crate) fn previous(recorder: &Recorder) -> Result<Text> {
    let Recovered { boot, phase, now, boot_end, shutdown_start, damaged, snapshot } = match recorder.previous()? {
        Ok(recovered) => recovered,
        Err(reason) => return Text::written_by(|out| writeln!(out, "{FORMAT_LINE}\nnothing recovered: {reason}\nend")),
    };
    Text::written_by(|out| {
        let date = boot.date.saturating_sub(boot.loaded / 1_000_000_000);
        writeln!(out, "{FORMAT_LINE}")?;
        write!(out, "info boot_id={:032x} date={date} recovered=1 phase=\"{}\"", boot.id, phase.label())?;
        writeln!(out, " now={now} boot_end={boot_end} shutdown_start={shutdown_start}")?;
        writeln!(out, "missed hook=\"damaged_records\" count={damaged}")?;
        write_body(out, &snapshot)
    })
}

/// The tables, the events and the last line.
fn write_body(out: &mut Text, snapshot: &Snapshot) -> fmt::Result {
    for &Usage { id, size, tally } in &snapshot.tables {
        writeln!(out, "{}", TableLine { name: id.plan().label, size, tally })?;
    }
    for (phase, event) in snapshot.events() {
        writeln!(out, "{}", EventLine { phase: phase.label(), event: *event })?;
    }
    writeln!(out, "end")
}
