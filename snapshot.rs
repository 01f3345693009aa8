// SPDX-License-Identifier: GPL-2.0

//! A reader's own copy of some rooms, in time order.

use crate::event::{Stored, RECORD_MAX, RECORD_WORDS_MAX};
use crate::recorder::Recorder;
use crate::room::{Phase, Room};
use crate::spans;
use crate::sys::{self, memory::reader_flags, word::Word};
use crate::table::{copy_words, Record, SlotWriter, Tally};
use core::cmp::Reverse;
use kernel::prelude::*;

/// How full a room was.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub(crate) room: Room,
    pub(crate) size: u64,
    pub(crate) tally: Tally,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    time: u64,
    /// Rooms are copied newest first, so this settles the order where a coarse clock does not.
    offset: Reverse<u32>,
    phase: Phase,
}

#[derive(Default)]
pub(crate) struct Snapshot {
    records: KVVec<u8>,
    entries: KVVec<Entry>,
    pub(crate) rooms: KVec<Usage>,
}

impl Snapshot {
    /// Copies `rooms`. The caller keeps them from being cleared meanwhile, and calls [`Self::sort`].
    pub(crate) fn copy(&mut self, recorder: &Recorder, rooms: &[Room]) -> Result {
        // Copying takes a while, so first fix where each room ends.
        let mut cuts = KVec::with_capacity(rooms.len(), GFP_KERNEL)?;
        for &room in rooms {
            let table = recorder.table(room)?;
            cuts.push((room, table.tickets(), table), GFP_KERNEL)?;
        }

        let mut copy = [0; RECORD_MAX];
        for (room, tickets, table) in cuts {
            let mut copied = Ok(());
            let tally = table.scan(tickets, &mut copy, |slot| {
                copied = copied.and_then(|()| self.add(room.plan().phase, slot));
            });
            copied?;
            self.rooms.push(Usage { room, size: table.capacity(), tally }, GFP_KERNEL)?;
        }
        Ok(())
    }

    /// Adds a span as unfinished. Outside a shutdown, one that belongs to a shutdown is only a guess at one.
    pub(crate) fn add_open(&mut self, span: &Stored<'_>, now: u64, shutdown_start: u64, shutting_down: bool) -> Result {
        let phase = spans::phase_of(span, shutdown_start);
        if phase == Phase::Shutdown && !shutting_down {
            return Ok(());
        }
        let words: [Word; RECORD_WORDS_MAX] = Default::default();
        spans::unfinished(span, now, |event| event.encode(&mut SlotWriter::new(&words)));
        let mut copy = [0; RECORD_MAX];
        copy_words(&words, &mut copy);
        self.add(phase, &copy)
    }

    pub(crate) fn add(&mut self, phase: Phase, slot: &[u8]) -> Result {
        let event = Stored::decode(slot).ok_or(EIO)?;
        let offset = Reverse(self.records.len().try_into()?);
        self.entries.push(Entry { time: event.origin.time, offset, phase }, reader_flags())?;
        self.records.extend_from_slice(event.bytes, reader_flags())?;
        if self.entries.len() % 4096 == 0 {
            sys::yield_cpu();
        }
        Ok(())
    }

    pub(crate) fn sort(&mut self) {
        sys::sort(&mut self.entries);
    }

    pub(crate) fn events(&self) -> impl Iterator<Item = (Phase, Stored<'_>)> {
        self.entries.iter().filter_map(|entry| {
            sys::yield_cpu();
            Some((entry.phase, Stored::decode(self.records.get(entry.offset.0 as usize..)?)?))
        })
    }
}
