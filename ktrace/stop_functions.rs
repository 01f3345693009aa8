// SPDX-License-Identifier: GPL-2.0

//! Where the STOP functions' code is, in a form that every traced call can afford to ask.

use crate::sys::word::{release_fence, Word};
use crate::table::rarely;
use core::ops::Range;

pub(crate) const STOPS_MAX: usize = 32;

#[derive(Default)]
pub(crate) struct StopFunctions {
    /// A bit for each page that one of them starts in, by its number modulo 64. Most calls need no more than this.
    pages: Word,
    /// Their addresses and sizes, and 0 after the last.
    code: [[Word; 2]; STOPS_MAX],
}

/// A trace point is less than this far into its function.
const ENTRY_BYTES: u64 = 64;

#[inline(always)]
fn page_bit(address: u64) -> u64 {
    1 << ((address >> 12) % 64)
}

impl StopFunctions {
    /// One caller at a time.
    pub(crate) fn set(&self, mut functions: impl Iterator<Item = Range<usize>>) {
        let mut pages = 0;
        for [start, size] in &self.code {
            let code = functions.next().unwrap_or(0..0);
            let address = code.start as u64;
            // With no size, an entry matches nothing while it changes.
            if start.get() != address {
                size.set(0);
                release_fence();
            }
            start.set(address);
            size.set((code.end - code.start) as u64);
            if address != 0 {
                pages |= page_bit(address) | page_bit(address + ENTRY_BYTES);
            }
        }
        self.pages.set(pages);
    }

    /// Whether the trace point at `address` is in one of them.
    #[inline(always)]
    pub(crate) fn contain(&self, address: u64) -> bool {
        if self.pages.get() & page_bit(address) == 0 {
            return false;
        }
        rarely();
        let mut code = self.code.iter().map(|[start, size]| (start.get(), size)).take_while(|code| code.0 != 0);
        code.any(|(start, size)| address.wrapping_sub(start) < size.get())
    }
}
