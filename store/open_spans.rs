// SPDX-License-Identifier: GPL-2.0

//! The spans that have begun and not ended, so that a hang can be named while it lasts.
//!
//! A slot's key is its state: 0 when it is free, and otherwise the span's thread, its kind and the low
//! bits of its start. Whoever sets `BUSY` in it owns the record. Readers copy and check again, with the
//! ordering that table.rs describes.

use super::slots::{Slot, Slots};
use crate::record::event::{Event, Stored, RECORD_MAX, SPAN_WORDS, TID_BITS};
use crate::record::{field::Value, kind::Kind, schema::Group};
use crate::sys::word::{acquire_fence, release_fence, Word};
use crate::table::{copy_words, Record, SlotWriter};

const BUSY: u64 = 1;
/// The span has been reported as a stall.
const REPORTED: u64 = 2;

const KIND_SHIFT: u32 = 2;
const TID_SHIFT: u32 = KIND_SHIFT + Kind::BITS;
const TID_MASK: u32 = (1 << TID_BITS) - 1;
const TIME_SHIFT: u32 = TID_SHIFT + TID_BITS;
// The start tells a span from the next one of its thread and kind in the same slot, for a second at least.
const _: () = assert!(u64::BITS - TIME_SHIFT >= 30);

/// The bits of a state that say whose span it is, and of what kind.
fn key(tid: u32, kind: Kind) -> u64 {
    (u64::from(tid & TID_MASK) << TID_SHIFT) | ((kind as u64) << KIND_SHIFT)
}

/// Processes and the kernel's own operations have slots apart, so that a crowd of the first costs no device its place.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Owner {
    Operation,
    Process,
}

impl Owner {
    fn of(kind: Kind) -> Self {
        if kind.schema().groups.contains(&Group::Stops) {
            Self::Process
        } else {
            Self::Operation
        }
    }
}

/// Where a span is, and the state that it was seen in.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Place {
    pub(crate) owner: Owner,
    pub(crate) index: usize,
    state: u64,
}

impl Place {
    pub(crate) fn reported(self) -> bool {
        self.state & REPORTED != 0
    }
}

pub(crate) struct OpenSpans {
    operations: Slots<SPAN_WORDS>,
    processes: Slots<SPAN_WORDS>,
}

impl OpenSpans {
    /// It has no slots until it is [`Self::extend`]ed.
    pub(crate) fn new() -> Self {
        Self { operations: Slots::new(), processes: Slots::new() }
    }

    /// Adds slots where they run low, and for so many processes. One caller at a time; it sleeps.
    pub(crate) fn extend(&self, processes: usize) -> Option<()> {
        self.operations.extend(0).and(self.processes.extend(processes))
    }

    fn slots(&self, owner: Owner) -> &Slots<SPAN_WORDS> {
        match owner {
            Owner::Operation => &self.operations,
            Owner::Process => &self.processes,
        }
    }

    fn slot(&self, place: Place) -> Option<(&Word, &[Word])> {
        self.slots(place.owner).get(place.index).map(|Slot { key, words, .. }| (key, words.as_slice()))
    }

    /// Stores a span, and calls `owned` before anyone else can change it. Calls `running_low` if it is time to extend.
    pub(crate) fn open(
        &self,
        span: &Event<'_>,
        owned: impl FnOnce(Place),
        running_low: impl FnOnce(),
    ) -> Option<Place> {
        let (owner, tid) = (Owner::of(span.kind), span.origin.tid);
        let state = key(tid, span.kind) | ((span.origin.time | 1) << TIME_SHIFT);
        let slots = self.slots(owner);
        let index =
            slots.find(tid, |_, key| key.get() == 0 && key.swap_if(0, state | BUSY).is_ok()).map(|slot| slot.index);
        slots.is_running_low(index).then(running_low);
        index.map(|index| Place { owner, index, state }).inspect(|&place| self.write(place, span, owned))
    }

    fn write(&self, place: Place, span: &Event<'_>, owned: impl FnOnce(Place)) {
        if let Some((state, words)) = self.slot(place) {
            release_fence();
            span.encode(&mut SlotWriter::new(words));
            owned(place);
            state.subtract_release(BUSY);
        }
    }

    /// When the span at `place` began, if it is still there.
    pub(crate) fn start(&self, place: Place) -> Option<u64> {
        self.slot(place)?.1.first().map(Word::get)
    }

    /// A thread's innermost span of a kind.
    pub(crate) fn find(&self, tid: u32, kind: Kind) -> Option<Place> {
        let mut innermost = None;
        self.for_each_among(Owner::of(kind), tid, &mut |place| {
            let is_later = || innermost.is_none_or(|other| self.start(place) >= self.start(other));
            if place.state & ((1 << TIME_SHIFT) - 1) & !REPORTED == key(tid, kind) && is_later() {
                innermost = Some(place);
            }
        });
        innermost
    }

    pub(crate) fn for_each_of(&self, tid: u32, visit: &mut dyn FnMut(Place)) {
        self.for_each_among(Owner::Operation, tid, visit);
        self.for_each_among(Owner::Process, tid, visit);
    }

    fn for_each_among(&self, owner: Owner, tid: u32, visit: &mut dyn FnMut(Place)) {
        self.slots(owner).find(tid, |index, key| {
            let state = key.get();
            if state != 0 && (state >> TID_SHIFT) as u32 & TID_MASK == tid & TID_MASK {
                visit(Place { owner, index, state });
            }
            false
        });
    }

    /// The operations come first.
    pub(crate) fn for_each(&self, visit: &mut dyn FnMut(Place)) {
        for owner in [Owner::Operation, Owner::Process] {
            self.slots(owner).for_each(|slot| match slot.key.get() {
                0 => {}
                state => visit(Place { owner, index: slot.index, state }),
            });
        }
    }

    /// The span at `place`, unless it has ended or is being written.
    pub(crate) fn read<'a>(&self, place: Place, copy: &'a mut [u8; RECORD_MAX]) -> Option<Stored<'a>> {
        let (state, words) = self.slot(place)?;
        let same = |state: u64| state & BUSY == 0 && state | REPORTED == place.state | REPORTED;
        same(state.get_acquire()).then(|| copy_words(words, copy))?;
        acquire_fence();
        same(state.get()).then(|| Stored::decode(copy))?
    }

    /// Takes the slot, whether or not the span has been reported since it was found.
    fn own_span(&self, place: Place) -> bool {
        let own = |state| self.slot(place).is_some_and(|(word, _)| word.swap_if(state, state | BUSY).is_ok());
        place.state & BUSY == 0 && (own(place.state) || own(place.state | REPORTED))
    }

    /// Replaces the span with a changed copy of itself.
    pub(crate) fn amend(&self, place: Place, span: &Event<'_>, owned: impl FnOnce(Place)) {
        if self.own_span(place) {
            self.write(place, span, owned);
        }
    }

    /// Passes the span to `owned`, and frees its slot.
    pub(crate) fn close(&self, place: Place, owned: impl FnOnce(Stored<'_>)) {
        if let Some((state, words)) = self.slot(place).filter(|_| self.own_span(place)) {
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
            && self.slot(place).is_some_and(|(state, _)| state.swap_if(place.state, place.state | REPORTED).is_ok())
    }
}
