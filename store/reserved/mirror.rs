// SPDX-License-Identifier: GPL-2.0

//! The copy of this boot's newest records.

use super::region::{self, Boot, Expected, Half, NothingRecovered, Placement, Section};
use crate::record::event::{words, Event, COMM, SPAN_WORDS};
use crate::record::kind::Kind;
use crate::store::{boot_id::BootId, open_spans::Place, tables::TableId};
use crate::sys::reserved::{write_back, ReservedMemory};
use crate::sys::{here, memory::Words, system, word::Word};
use kernel::prelude::*;

/// Raise this when the meaning of a record changes and its kind's labels do not.
const LAYOUT_VERSION: u64 = 1;
const REGION_MIN_WORDS: usize = (1 << 20) / 8;

/// For the open spans of each sort of owner.
const OPEN_SLOTS: usize = 384;

/// A section for each table, and these three.
pub(super) const OPEN_SECTION: usize = TableId::ALL.len();
pub(super) const HEARTBEAT_SECTION: usize = OPEN_SECTION + 1;
/// The newest long waits and lives, which outlast those in their tables' sections.
pub(super) const LONG_SECTION: usize = HEARTBEAT_SECTION + 1;
const SECTIONS: usize = LONG_SECTION + 1;

pub(crate) struct Mirror {
    pub(super) memory: ReservedMemory,
    boot: u128,
    pub(super) placement: Placement,
    pub(super) sections: [Section; SECTIONS],
    tickets: [Word; SECTIONS],
    /// Which open span each slot of that section holds, or 0. Several may have the same slot to go to.
    open: Words,
}

impl Mirror {
    pub(crate) fn start(boot_id: Option<BootId>) -> Result<Result<KBox<Self>, NothingRecovered>> {
        let Some(memory) = ReservedMemory::find() else {
            return Ok(Err(NothingRecovered::NoRegion));
        };
        if memory.len() < REGION_MIN_WORDS {
            return Ok(Err(NothingRecovered::TooSmall));
        }
        let Some(BootId(id)) = boot_id else {
            return Ok(Err(NothingRecovered::NoBootId));
        };
        let boot = Boot { id, date: system::seconds_since_1970(), loaded: here::now() };

        let wanted = core::array::from_fn(|section| match TableId::ALL.get(section).map(|id| id.plan()) {
            Some(plan) => (plan.reserved, plan.record_words, true),
            None if section == OPEN_SECTION => (2 * OPEN_SLOTS, SPAN_WORDS, false),
            None if section == LONG_SECTION => (1400, words(Kind::Task.schema().words, COMM, 0), true),
            // Several, so that one torn by the reset leaves the one before.
            None => (4, words(Kind::PhaseChange.schema().words, 0, 8), false),
        });
        let expected = Expected { layout: layout(&wanted), physical_address: memory.physical_address };
        let mirror = Self {
            open: Words::zeroed(2 * OPEN_SLOTS)?,
            placement: region::place(&memory, expected, boot),
            sections: region::lay_out(memory.len() / 2, wanted),
            tickets: core::array::from_fn(|_| Word::new(0)),
            boot: id,
            memory,
        };
        for second in [false, true] {
            write_back(region::half(&mirror.memory, second).header_words());
        }
        if mirror.placement.resumed {
            mirror.resume();
        }
        Ok(Ok(KBox::new(mirror, GFP_KERNEL)?))
    }

    /// Goes on after the records of an earlier load in this boot, whose open spans will never end.
    fn resume(&self) {
        for (&section, tickets) in self.sections.iter().zip(&self.tickets) {
            self.half().read(self.boot, section, |ticket, _| tickets.set(tickets.get().max(u64::from(ticket) + 1)));
        }
        (0..2 * OPEN_SLOTS as u64).for_each(|slot| self.write(OPEN_SECTION, slot, None));
    }

    pub(crate) fn name_boot(&self, id: u128) {
        self.half().name_boot(self.boot, id);
        write_back(self.half().header_words());
    }

    fn half(&self) -> Half<'_> {
        region::half(&self.memory, self.placement.second_half)
    }

    fn write(&self, section: usize, ticket: u64, event: Option<&Event<'_>>) {
        if let Some(&section) = self.sections.get(section) {
            write_back(self.half().write(self.boot, section, ticket as u32, event));
        }
    }

    fn append(&self, section: usize, event: &Event<'_>) {
        self.write(section, self.tickets.get(section).map_or(0, |tickets| tickets.add(1)), Some(event));
    }

    /// Copies a record. `taken` says whether its table had room for it.
    #[inline(never)]
    pub(crate) fn add(&self, id: TableId, event: &Event<'_>, taken: bool) {
        // A full marker table keeps its oldest here too. Of the rest, the newest say most about a hang.
        if taken || event.kind != Kind::Marker {
            self.append(id as usize, event);
        }
    }

    /// Moves a table's section on to its next slot that is not `in_use`, or once round. Returns that slot.
    pub(crate) fn skip(&self, id: TableId, in_use: &dyn Fn(usize) -> bool) -> Option<usize> {
        let (slots, tickets) = (self.sections.get(id as usize)?.slots, self.tickets.get(id as usize)?);
        let next = || (tickets.get() as usize).checked_rem(slots);
        // In the first round every slot is empty, and one that stayed so would count as damaged.
        for _ in (0..slots).take_while(|_| tickets.get() >= slots as u64 && next().is_some_and(in_use)) {
            tickets.add(1);
        }
        next()
    }

    /// The slot that an open span goes to, and the word that says whose it is.
    fn open_slot(&self, place: Place) -> Option<(u64, &Word)> {
        let slot = place.owner as usize * OPEN_SLOTS + place.index % OPEN_SLOTS;
        Some((slot as u64, self.open.get(slot)?))
    }

    pub(crate) fn has_room_for(&self, place: Place) -> bool {
        self.open_slot(place).is_some_and(|(_, holder)| holder.get() == 0)
    }

    /// Mirrors an open span, or its end, unless another has its slot.
    pub(crate) fn set_open(&self, place: Place, span: Option<&Event<'_>>) {
        let own = place.index as u64 + 1;
        let is_own = |holder: &Word| holder.get() == own || (span.is_some() && holder.swap_if(0, own).is_ok());
        if let Some((slot, holder)) = self.open_slot(place).filter(|(_, holder)| is_own(holder)) {
            self.write(OPEN_SECTION, slot, span);
            if span.is_none() {
                holder.set_release(0);
            }
        }
    }

    pub(crate) fn add_long(&self, event: &Event<'_>) {
        self.append(LONG_SECTION, event);
    }

    pub(crate) fn heartbeat(&self, heartbeat: &Event<'_>) {
        self.append(HEARTBEAT_SECTION, heartbeat);
    }

    pub(crate) fn clear(&self, id: TableId) {
        if let (Some(section), Some(tickets)) = (self.sections.get(id as usize), self.tickets.get(id as usize)) {
            (0..tickets.get().min(section.slots as u64)).for_each(|ticket| self.write(id as usize, ticket, None));
            tickets.set(0);
        }
    }
}

/// Changes whenever a section or a kind of record does.
fn layout(sections: &[(usize, usize, bool); SECTIONS]) -> u64 {
    let mut sum = LAYOUT_VERSION;
    let mut add = |label: &str, size: usize| {
        let label = region::checksum(label.bytes().map(u64::from));
        sum = region::checksum([sum, label, size as u64]);
    };
    for &(slots, words, _) in sections {
        add("slots", slots);
        add("words", words);
    }
    for schema in Kind::ALL.iter().map(|kind| kind.schema()) {
        for label in [schema.label, schema.name, schema.text] {
            add(label, schema.words);
        }
        schema.fields.iter().for_each(|field| add(field.label, field.bits as usize));
    }
    sum
}
