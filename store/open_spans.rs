// SPDX-License-Identifier: GPL-2.0

//! The spans that have begun and not ended, so that a hang can be named while it lasts.
//!
//! A slot is a state word and a record. The state is 0 when the slot is free; otherwise it holds the
//! span's thread, its kind and the low bits of its start. Whoever sets `BUSY` in it owns the record.
//! Readers copy and check again, with the ordering that table.rs describes. A thread's spans lie in
//! a short window of slots, so finding one takes a bounded time.

use crate::record::event::{Event, Stored, RECORD_MAX, SPAN_WORDS, TID_BITS};
use crate::record::{field::Value, kind::Kind, schema::Group};
use crate::sys::word::{acquire_fence, release_fence, Word};
use crate::table::{copy_words, Record, SlotWriter};
use core::ops::Deref;

pub(crate) const SLOTS: usize = 768;
const SLOT_WORDS: usize = 1 + SPAN_WORDS;
const WINDOW: usize = 16;

const BUSY: u64 = 1;
/// The span has been reported as a stall.
const REPORTED: u64 = 2;

const KIND_SHIFT: u32 = 2;
const TID_SHIFT: u32 = KIND_SHIFT + Kind::BITS;
const TIME_SHIFT: u32 = TID_SHIFT + TID_BITS;
// The start tells a span from the next one of its thread and kind in the same slot, for a second at least.
const _: () = assert!(u64::BITS - TIME_SHIFT >= 30);

/// The bits of a state that say whose span it is, and of what kind.
fn key(tid: u32, kind: Kind) -> u64 {
    ((u64::from(tid) & ((1 << TID_BITS) - 1)) << TID_SHIFT) | ((kind as u64) << KIND_SHIFT)
}

pub(crate) const fn words_for(slots: usize) -> usize {
    slots * SLOT_WORDS
}

/// Where a span is, and the state that it was seen in.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Place {
    pub(crate) index: usize,
    state: u64,
}

impl Place {
    pub(crate) fn reported(self) -> bool {
        self.state & REPORTED != 0
    }
}

pub(crate) struct OpenSpans<M>(M);

impl<M: Deref<Target = [Word]>> OpenSpans<M> {
    pub(crate) fn new(zeroed: M) -> Self {
        Self(zeroed)
    }

    fn slots(&self) -> usize {
        self.0.len() / SLOT_WORDS
    }

    fn slot(&self, index: usize) -> Option<(&Word, &[Word])> {
        self.0.get(index * SLOT_WORDS..(index + 1) * SLOT_WORDS)?.split_first()
    }

    /// The places in a thread's window, free ones included. Processes and the kernel's own operations
    /// each have half of the slots, so that a crowd of signalled processes costs no device its place.
    fn window(&self, tid: u32, kind: Kind) -> impl Iterator<Item = Place> + '_ {
        let half = self.slots() / 2;
        let base = if kind.schema().groups.contains(&Group::Stops) { half } else { 0 };
        let start = (tid.wrapping_mul(0x9e37_79b1) >> 16) as usize;
        (start..start + WINDOW).filter_map(move |index| self.place(base + index.checked_rem(half)?))
    }

    fn place(&self, index: usize) -> Option<Place> {
        Some(Place { index, state: self.slot(index)?.0.get() })
    }

    /// Stores a span, and calls `owned` with its index before anyone else can change it.
    pub(crate) fn open(&self, span: &Event<'_>, owned: impl FnOnce(usize)) -> Option<Place> {
        let state = key(span.origin.tid, span.kind) | ((span.origin.time | 1) << TIME_SHIFT);
        let index =
            self.window(span.origin.tid, span.kind).find(|free| free.state == 0 && self.own(*free, state))?.index;
        self.write(index, span, owned);
        Some(Place { index, state })
    }

    fn own(&self, place: Place, state: u64) -> bool {
        self.slot(place.index).is_some_and(|(word, _)| word.swap_if(place.state, state | BUSY).is_ok())
    }

    fn write(&self, index: usize, span: &Event<'_>, owned: impl FnOnce(usize)) {
        if let Some((state, words)) = self.slot(index) {
            release_fence();
            span.encode(&mut SlotWriter::new(words));
            owned(index);
            state.subtract_release(BUSY);
        }
    }

    /// A thread's innermost span of a kind.
    pub(crate) fn find(&self, tid: u32, kind: Kind) -> Option<Place> {
        let matching = self
            .window(tid, kind)
            .filter(|place| place.state != 0 && place.state & ((1 << TIME_SHIFT) - 1) & !REPORTED == key(tid, kind));
        matching.max_by_key(|place| self.slot(place.index).and_then(|(_, words)| words.first()).map(Word::get))
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Place> + '_ {
        (0..self.slots()).filter_map(|index| self.place(index)).filter(|place| place.state != 0)
    }

    /// The span at `place`, unless it has ended or is being written.
    pub(crate) fn read<'a>(&self, place: Place, copy: &'a mut [u8; RECORD_MAX]) -> Option<Stored<'a>> {
        let (state, words) = self.slot(place.index)?;
        let same = |state: u64| state & BUSY == 0 && state | REPORTED == place.state | REPORTED;
        same(state.get_acquire()).then(|| copy_words(words, copy))?;
        acquire_fence();
        same(state.get()).then(|| Stored::decode(copy))?
    }

    /// Takes the slot, whether or not the span has been reported since it was found.
    fn own_span(&self, place: Place) -> bool {
        place.state & BUSY == 0
            && [place.state, place.state | REPORTED].into_iter().any(|state| self.own(Place { state, ..place }, state))
    }

    /// Replaces the span with a changed copy of itself.
    pub(crate) fn amend(&self, place: Place, span: &Event<'_>, owned: impl FnOnce(usize)) {
        if self.own_span(place) {
            self.write(place.index, span, owned);
        }
    }

    /// Passes the span to `owned`, and frees its slot.
    pub(crate) fn close(&self, place: Place, owned: impl FnOnce(Stored<'_>)) {
        if let Some((state, words)) = self.slot(place.index).filter(|_| self.own_span(place)) {
            let mut copy = [0; RECORD_MAX];
            copy_words(words, &mut copy);
            if let Some(span) = Stored::decode(&copy) {
                owned(span);
            }
            state.subtract_release(state.get());
        }
    }

    /// Returns true for the one caller that gets to report the span.
    pub(crate) fn mark_reported(&self, place: Place) -> bool {
        place.state & (BUSY | REPORTED) == 0
            && self
                .slot(place.index)
                .is_some_and(|(state, _)| state.swap_if(place.state, place.state | REPORTED).is_ok())
    }
}
