// SPDX-License-Identifier: GPL-2.0

//! Slots that any context finds by a thread's id, in memory that someone else adds ahead of need.
//!
//! A slot is a *key*, which is 0 while it is free, and some words. The slots are in *levels*, each at least twice as
//! large as the last. A thread has one *bucket* in each, so finding a slot takes a bounded time, and none ever moves.

use crate::sys::{extents::Extents, word::Word};

const LEVELS: usize = 16;
/// The keys of one fill a cache line.
const BUCKET: usize = 8;
const FIRST_LEVEL: usize = 256;
/// A slot's index has its level above these bits.
const LEVEL_SHIFT: u32 = 27;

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
        let mut level = 0;
        loop {
            let keys = self.keys(level)?;
            // Each level has its own multiplier, so threads that meet in one are apart in the next.
            let hash = tid.wrapping_mul(0x9e37_79b1u32.wrapping_add((level as u32).wrapping_mul(0x3c6e_f372)));
            let first = ((u64::from(hash) * keys.len() as u64) >> 32) as usize / BUCKET * BUCKET;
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

    /// Adds a level if it is crowded, or could not take so many `entries` at once. Fails for lack of memory.
    /// One caller at a time; it sleeps.
    pub(crate) fn extend(&self, entries: usize) -> Option<()> {
        let sizes = (0..).map_while(|level| self.keys(level)).map(<[Word]>::len);
        let (levels, last, all) = sizes.fold((0, 0, 0), |(levels, _, all), size| (levels + 1, size, all + size));
        // With one level there is nowhere for a full bucket to spill to.
        let missing = if levels < 2 { 4 * entries } else { 2 * entries }.saturating_sub(all);
        if levels == 0 || missing > 0 || self.crowded.get() != 0 {
            let size = missing.max(2 * last).clamp(FIRST_LEVEL, 1 << LEVEL_SHIFT).next_multiple_of(BUCKET);
            self.levels.add(levels, size * (WORDS + 1))?;
            self.crowded.set(0);
        }
        Some(())
    }
}
