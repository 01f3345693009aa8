// SPDX-License-Identifier: GPL-2.0

//! The life of a callback that C holds.

use kernel::{prelude::*, sync::Arc, types::Opaque};

/// The structure comes first, so that a callback that is given it can find the handler.
#[repr(C)]
struct Entry<C, T> {
    object: Opaque<C>,
    handler: Arc<T>,
}

/// A structure `C` that the kernel holds, and the handler that its callbacks use.
///
/// The handler is `'static`, since a registration that is leaked is never removed.
///
/// # Invariants
///
/// `remove` may be called once on the structure. When it returns, no callback is running and none will start.
pub(super) struct Registration<C, T: 'static> {
    entry: Pin<KBox<Entry<C, T>>>,
    remove: unsafe fn(*mut C),
}

// SAFETY: By the contract of `new`, any thread may use and remove the structure.
unsafe impl<C, T: Send + Sync> Send for Registration<C, T> {}
// SAFETY: As above.
unsafe impl<C, T: Send + Sync> Sync for Registration<C, T> {}

impl<C, T: Send + Sync> Registration<C, T> {
    /// Moves `object` to where it will stay, and registers it through `add`.
    ///
    /// # Safety
    ///
    /// If `add` fails, the kernel has let go of the structure. If it succeeds, `remove` upholds the
    /// invariant, in any thread.
    pub(super) unsafe fn new(
        object: C,
        handler: Arc<T>,
        add: impl FnOnce(*mut C) -> Result,
        remove: unsafe fn(*mut C),
    ) -> Result<Self> {
        let entry = KBox::pin(Entry { object: Opaque::new(object), handler }, GFP_KERNEL)?;
        add(object_of(&entry))?;
        // INVARIANT: By this function's contract.
        Ok(Self { entry, remove })
    }

    pub(super) fn object(&self) -> *mut C {
        object_of(&self.entry)
    }

    pub(super) fn handler(&self) -> &Arc<T> {
        &self.entry.handler
    }

    /// The handler, for a callback.
    ///
    /// # Safety
    ///
    /// `object` is the structure of such a registration, whose removal does not end during `'a`.
    #[inline(always)]
    pub(super) unsafe fn handler_of<'a>(object: *const C) -> &'a T {
        // SAFETY: By this function's contract, it is the start of a live entry.
        unsafe { &(*object.cast::<Entry<C, T>>()).handler }
    }
}

/// From the whole entry, so that the pointer may reach the handler too.
fn object_of<C, T>(entry: &Entry<C, T>) -> *mut C {
    core::ptr::from_ref(entry).cast_mut().cast()
}

impl<C, T> Drop for Registration<C, T> {
    fn drop(&mut self) {
        // SAFETY: By the invariant. The structure and the handler are freed afterwards.
        unsafe { (self.remove)(object_of(&self.entry)) }
    }
}
