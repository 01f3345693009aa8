// SPDX-License-Identifier: GPL-2.0

//! Whom each blocked thread is waiting for. The search for sleepers finds that out, for a stall to tell.

use crate::record::{awaited::Awaited, field::Value};
use crate::sys::word::Word;

/// An entry is renewed for as long as it is true.
const STALE_NS: u64 = 1_000_000_000;

/// Each place has a waiter with its holder, and when that was seen. A waiter may lose its place to another.
#[derive(Default)]
pub(crate) struct Holders([[Word; 2]; 31]);

impl Holders {
    fn place(&self, waiter: u32) -> Option<&[Word; 2]> {
        self.0.get(waiter as usize % self.0.len())
    }

    pub(crate) fn note(&self, waiter: u32, (on, holder): (Awaited, u32), now: u64) {
        if let Some([pair, seen]) = self.place(waiter) {
            pair.set(u64::from(waiter) << 32 | u64::from(holder) << 8 | on.to_bits());
            seen.set(now);
        }
    }

    pub(crate) fn of(&self, waiter: u32, now: u64) -> Option<(Awaited, u32)> {
        let [pair, seen] = self.place(waiter)?.each_ref().map(Word::get);
        (pair >> 32 == waiter.into() && now < seen + STALE_NS)
            .then(|| (Awaited::from_bits(pair & 0xff), pair as u32 >> 8))
    }
}
