// SPDX-License-Identifier: GPL-2.0

//! The layout of reserved memory, which carries one boot's records over to the next.
//!
//! The region has two halves, each for one boot: a header, then *sections* of equal slots. Nothing in
//! it is trusted. Every slot starts with a *check word*, a checksum of the boot's id, the slot's position
//! and its record, so a slot that is damaged, torn, stale or out of place is passed over on its own.
//! No length or offset is ever read from the region: they all come from the layout.

use crate::record::event::{self, Event, Stored, RECORD_MAX, RECORD_WORDS_MAX};
use crate::sys::word::Word;
use crate::table::{copy_words, Record, SlotWriter};
use core::fmt::{self, Display};

const MAGIC: u64 = u64::from_le_bytes(*b"boottrac");
/// The magic, the layout, the address and the size, the boot (two words of id and two of time), a
/// checksum of those, how the boot's true id differs from that one, and the successor.
const HEADER_WORDS: usize = 12;
const TRUE_ID: usize = 9;

/// Mixes `words` into a checksum. It guards against accidents, not against someone who can write to RAM.
pub(crate) fn checksum(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0x243f_6a88_85a3_08d3, |sum, word| {
        let product = (sum ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (product ^ (product >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(32)
    })
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Boot {
    pub(crate) id: u128,
    /// When the module was loaded: in seconds since 1970, and on the boot's own clock.
    pub(crate) date: u64,
    pub(crate) loaded: u64,
}

/// What a header must agree with before anything else in its half is read.
#[derive(Clone, Copy)]
pub(crate) struct Expected {
    /// A checksum of the sections and of the kinds of record.
    pub(crate) layout: u64,
    pub(crate) physical_address: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum NothingRecovered {
    Blank,
    Damaged,
    Moved,
    OtherLayout,
    /// What is left is from before the last boot.
    Superseded,
    TooSmall,
    NoBootId,
    NoRegion,
}

impl Display for NothingRecovered {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Blank => "the reserved memory holds no trace: it is new, it moved, or RAM was cleared; `boottrace doctor` looks for the cause",
            Self::Damaged | Self::Superseded => "the last boot's header in the reserved memory is damaged",
            Self::Moved => "the reserved memory has moved or changed size since the last boot",
            Self::OtherLayout => "the reserved memory was written by another version of boottrace",
            Self::TooSmall => "the reserved memory is under 1 MiB; use reserve_mem=4M:32M:boottrace",
            Self::NoBootId => "the boot's id could not be read from procfs",
            Self::NoRegion => "no memory is reserved; add reserve_mem=4M:32M:boottrace to the kernel's command line",
        })
    }
}

/// One boot's part of the region.
#[derive(Clone, Copy)]
pub(crate) struct Half<'a>(&'a [Word]);

pub(crate) fn half(region: &[Word], second: bool) -> Half<'_> {
    let (first, rest) = region.split_at(region.len() / 2);
    Half(if second { rest.get(..first.len()).unwrap_or_default() } else { first })
}

/// How this boot shares the region with the last one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub(crate) second_half: bool,
    /// The module was loaded before in this boot, and its records are still there.
    pub(crate) resumed: bool,
    pub(crate) previous: Result<Boot, NothingRecovered>,
}

/// Picks the half for `boot`, and leaves the last boot's records alone in the other.
pub(crate) fn place(region: &[Word], expected: Expected, boot: Boot) -> Placement {
    let found = [false, true].map(|second| half(region, second).boot(expected));
    let own = |index: usize| matches!(found.get(index), Some(Ok(old)) if old.id == boot.id && old.loaded < boot.loaded);
    let last = |second: bool| {
        let old = (*found.get(usize::from(second)).ok_or(NothingRecovered::Blank)?)?;
        let successor = half(region, second).word(HEADER_WORDS - 1);
        let direct = successor == link(old.id, 0) || successor == link(old.id, boot.id);
        direct.then_some(old).ok_or(NothingRecovered::Superseded)
    };

    let resumed = own(0) || own(1);
    let second_half = if resumed { own(1) } else { last(false).is_ok() };
    let previous = last(!second_half).map_err(|reason| match last(second_half) {
        Err(other) => reason.max(other),
        Ok(_) => reason,
    });
    if !resumed {
        // From here on, no later boot takes the other half for the last one, whatever becomes of ours.
        let (other, own) = (half(region, !second_half), half(region, second_half));
        other.set(HEADER_WORDS - 1, link(previous.map_or(0, |old| old.id), boot.id));
        for (index, word) in own.header(expected, boot).into_iter().enumerate() {
            own.set(index, word);
        }
    }
    Placement { second_half, resumed, previous }
}

/// The word that says which boot came after `boot`, with 0 for none yet.
fn link(boot: u128, successor: u128) -> u64 {
    checksum([boot, successor].into_iter().flat_map(|id| [id as u64, (id >> 64) as u64]))
}

/// A run of slots in a half.
#[derive(Clone, Copy, Default, Debug)]
pub(crate) struct Section {
    start: usize,
    record_words: usize,
    pub(crate) slots: usize,
}

/// Lays sections out, as slots and words to a record, and shrinks those that may shrink if a half is too small.
pub(crate) fn lay_out<const N: usize>(half_words: usize, wanted: [(usize, usize, bool); N]) -> [Section; N] {
    let words = |shrinks: bool| -> usize {
        wanted.iter().filter(|section| section.2 == shrinks).map(|(slots, words, _)| slots * (words + 1)).sum()
    };
    let needed = words(true).max(1);
    let available = half_words.saturating_sub(HEADER_WORDS + words(false)).min(needed);
    let mut end = HEADER_WORDS;
    wanted.map(|(slots, record_words, shrinks)| {
        let section =
            Section { start: end, record_words, slots: if shrinks { slots * available / needed } else { slots } };
        end += section.slots * (record_words + 1);
        section
    })
}

impl<'a> Half<'a> {
    fn word(self, index: usize) -> u64 {
        self.0.get(index).map_or(0, Word::get)
    }

    fn set(self, index: usize, value: u64) {
        self.0.get(index).inspect(|word| word.set(value));
    }

    pub(crate) fn header_words(self) -> &'a [Word] {
        self.0.get(..HEADER_WORDS).unwrap_or_default()
    }

    /// Notes the id of a boot that was placed under a provisional one.
    pub(crate) fn name_boot(self, provisional: u128, id: u128) {
        self.set(TRUE_ID, (id ^ provisional) as u64);
        self.set(TRUE_ID + 1, ((id ^ provisional) >> 64) as u64);
    }

    pub(crate) fn true_id(self, boot: Boot) -> u128 {
        boot.id ^ u128::from(self.word(TRUE_ID)) ^ (u128::from(self.word(TRUE_ID + 1)) << 64)
    }

    fn header(self, expected: Expected, boot: Boot) -> [u64; HEADER_WORDS] {
        let (low, high, size) = (boot.id as u64, (boot.id >> 64) as u64, self.0.len() as u64);
        let mut header = [
            MAGIC,
            expected.layout,
            expected.physical_address,
            size,
            low,
            high,
            boot.date,
            boot.loaded,
            0,
            0,
            0,
            link(boot.id, 0),
        ];
        header[8] = checksum(header.into_iter().take(8));
        header
    }

    fn boot(self, expected: Expected) -> Result<Boot, NothingRecovered> {
        let words: [u64; 9] = core::array::from_fn(|index| self.word(index));
        let [magic, layout, address, size, low, high, date, loaded, sum] = words;
        match () {
            () if magic != MAGIC => Err(NothingRecovered::Blank),
            () if sum != checksum(words.into_iter().take(8)) => Err(NothingRecovered::Damaged),
            () if address != expected.physical_address || size != self.0.len() as u64 => Err(NothingRecovered::Moved),
            () if layout != expected.layout => Err(NothingRecovered::OtherLayout),
            () => Ok(Boot { id: (u128::from(high) << 64) | u128::from(low), date, loaded }),
        }
    }

    /// The position and the words of the slot that a section's record number `ticket` goes in.
    fn slot(self, section: Section, ticket: u32) -> Option<(u64, &'a [Word])> {
        let start = section.start + (ticket as usize).checked_rem(section.slots)? * (section.record_words + 1);
        Some((start as u64, self.0.get(start..=start + section.record_words)?))
    }

    /// Stores `event`, or empties the slot. Returns the words that changed.
    ///
    /// The check word comes from the writer's own copy, so two writers in one slot can only spoil it.
    pub(crate) fn write(self, boot: u128, section: Section, ticket: u32, event: Option<&Event<'_>>) -> &'a [Word] {
        let Some((position, slot @ [check_word, words @ ..])) = self.slot(section, ticket) else {
            return &[];
        };
        let Some(event) = event else {
            check_word.set(0);
            return slot.get(..1).unwrap_or_default();
        };
        let own: [Word; RECORD_WORDS_MAX] = Default::default();
        let own = own.get(..words.len()).unwrap_or_default();
        event.encode(&mut SlotWriter::new(own));
        words.iter().zip(own).for_each(|(word, own)| word.set(own.get()));
        check_word.set(check_word_for(boot, position, ticket, own.iter().map(Word::get)));
        slot
    }

    /// Visits a section's sound records, each with its ticket.
    pub(crate) fn read(self, boot: u128, section: Section, mut visit: impl FnMut(u32, Stored<'_>)) {
        let mut copy = [0; RECORD_MAX];
        for (position, slot) in (0..section.slots as u32).filter_map(|index| self.slot(section, index)) {
            let ([check_word, words @ ..], Some(copy)) = (slot, copy.get_mut(..section.record_words * 8)) else {
                return;
            };
            let found = check_word.get();
            copy_words(words, copy);
            let copied = (0..words.len()).filter_map(|index| event::word(copy, index));
            if found == check_word_for(boot, position, found as u32, copied) {
                Stored::decode(copy).inspect(|&event| visit(found as u32, event));
            }
        }
    }
}

/// The ticket in the low half, and a checksum in the high one that is never 0.
fn check_word_for(boot: u128, position: u64, ticket: u32, record: impl Iterator<Item = u64>) -> u64 {
    let sum = checksum([boot as u64, (boot >> 64) as u64, position, ticket.into()].into_iter().chain(record));
    ((sum | 1) << 32) | u64::from(ticket)
}
