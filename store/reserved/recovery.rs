// SPDX-License-Identifier: GPL-2.0

//! What the last boot left in reserved memory.

use super::mirror::{Mirror, HEARTBEAT_SECTION, LONG_SECTION, OPEN_SECTION};
use super::region::{self, Boot, NothingRecovered};
use crate::record::{event::Stored, kind::Kind, kind::PhaseChange, schema::Group};
use crate::store::snapshot::{Snapshot, Usage};
use crate::store::{losses::Gap, phase::Phase, recorder::Recorder, tables::TableId};
use crate::table::Tally;
use kernel::prelude::*;

pub(crate) struct Recovered {
    pub(crate) boot: Boot,
    pub(crate) phase: Phase,
    /// The latest time in any record.
    pub(crate) now: u64,
    pub(crate) boot_end: u64,
    pub(crate) shutdown_start: u64,
    /// Records that were written, and cannot be read.
    pub(crate) damaged: u64,
    pub(crate) snapshot: Snapshot,
}

impl Recorder {
    /// The size of the reserved memory in bytes, and its physical address.
    pub(crate) fn region(&self) -> Option<(usize, u64)> {
        self.mirror.as_deref().ok().map(|mirror| (size_of_val(&*mirror.memory), mirror.memory.physical_address))
    }

    /// The last boot, or why there is none. It sleeps.
    pub(crate) fn previous(&self) -> Result<Result<Recovered, NothingRecovered>> {
        let found = self.mirror.as_deref().map_err(|&reason| reason);
        match found.and_then(|mirror| Ok((mirror, mirror.placement.previous?))) {
            Ok((mirror, boot)) => recover(mirror, boot).map(Ok),
            Err(reason) => Ok(Err(reason)),
        }
    }
}

fn recover(mirror: &Mirror, boot: Boot) -> Result<Recovered> {
    let half = region::half(&mirror.memory, !mirror.placement.second_half);
    let read = |section: usize, visit: &mut dyn FnMut(u32, Stored<'_>) -> Result| {
        let mut result = Ok(());
        half.read(boot.id, *mirror.sections.get(section).ok_or(EINVAL)?, |ticket, event| {
            result = result.and_then(|()| visit(ticket, event));
        });
        result
    };

    let (mut now, mut phase) = (0, Phase::Boot);
    let mut last = PhaseChange { name: b"", boot_end: 0, shutdown_start: 0, boot_dropped: 0, shutdown_dropped: 0 };
    read(HEARTBEAT_SECTION, &mut |_, heartbeat| {
        if let Some(change) = heartbeat.fields::<PhaseChange<'_>>().filter(|_| heartbeat.origin.time >= now) {
            let PhaseChange { name, boot_end, shutdown_start, boot_dropped, shutdown_dropped } = change;
            (now, phase) = (heartbeat.origin.time, Phase::from_label(name).unwrap_or(phase));
            last = PhaseChange { name: b"", boot_end, shutdown_start, boot_dropped, shutdown_dropped };
        }
        Ok(())
    })?;

    let (mut snapshot, mut damaged) = (Snapshot::default(), 0);
    for (&id, section) in TableId::ALL.iter().zip(&mirror.sections) {
        let (mut used, mut written, mut oldest) = (0, 0, u64::MAX);
        read(id as usize, &mut |ticket, event| {
            used += 1;
            // Sleepers are not overwritten in the order of their times.
            oldest = oldest.min(if event.kind == Kind::Asleep { now } else { event.end() });
            written = written.max(u64::from(ticket) + 1);
            now = now.max(event.origin.time);
            snapshot.add(id.plan().phase, event.bytes)
        })?;
        let size = section.slots as u64;
        damaged += written.min(size).saturating_sub(used);
        let dropped = match id {
            TableId::Boot => last.boot_dropped,
            TableId::Shutdown => last.shutdown_dropped,
            _ => 0,
        };
        let tally = Tally { used, dropped, overwritten: written.saturating_sub(size), cleared: 0 };
        let gap = (tally.overwritten > 0 && used > 0 && id.plan().buffer().is_some()).then_some(Gap {
            under_ns: u64::MAX,
            from: 0,
            to: oldest,
        });
        snapshot.tables.push(Usage { id, size, tally, gap }, GFP_KERNEL)?;
    }
    let PhaseChange { boot_end, shutdown_start, .. } = last;
    read(LONG_SECTION, &mut |_, event| {
        let time = event.origin.time;
        let group = match event.kind {
            Kind::Wait if event.origin.tid == 1 => Group::InitWaits,
            Kind::Wait => Group::Waits,
            _ => Group::Tasks,
        };
        let phase = match () {
            () if shutdown_start != 0 && time >= shutdown_start => Phase::Shutdown,
            () if boot_end == 0 || time <= boot_end => Phase::Boot,
            () => Phase::Run,
        };
        // Its own section has it, unless that has been overwritten as far as this.
        let id = TableId::of(group, phase);
        let gap = id.and_then(|id| snapshot.tables.get(id as usize)?.gap);
        gap.filter(|gap| time < gap.to).map_or(Ok(()), |_| snapshot.add(phase, event.bytes))
    })?;
    read(OPEN_SECTION, &mut |_, span| snapshot.add_open(&span, now, shutdown_start, phase == Phase::Shutdown))?;
    snapshot.sort()?;
    Ok(Recovered {
        boot: Boot { id: half.true_id(boot), ..boot },
        phase,
        now,
        boot_end,
        shutdown_start,
        damaged,
        snapshot,
    })
}
