// SPDX-License-Identifier: GPL-2.0

//! Slots that any context finds by a thread's id, in memory that someone else adds ahead of need.
//!
//! A slot is a *key*, which is 0 while it is free, and some words. The slots are in *levels*, and the last level takes what
//! spills from the others. A thread has one *bucket* in each, so finding a slot takes a bounded time, and none moves.

use crate::sys::{extents::Extents, word::Word};

const LEVELS: usize = 24;
/// The keys of one fill a cache line.
const BUCKET: usize = 8;
const FIRST_LEVEL: usize = 256;
/// A slot's index has its level above these bits.
const LEVEL_SHIFT: u32 = 26;

#[derive(Clone, Copy)]
pub(crate) struct Slot<'a, const WORDS: usize> {
    pub(crate) index: usize,
    pub(crate) key: &'a Word,
    pub(crate) words: &'a [Word; WORDS],
}

/// A level's memory has all of its keys, and then all of its slots' words.
pub(crate) struct Slots<const WORDS: usize> {
    levels: Extents<LEVELS>,
    /// A bucket of the last level is half full.
    crowded: Word,
}

impl<const WORDS: usize> Slots<WORDS> {
    /// It has no slots until it is [`Self::extend`]ed.
    pub(crate) fn new() -> Self {
        Self { levels: Extents::new(), crowded: Word::new(0) }
    }

    #[inline(always)]
    fn keys(&self, level: usize) -> Option<&[Word]> {
        let memory = self.levels.get(level)?;
        memory.get(..memory.len() / (WORDS + 1))
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> Option<Slot<'_, WORDS>> {
        let (memory, within) = (self.levels.get(index >> LEVEL_SHIFT)?, index % (1 << LEVEL_SHIFT));
        let words = memory.get(memory.len() / (WORDS + 1) + within * WORDS..)?.first_chunk()?;
        Some(Slot { index, key: memory.get(within)?, words })
    }

    /// The first of a thread's slots, free or not, whose key `wanted` accepts. It is given the index too.
    #[inline(always)]
    pub(crate) fn find(&self, tid: u32, mut wanted: impl FnMut(usize, &Word) -> bool) -> Option<Slot<'_, WORDS>> {
        let (mut level, mut hash) = (0, u64::from(tid));
        loop {
            let keys = self.keys(level)?;
            // Mixed again for each level, so that threads that meet in one are apart in the next.
            hash = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            hash = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let first = (((hash >> 32) * keys.len() as u64) >> 32) as usize / BUCKET * BUCKET;
            let start = (level << LEVEL_SHIFT) | first;
            let bucket: &[Word; BUCKET] = keys.get(first..)?.first_chunk()?;
            if let Some((index, _)) = (start..).zip(bucket).find(|&(index, key)| wanted(index, key)) {
                return self.get(index);
            }
            level += 1;
        }
    }

    /// Takes note of what a search for a free slot found. Returns true, once, when it is time to extend.
    pub(crate) fn is_running_low(&self, taken: Option<usize>) -> bool {
        let is_late = |index: usize| index % BUCKET >= BUCKET / 2 && self.keys((index >> LEVEL_SHIFT) + 1).is_none();
        taken.is_none_or(is_late) && self.crowded.swap_if(0, 1).is_ok()
    }

    /// Visits the slots that are in use.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(Slot<'_, WORDS>)) {
        for (level, keys) in (0..).map_while(|level| Some((level, self.keys(level)?))) {
            let used = (level << LEVEL_SHIFT..).zip(keys).filter(|(_, key)| key.get() != 0);
            used.filter_map(|(index, _)| self.get(index)).for_each(&mut visit);
        }
    }

    /// Adds levels if it is crowded, or could not take so many `entries` at once. Fails for lack of memory.
    /// One caller at a time; it sleeps.
    pub(crate) fn extend(&self, entries: usize) -> Option<()> {
        loop {
            let sizes = (0..).map_while(|level| self.keys(level)).map(<[Word]>::len);
            let (levels, last, all) = sizes.fold((0, 0, 0), |(levels, _, all), size| (levels + 1, size, all + size));
            // Either way a bucket of the last level gets one or two, and is then all but sure to have room.
            let needed = entries + entries / 4;
            let size = if self.crowded.get() != 0 {
                all
            } else if all > 5 * entries || all - last > needed {
                return Some(());
            } else {
                needed.saturating_sub(all).max(all / 2)
            };
            self.levels
                .add(levels, size.clamp(FIRST_LEVEL, 1 << LEVEL_SHIFT).next_multiple_of(BUCKET) * (WORDS + 1))?;
            self.crowded.set(0);
        }
    }
}
