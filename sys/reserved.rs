// SPDX-License-Identifier: GPL-2.0

//! The memory that `reserve_mem=SIZE:ALIGN:boottrace` sets aside, and the id of this boot.

use super::word::Word;
use core::{ops::Deref, ptr::NonNull};
use kernel::prelude::*;

extern "C" {
    fn bt_reserved_map(name: *const c_char, start: &mut u64, size: &mut u64) -> *mut c_void;
    fn memunmap(mapping: *mut c_void);
    fn bt_write_back(start: *const c_void, size: usize);
    fn bt_read_proc(name: *const c_char, buffer: *mut u8, size: usize) -> isize;
}

/// # Invariants
///
/// `words` is mapped until this is dropped, and nothing else in the kernel uses it.
pub(crate) struct ReservedMemory {
    words: NonNull<[Word]>,
    pub(crate) physical_address: u64,
}

// SAFETY: `Word` is `Send` and `Sync`, and any thread may unmap the memory.
unsafe impl Send for ReservedMemory {}
// SAFETY: As above.
unsafe impl Sync for ReservedMemory {}

impl ReservedMemory {
    pub(crate) fn find() -> Option<Self> {
        let (mut physical_address, mut size) = (0, 0);
        // SAFETY: The name is a C string.
        let start = unsafe { bt_reserved_map(c"boottrace".as_char_ptr(), &mut physical_address, &mut size) };
        let start = NonNull::new(start)?;
        // INVARIANT: The kernel aligns a reservation to a cache line at least, and any bits are a valid `Word`.
        Some(Self {
            words: NonNull::slice_from_raw_parts(start.cast(), size as usize / size_of::<Word>()),
            physical_address,
        })
    }
}

impl Deref for ReservedMemory {
    type Target = [Word];

    fn deref(&self) -> &[Word] {
        // SAFETY: By the invariant.
        unsafe { self.words.as_ref() }
    }
}

impl Drop for ReservedMemory {
    fn drop(&mut self) {
        // SAFETY: By the invariant.
        unsafe { memunmap(self.words.as_ptr().cast()) }
    }
}

/// Pushes `words` out of the CPU's caches, which a reset may discard.
pub(crate) fn write_back(words: &[Word]) {
    // SAFETY: The memory is mapped, and its contents do not change.
    unsafe { bt_write_back(words.as_ptr().cast(), size_of_val(words)) }
}

/// The id that systemd and the journal know this boot by. It sleeps.
pub(crate) fn boot_id() -> Option<u128> {
    let mut text = [0; 40];
    // SAFETY: The name is a C string, and the size is the buffer's.
    let length = unsafe { bt_read_proc(c"sys/kernel/random/boot_id".as_char_ptr(), text.as_mut_ptr(), text.len()) };
    let digits = text.get(..usize::try_from(length).ok()?)?.iter().filter_map(|&digit| char::from(digit).to_digit(16));
    Some(digits.fold(0, |id, digit| id << 4 | u128::from(digit)))
}

pub(crate) fn seconds_since_1970() -> u64 {
    // SAFETY: It has no preconditions.
    unsafe { kernel::bindings::ktime_get_real_seconds() as u64 }
}
