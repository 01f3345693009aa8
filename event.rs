// SPDX-License-Identifier: GPL-2.0

//! The record that every event is stored as.
//!
//! In words: the time, a header, the kind's numbers, its name, and its text. A slot that is too
//! short costs the end of the text, and the record says so.

use crate::kind::Kind;
use crate::table::{Record, SlotWriter};
use crate::text::{self, Line, ELLIPSIS};

/// The longest text, in bytes.
pub(crate) const TEXT_MAX: usize = 127;
/// The longest name, in bytes.
pub(crate) const NAME_MAX: usize = 48;
/// No record is longer than this many bytes.
pub(crate) const RECORD_MAX: usize = 8 * RECORD_WORDS_MAX;
pub(crate) const RECORD_WORDS_MAX: usize = 25;

/// The words of a record with so many numbers, and bytes of name and text.
pub(crate) const fn words(numbers: usize, name: usize, text: usize) -> usize {
    2 + numbers + name.div_ceil(8) + text.div_ceil(8)
}

/// A run of bits in the header.
struct Bits {
    shift: u32,
    width: u32,
}

impl Bits {
    #[inline(always)]
    const fn pack(&self, value: u64) -> u64 {
        (value & ((1 << self.width) - 1)) << self.shift
    }

    const fn unpack(&self, header: u64) -> u64 {
        (header >> self.shift) & ((1 << self.width) - 1)
    }
}

const TID: Bits = Bits { shift: 0, width: 24 };
const CPU: Bits = Bits { shift: 24, width: 16 };
const KIND: Bits = Bits { shift: 40, width: 8 };
const NAME_LEN: Bits = Bits { shift: 48, width: 8 };
const TEXT_LEN: Bits = Bits { shift: 56, width: 7 };
const CUT: Bits = Bits { shift: 63, width: 1 };

/// When and where something happened.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
#[repr(C)]
pub(crate) struct Origin {
    /// `CLOCK_MONOTONIC`, in nanoseconds.
    pub(crate) time: u64,
    pub(crate) cpu: u32,
    pub(crate) tid: u32,
}

/// An event on its way into a table.
pub(crate) struct Event<'a> {
    pub(crate) origin: Origin,
    pub(crate) kind: Kind,
    /// As many as the kind's schema has.
    pub(crate) numbers: &'a [u64],
    pub(crate) name: &'a [u8],
    pub(crate) text: &'a [u8],
}

impl Record for Event<'_> {
    #[inline(always)]
    fn encode(&self, slot: &mut SlotWriter<'_>) {
        let room = slot.bytes_left().saturating_sub(8 * words(self.numbers.len(), 0, 0));
        let mut name = self.name;
        if name.len() > room.min(NAME_MAX) {
            name = text::prefix(name, room.min(NAME_MAX));
        }
        let room = room.saturating_sub(name.len().wrapping_add(7) & !7).min(TEXT_MAX);
        let cut = self.text.len() > room;
        let mut text = self.text;
        if cut {
            text = text::prefix(text, room.saturating_sub(ELLIPSIS.len()));
        }

        slot.put(self.origin.time);
        slot.put(header(self.origin, self.kind, name.len(), text.len()) | CUT.pack(cut.into()));
        slot.put_all(self.numbers);
        slot.put_bytes(name);
        slot.put_bytes(text);
    }
}

#[inline(always)]
fn header(origin: Origin, kind: Kind, name: usize, text: usize) -> u64 {
    TID.pack(origin.tid.into())
        | CPU.pack(origin.cpu.into())
        | KIND.pack(kind as u64)
        | NAME_LEN.pack(name as u64)
        | TEXT_LEN.pack(text as u64)
}

/// A text of up to 80 bytes that is recorded again and again, and so is cut into words only once.
pub(crate) struct Label {
    words: [u64; 10],
    length: usize,
}

impl Label {
    pub(crate) fn new(text: &[u8]) -> Self {
        let mut words = [0; 10];
        for (index, &byte) in text.iter().enumerate() {
            if let Some(word) = words.get_mut(index / 8) {
                *word |= u64::from(byte) << (index % 8 * 8);
            }
        }
        Self { words, length: text.len().min(80) }
    }
}

/// The same record as an [`Event`] with a task's name and a [`Label`], in a third of the instructions.
pub(crate) struct Labelled<'a, const N: usize> {
    pub(crate) origin: Origin,
    pub(crate) kind: Kind,
    pub(crate) numbers: [u64; N],
    pub(crate) comm: [u8; 16],
    pub(crate) label: &'a Label,
}

impl<const N: usize> Record for Labelled<'_, N> {
    #[inline(always)]
    fn encode(&self, slot: &mut SlotWriter<'_>) {
        if slot.bytes_left() >= 8 * words(N, 16, 80) {
            let comm = u128::from_le_bytes(self.comm);
            slot.put_all(&[self.origin.time, header(self.origin, self.kind, 16, self.label.length)]);
            slot.put_all(&self.numbers);
            slot.put_all(&[comm as u64, (comm >> 64) as u64]);
            slot.put_all(&self.label.words);
        }
    }
}

/// An event read back from a table.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub(crate) origin: Origin,
    pub(crate) kind: Kind,
    numbers: &'a [u8],
    pub(crate) name: &'a [u8],
    pub(crate) text: &'a [u8],
    cut: bool,
    /// The part of the slot that the record fills.
    pub(crate) bytes: &'a [u8],
}

impl<'a> Stored<'a> {
    /// Reads the record at the start of `slot`, whatever its bytes are.
    pub(crate) fn decode(slot: &'a [u8]) -> Option<Self> {
        let header = word(slot, 1)?;
        let kind = Kind::from_number(KIND.unpack(header))?;
        let count = kind.schema().numbers.len();
        let name_len = NAME_LEN.unpack(header) as usize;
        let text_len = TEXT_LEN.unpack(header) as usize;
        let part = |word: usize, len: usize| slot.get(word * 8..word * 8 + len);

        // A task's name is stored as the kernel keeps it, with NULs up to 16 bytes.
        let mut name = part(words(count, 0, 0), name_len)?;
        while let [rest @ .., 0] = name {
            name = rest;
        }
        Some(Self {
            origin: Origin { time: word(slot, 0)?, cpu: CPU.unpack(header) as u32, tid: TID.unpack(header) as u32 },
            kind,
            numbers: part(2, count * 8)?,
            name,
            text: part(words(count, name_len, 0), text_len)?,
            cut: CUT.unpack(header) != 0,
            bytes: part(0, 8 * words(count, name_len, text_len))?,
        })
    }

    pub(crate) fn number(&self, index: usize) -> u64 {
        word(self.numbers, index).unwrap_or(0)
    }

    /// Runs `body` on the same event with some of its numbers replaced.
    pub(crate) fn amended<R>(&self, changes: &[(usize, u64)], body: impl FnOnce(&Event<'_>) -> R) -> R {
        let numbers: [u64; 6] = core::array::from_fn(|index| {
            changes.iter().find(|change| change.0 == index).map_or(self.number(index), |change| change.1)
        });
        let numbers = numbers.get(..self.numbers.len() / 8).unwrap_or_default();
        let dotted;
        let mut text = self.text;
        if self.cut {
            dotted = Line::<TEXT_MAX>::joined(&[text, ELLIPSIS.as_bytes()]);
            text = &dotted;
        }
        body(&Event { origin: self.origin, kind: self.kind, numbers, name: self.name, text })
    }

    /// What follows the text: dots if it was cut.
    pub(crate) fn ellipsis(&self) -> &'static str {
        if self.cut {
            ELLIPSIS
        } else {
            ""
        }
    }
}

/// The word at `index` of a copied record.
pub(crate) fn word(bytes: &[u8], index: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(index.checked_mul(8)?..)?.first_chunk()?))
}
