// SPDX-License-Identifier: GPL-2.0

//! A 64-bit word that CPUs share.
//!
//! `kernel::sync::atomic` calls a C helper even for a plain store, and those helpers can be traced
//! and probed, while a tracer's own stores must be cheap and invisible. No `Word` is shared with C,
//! so these are the language's own atomics, whose memory model is also the one that loom checks.

use super::atomic::{
    self,
    Ordering::{AcqRel, Acquire, Relaxed, Release},
};

/// Operations are unordered unless their name or description says otherwise.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct Word(atomic::AtomicU64);

impl Word {
    pub(crate) fn new(value: u64) -> Self {
        Self(atomic::AtomicU64::new(value))
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn get_acquire(&self) -> u64 {
        self.0.load(Acquire)
    }

    #[inline(always)]
    pub(crate) fn set_release(&self, value: u64) {
        self.0.store(value, Release);
    }

    /// Makes it at least `value`, and releases.
    pub(crate) fn raise_to(&self, value: u64) {
        self.0.fetch_max(value, Release);
    }

    /// Returns the value before the addition.
    #[inline(always)]
    pub(crate) fn add(&self, value: u64) -> u64 {
        self.0.fetch_add(value, Relaxed)
    }

    #[inline(always)]
    pub(crate) fn subtract_release(&self, value: u64) {
        self.0.fetch_sub(value, Release);
    }

    /// Returns the value, and leaves 0.
    pub(crate) fn take(&self) -> u64 {
        self.0.swap(0, Relaxed)
    }

    /// Replaces `old` with `new`, acquiring and releasing, or returns what it found instead.
    #[inline(always)]
    pub(crate) fn swap_if(&self, old: u64, new: u64) -> Result<(), u64> {
        self.0.compare_exchange(old, new, AcqRel, Relaxed).map(drop)
    }
}

/// Orders earlier loads before later ones.
#[inline(always)]
pub(crate) fn acquire_fence() {
    atomic::fence(Acquire);
}

/// Orders earlier stores before later ones.
#[inline(always)]
pub(crate) fn release_fence() {
    atomic::fence(Release);
}
