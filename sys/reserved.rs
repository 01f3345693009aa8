// SPDX-License-Identifier: GPL-2.0

//! The memory that `reserve_mem=SIZE:ALIGN:boottrace` sets aside.

use super::{c, word::Word};
use core::{ops::Deref, ptr::NonNull};
use kernel::prelude::*;

/// # Invariants
///
/// `words` is mapped until this is dropped, and nothing in the kernel uses it but as `Word`s.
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
        // SAFETY: The name is a C string, and a region that is found is RAM that the kernel has set aside.
        let start = NonNull::new(unsafe {
            if !c::bt_find_reserved(c"boottrace".as_char_ptr(), &mut physical_address, &mut size) {
                return None;
            }
            c::memremap(physical_address, size as usize, c::BT_MEMREMAP_WB)
        })?;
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
        unsafe { c::memunmap(self.words.as_ptr().cast()) }
    }
}

/// Pushes `words` out of the CPU's caches, which a reset may discard.
#[cfg(not(CONFIG_ARM64))]
pub(crate) fn write_back(words: &[Word]) {
    // SAFETY: The memory is mapped, and its contents do not change.
    unsafe { c::bt_write_back(words.as_ptr().cast_mut().cast(), size_of_val(words)) }
}

/// The same. On arm64 the kernel's function is empty without `CONFIG_ARM64_PMEM`.
#[cfg(CONFIG_ARM64)]
pub(crate) fn write_back(words: &[Word]) {
    use core::arch::asm;
    let bytes = words.as_ptr_range();
    let caches: usize;
    // SAFETY: The register can always be read. The lines are of mapped memory, and cleaning changes no contents.
    unsafe {
        asm!("mrs {}, ctr_el0", out(reg) caches, options(nomem, nostack, preserves_flags));
        let line = 4 << ((caches >> 16) & 0xf);
        let mut address = bytes.start as usize & !(line - 1);
        while address < bytes.end as usize {
            // Some cores lose data at a clean that does not also invalidate.
            asm!("dc civac, {}", in(reg) address, options(nostack, preserves_flags));
            address += line;
        }
        asm!("dsb sy", options(nostack, preserves_flags));
    }
}
