// SPDX-License-Identifier: GPL-2.0

//! Large allocations, which fail quietly rather than warn.

use super::{c, word::Word};
use core::{fmt, ops::Deref, ptr::NonNull};
use kernel::{alloc::Flags, prelude::*, sync::Arc};

/// Failing is better than calling the OOM killer on the machine's own work. `kernel::alloc` has no such flag.
const TABLE_FLAGS: c::gfp_t = c::BT_GFP_KERNEL | c::BT___GFP_ZERO | c::BT___GFP_RETRY_MAYFAIL | c::BT___GFP_NOWARN;

/// # Invariants
///
/// It owns the `vmalloc` memory that it points to.
struct Pages(NonNull<c_void>);

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: By the invariant.
        unsafe { c::vfree(self.0.as_ptr()) }
    }
}

/// Zeroed words for a table.
///
/// # Invariants
///
/// The words lie in the pages.
pub(crate) struct Words(NonNull<[Word]>, Arc<Pages>);

// SAFETY: `Word` is `Send` and `Sync`, and any thread may free the pages.
unsafe impl Send for Words {}
// SAFETY: As above.
unsafe impl Sync for Words {}

impl Words {
    pub(crate) fn zeroed(count: usize) -> Result<Self> {
        let bytes = count.checked_mul(size_of::<Word>()).ok_or(ENOMEM)?;
        // SAFETY: It has no preconditions.
        let start = NonNull::new(unsafe { c::bt_vmalloc(bytes.max(1), TABLE_FLAGS) }).ok_or(ENOMEM)?;
        // INVARIANT: The memory is new, and zero is a valid `Word`.
        Ok(Self(NonNull::slice_from_raw_parts(start.cast(), count), Arc::new(Pages(start), GFP_KERNEL)?))
    }

    /// Gives away its first `count` words. The pages are freed with the last part of them.
    pub(crate) fn split_off(&mut self, count: usize) -> Result<Self> {
        let (first, rest) = self.split_at_checked(count).ok_or(ENOMEM)?;
        // INVARIANT: Both are parts of these words.
        let (first, rest) = (first.into(), rest.into());
        self.0 = rest;
        Ok(Self(first, self.1.clone()))
    }
}

impl Deref for Words {
    type Target = [Word];

    #[inline(always)]
    fn deref(&self) -> &[Word] {
        // SAFETY: By the invariant.
        unsafe { self.0.as_ref() }
    }
}

/// The bytes of RAM that the kernel manages.
pub(crate) fn total() -> u64 {
    // SAFETY: It has no preconditions.
    (unsafe { c::bt_total_pages() } * kernel::page::PAGE_SIZE) as u64
}

/// The flags for a reader's buffers.
pub(crate) fn reader_flags() -> Flags {
    GFP_KERNEL | __GFP_NOWARN
}

/// Text that grows. Writing to it fails when memory runs out.
#[derive(Default)]
pub(crate) struct Text(KVVec<u8>);

impl Text {
    pub(crate) fn written_by(write: impl FnOnce(&mut Self) -> fmt::Result) -> Result<Self> {
        let mut text = Self::default();
        write(&mut text).map_err(|_| ENOMEM)?;
        Ok(text)
    }

    pub(crate) fn push(&mut self, text: &[u8]) -> Result {
        Ok(self.0.extend_from_slice(text, reader_flags())?)
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }
}

impl fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes()).map_err(|_| fmt::Error)
    }
}

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
