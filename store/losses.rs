// SPDX-License-Identifier: GPL-2.0

//! What a table that grows has lost, and so what can still be trusted.

use crate::sys::word::Word;

/// Every lost record was shorter than `under_ns`, and had a time from `from` to `to`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Gap {
    pub(crate) under_ns: u64,
    pub(crate) from: u64,
    pub(crate) to: u64,
}

/// Any context may add to it.
#[derive(Default)]
pub(crate) struct Losses {
    count: Word,
    longest: Word,
    /// Inverted, so that it starts at 0 and only grows.
    earliest: Word,
    latest: Word,
    cleared: Word,
}

impl Losses {
    #[inline(never)]
    pub(crate) fn add(&self, time: u64, length: u64) {
        self.longest.raise_to(length);
        self.earliest.raise_to(!time);
        self.latest.raise_to(time);
        self.count.add(1);
    }

    pub(crate) fn add_cleared(&self) {
        self.cleared.add(1);
    }

    pub(crate) fn count(&self) -> u64 {
        self.count.get()
    }

    pub(crate) fn cleared(&self) -> u64 {
        self.cleared.get()
    }

    pub(crate) fn gap(&self) -> Option<Gap> {
        let under_ns = self.longest.get().saturating_add(1);
        (self.count() > 0).then(|| Gap { under_ns, from: !self.earliest.get(), to: self.latest.get() })
    }

    pub(crate) fn clear(&self) {
        self.cleared.add(self.count.take());
        [&self.longest, &self.earliest, &self.latest].into_iter().for_each(|word| word.set(0));
    }
}
