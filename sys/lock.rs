// SPDX-License-Identifier: GPL-2.0

//! Exclusive access, for the paths that do not record.

use super::word::Word;
use core::cell::UnsafeCell;
use kernel::{prelude::*, sync::Mutex};

/// A mutex that can be a field of an unpinned structure.
pub(crate) type BoxedMutex<T> = Pin<KBox<Mutex<T>>>;

/// Makes a [`BoxedMutex`]. As a macro, it gives each one its own lockdep class.
macro_rules! boxed_mutex {
    ($value:expr) => {
        KBox::pin_init(kernel::new_mutex!($value), GFP_KERNEL)
    };
}
pub(crate) use boxed_mutex;

/// A value for one user at a time, where nobody may wait: its holder may have been stopped by a panic.
#[derive(Default)]
pub(crate) struct TryLock<T> {
    held: Word,
    value: UnsafeCell<T>,
}

// SAFETY: `held` lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for TryLock<T> {}

impl<T> TryLock<T> {
    /// Runs `body`, unless someone else has the value.
    pub(crate) fn try_with<R>(&self, body: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.held.swap_if(0, 1).ok()?;
        // SAFETY: Only the thread that set `held` gets here.
        let result = body(unsafe { &mut *self.value.get() });
        self.held.subtract_release(1);
        Some(result)
    }
}
