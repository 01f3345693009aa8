// SPDX-License-Identifier: GPL-2.0

//! The record that every event is stored as.
//!
//! In words: the time, a header, the kind's numbers, its name, and its text. A slot that is too
//! short costs the end of the text, and the record says so.

use super::field::{Value, NUMBERS_MAX};
use super::kind::{Fields, Kind, Parts, Work};
use super::schema::{Role, USAGE};
use super::text::{self, Line, Shown, ELLIPSIS};
use crate::sys::origin::Origin;
use crate::table::{Record, SlotWriter};
use core::fmt::{self, Display};
use core::ops::Deref;

/// The longest text, name, task's name and [`Label`], in bytes.
pub(crate) const TEXT_MAX: usize = 127;
pub(crate) const NAME_MAX: usize = 48;
pub(crate) const COMM: usize = 16;
pub(crate) const LABEL_MAX: usize = 80;
/// The name of a stall that has no text, as a unit's has none, may fill the slot.
pub(crate) const LONE_NAME_MAX: usize = 8 * (SPAN_WORDS - words(Kind::Stall.schema().words, 0, 0));

/// No slot is longer than this.
pub(crate) const RECORD_WORDS_MAX: usize = 25;
pub(crate) const RECORD_MAX: usize = 8 * RECORD_WORDS_MAX;
/// A slot that any span fits in.
pub(crate) const SPAN_WORDS: usize = words(4, COMM, TEXT_MAX);

/// In a span's length: it had not ended by then.
const UNFINISHED: u64 = 1 << 63;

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
    const fn largest(&self) -> u64 {
        (1 << self.width) - 1
    }

    #[inline(always)]
    const fn pack(&self, value: u64) -> u64 {
        (value & self.largest()) << self.shift
    }

    const fn unpack(&self, header: u64) -> u64 {
        (header >> self.shift) & self.largest()
    }
}

pub(crate) const TID_BITS: u32 = 24;
pub(crate) const CPU_BITS: u32 = 16;

const TID: Bits = Bits { shift: 0, width: TID_BITS };
const CPU: Bits = Bits { shift: 24, width: CPU_BITS };
const KIND: Bits = Bits { shift: 40, width: Kind::BITS };
const NAME_LEN: Bits = Bits { shift: 48, width: 8 };
const TEXT_LEN: Bits = Bits { shift: 56, width: 7 };
const CUT: Bits = Bits { shift: 63, width: 1 };

const _: () = {
    assert!(TID.width <= CPU.shift && CPU.shift + CPU.width <= KIND.shift && KIND.shift + KIND.width <= NAME_LEN.shift);
    assert!(NAME_MAX as u64 <= NAME_LEN.largest() && TEXT_MAX as u64 <= TEXT_LEN.largest());
    assert!(LONE_NAME_MAX as u64 <= NAME_LEN.largest() && LONE_NAME_MAX <= NAME_MAX + TEXT_MAX);
    assert!(LABEL_MAX % 8 == 0 && LABEL_MAX <= TEXT_MAX && SPAN_WORDS <= RECORD_WORDS_MAX);
};

/// An event of any kind.
#[derive(Clone, Copy)]
pub(crate) struct Event<'a> {
    pub(crate) origin: Origin,
    pub(crate) kind: Kind,
    pub(crate) parts: Parts<'a>,
    /// The end of the text is missing.
    cut: bool,
}

/// How a span ended, or how far it had got.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Outcome {
    pub(crate) ns: u64,
    /// `None` if it had not ended by then.
    pub(crate) result: Option<i64>,
}

impl<'a> Event<'a> {
    /// A fact.
    #[inline(always)]
    pub(crate) fn new<F: Fields<'a>>(origin: Origin, fields: F) -> Self {
        const { assert!(matches!(F::KIND.schema().role, Role::Fact), "this kind is a row or a span") };
        Self::of(F::KIND, origin, fields.to_parts())
    }

    /// A row of the log. The usage is that of [`USAGE`].
    #[inline(always)]
    pub(crate) fn row<F: Fields<'a>>(origin: Origin, usage: [u64; USAGE.len()], fields: F) -> Self {
        const { assert!(matches!(F::KIND.schema().role, Role::Row), "this kind is no row") };
        Self::of(F::KIND, origin, fields.to_parts()).starting_with(usage)
    }

    /// A span that has just begun.
    #[inline(always)]
    pub(crate) fn span<F: Fields<'a>>(origin: Origin, fields: F) -> Self {
        const { assert!(matches!(F::KIND.schema().role, Role::Span(_)), "this kind is no span") };
        Self::of(F::KIND, origin, fields.to_parts()).unfinished_at(origin.time)
    }

    #[inline(always)]
    pub(crate) fn of(kind: Kind, origin: Origin, parts: Parts<'a>) -> Self {
        Self { origin, kind, parts, cut: false }
    }

    #[inline(always)]
    fn starting_with<const N: usize>(mut self, numbers: [u64; N]) -> Self {
        if let Some(start) = self.parts.numbers.first_chunk_mut() {
            *start = numbers;
        }
        self
    }

    /// Its fields, if it is of that kind.
    pub(crate) fn fields<F: Fields<'a>>(&self) -> Option<F> {
        (self.kind == F::KIND).then(|| F::from_parts(&self.parts))
    }

    /// A row's usage.
    pub(crate) fn usage(&self) -> [u64; USAGE.len()] {
        self.parts.numbers.first_chunk().copied().unwrap_or_default()
    }

    /// A span's outcome.
    pub(crate) fn outcome(&self) -> Outcome {
        let [length, result, ..] = self.parts.numbers;
        Outcome { ns: length & !UNFINISHED, result: (length & UNFINISHED == 0).then_some(result as i64) }
    }

    /// When a span or a work item ended. For any other event it is its time.
    pub(crate) fn end(&self) -> u64 {
        let is_span = matches!(self.kind.schema().role, Role::Span(_));
        self.completed().saturating_add(if is_span { self.outcome().ns } else { 0 })
    }

    /// Its time, except that a work item's is its end, as that of the waits beside it is.
    pub(crate) fn completed(&self) -> u64 {
        self.origin.time.saturating_add(self.fields::<Work>().map_or(0, |work| work.ns))
    }

    /// The same span, ended at `time`.
    pub(crate) fn ended_at(self, time: u64, result: i64) -> Self {
        self.starting_with([self.age(time), result as u64])
    }

    /// The same span, still open at `time`.
    #[inline(always)]
    pub(crate) fn unfinished_at(self, time: u64) -> Self {
        self.starting_with([self.age(time) | UNFINISHED, 0])
    }

    #[inline(always)]
    pub(crate) fn age(&self, now: u64) -> u64 {
        now.saturating_sub(self.origin.time)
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

/// A row or a span in the words of its declaration. Any other kind is its text.
impl Display for Event<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, text) = (Shown::new(self.parts.name, ""), Shown::new(self.parts.text, self.ellipsis()));
        match self.kind.schema().describe {
            Some(describe) => describe(out, name, text, self.origin.tid, &self.parts.numbers),
            None => text.fmt(out),
        }
    }
}

impl Record for Event<'_> {
    #[inline(never)]
    fn encode(&self, slot: &mut SlotWriter<'_>) {
        Inlined(self, self.kind).encode(slot);
    }
}

/// An event whose encoding is compiled into a caller that runs often enough to be worth the space.
/// Its kind is given again, since the compiler makes much shorter code where that is a constant.
pub(crate) struct Inlined<'a>(pub(crate) &'a Event<'a>, pub(crate) Kind);

impl Inlined<'_> {
    #[inline(always)]
    fn name_max(&self) -> usize {
        if matches!(self.1, Kind::Stall) && self.0.parts.text.is_empty() {
            LONE_NAME_MAX
        } else {
            NAME_MAX
        }
    }

    /// The words that hold all of it.
    #[inline(always)]
    pub(crate) fn words(&self) -> usize {
        let Self(Event { parts, .. }, kind) = *self;
        words(kind.schema().words, parts.name.len().min(self.name_max()), parts.text.len().min(TEXT_MAX))
    }
}

impl Record for Inlined<'_> {
    #[inline(always)]
    fn encode(&self, slot: &mut SlotWriter<'_>) {
        let Self(&Event { origin, parts: Parts { ref numbers, mut name, mut text }, cut, .. }, kind) = *self;
        let numbers = numbers.get(..kind.schema().words).unwrap_or_default();
        let room = slot.bytes_left().saturating_sub(8 * words(numbers.len(), 0, 0));
        if name.len() > room.min(self.name_max()) {
            name = text::prefix(name, room.min(self.name_max()));
        }
        let room = room.saturating_sub(name.len().wrapping_add(7) & !7).min(TEXT_MAX);
        let too_long = text.len() > room;
        if too_long {
            text = text::prefix(text, room.saturating_sub(ELLIPSIS.len()));
        }

        slot.put(origin.time);
        slot.put(header(origin, kind) | lengths(name.len(), text.len()) | CUT.pack((cut || too_long).into()));
        slot.put_all(numbers);
        slot.put_bytes(name);
        slot.put_bytes(text);
    }
}

#[inline(always)]
fn header(origin: Origin, kind: Kind) -> u64 {
    TID.pack(origin.tid.into()) | CPU.pack(origin.cpu.into()) | KIND.pack(kind as u64)
}

#[inline(always)]
fn lengths(name: usize, text: usize) -> u64 {
    NAME_LEN.pack(name as u64) | TEXT_LEN.pack(text as u64)
}

/// The words of a [`Label`] that most functions' names fit in.
const SHORT_LABEL_WORDS: usize = 3;

/// A text that is recorded again and again, and so is cut into words only once.
pub(crate) struct Label {
    words: [u64; LABEL_MAX / 8],
    text: Line<LABEL_MAX>,
    /// Its part of a header.
    lengths: u64,
    is_long: bool,
}

impl Label {
    pub(crate) fn new(text: &[u8]) -> Self {
        let mut words = [0; LABEL_MAX / 8];
        for (index, &byte) in text.iter().enumerate() {
            if let Some(word) = words.get_mut(index / 8) {
                *word |= u64::from(byte) << (index % 8 * 8);
            }
        }
        Self {
            words,
            text: Line::joined(&[text]),
            lengths: lengths(COMM, text.len().min(LABEL_MAX)),
            is_long: text.len() > 8 * SHORT_LABEL_WORDS,
        }
    }
}

impl Deref for Label {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.text
    }
}

/// Who made a row, and when. Each part is asked for as it is stored, so that none has to be kept meanwhile.
pub(crate) trait Author: Copy {
    fn origin(&self) -> Origin;
    fn usage(&self) -> [u64; USAGE.len()];
    fn comm(&self) -> [u8; COMM];
}

/// A row with a task's name and a [`Label`] in place of its own strings. It is stored in a third of the instructions.
#[derive(Clone, Copy)]
pub(crate) struct Labelled<'a, F, A> {
    pub(crate) author: A,
    pub(crate) row: F,
    pub(crate) label: &'a Label,
}

impl<F: Fields<'static>, A: Author> Labelled<'_, F, A> {
    /// Runs `body` on the same record as an ordinary event.
    #[inline(always)]
    pub(crate) fn with_event(self, body: impl FnOnce(Event<'_>)) {
        let (event, comm) = (Event::row(self.author.origin(), self.author.usage(), self.row), self.author.comm());
        body(Event { parts: Parts { name: &comm, text: self.label, numbers: event.parts.numbers }, ..event });
    }
}

impl<F: Fields<'static>, A: Author> Record for Labelled<'_, F, A> {
    #[inline(always)]
    fn encode(&self, slot: &mut SlotWriter<'_>) {
        let (count, numbers) = (const { F::KIND.schema().words }, self.row.to_parts().numbers);
        let Some(mut slot) = slot.take(words(count, COMM, LABEL_MAX)) else {
            return;
        };
        let origin = self.author.origin();
        slot.put_all(&[origin.time, header(origin, F::KIND) | self.label.lengths]);
        slot.put_all(&self.author.usage());
        slot.put_all(numbers.get(USAGE.len()..count).unwrap_or_default());
        let comm = u128::from_le_bytes(self.author.comm());
        slot.put_all(&[comm as u64, (comm >> 64) as u64]);
        let (start, rest) = self.label.words.split_at(SHORT_LABEL_WORDS);
        slot.put_all(start);
        if self.label.is_long {
            slot.put_all(rest);
        }
    }
}

/// An event read back from a table.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    event: Event<'a>,
    /// The part of the slot that the record fills.
    pub(crate) bytes: &'a [u8],
}

impl<'a> Stored<'a> {
    /// Reads the record at the start of `slot`, whatever its bytes are.
    pub(crate) fn decode(slot: &'a [u8]) -> Option<Self> {
        let header = word(slot, 1)?;
        let kind = Kind::from_number(KIND.unpack(header))?;
        let count = kind.schema().words.min(NUMBERS_MAX);
        let name_len = NAME_LEN.unpack(header) as usize;
        let text_len = TEXT_LEN.unpack(header) as usize;
        let part = |word: usize, len: usize| slot.get(word * 8..word * 8 + len);

        // A task's name is stored as the kernel keeps it, with NULs up to 16 bytes.
        let mut name = part(words(count, 0, 0), name_len)?;
        while let [rest @ .., 0] = name {
            name = rest;
        }
        let numbers = part(2, count * 8)?;
        let parts = Parts {
            numbers: core::array::from_fn(|index| word(numbers, index).unwrap_or(0)),
            name,
            text: part(words(count, name_len, 0), text_len)?,
        };
        let origin = Origin { time: word(slot, 0)?, cpu: CPU.unpack(header) as u32, tid: TID.unpack(header) as u32 };
        Some(Self {
            event: Event { origin, kind, parts, cut: CUT.unpack(header) != 0 },
            bytes: part(0, 8 * words(count, name_len, text_len))?,
        })
    }
}

impl<'a> Deref for Stored<'a> {
    type Target = Event<'a>;

    fn deref(&self) -> &Event<'a> {
        &self.event
    }
}

/// The word at `index` of a copied record.
pub(crate) fn word(bytes: &[u8], index: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(index.checked_mul(8)?..)?.first_chunk()?))
}
