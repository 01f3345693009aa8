// SPDX-License-Identifier: GPL-2.0

//! A reader's own copy of some tables, in time order.

use super::{phase::Phase, recorder::Recorder, spans, tables::TableId};
use crate::record::event::{Event, Stored, RECORD_MAX, RECORD_WORDS_MAX};
use crate::sys::{cpu, here, memory::reader_flags, vector, word::Word};
use crate::table::{copy_words, Record, SlotWriter, Tally};
use core::cmp::Reverse;
use kernel::prelude::*;

/// How full a table was.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub(crate) id: TableId,
    pub(crate) size: u64,
    pub(crate) tally: Tally,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    time: u64,
    /// Tables are copied newest first, so this settles the order where a coarse clock does not.
    offset: Reverse<u32>,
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
        let clearing = self.clearing.lock();
        snapshot.copy(self, tables)?;
        drop(clearing);
        snapshot.sort();
        Ok(snapshot)
    }

    /// Every table, and the spans that are still open, less what had ended before `since`.
    pub(crate) fn whole_snapshot(&self, since: u64) -> Result<Snapshot> {
        let clearing = self.clearing.lock();
        let (shutdown_start, shutting_down) = (self.phases.shutdown_start(), self.phase() == Phase::Shutdown);
        // Open spans first: one that ends meanwhile is then there twice, rather than not at all.
        let (mut snapshot, mut added, now) = (Snapshot { since, ..Snapshot::default() }, Ok(()), here::now());
        self.for_each_open(|_, span| {
            added = added.and_then(|()| snapshot.add_open(span, now, shutdown_start, shutting_down))
        });
        added?;
        snapshot.copy(self, TableId::ALL)?;
        drop(clearing);
        snapshot.sort();
        Ok(snapshot)
    }

    pub(crate) fn usage(&self) -> Result<KVec<Usage>> {
        let _clearing = self.clearing.lock();
        let mut usage = KVec::new();
        for &id in TableId::ALL {
            let table = self.table(id)?;
            usage.push(Usage { id, size: table.capacity(), tally: table.tally() }, GFP_KERNEL)?;
        }
        Ok(usage)
    }
}

impl Snapshot {
    /// Copies `tables`. The caller keeps them from being cleared meanwhile, and calls [`Self::sort`].
    fn copy(&mut self, recorder: &Recorder, tables: &[TableId]) -> Result {
        // Copying takes a while, so first fix where each table ends.
        let mut cuts = KVec::with_capacity(tables.len(), GFP_KERNEL)?;
        for &id in tables {
            let table = recorder.table(id)?;
            cuts.push((id, table.tickets(), table), GFP_KERNEL)?;
        }

        let mut copy = [0; RECORD_MAX];
        for (id, tickets, table) in cuts {
            let mut copied = Ok(());
            let tally = table.scan(tickets, &mut copy, |slot| {
                copied = copied.and_then(|()| self.add(id.plan().phase, slot));
            });
            copied?;
            self.tables.push(Usage { id, size: table.capacity(), tally }, GFP_KERNEL)?;
        }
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
        let offset = Reverse(self.records.len().try_into()?);
        self.entries.push(Entry { time: event.origin.time, offset, phase }, reader_flags())?;
        self.records.extend_from_slice(event.bytes, reader_flags())?;
        if self.entries.len() % 4096 == 0 {
            cpu::yield_now();
        }
        Ok(())
    }

    pub(super) fn sort(&mut self) {
        vector::sort(&mut self.entries);
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// From number `first` on.
    pub(crate) fn events(&self, first: usize) -> impl Iterator<Item = (Phase, Stored<'_>)> {
        self.entries.get(first..).unwrap_or_default().iter().filter_map(|entry| {
            cpu::yield_now();
            Some((entry.phase, Stored::decode(self.records.get(entry.offset.0 as usize..)?)?))
        })
    }
}
