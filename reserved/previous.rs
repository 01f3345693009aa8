// SPDX-License-Identifier: GPL-2.0

//! `/proc/boottrace/previous`: the last boot, as a trace.

use super::region::{self, Boot, Half};
use super::{Keeper, HEARTBEAT_LANE, OPEN_LANE};
use crate::control::Control;
use crate::event::Stored;
use crate::room::{Phase, Room};
use crate::snapshot::{Snapshot, Usage};
use crate::sys::memory::Text;
use crate::table::Tally;
use crate::text::{Line, Quotable};
use crate::trace::FORMAT_LINE;
use crate::views;
use core::fmt::Write;
use kernel::prelude::*;

pub(crate) fn render(control: &Control) -> Result<Text> {
    let recorder = &control.recorder;
    match recorder
        .keeper
        .as_ref()
        .ok_or(recorder.why_no_keeper)
        .and_then(|keeper| Ok((keeper, keeper.tenancy.previous?)))
    {
        Ok((keeper, boot)) => recover(keeper, region::half(&keeper.memory, !keeper.tenancy.second_half), boot),
        Err(reason) => Text::written_by(|out| writeln!(out, "{FORMAT_LINE}\nnothing recovered: {reason}\nend")),
    }
}

/// The latest heartbeat.
#[derive(Default)]
struct Vitals {
    time: u64,
    phase: Line<8>,
    boot_end: u64,
    shutdown_start: u64,
    markers_dropped: [u64; 2],
}

fn recover(keeper: &Keeper, half: Half<'_>, boot: Boot) -> Result<Text> {
    let read = |lane: usize, visit: &mut dyn FnMut(u32, Stored<'_>) -> Result| {
        let mut result = Ok(());
        half.read(boot.id, *keeper.lanes.get(lane).ok_or(EINVAL)?, |ticket, event| {
            result = result.and_then(|()| visit(ticket, event));
        });
        result
    };

    let mut vitals = Vitals { phase: Line::joined(&[b"boot"]), ..Vitals::default() };
    read(HEARTBEAT_LANE, &mut |_, beat| {
        if beat.origin.time >= vitals.time {
            vitals = Vitals {
                time: beat.origin.time,
                phase: Line::joined(&[beat.text]),
                boot_end: beat.number(0),
                shutdown_start: beat.number(1),
                markers_dropped: [beat.number(2), beat.number(3)],
            };
        }
        Ok(())
    })?;

    let mut snapshot = Snapshot::default();
    let (mut now, mut damaged) = (vitals.time, 0);
    for (&room, lane) in Room::ALL.iter().zip(&keeper.lanes) {
        let (mut used, mut written) = (0, 0);
        read(room as usize, &mut |ticket, event| {
            used += 1;
            written = written.max(u64::from(ticket) + 1);
            now = now.max(event.origin.time);
            snapshot.add(room.plan().phase, event.bytes)
        })?;
        let size = lane.slots as u64;
        damaged += written.min(size).saturating_sub(used);
        let [boot_dropped, shutdown_dropped] = vitals.markers_dropped;
        let dropped = match room {
            Room::Boot => boot_dropped,
            Room::Shutdown => shutdown_dropped,
            _ => 0,
        };
        let tally = Tally { used, dropped, overwritten: written.saturating_sub(size), cleared: 0 };
        snapshot.rooms.push(Usage { room, size, tally }, GFP_KERNEL)?;
    }
    let shutting_down = *vitals.phase == *Phase::Shutdown.label().as_bytes();
    read(OPEN_LANE, &mut |_, span| snapshot.add_open(&span, now, vitals.shutdown_start, shutting_down))?;
    snapshot.sort();

    Text::written_by(|out| {
        let Vitals { phase, boot_end, shutdown_start, .. } = &vitals;
        let date = boot.date.saturating_sub(boot.loaded / 1_000_000_000);
        writeln!(out, "{FORMAT_LINE}")?;
        write!(out, "info boot_id={:032x} date={date} recovered=1 phase=\"{}\"", boot.id, Quotable(phase))?;
        writeln!(out, " now={now} boot_end={boot_end} shutdown_start={shutdown_start}")?;
        writeln!(out, "missed hook=\"damaged_records\" count={damaged}")?;
        views::write_trace_body(out, &snapshot)
    })
}
