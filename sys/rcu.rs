// SPDX-License-Identifier: GPL-2.0

//! A value that can be replaced while any context, NMIs included, is using it.

use super::c;
use core::sync::atomic::{AtomicPtr, Ordering};
use core::{marker::PhantomData, ptr};
use kernel::sync::{Arc, ArcBorrow};

/// Proof that preemption stays off during `'a`, which is also an RCU read-side section.
#[derive(Clone, Copy)]
pub(crate) struct Section<'a>(PhantomData<(&'a (), *const ())>);

impl Section<'_> {
    /// # Safety
    ///
    /// Preemption stays off during the result's lifetime.
    #[inline(always)]
    pub(super) unsafe fn assume() -> Self {
        Self(PhantomData)
    }
}

/// Runs `body`, which must not sleep, with preemption off.
#[inline(always)]
pub(crate) fn section<R>(body: impl FnOnce(Section<'_>) -> R) -> R {
    // SAFETY: The calls are paired, and `body` cannot keep the proof.
    unsafe {
        c::bt_rcu_enter();
        let result = body(Section::assume());
        c::bt_rcu_leave();
        result
    }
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

    #[inline(always)]
    pub(crate) fn borrow<'a>(&'a self, _: Section<'a>) -> Option<ArcBorrow<'a, T>> {
        match self.0.load(Ordering::Acquire) {
            value if value.is_null() => None,
            // SAFETY: By the invariant, the value outlives the section.
            value => Some(unsafe { ArcBorrow::from_raw(value) }),
        }
    }

    /// Runs `body`, which must not sleep, on the value if there is one.
    #[inline(always)]
    pub(crate) fn with<R>(&self, body: impl FnOnce(ArcBorrow<'_, T>) -> R) -> Option<R> {
        section(
            #[inline(always)]
            |section| self.borrow(section).map(body),
        )
    }

    /// Whether it held nothing a moment ago. That needs no section.
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.load(Ordering::Relaxed).is_null()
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

    /// Returns the old value once nobody has it borrowed. It sleeps.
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
