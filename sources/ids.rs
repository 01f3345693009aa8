// SPDX-License-Identifier: GPL-2.0

//! Small numbers for functions and disks. A trace has each one's name once, and never its address.

use crate::store::phase::Phase;
use crate::store::recorder::{tracing_kernel, Recorder};
use crate::sys::{memory::Words, origin::Origin, word::Word};
use kernel::prelude::*;

const BITS: u32 = 10;
const IDS: usize = 1 << BITS;
const TRIES: usize = 32;

/// For each id, its key and the time of the record that names it. A key keeps its id.
pub(super) struct Ids(Words);

impl Ids {
    pub(super) fn new() -> Result<Self> {
        Words::zeroed(2 * IDS).map(Self)
    }

    fn entry(&self, index: usize) -> Option<&[Word; 2]> {
        self.0.get(2 * index..)?.first_chunk()
    }

    /// The id of `key`, or 0 if they have run out. Has `name` record it, unless this phase has that by `origin`.
    #[inline(never)]
    pub(super) fn id(&self, recorder: &Recorder, origin: Origin, key: u64, name: &dyn Fn(Origin, u32)) -> u32 {
        let first = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - BITS)) as usize;
        let is_own = |owner: &Word| match owner.get() {
            0 => owner.swap_if(0, key).map_or_else(|owner| owner == key, |()| true),
            owner => owner == key,
        };
        let mut entries = (first..first + TRIES).filter_map(|index| Some((index % IDS, self.entry(index % IDS)?)));
        let Some((index, [_, named])) = entries.find(|(_, [owner, _])| is_own(owner)) else {
            return 0;
        };
        let (id, phase) = (index as u32 + 1, recorder.phase());
        let phase_start = if phase == Phase::Shutdown { recorder.phases.shutdown_start() } else { 1 };
        if !(phase_start..=origin.time).contains(&named.get()) && phase != Phase::Run && tracing_kernel() {
            name(Origin { tid: 0, ..origin }, id);
            named.set(origin.time);
        }
        id
    }

    /// Has the keys that `are_freed` named anew, when something else gets their address.
    pub(super) fn forget(&self, are_freed: impl Fn(u64) -> bool) {
        for [owner, named] in (0..IDS).filter_map(|index| self.entry(index)) {
            if named.get() != 0 && are_freed(owner.get()) {
                named.set(0);
            }
        }
    }
}
