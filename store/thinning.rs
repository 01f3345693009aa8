// SPDX-License-Identifier: GPL-2.0

//! Makes room in a buffer that has reached its cap, by giving up what was shortest.
//!
//! A wait or a span has a length of its own. The records of a thread, or of a topic, make up a *life*, and stay or
//! go together. A thread is worth as much as the longest life that it gave rise to.

use super::buffer::{in_parts, Buffer, CHUNK};
use crate::record::event::{Event, Stored};
use crate::record::kind::{self, Kind};
use crate::record::schema::Role;
use crate::store::reserved::region::checksum;
use crate::sys::vector;

/// The length of what is never given up.
pub(crate) const FOR_EVER: u64 = u64::MAX;
const MILLISECOND: u64 = 1_000_000;

/// What a record is to the thinning. The numbers name lives.
enum Part {
    Alone { length: u64 },
    Begins { life: u64, parent: Option<u64> },
    Within(u64),
    Ends(u64),
}

fn part(event: &Event<'_>) -> Part {
    let thread = u64::from(event.origin.tid);
    let topic = |owner: u64| checksum(event.parts.text.iter().map(|&byte| byte.into()).chain([owner]));
    let length = match event.kind {
        Kind::Fork => {
            let parent = event.fields::<kind::Fork<'_>>().map(|fork| fork.parent.into());
            return Part::Begins { life: thread, parent };
        }
        Kind::Exec | Kind::Cgroup => return Part::Within(thread),
        Kind::Exit => return Part::Ends(thread),
        Kind::Enter => return Part::Begins { life: topic(thread), parent: None },
        Kind::Leave => return Part::Ends(topic(thread)),
        Kind::Await => return Part::Begins { life: topic(!thread), parent: None },
        Kind::Unwait => return Part::Ends(topic(!thread)),
        // Any thread may release a topic.
        Kind::Hold => return Part::Begins { life: topic(1 << 32), parent: None },
        Kind::Release => return Part::Ends(topic(1 << 32)),
        Kind::Wait => event.fields::<kind::Wait>().map_or(0, |wait| wait.asleep_ns + wait.queued_ns),
        Kind::Work => event.fields::<kind::Work>().map_or(0, |work| work.ns + work.pending_ns + work.delay_ns),
        Kind::Timer => event.fields::<kind::Timer>().map_or(0, |timer| timer.delay_ns),
        // These have no length, and can come in floods.
        Kind::Transfer | Kind::TransferDone => MILLISECOND,
        Kind::Sample => 4 * MILLISECOND,
        Kind::Rename | Kind::Signal | Kind::Asleep | Kind::Lookup | Kind::Open => 100 * MILLISECOND,
        Kind::Made | Kind::Link => 1000 * MILLISECOND,
        Kind::Deferral | Kind::ModuleLoaded | Kind::ModuleUnloaded | Kind::ModuleFailed => 1000 * MILLISECOND,
        kind if matches!(kind.schema().role, Role::Span(_)) => event.outcome().ns,
        _ => FOR_EVER,
    };
    Part::Alone { length }
}

/// A record's length, as far as it tells by itself.
pub(crate) fn own_length(event: &Event<'_>) -> u64 {
    match part(event) {
        Part::Alone { length } => length,
        _ => FOR_EVER,
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Life {
    name: u64,
    began: u64,
    /// [`FOR_EVER`] until it has ended.
    worth: u64,
    /// 0 for none.
    parent: u32,
    has_ended: bool,
}

/// In order.
struct Lives<'a>(&'a mut [Life]);

impl Lives<'_> {
    /// The latest of that name to have begun by `time`.
    fn at(&mut self, name: u64, time: u64) -> Option<&mut Life> {
        let after = self.0.partition_point(|life| (life.name, life.began) <= (name, time));
        self.0.get_mut(after.checked_sub(1)?).filter(|life| life.name == name)
    }

    fn end(&mut self, name: u64, time: u64) {
        if let Some(life) = self.at(name, time) {
            // A second end is that of an outer life of the same name, which needs it.
            life.worth = if life.has_ended { FOR_EVER } else { time - life.began };
            life.has_ended = true;
        }
    }

    fn pass_worth_to_ancestors(&mut self) {
        for index in 0..self.0.len() {
            let mut child = self.0.get(index).copied();
            while let Some(Life { parent: parent @ 1.., began, worth, .. }) = child {
                child = self.at(parent.into(), began).filter(|parent| parent.worth < worth).map(|parent| {
                    parent.worth = worth;
                    *parent
                });
            }
        }
    }

    fn length(&mut self, event: &Event<'_>) -> u64 {
        match part(event) {
            Part::Alone { length } => length,
            Part::Begins { life, .. } | Part::Within(life) | Part::Ends(life) => {
                self.at(life, event.origin.time).map_or(FOR_EVER, |life| life.worth)
            }
        }
    }
}

/// How a thinning waits, and whom it tells.
pub(crate) trait Thinner {
    /// Lets others run.
    fn pause(&mut self);
    /// Waits a moment for a writer, or returns false.
    fn wait(&mut self) -> bool;
    fn lost(&mut self, tag: u8, event: &Event<'_>, length: u64);
}

/// Gives up at least a third of what is in whole chunks, or else all that it may. Fails if that is too little to be
/// worth it, or for lack of memory. The buffer's ring is whole, and nobody else reads or thins it meanwhile.
pub(crate) fn thin(buffer: &Buffer, thinner: &mut impl Thinner) -> Option<()> {
    let held = buffer.held();
    let held = held.start..held.end / CHUNK * CHUNK;
    let mut for_each = |visit: &mut dyn FnMut(&Stored<'_>)| {
        in_parts(held.clone(), CHUNK).try_for_each(|chunk| {
            thinner.pause();
            let visit = &mut |_, record: &[u8]| _ = Stored::decode(record).inspect(|event| visit(event));
            buffer.scan(chunk, &mut || thinner.wait(), visit).then_some(())
        })
    };

    let mut count = 0;
    for_each(&mut |event| count += usize::from(matches!(part(event), Part::Begins { .. })))?;
    let mut lives = vector::filled(Life::default(), count)?;
    let mut lives = Lives(&mut lives);
    if count > 0 {
        let mut unfilled = lives.0.iter_mut();
        for_each(&mut |event| {
            if let Part::Begins { life: name, parent } = part(event) {
                let parent = parent.unwrap_or(0) as u32;
                let life = Life { name, began: event.origin.time, worth: FOR_EVER, parent, has_ended: false };
                unfilled.next().into_iter().for_each(|place| *place = life);
            }
        })?;
        vector::sort(lives.0);
        for_each(&mut |event| {
            if let Part::Ends(life) = part(event) {
                lives.end(life, event.origin.time);
            }
        })?;
        lives.pass_worth_to_ancestors();
    }

    // The bytes of the records, by the number of bits in their length.
    let mut bytes = [0; 65];
    for_each(&mut |event| {
        bytes.get_mut(bits(lives.length(event))).into_iter().for_each(|sum| *sum += event.bytes.len());
    })?;
    let fewest_bits = fewest_bits_to_keep(&bytes)?;

    for _ in in_parts(held, CHUNK) {
        thinner.pause();
        let sifted = buffer.sift_oldest(|tag, record, keep| {
            if let Some(event) = Stored::decode(record) {
                let length = lives.length(&event);
                if bits(length) < fewest_bits || !keep() {
                    thinner.lost(tag, &event, length);
                }
            }
        });
        sifted.then_some(())?;
    }
    Some(())
}

fn bits(length: u64) -> usize {
    (u64::BITS - length.leading_zeros()) as usize
}

fn fewest_bits_to_keep(bytes: &[usize; 65]) -> Option<usize> {
    let (all, mut freed, mut bits) = (bytes.iter().sum::<usize>(), 0, 0);
    while freed < all / 3 && bits < self::bits(FOR_EVER) {
        freed += bytes.get(bits)?;
        bits += 1;
    }
    (freed > all / 8).then_some(bits)
}
