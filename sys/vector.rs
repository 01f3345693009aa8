// SPDX-License-Identifier: GPL-2.0

//! What the kernel's vectors lack, or can do only with a check that might panic.

use super::{c, memory::reader_flags};
use kernel::prelude::*;

/// Sorts with the kernel's heapsort, which needs no memory and, unlike `core`'s, cannot panic. It may sleep.
pub(crate) fn sort<T: Ord>(items: &mut [T]) {
    /// # Safety
    ///
    /// Both point to a `T`.
    unsafe extern "C" fn compare<T: Ord>(left: *const c_void, right: *const c_void) -> c_int {
        // SAFETY: Both point to items of the slice, which are not moved during the call.
        unsafe { (*left.cast::<T>()).cmp(&*right.cast()) as c_int }
    }
    // SAFETY: The slice is ours, and with no swap function its items are moved as bytes.
    unsafe { c::bt_sort(items.as_mut_ptr().cast(), items.len(), size_of::<T>(), Some(compare::<T>)) }
}

/// So many copies of `value`, if there is memory. It sleeps.
pub(crate) fn filled<T: Copy>(value: T, count: usize) -> Option<KVVec<T>> {
    // `from_elem` has a bounds check that the compiler cannot remove.
    let mut items = KVVec::with_capacity(count, reader_flags()).ok()?;
    (0..count).try_for_each(|_| items.push_within_capacity(value)).ok().map(|()| items)
}

/// `KVec::retain`, which has a bounds check that the compiler cannot remove.
pub(crate) fn retain<T>(items: &mut KVec<T>, mut keep: impl FnMut(&T) -> bool) {
    let mut index = 0;
    while let Some(item) = items.get(index) {
        if keep(item) || items.remove(index).is_err() {
            index += 1;
        }
    }
}
