// SPDX-License-Identifier: GPL-2.0

//! A value that can be replaced while any context, NMIs included, is using it.

use super::c;
use core::sync::atomic::{AtomicPtr, Ordering};
use core::{marker::PhantomData, ptr};
use kernel::sync::{Arc, ArcBorrow};

/// Runs `body` with preemption off, which is also an RCU read-side section.
#[inline(always)]
fn without_preemption<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: It is paired with the call below.
    unsafe { c::bt_rcu_enter() };
    let result = body();
    // SAFETY: It is paired with the call above.
    unsafe { c::bt_rcu_leave() };
    result
}

/// # Invariants
///
/// The pointer is null, or comes from `Arc::into_raw`. That reference is dropped only a grace period
/// after it left the cell.
pub(crate) struct RcuCell<T>(AtomicPtr<T>, PhantomData<Arc<T>>);

impl<T> RcuCell<T> {
    pub(crate) const fn empty() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    pub(crate) fn new(value: Arc<T>) -> Self {
        Self(AtomicPtr::new(Arc::into_raw(value).cast_mut()), PhantomData)
    }

    /// Runs `body`, which must not sleep, on the value if there is one.
    #[inline(always)]
    pub(crate) fn with<R>(&self, body: impl FnOnce(ArcBorrow<'_, T>) -> R) -> Option<R> {
        without_preemption(
            #[inline(always)]
            || match self.0.load(Ordering::Acquire) {
                value if value.is_null() => None,
                // SAFETY: By the invariant, the value outlives this read-side section.
                value => Some(body(unsafe { ArcBorrow::from_raw(value) })),
            },
        )
    }

    /// The value, for a user that may sleep.
    pub(crate) fn get(&self) -> Option<Arc<T>> {
        self.with(|value| value.into())
    }

    /// Makes the cell hold `value`, and sleeps only if that is a change. One caller at a time.
    pub(crate) fn update(&self, value: &Option<Arc<T>>) {
        if self.0.load(Ordering::Relaxed).cast_const() != value.as_ref().map_or(ptr::null(), Arc::as_ptr) {
            self.replace(value.clone());
        }
    }

    /// Returns the old value once no `with` is using it. It sleeps.
    pub(crate) fn replace(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        let old = self.0.swap(value.map_or(ptr::null(), Arc::into_raw).cast_mut(), Ordering::AcqRel);
        // SAFETY: By the invariant this is the cell's reference, and after the grace period its readers are gone.
        (!old.is_null()).then(|| unsafe {
            c::synchronize_rcu();
            Arc::from_raw(old)
        })
    }
}

impl<T> Drop for RcuCell<T> {
    fn drop(&mut self) {
        let value = *self.0.get_mut();
        if !value.is_null() {
            // SAFETY: By the invariant; `&mut self` means that there are no readers.
            drop(unsafe { Arc::from_raw(value) });
        }
    }
}
