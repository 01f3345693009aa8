//! Ends the command with an error when memory runs out, where it would otherwise abort or be killed.
//!
//! Reading refuses most traces that are too large. This is for one that fits while its analysis does not.

use crate::import::room;
use crate::render::errors::MORE_MEMORY;
use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// How much is allocated between two looks at the memory. A small trace costs none.
const INTERVAL: usize = 4 << 20;

/// How far the heap has grown since the last look.
static UNCHECKED: AtomicUsize = AtomicUsize::new(0);

pub struct Allocator;

/// Makes an allocation that takes `size` more bytes, or exits.
fn checked(size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    // The command has one thread, so a load and a store will do.
    let unchecked = UNCHECKED.load(Relaxed) + size;
    let is_due = unchecked >= INTERVAL;
    // This comes first, since looking allocates too.
    UNCHECKED.store(if is_due { 0 } else { unchecked }, Relaxed);
    // The kernel grants memory that it does not have, and kills whoever uses it.
    let block = if is_due && room() < (size + INTERVAL) as u64 { std::ptr::null_mut() } else { allocate() };
    if block.is_null() {
        let _ = writeln!(io::stderr(), "boottrace: the trace is too large for the available memory; {MORE_MEMORY}");
        std::process::exit(2);
    }
    block
}

// SAFETY: Each method passes its arguments to `System` and returns its result, and none unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller's promises are the ones that `System` needs.
        checked(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: As above, and `block` came from `System`.
        checked(size.saturating_sub(layout.size()), || unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        UNCHECKED.store(UNCHECKED.load(Relaxed).saturating_sub(layout.size()), Relaxed);
        // SAFETY: As above.
        unsafe { System.dealloc(block, layout) }
    }
}
