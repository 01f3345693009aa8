// SPDX-License-Identifier: GPL-2.0

//! A reader's own copy of some tables, in time order.

use super::buffer::{in_parts, CHUNK};
use super::losses::{Gap, Losses};
use super::room::{patience, Growing};
use super::tables::{BufferId, Storage, TableId};
use super::{phase::Phase, recorder::Recorder, sorting, spans, thinning::FOR_EVER};
use crate::record::event::{Event, Stored, RECORD_MAX, RECORD_WORDS_MAX};
use crate::sys::{cpu, here, memory::reader_flags, params, vector, word::Word};
use crate::table::{copy_words, Record, SlotWriter, Tally};
use core::ops::Range;
use kernel::{prelude::*, sync::Arc};

/// How much of a buffer is read between two pauses, in words.
const STRIDE: u64 = 64 * CHUNK;

/// How full a table was.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub(crate) id: TableId,
    pub(crate) size: u64,
    pub(crate) tally: Tally,
    pub(crate) gap: Option<Gap>,
}

#[derive(Clone, Copy)]
struct Entry {
    time: u64,
    /// In words.
    offset: u32,
    phase: Phase,
}

#[derive(Default)]
pub(crate) struct Snapshot {
    /// What had ended before this time is left out.
    since: u64,
    records: KVVec<u8>,
    entries: KVVec<Entry>,
    pub(crate) tables: KVec<Usage>,
}

/// All of these sleep.
impl Recorder {
    pub(crate) fn snapshot(&self, tables: &[TableId]) -> Result<Snapshot> {
        let mut snapshot = Snapshot::default();
        let clearing = self.room.clearing.lock();
        snapshot.copy(self, tables)?;
        drop(clearing);
        snapshot.sort().map(|()| snapshot)
    }

    /// Every table, and the spans that are still open, less what had ended before `since`, which is 0 or the boot's end.
    pub(crate) fn whole_snapshot(&self, since: u64) -> Result<Snapshot> {
        let mut tables = KVec::new();
        for &id in TableId::ALL.iter().filter(|&&id| since == 0 || id != TableId::BootWaits) {
            tables.push(id, GFP_KERNEL)?;
        }
        let clearing = self.room.clearing.lock();
        let (shutdown_start, shutting_down) = (self.phases.shutdown_start(), self.phase() == Phase::Shutdown);
        let (mut snapshot, mut added, now) = (Snapshot { since, ..Snapshot::default() }, Ok(()), here::now());
        if since == 0 {
            // A vector that doubles as it fills would take up to three times the memory.
            let held = self.room.buffers.iter().filter_map(|cell| cell.get()).map(|growing| growing.held() as usize);
            let words = held.sum::<usize>() / 16 * 17;
            snapshot.records.reserve(8 * words, reader_flags())?;
            snapshot.entries.reserve(words / 5, reader_flags())?;
        }
        // Open spans first: one that ends meanwhile is then there twice, rather than not at all.
        self.for_each_open(|_, span| {
            added = added.and_then(|()| snapshot.add_open(span, now, shutdown_start, shutting_down))
        });
        added?;
        snapshot.copy(self, &tables)?;
        drop(clearing);
        snapshot.sort().map(|()| snapshot)
    }

    pub(crate) fn usage(&self) -> Result<KVec<Usage>> {
        let _clearing = self.room.clearing.lock();
        self.read(TableId::ALL, &mut |_, _| Ok(()))
    }

    /// Visits the records of `tables`: those of a fixed one newest first, and the others in the order of their
    /// buffers. The caller holds `clearing`.
    fn read(&self, tables: &[TableId], visit: &mut dyn FnMut(TableId, &[u8]) -> Result) -> Result<KVec<Usage>> {
        // Reading takes a while, so first fix where each table ends.
        let mut usages = KVec::with_capacity(tables.len(), GFP_KERNEL)?;
        let mut fixed = KVec::with_capacity(tables.len(), GFP_KERNEL)?;
        let mut buffers: [Option<(Range<u64>, Arc<Growing>)>; BufferId::ALL.len()] = Default::default();
        for &id in tables {
            fixed.push(self.table(id).ok().map(|table| (table.tickets(), table)), GFP_KERNEL)?;
            let index = id.plan().buffer().map_or(usize::MAX, BufferId::index);
            if let (Some(cut @ None), Some(cell)) = (buffers.get_mut(index), self.room.buffers.get(index)) {
                *cut = cell.get().map(|growing| (growing.buffer.held(), growing));
            }
        }

        let (mut used, mut visited) = ([0; TableId::ALL.len()], Ok(()));
        let mut is_whole = [true; BufferId::ALL.len()];
        let wanted = tables.iter().fold(0u64, |wanted, &id| wanted | (1 << id as u32));
        for ((held, growing), is_whole) in
            buffers.iter().zip(&mut is_whole).filter_map(|(cut, whole)| Some((cut.as_ref()?, whole)))
        {
            let mut wait = patience();
            for part in in_parts(held.clone(), STRIDE) {
                cpu::yield_now();
                *is_whole &= growing.buffer.scan(part, &mut wait, &mut |tag, record| {
                    let table = TableId::ALL.get(usize::from(tag)).zip(used.get_mut(usize::from(tag)));
                    if let Some((&id, used)) = table.filter(|(&id, _)| wanted & (1 << id as u32) != 0) {
                        *used += 1;
                        visited = visited.and_then(|()| visit(id, record));
                    }
                });
            }
        }

        for (&id, cut) in tables.iter().zip(fixed) {
            let mut usage = Usage { id, size: 0, tally: Tally::default(), gap: None };
            if let Storage::Fixed(capacity, _) = id.plan().storage {
                usage.size = capacity as u64;
            }
            if let Some((tickets, table)) = cut {
                usage.size = if id == TableId::Boot { params::table_size() as u64 } else { table.capacity() };
                usage.tally = table.scan(tickets, &mut [0; RECORD_MAX], |slot| {
                    visited = visited.and_then(|()| visit(id, slot));
                });
            }
            if let (Some(buffer), Some(losses)) = (id.plan().buffer(), self.room.losses.get(id as usize)) {
                let used = used.get(id as usize).copied().unwrap_or(0);
                let is_whole = is_whole.get(buffer.index()) == Some(&true);
                usage = Usage::of_growing(id, buffer, used, losses, is_whole);
            }
            usages.push(usage, GFP_KERNEL)?;
        }
        visited.map(|()| usages)
    }
}

impl Usage {
    /// Its size is what its buffer would hold of its longest records. If the buffer could not be read whole, the
    /// table may have lost anything.
    fn of_growing(id: TableId, buffer: BufferId, used: u64, losses: &Losses, is_whole: bool) -> Self {
        let size = Growing::holds(buffer).checked_div(id.plan().record_words as u64 + 1).unwrap_or(0).max(used);
        let dropped = losses.count() + u64::from(!is_whole);
        let gap = if is_whole { losses.gap() } else { Some(Gap { under_ns: FOR_EVER, from: 0, to: here::now() }) };
        Self { id, size, tally: Tally { used, dropped, overwritten: 0, cleared: losses.cleared() }, gap }
    }
}

impl Snapshot {
    /// Copies `tables`. The caller keeps them from being cleared meanwhile, and calls [`Self::sort`].
    fn copy(&mut self, recorder: &Recorder, tables: &[TableId]) -> Result {
        let mut newest_first = None;
        self.tables = recorder.read(tables, &mut |id, record| {
            if id.plan().buffer().is_none() {
                newest_first.get_or_insert(self.entries.len());
            }
            self.add(id.plan().phase, record)
        })?;
        // The sort keeps this order where a coarse clock gives two events the same time.
        newest_first.and_then(|start| self.entries.get_mut(start..)).into_iter().for_each(<[Entry]>::reverse);
        Ok(())
    }

    /// Adds a span as unfinished. Outside a shutdown, one that belongs to a shutdown is only a guess at one.
    pub(super) fn add_open(&mut self, span: &Event<'_>, now: u64, shutdown_start: u64, shutting_down: bool) -> Result {
        let phase = spans::phase_of(span, shutdown_start);
        if phase == Phase::Shutdown && !shutting_down {
            return Ok(());
        }
        let words: [Word; RECORD_WORDS_MAX] = Default::default();
        span.unfinished_at(now).encode(&mut SlotWriter::new(&words));
        let mut copy = [0; RECORD_MAX];
        copy_words(&words, &mut copy);
        self.add(phase, &copy)
    }

    pub(super) fn add(&mut self, phase: Phase, slot: &[u8]) -> Result {
        let event = Stored::decode(slot).ok_or(EIO)?;
        if event.end() < self.since {
            return Ok(());
        }
        let offset = (self.records.len() / 8).try_into()?;
        self.entries.push(Entry { time: event.origin.time, offset, phase }, reader_flags())?;
        self.records.extend_from_slice(event.bytes, reader_flags())?;
        if self.entries.len() % 4096 == 0 {
            cpu::yield_now();
        }
        Ok(())
    }

    pub(super) fn sort(&mut self) -> Result {
        let Some(&any) = self.entries.first() else {
            return Ok(());
        };
        let mut spare = vector::filled(any, self.entries.len()).ok_or(ENOMEM)?;
        sorting::sort_by_key(&mut self.entries, &mut spare, |entry| entry.time, cpu::yield_now);
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// From number `first` on.
    pub(crate) fn events(&self, first: usize) -> impl Iterator<Item = (Phase, Stored<'_>)> {
        self.entries
            .get(first..)
            .unwrap_or_default()
            .iter()
            .filter_map(|entry| Some((entry.phase, Stored::decode(self.records.get(8 * entry.offset as usize..)?)?)))
    }
}
