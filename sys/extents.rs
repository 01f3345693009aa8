// SPDX-License-Identifier: GPL-2.0

//! Runs of zeroed words that are added one by one, while any context uses the earlier ones.

use super::{memory::Words, word::Word};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering};
use kernel::prelude::*;

/// # Invariants
///
/// Each pointer is null, or comes from `KBox::into_raw` and stays until this is dropped.
pub(crate) struct Extents<const N: usize>([AtomicPtr<Words>; N]);

impl<const N: usize> Extents<N> {
    pub(crate) const fn new() -> Self {
        Self([const { AtomicPtr::new(null_mut()) }; N])
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> Option<&[Word]> {
        // SAFETY: By the invariant.
        unsafe { self.0.get(index)?.load(Ordering::Acquire).as_ref() }.map(|words| &**words)
    }

    /// Fails if there is no memory, or no such empty place. It sleeps.
    pub(crate) fn add(&self, index: usize, words: usize) -> Option<()> {
        let cell = self.0.get(index)?;
        let words = KBox::into_raw(KBox::new(Words::zeroed(words).ok()?, GFP_KERNEL | __GFP_NOWARN).ok()?);
        let added = cell.compare_exchange(null_mut(), words, Ordering::Release, Ordering::Relaxed);
        // SAFETY: It is from `into_raw`, and nobody else has seen it.
        added.map(drop).map_err(|_| unsafe { KBox::from_raw(words) }).ok()
    }
}

impl<const N: usize> Drop for Extents<N> {
    fn drop(&mut self) {
        for words in self.0.iter_mut().map(|cell| *cell.get_mut()).filter(|words| !words.is_null()) {
            // SAFETY: By the invariant; `&mut self` means that nobody has it borrowed.
            drop(unsafe { KBox::from_raw(words) });
        }
    }
}
