// SPDX-License-Identifier: GPL-2.0

//! The life of a callback that C holds.

use kernel::{error::from_err_ptr, prelude::*, sync::Arc};

/// Keeps a handler alive for as long as the kernel may call it.
///
/// # Invariants
///
/// `remove(raw)` may be called once. When it returns, no callback is running and none will start.
pub(crate) struct Registration<T> {
    raw: *mut c_void,
    remove: unsafe extern "C" fn(*mut c_void),
    handler: Arc<T>,
}

// SAFETY: The shim's functions may be called from any thread.
unsafe impl<T: Send + Sync> Send for Registration<T> {}
// SAFETY: As above.
unsafe impl<T: Send + Sync> Sync for Registration<T> {}

impl<T: Send + Sync> Registration<T> {
    /// Registers through `add`, which gets the callbacks' context: a pointer to the handler.
    ///
    /// # Safety
    ///
    /// `add` returns an error pointer, or one for which `remove` upholds the invariant.
    pub(super) unsafe fn new(
        handler: Arc<T>,
        add: impl FnOnce(*const T) -> *mut c_void,
        remove: unsafe extern "C" fn(*mut c_void),
    ) -> Result<Self> {
        let raw = from_err_ptr(add(Arc::as_ptr(&handler)))?;
        Ok(Self { raw, remove, handler })
    }

    pub(super) fn raw(&self) -> *mut c_void {
        self.raw
    }

    pub(crate) fn handler(&self) -> &Arc<T> {
        &self.handler
    }
}

impl<T> Drop for Registration<T> {
    fn drop(&mut self) {
        // SAFETY: By the invariant. The handler is dropped afterwards.
        unsafe { (self.remove)(self.raw) }
    }
}

/// A callback as the shim takes it. The shim's structure gives its real type.
pub(super) type Callback = *const ();
