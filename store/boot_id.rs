// SPDX-License-Identifier: GPL-2.0

//! The boot's id, by which the next boot knows whose records it has found.

use crate::record::text::Seconds;
use crate::sys::word::Word;
use core::fmt::{self, Display};

#[derive(Clone, Copy)]
pub(crate) struct BootId(pub(crate) u128);

impl Display for BootId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // In halves, since `core` formats a `u128` with an index that could panic.
        write!(out, "{:016x}{:016x}", (self.0 >> 64) as u64, self.0 as u64)
    }
}

/// It is set once, perhaps by several threads, and read in any context.
pub(super) struct KnownId([Word; 2]);

impl KnownId {
    pub(super) fn new(id: Option<BootId>) -> Self {
        let known = Self([Word::new(0), Word::new(0)]);
        id.inspect(|&id| known.set(id));
        known
    }

    pub(super) fn set(&self, BootId(id): BootId) {
        let [high, low] = &self.0;
        high.set((id >> 64) as u64);
        low.set(id as u64);
    }

    /// Neither half of a random UUID is 0.
    pub(super) fn get(&self) -> Option<BootId> {
        let [high, low] = self.0.each_ref().map(|half| u128::from(half.get()));
        (high != 0 && low != 0).then_some(BootId((high << 64) | low))
    }
}

/// The console's line that tells pstore's reader which boot a log is of, and how its clock stands to the trace's.
pub(crate) struct Signature {
    pub(crate) boot: BootId,
    pub(crate) now: u64,
}

impl Display for Signature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "boot {} at {}", self.boot, Seconds(self.now))
    }
}
