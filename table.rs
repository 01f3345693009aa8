// SPDX-License-Identifier: GPL-2.0

//! A table of records that any context may write, NMIs included, with no lock and no allocation.
//!
//! # Terms
//!
//! A table is a row of equal *slots*: a state word, then the record's words. Each push takes the
//! next *ticket*, which selects slot `ticket % capacity`. Tickets are never reused; clearing only
//! moves `first`, the oldest ticket that counts.
//!
//! # States
//!
//! A state word is `(ticket + 1) << 2`, or 0 in a fresh slot, with these flags:
//!
//! | Flags         | Meaning                                                                   |
//! |---------------|---------------------------------------------------------------------------|
//! | none          | The slot holds that ticket's whole record.                                |
//! | `BUSY`        | That ticket's writer is filling the slot.                                 |
//! | `BUSY + VOID` | That ticket found an older writer still in the slot, and gave up.         |
//! | `VOID`        | The older writer has left. The slot is free and holds nothing worth reading. |
//!
//! Only the writer that set `BUSY` touches the record's words, and nobody ever waits for it.
//!
//! # Ordering
//!
//! - (A) The claim acquires and (B) the commit releases, so one writer's words precede the next's.
//! - (C) A reader's first look at the state acquires, and so sees the words that (B) published.
//! - (D) A release fence after the claim pairs with (E) an acquire fence after the reader's copy:
//!   a reader that copied any word of a later writer also sees its claim, and discards the copy.

use crate::sys::word::{acquire_fence, release_fence, Word};
use core::ops::{Deref, Range};

const BUSY: u64 = 1;
const VOID: u64 = 2;
const FLAGS: u64 = BUSY | VOID;

/// Something that a table can hold.
pub(crate) trait Record {
    /// Writes the record. Words past the end of the slot are left out.
    fn encode(&self, slot: &mut SlotWriter<'_>);
}

/// The unwritten words of a claimed slot.
pub(crate) struct SlotWriter<'a>(core::slice::Iter<'a, Word>);

impl<'a> SlotWriter<'a> {
    pub(crate) fn new(words: &'a [Word]) -> Self {
        Self(words.iter())
    }

    pub(crate) fn bytes_left(&self) -> usize {
        self.0.len() * 8
    }

    #[inline(always)]
    pub(crate) fn put(&mut self, value: u64) {
        if let Some(word) = self.0.next() {
            word.set(value);
        }
    }

    /// Writes all of `values` or, if they do not fit, none.
    #[inline(always)]
    pub(crate) fn put_all(&mut self, values: &[u64]) {
        if let Some(Self(words)) = self.take(values.len()) {
            words.zip(values).for_each(|(word, &value)| word.set(value));
        }
    }

    /// The next `count` words, or `None` if there are fewer. With a constant, writes to them need no further checks.
    #[inline(always)]
    pub(crate) fn take(&mut self, count: usize) -> Option<Self> {
        let (words, rest) = self.0.as_slice().split_at_checked(count)?;
        self.0 = rest.iter();
        Some(Self::new(words))
    }

    /// Writes `bytes`, padded with zeroes to a whole word.
    #[inline(always)]
    pub(crate) fn put_bytes(&mut self, bytes: &[u8]) {
        let mut left = bytes;
        while let Some((word, rest)) = left.split_first_chunk() {
            let Some(next) = self.0.next() else {
                return;
            };
            next.set(u64::from_le_bytes(*word));
            left = rest;
        }
        if !left.is_empty() {
            self.put(match bytes.last_chunk() {
                Some(last) => u64::from_le_bytes(*last) >> (64 - 8 * left.len()),
                None => left.iter().rfold(0, |word, &byte| (word << 8) | u64::from(byte)),
            });
        }
    }
}

/// Copies as many of `words` as fit into `bytes`.
pub(crate) fn copy_words(words: &[Word], bytes: &mut [u8]) {
    for (word, chunk) in words.iter().zip(bytes.chunks_exact_mut(8)) {
        chunk.copy_from_slice(&word.get().to_le_bytes());
    }
}

/// What a full table does with one more record.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum WhenFull {
    KeepOldest,
    Wrap,
}

/// What a reader found under a ticket.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Found {
    Record,
    /// Its writer has not finished.
    Unfinished,
    /// Its writer gave up.
    Dropped,
    /// A later ticket has the slot.
    Overwritten,
}

/// Where the records went. Once writers are idle, the counts add up to the number of pushes.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub(crate) struct Tally {
    pub(crate) used: u64,
    pub(crate) dropped: u64,
    pub(crate) overwritten: u64,
    /// Pushes, kept or not, that came before the last clearing.
    pub(crate) cleared: u64,
}

impl Tally {
    pub(crate) fn pushes(&self) -> u64 {
        [self.dropped, self.overwritten, self.cleared].into_iter().fold(self.used, u64::saturating_add)
    }
}

/// The table, in the zeroed words `M`.
///
/// Pushes may race with anything. A `scan` that races with `clear` may get a tally that does not add up.
pub(crate) struct Table<M> {
    memory: M,
    /// These two are narrow, so that the compiler knows that no slot's place overflows.
    record_words: u16,
    capacity: Divisor,
    when_full: WhenFull,
    first: Word,
    next: Word,
    refused: Word,
    cleared_without_ticket: Word,
}

impl<M: Deref<Target = [Word]>> Table<M> {
    /// The memory that `capacity` records of `record_words` need, in words.
    pub(crate) const fn words_for(capacity: usize, record_words: usize) -> usize {
        capacity.saturating_mul(record_words.saturating_add(1))
    }

    pub(crate) fn new(memory: M, record_words: usize, when_full: WhenFull) -> Self {
        let record_words = record_words.try_into().unwrap_or(u16::MAX);
        let capacity = (memory.len() / (usize::from(record_words) + 1)).try_into().unwrap_or(u32::MAX);
        Self {
            memory,
            record_words,
            capacity: Divisor::new(capacity),
            when_full,
            first: Word::new(0),
            next: Word::new(0),
            refused: Word::new(0),
            cleared_without_ticket: Word::new(0),
        }
    }

    pub(crate) fn capacity(&self) -> u64 {
        self.capacity.value.into()
    }

    /// The pushes that a full table has refused since it was last cleared.
    pub(crate) fn refused(&self) -> u64 {
        self.refused.get()
    }

    /// Adds a record, or counts it as lost. Returns false if the table is full and keeps its oldest.
    #[inline(always)]
    pub(crate) fn push(&self, record: &impl Record) -> bool {
        let Some(ticket) = self.take_ticket() else {
            self.refused.add(1);
            return false;
        };
        self.write(ticket, self.record_words, record);
        true
    }

    /// `push`, for a table that is known to wrap, and to have been made with these `record_words`.
    #[inline(always)]
    pub(crate) fn push_wrapping(&self, record_words: u16, record: &impl Record) {
        self.write(self.next.add(1), record_words, record);
    }

    #[inline(always)]
    fn write(&self, ticket: u64, record_words: u16, record: &impl Record) {
        if let Some((state, words)) = self.slot(ticket, record_words) {
            if claim(state, stamp(ticket) + BUSY) {
                release_fence(); // (D)
                record.encode(&mut SlotWriter::new(words));
                // A subtraction, because a later ticket may have changed the rest of the word.
                state.subtract_release(BUSY); // (B)
            }
        }
    }

    #[inline(always)]
    fn take_ticket(&self) -> Option<u64> {
        if self.when_full == WhenFull::Wrap {
            return Some(self.next.add(1));
        }
        let mut ticket = self.next.get();
        while ticket.saturating_sub(self.first.get()) < self.capacity() {
            match self.next.swap_if(ticket, ticket.wrapping_add(1)) {
                Ok(()) => return Some(ticket),
                Err(current) => ticket = current,
            }
        }
        None
    }

    #[inline(always)]
    fn slot(&self, ticket: u64, record_words: u16) -> Option<(&Word, &[Word])> {
        let slot_words = usize::from(record_words) + 1;
        let start = self.capacity.remainder(ticket) as usize * slot_words;
        self.memory.get(start..start + slot_words)?.split_first()
    }

    /// The tickets whose records may still be here, oldest first.
    pub(crate) fn tickets(&self) -> Range<u64> {
        let next = self.next.get();
        self.first.get().max(next.saturating_sub(self.capacity()))..next
    }

    /// Copies the start of a ticket's record into `copy`, which means nothing unless it was found.
    pub(crate) fn read(&self, ticket: u64, copy: &mut [u8]) -> Found {
        let Some((state, words)) = self.slot(ticket, self.record_words) else {
            return Found::Dropped;
        };
        let whole = stamp(ticket);
        let seen = state.get_acquire(); // (C)
        if seen > whole | FLAGS {
            return Found::Overwritten;
        }
        if seen >= whole | VOID {
            return Found::Dropped;
        }
        if seen != whole {
            return Found::Unfinished;
        }
        copy_words(words, copy);
        acquire_fence(); // (E)
        if state.get() == whole {
            Found::Record
        } else {
            Found::Overwritten
        }
    }

    /// Visits `tickets`, newest first, through the buffer `copy`.
    ///
    /// In that order, writers that overtake the reader cost it the oldest records, never the middle.
    pub(crate) fn scan(&self, tickets: Range<u64>, copy: &mut [u8], mut visit: impl FnMut(&[u8])) -> Tally {
        let first = self.first.get();
        let mut tally = Tally {
            used: 0,
            dropped: self.refused.get(),
            overwritten: tickets.start.saturating_sub(first),
            cleared: first.saturating_add(self.cleared_without_ticket.get()),
        };
        for ticket in tickets.rev() {
            match self.read(ticket, copy) {
                Found::Record => {
                    tally.used += 1;
                    visit(copy);
                }
                Found::Unfinished => {}
                Found::Dropped => tally.dropped += 1,
                Found::Overwritten => {
                    tally.overwritten = ticket.saturating_sub(first).saturating_add(1);
                    break;
                }
            }
        }
        tally
    }

    pub(crate) fn tally(&self) -> Tally {
        self.scan(self.tickets(), &mut [], |_| {})
    }

    /// Counts `pushes` as cleared, in a table that takes another's place.
    pub(crate) fn inherit(&self, pushes: u64) {
        self.cleared_without_ticket.add(pushes);
    }

    /// Forgets every record and every loss so far.
    pub(crate) fn clear(&self) {
        self.cleared_without_ticket.add(self.refused.take());
        self.first.set(self.next.get());
    }
}

#[inline(always)]
fn stamp(ticket: u64) -> u64 {
    ticket.wrapping_add(1) << 2
}

/// A capacity that tickets can be divided by with two multiplications.
pub(crate) struct Divisor {
    value: u32,
    /// 2^64 / `value`, rounded up.
    reciprocal: u64,
}

impl Divisor {
    pub(crate) fn new(value: u32) -> Self {
        Self { value, reciprocal: u64::MAX.checked_div(value.into()).unwrap_or(0).wrapping_add(1) }
    }

    /// Rounding makes it skip a slot, at most once in 2^64 / `value` tickets. That overwrites the oldest record one
    /// push early, and a reader counts it as it does any other.
    #[inline(always)]
    pub(crate) fn remainder(&self, ticket: u64) -> u32 {
        ((u128::from(ticket.wrapping_mul(self.reciprocal)) * u128::from(self.value)) >> 64) as u32
    }
}

/// Sets the state to `busy`, unless a later ticket has the slot or an earlier writer is still inside.
#[inline(always)]
fn claim(state: &Word, busy: u64) -> bool {
    let mut seen = state.get();
    // One attempt is nearly always enough, and on its own it is half as long as a turn of the loop.
    if seen < busy && state.swap_if(seen & !BUSY, busy).is_ok() {
        return true; // (A)
    }
    rarely();
    while seen < busy {
        let free = seen & BUSY == 0;
        match state.swap_if(seen, if free { busy } else { busy | VOID }) {
            Ok(()) => return free, // (A)
            Err(current) => seen = current,
        }
    }
    false
}

/// Tells the compiler to keep the branch that calls it out of the way.
#[cold]
#[inline(always)]
pub(crate) fn rarely() {}
