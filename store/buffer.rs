// SPDX-License-Identifier: GPL-2.0

//! Records of any length, which any context may add with no lock, in memory that someone else adds ahead of need.
//!
//! # Terms
//!
//! A *position* counts words, and only grows. The records lie from `tail` to `head`, and there are zeroes
//! from `head` to `limit`. Positions go round a ring of *chunks*, whose memory is added in *extents* during
//! the first lap and stays until the buffer is dropped. A record is a *header*, with its length and a tag,
//! and then its words. None crosses into the next chunk: a chunk ends once the longest would not fit.
//!
//! A writer takes its words by moving `head`, fills them, and stores the header last. So a zero header below
//! `head` is a writer at work. Room is won back by moving the oldest chunk's worthwhile records to the head.
//!
//! # Ordering
//!
//! - (A) Raising `limit` releases and (B) a writer's look at it acquires, so the zeroes precede the record.
//! - (C) Storing a header releases and (D) loading it acquires, so a reader sees the whole record.
//! - (E) Moving `tail` releases and (F) whoever raises `limit` acquires it, which extends (A) to a reused chunk.

use crate::record::event::{RECORD_MAX, RECORD_WORDS_MAX};
use crate::sys::{extents::Extents, word::Word};
use crate::table::{copy_words, Record, SlotWriter};
use core::ops::Range;

pub(crate) const CHUNK: u64 = 512;
/// The first extents are this long. Later ones are each about an eighth of all before them.
const UNIT: u64 = 4 * CHUNK;
const EXTENTS: usize = 112;
pub(crate) const CAPACITY_MAX: u64 = UNIT << 16;

/// Who may use the last of the room.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Priority {
    Short,
    Long,
}

pub(crate) struct Buffer {
    head: Word,
    limit: Word,
    /// The `head` at which to ask for more room, or `u64::MAX` once someone has.
    alarm: Word,
    tail: Word,
    /// The words that have memory.
    backed: Word,
    capacity: u64,
    /// The words of the longest record, with its header.
    longest: u64,
    /// What each priority leaves free.
    reserves: [u64; 2],
    extents: Extents<EXTENTS>,
}

/// The extent that holds a word of the ring, and the words that it holds.
#[inline(always)]
fn extent_of(word: u64) -> (usize, Range<u64>) {
    let unit = word / UNIT;
    let shift = (u64::BITS - 4).saturating_sub(unit.leading_zeros());
    let step = unit >> shift;
    ((u64::from(shift) * 8 + step) as usize, (step << shift) * UNIT..((step + 1) << shift) * UNIT)
}

/// `positions` in parts of so many `words`. `step_by` can panic.
pub(crate) fn in_parts(positions: Range<u64>, words: u64) -> impl Iterator<Item = Range<u64>> {
    let starts = core::iter::successors(Some(positions.start), move |start| Some(start + words));
    starts.map(move |start| start..positions.end.min(start + words)).take_while(|part| !part.is_empty())
}

impl Buffer {
    /// It has no room until it is [`Self::extend`]ed. `capacity` and `longest` are in words.
    pub(crate) fn new(capacity: u64, longest: usize) -> Self {
        let longest = longest.min(RECORD_WORDS_MAX) as u64 + 1;
        let capacity = capacity.clamp(4 * CHUNK, CAPACITY_MAX).next_multiple_of(CHUNK);
        // Moving a chunk's records takes a little more than a chunk if they pack less well.
        let for_moving = 2 * CHUNK;
        Self {
            head: Word::new(0),
            limit: Word::new(0),
            alarm: Word::new(u64::MAX),
            tail: Word::new(0),
            backed: Word::new(0),
            capacity,
            longest,
            reserves: [for_moving + (capacity / 32).min(4 * CHUNK), for_moving],
            extents: Extents::new(),
        }
    }

    /// Adds a record of so many words. Returns false if there is no room for it.
    #[inline(always)]
    pub(crate) fn push(&self, tag: u8, words: usize, priority: Priority, record: &impl Record) -> bool {
        let [short, long] = self.reserves;
        self.push_leaving(if priority == Priority::Short { short } else { long }, tag, words, record)
    }

    #[inline(always)]
    fn push_leaving(&self, reserve: u64, tag: u8, words: usize, record: &impl Record) -> bool {
        let length = (words as u64 + 1).min(self.longest);
        let mut start = self.head.get();
        // (B)
        while start + reserve <= self.limit.get_acquire() {
            match self.head.swap_if(start, self.after(start, length)) {
                Ok(()) => {
                    if let Some([header, words @ ..]) = self.from(start).get(..length as usize) {
                        record.encode(&mut SlotWriter::new(words));
                        header.set_release((u64::from(tag) << 8) | length); // (C)
                    }
                    return true;
                }
                Err(current) => start = current,
            }
        }
        false
    }

    /// Returns true, once, when the room has run low.
    #[inline(always)]
    pub(crate) fn take_alarm(&self) -> bool {
        let due = self.head.get() >= self.alarm.get();
        if due {
            self.alarm.set(u64::MAX);
        }
        due
    }

    /// Where the record after one of `length` words at `start` begins.
    #[inline(always)]
    fn after(&self, start: u64, length: u64) -> u64 {
        if start % CHUNK + length + self.longest > CHUNK {
            (start | (CHUNK - 1)) + 1
        } else {
            start + length
        }
    }

    /// The words from a position to the end of its extent.
    #[inline(always)]
    fn from(&self, position: u64) -> &[Word] {
        let word = position.checked_rem(self.capacity).unwrap_or(0);
        let (index, words) = extent_of(word);
        self.extents.get(index).and_then(|extent| extent.get((word - words.start) as usize..)).unwrap_or_default()
    }

    /// The positions of the records.
    pub(crate) fn held(&self) -> Range<u64> {
        self.tail.get()..self.head.get()
    }

    /// Visits each record in `positions`, with its tag. At one that is still being written it calls `wait`, and
    /// if that returns false, it skips the rest of the chunk. Returns whether it skipped nothing.
    ///
    /// If it races with [`Self::sift_oldest`], it may miss records or see torn ones.
    pub(crate) fn scan(
        &self,
        positions: Range<u64>,
        wait: &mut dyn FnMut() -> bool,
        visit: &mut dyn FnMut(u8, &[u8]),
    ) -> bool {
        let (mut position, mut whole, mut copy) = (positions.start, true, [0; RECORD_MAX]);
        while position < positions.end {
            let words = self.from(position);
            let header = words.first().map_or(0, Word::get_acquire); // (D)
            let length = header & 0xff;
            if let Some([_, words @ ..]) = words.get(..length as usize) {
                copy_words(words, &mut copy);
                visit((header >> 8) as u8, copy.get(..8 * words.len()).unwrap_or_default());
                position = self.after(position, length);
            } else if !wait() {
                (position, whole) = (self.after(position, CHUNK), false);
            }
        }
        whole
    }

    /// The words that can be pushed before a short record is refused.
    pub(crate) fn room(&self) -> u64 {
        let [reserve, _] = self.reserves;
        self.limit.get().saturating_sub(self.head.get() + reserve)
    }

    /// Adds memory until there is room for `words`, or the ring is whole. Fails for lack of memory.
    /// One caller at a time; it sleeps.
    pub(crate) fn extend(&self, words: u64) -> Option<()> {
        while self.room() < words && self.backed.get() < self.capacity {
            let (index, extent) = extent_of(self.backed.get());
            let end = extent.end.min(self.capacity);
            self.extents.add(index, (end - extent.start) as usize)?;
            self.backed.set_release(end);
            self.raise_limit();
        }
        self.raise_limit();
        Some(())
    }

    fn raise_limit(&self) {
        let backed = self.backed.get_acquire();
        // (F), (A)
        self.limit.raise_to(if backed < self.capacity { backed } else { self.tail.get_acquire() + backed });
    }

    /// Sets the alarm for when `words` more have been pushed.
    pub(crate) fn set_alarm(&self, words: u64) {
        self.alarm.set(self.head.get() + words.min(self.room()));
    }

    /// Frees the oldest chunk, which a scan has found whole, unless the ring is not whole yet. One caller at a time.
    ///
    /// `visit` is given each record, and a function that moves it to the head or returns false for lack of room.
    pub(crate) fn sift_oldest(&self, mut visit: impl FnMut(u8, &[u8], &dyn Fn() -> bool)) -> bool {
        struct Moved<'a>(&'a [u8]);
        impl Record for Moved<'_> {
            fn encode(&self, slot: &mut SlotWriter<'_>) {
                slot.put_bytes(self.0);
            }
        }
        let tail = self.tail.get();
        if self.backed.get() < self.capacity || tail + CHUNK > self.head.get() {
            return false;
        }
        self.scan(tail..tail + CHUNK, &mut || false, &mut |tag, record| {
            visit(tag, record, &|| self.push_leaving(self.longest, tag, record.len() / 8, &Moved(record)));
        });
        self.from(tail).iter().take(CHUNK as usize).for_each(|word| word.set(0));
        self.tail.set_release(tail + CHUNK); // (E)
        self.raise_limit();
        true
    }
}
