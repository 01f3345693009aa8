// SPDX-License-Identifier: GPL-2.0

//! `log`: a table for each phase.

use super::log::{self, Clock, Losses};
use crate::sources::set::Sources;
use crate::store::{phase::Phase, recorder::Recorder, snapshot::Snapshot, tables::TableId};
use crate::sys::{cpu, memory::Text};
use core::fmt::{self, Write};
use kernel::prelude::*;

pub(crate) fn text(recorder: &Recorder, sources: &Sources) -> Result<Text> {
    let phases: &[Phase] = match recorder.phases.shutdown_start() {
        0 => &[Phase::Boot, Phase::Run],
        _ => &Phase::ALL,
    };
    let mut tables = KVec::new();
    for &phase in phases {
        tables.extend_from_slice(TableId::of_log(phase), GFP_KERNEL)?;
    }
    let snapshot = recorder.snapshot(&tables)?;
    let (current, missed) = (recorder.phase(), sources.probes.missed());
    Text::written_by(|out| {
        phases
            .iter()
            .try_for_each(|&phase| write_table(out, &snapshot, phase, if phase == current { missed } else { 0 }))
    })
}

fn write_table(out: &mut Text, snapshot: &Snapshot, phase: Phase, missed: u64) -> fmt::Result {
    writeln!(out, "\n\n{}", log::HEADER)?;
    let mut clock = Clock::default();
    for (_, event) in snapshot.events(0).filter(|&(of, _)| of == phase) {
        cpu::yield_now();
        writeln!(out, "{}", clock.row(*event))?;
    }
    writeln!(out, "{clock}")?;

    let mut losses = Losses { missed, ..Losses::default() };
    for usage in snapshot.tables.iter().filter(|usage| usage.id.plan().phase == phase) {
        losses.add(&usage.tally);
    }
    if losses.any() {
        writeln!(out, "{losses}")?;
    }
    Ok(())
}
