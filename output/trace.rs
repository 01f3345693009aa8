// SPDX-License-Identifier: GPL-2.0

//! `events`, `after_boot` and `previous`: this boot and the last one, as traces.

use super::trace_line::{write_event, EventLine, TableLine, FORMAT_LINE};
use crate::record::text::Quotable;
use crate::sources::set::Sources;
use crate::store::snapshot::{Snapshot, Usage};
use crate::store::{boot_id::BootId, recorder::Recorder, reserved::recovery::Recovered};
use crate::sys::document::{Document, Pieces};
use crate::sys::{cpu, here, memory::Text, system};
use core::fmt::{self, Write};
use kernel::prelude::*;

const LINES_IN_A_PIECE: usize = 256;

/// What had not ended before `since`.
pub(crate) fn current(recorder: &Recorder, sources: &Sources, since: u64) -> Result<Document> {
    let snapshot = recorder.whole_snapshot(since)?;
    let reader = here::origin();
    document(snapshot, |out| {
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
        sources.for_each_skipped(|hook| writeln!(out, "skipped hook=\"{hook}\""))
    })
}

pub(crate) fn previous(recorder: &Recorder) -> Result<Document> {
    // With this, the command can tell memory that has moved from memory that was cleared.
    let write_region = |out: &mut Text| {
        recorder.region().map_or(Ok(()), |(size, address)| writeln!(out, "info region={size}@{address:#x}"))
    };
    let Recovered { boot, phase, now, boot_end, shutdown_start, damaged, snapshot } = match recorder.previous()? {
        Ok(recovered) => recovered,
        Err(reason) => {
            let write = |out: &mut Text| {
                writeln!(out, "{FORMAT_LINE}\nnothing recovered: {reason}")?;
                write_region(out)?;
                writeln!(out, "end")
            };
            return Text::written_by(write).map(Document::from);
        }
    };
    document(snapshot, |out| {
        let date = boot.date.saturating_sub(boot.loaded / 1_000_000_000);
        writeln!(out, "{FORMAT_LINE}")?;
        write!(out, "info boot_id={} date={date} recovered=1 phase=\"{}\"", BootId(boot.id), phase.label())?;
        writeln!(out, " now={now} boot_end={boot_end} shutdown_start={shutdown_start}")?;
        write_region(out)?;
        writeln!(out, "missed hook=\"damaged_records\" count={damaged}")
    })
}

/// `write_head` writes all that comes before the tables.
fn document(snapshot: Snapshot, write_head: impl FnOnce(&mut Text) -> fmt::Result) -> Result<Document> {
    let head = Text::written_by(|out| {
        write_head(out)?;
        snapshot.tables.iter().try_for_each(|&Usage { id, size, tally, gap }| {
            writeln!(out, "{}", TableLine { name: id.plan().label, size, tally, gap })
        })
    })?;
    Document::new(Trace { head, snapshot })
}

struct Trace {
    head: Text,
    snapshot: Snapshot,
}

impl Pieces for Trace {
    fn write(&self, index: usize, out: &mut Text) -> Result<bool> {
        let first = index.saturating_mul(LINES_IN_A_PIECE);
        let Some(left) = self.snapshot.len().checked_sub(first) else {
            return Ok(false);
        };
        cpu::yield_now();
        if index == 0 {
            out.push(&self.head)?;
        }
        let mut line = EventLine::default();
        for (phase, event) in self.snapshot.events(first).take(LINES_IN_A_PIECE) {
            write_event(&mut line, phase.label(), &event);
            out.push(&line)?;
        }
        if left < LINES_IN_A_PIECE {
            out.push(b"end\n")?;
        }
        Ok(true)
    }
}
