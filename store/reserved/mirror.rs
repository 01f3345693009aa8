// SPDX-License-Identifier: GPL-2.0

//! The copy of this boot's newest records.

use super::region::{self, Boot, Expected, Half, NothingRecovered, Placement, Section};
use crate::record::event::{words, Event, SPAN_WORDS};
use crate::record::kind::Kind;
use crate::store::{open_spans, tables::TableId};
use crate::sys::reserved::{write_back, ReservedMemory};
use crate::sys::{here, system, word::Word};

/// Raise this when the meaning of a record changes and its kind's labels do not.
const LAYOUT_VERSION: u64 = 1;
const REGION_MIN_WORDS: usize = (1 << 20) / 8;

/// A section for each table, and these two.
pub(super) const OPEN_SECTION: usize = TableId::ALL.len();
pub(super) const HEARTBEAT_SECTION: usize = OPEN_SECTION + 1;
const SECTIONS: usize = HEARTBEAT_SECTION + 1;

pub(crate) struct Mirror {
    pub(super) memory: ReservedMemory,
    boot: u128,
    pub(super) placement: Placement,
    pub(super) sections: [Section; SECTIONS],
    tickets: [Word; SECTIONS],
}

impl Mirror {
    pub(crate) fn start() -> Result<Self, NothingRecovered> {
        let memory = ReservedMemory::find().ok_or(NothingRecovered::NoRegion)?;
        if memory.len() < REGION_MIN_WORDS {
            return Err(NothingRecovered::TooSmall);
        }
        let id = system::boot_id().map_err(|_| NothingRecovered::NoBootId)?;
        let boot = Boot { id, date: system::seconds_since_1970(), loaded: here::now() };

        let wanted = core::array::from_fn(|section| match TableId::ALL.get(section).map(|id| id.plan()) {
            Some(plan) => (plan.reserved, plan.record_words, true),
            None if section == OPEN_SECTION => (open_spans::SLOTS, SPAN_WORDS, false),
            // Several, so that one torn by the reset leaves the one before.
            None => (4, words(Kind::PhaseChange.schema().words, 0, 8), false),
        });
        let expected = Expected { layout: layout(&wanted), physical_address: memory.physical_address };
        let mirror = Self {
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
        Ok(mirror)
    }

    /// Goes on after the records of an earlier load in this boot, whose open spans will never end.
    fn resume(&self) {
        for (&section, tickets) in self.sections.iter().zip(&self.tickets) {
            self.half().read(self.boot, section, |ticket, _| tickets.set(tickets.get().max(u64::from(ticket) + 1)));
        }
        (0..open_spans::SLOTS).for_each(|index| self.set_open(index, None));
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

    /// Mirrors one slot of the open spans.
    pub(crate) fn set_open(&self, index: usize, span: Option<&Event<'_>>) {
        self.write(OPEN_SECTION, index as u64, span);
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
