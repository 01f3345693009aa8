// SPDX-License-Identifier: GPL-2.0

//! A 64-bit word that CPUs share, under the kernel's memory model.
//!
//! `kernel::sync::atomic` calls a C helper even for a plain store, and those helpers can be traced
//! and probed. A tracer's own stores must be cheap and invisible, so these go through the shim.

use core::cell::UnsafeCell;

extern "C" {
    fn bt_fetch_add(word: *mut u64, value: u64) -> u64;
    fn bt_sub_release(word: *mut u64, value: u64);
    fn bt_cmpxchg(word: *mut u64, old: u64, new: u64) -> u64;
    fn bt_load_acquire(word: *const u64) -> u64;
    fn bt_smp_rmb();
    fn bt_smp_wmb();
}

/// Operations are unordered unless their name or description says otherwise.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct Word(UnsafeCell<u64>);

// SAFETY: Every access is atomic: an aligned volatile one is the kernel's `READ_ONCE` or `WRITE_ONCE`.
unsafe impl Sync for Word {}

impl Word {
    pub(crate) const fn new(value: u64) -> Self {
        Self(UnsafeCell::new(value))
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> u64 {
        // SAFETY: The pointer is valid and aligned.
        unsafe { self.0.get().read_volatile() }
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: u64) {
        // SAFETY: The pointer is valid and aligned.
        unsafe { self.0.get().write_volatile(value) }
    }

    #[inline(always)]
    pub(crate) fn get_acquire(&self) -> u64 {
        // SAFETY: The pointer is valid and aligned.
        unsafe { bt_load_acquire(self.0.get()) }
    }

    /// Returns the value before the addition.
    #[inline(always)]
    pub(crate) fn add(&self, value: u64) -> u64 {
        // SAFETY: The pointer is valid and aligned.
        unsafe { bt_fetch_add(self.0.get(), value) }
    }

    #[inline(always)]
    pub(crate) fn subtract_release(&self, value: u64) {
        // SAFETY: The pointer is valid and aligned.
        unsafe { bt_sub_release(self.0.get(), value) }
    }

    /// Replaces `old` with `new`, fully ordered, or returns what it found instead.
    #[inline(always)]
    pub(crate) fn swap_if(&self, old: u64, new: u64) -> Result<(), u64> {
        // SAFETY: The pointer is valid and aligned.
        match unsafe { bt_cmpxchg(self.0.get(), old, new) } {
            found if found == old => Ok(()),
            found => Err(found),
        }
    }
}

/// Orders earlier loads before later ones.
#[inline(always)]
pub(crate) fn acquire_fence() {
    // SAFETY: It has no preconditions.
    unsafe { bt_smp_rmb() }
}

/// Orders earlier stores before later ones.
#[inline(always)]
pub(crate) fn release_fence() {
    // SAFETY: It has no preconditions.
    unsafe { bt_smp_wmb() }
}
