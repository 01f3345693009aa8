// SPDX-License-Identifier: GPL-2.0

//! A value that can be replaced while any context, NMIs included, is using it.

use super::word::Word;
use core::marker::PhantomData;
use kernel::sync::{Arc, ArcBorrow};

extern "C" {
    fn bt_rcu_enter();
    fn bt_rcu_leave();
}

/// Runs `body` with preemption off, which is also an RCU read-side section.
#[inline(always)]
pub(crate) fn without_preemption<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: It is paired with the call below.
    unsafe { bt_rcu_enter() };
    let result = body();
    // SAFETY: It is paired with the call above.
    unsafe { bt_rcu_leave() };
    result
}

/// # Invariants
///
/// The word is 0, or comes from `Arc::into_raw`. That reference is dropped only a grace period
/// after it left the word.
pub(crate) struct RcuCell<T>(Word, PhantomData<Arc<T>>);

impl<T> RcuCell<T> {
    pub(crate) const fn empty() -> Self {
        Self(Word::new(0), PhantomData)
    }

    pub(crate) fn new(value: Arc<T>) -> Self {
        Self(Word::new(Arc::into_raw(value) as u64), PhantomData)
    }

    /// Runs `body`, which must not sleep, on the value if there is one.
    #[inline(always)]
    pub(crate) fn with<R>(&self, body: impl FnOnce(ArcBorrow<'_, T>) -> R) -> Option<R> {
        without_preemption(
            #[inline(always)]
            || match self.0.get_acquire() {
                0 => None,
                // SAFETY: By the invariant, the value outlives this read-side section.
                address => Some(body(unsafe { ArcBorrow::from_raw(address as *const T) })),
            },
        )
    }

    /// The value, for a user that may sleep.
    pub(crate) fn get(&self) -> Option<Arc<T>> {
        self.with(|value| value.into())
    }

    /// Makes the cell hold `value`, and sleeps only if that is a change. One caller at a time.
    pub(crate) fn update(&self, value: &Option<Arc<T>>) {
        if self.0.get() != value.as_ref().map_or(0, |value| Arc::as_ptr(value) as u64) {
            self.replace(value.clone());
        }
    }

    /// Returns the old value once no `with` is using it. It sleeps.
    pub(crate) fn replace(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        let new = value.map_or(0, |value| Arc::into_raw(value) as u64);
        let mut old = self.0.get();
        while let Err(found) = self.0.swap_if(old, new) {
            old = found;
        }
        (old != 0).then(|| {
            // SAFETY: It has no preconditions.
            unsafe { kernel::bindings::synchronize_rcu() };
            // SAFETY: By the invariant, this is the cell's reference, and its readers are gone.
            unsafe { Arc::from_raw(old as *const T) }
        })
    }
}

impl<T> Drop for RcuCell<T> {
    fn drop(&mut self) {
        if self.0.get() != 0 {
            // SAFETY: By the invariant; `&mut self` means that there are no readers.
            drop(unsafe { Arc::from_raw(self.0.get() as *const T) });
        }
    }
}
