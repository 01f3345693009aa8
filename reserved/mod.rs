// SPDX-License-Identifier: GPL-2.0

//! Copies each record to reserved memory as it is made, and reads back what the last boot left there.

pub(crate) mod previous;
mod region;

use crate::event::{words, Event};
use crate::kind::Kind;
use crate::recorder::OPEN_SPANS;
use crate::room::{self, Room};
use crate::sys::reserved::{self, write_back, ReservedMemory};
use crate::sys::{task::Here, word::Word};
pub(crate) use region::NothingRecovered;
use region::{Boot, Expected, Half, Lane, Tenancy};

/// Raise this when the meaning of a record changes and its kind's labels do not.
const LAYOUT_VERSION: u64 = 1;
const REGION_MIN_WORDS: usize = (1 << 20) / 8;

/// A lane for each room, and these two.
const OPEN_LANE: usize = Room::ALL.len();
const HEARTBEAT_LANE: usize = OPEN_LANE + 1;
const LANES: usize = HEARTBEAT_LANE + 1;

pub(crate) struct Keeper {
    memory: ReservedMemory,
    boot: u128,
    tenancy: Tenancy,
    lanes: [Lane; LANES],
    tickets: [Word; LANES],
}

impl Keeper {
    pub(crate) fn start() -> Result<Self, NothingRecovered> {
        let memory = ReservedMemory::find().ok_or(NothingRecovered::NoRegion)?;
        if memory.len() < REGION_MIN_WORDS {
            return Err(NothingRecovered::TooSmall);
        }
        let id = reserved::boot_id().ok_or(NothingRecovered::NoBootId)?;
        let boot = Boot { id, date: reserved::seconds_since_1970(), loaded: Here::now().origin.time };

        let wanted = core::array::from_fn(|lane| match Room::ALL.get(lane).map(|room| room.plan()) {
            Some(plan) => (plan.reserved, plan.record_words, true),
            None if lane == OPEN_LANE => (OPEN_SPANS, room::SPAN, false),
            // Several, so that one torn by the reset leaves the one before.
            None => (4, words(4, 0, 8), false),
        });
        let expected = Expected { layout: layout(&wanted), physical_address: memory.physical_address };
        let keeper = Self {
            tenancy: region::move_in(&memory, expected, boot),
            lanes: region::lay_out(memory.len() / 2, wanted),
            tickets: [const { Word::new(0) }; LANES],
            boot: id,
            memory,
        };
        for second in [false, true] {
            write_back(region::half(&keeper.memory, second).header_words());
        }
        if keeper.tenancy.resumed {
            keeper.resume();
        }
        Ok(keeper)
    }

    /// Goes on after the records of an earlier load in this boot, whose open spans will never end.
    fn resume(&self) {
        for (&lane, tickets) in self.lanes.iter().zip(&self.tickets) {
            self.half().read(self.boot, lane, |ticket, _| tickets.set(tickets.get().max(u64::from(ticket) + 1)));
        }
        (0..OPEN_SPANS).for_each(|index| self.keep_open(index, None));
    }

    fn half(&self) -> Half<'_> {
        region::half(&self.memory, self.tenancy.second_half)
    }

    fn write(&self, lane: usize, ticket: u64, event: Option<&Event<'_>>) {
        if let Some(&lane) = self.lanes.get(lane) {
            write_back(self.half().write(self.boot, lane, ticket as u32, event));
        }
    }

    fn append(&self, lane: usize, event: &Event<'_>) {
        self.write(lane, self.tickets.get(lane).map_or(0, |tickets| tickets.add(1)), Some(event));
    }

    /// Keeps a record that its room has taken, or else only counts it.
    #[inline(never)]
    pub(crate) fn keep(&self, room: Room, event: &Event<'_>, taken: bool) {
        // A full marker table keeps its oldest here too. Of the rest, the newest say most about a hang.
        if taken || event.kind != Kind::Marker {
            self.append(room as usize, event);
        }
    }

    /// Mirrors one slot of the open spans.
    pub(crate) fn keep_open(&self, index: usize, span: Option<&Event<'_>>) {
        self.write(OPEN_LANE, index as u64, span);
    }

    pub(crate) fn keep_heartbeat(&self, heartbeat: &Event<'_>) {
        self.append(HEARTBEAT_LANE, heartbeat);
    }

    pub(crate) fn clear(&self, room: Room) {
        if let (Some(lane), Some(tickets)) = (self.lanes.get(room as usize), self.tickets.get(room as usize)) {
            (0..tickets.get().min(lane.slots as u64)).for_each(|ticket| self.write(room as usize, ticket, None));
            tickets.set(0);
        }
    }
}

/// Changes whenever a lane or a kind of record does.
fn layout(lanes: &[(usize, usize, bool); LANES]) -> u64 {
    let kinds = (0..).map_while(Kind::from_number).map(Kind::schema).flat_map(|schema| {
        let labels = [schema.label, schema.name, schema.text].into_iter().flat_map(str::bytes).map(u64::from);
        Iterator::chain(labels, [schema.numbers.len() as u64])
    });
    let lanes = lanes.iter().flat_map(|&(slots, words, _)| [slots as u64, words as u64]);
    region::checksum([LAYOUT_VERSION].into_iter().chain(lanes).chain(kinds))
}
