// SPDX-License-Identifier: GPL-2.0

//! Safe wrappers over the kernel's C API. All of the module's `unsafe` is here.

pub(crate) mod errno;
pub(crate) mod exports;
pub(crate) mod ftrace;
pub(crate) mod function;
pub(crate) mod kernel_log;
pub(crate) mod kretprobe;
pub(crate) mod lock;
pub(crate) mod memory;
pub(crate) mod module;
pub(crate) mod object;
pub(crate) mod params;
pub(crate) mod perf;
pub(crate) mod print;
pub(crate) mod procfs;
pub(crate) mod rcu;
pub(crate) mod reboot;
mod registration;
pub(crate) mod reserved;
pub(crate) mod stack;
pub(crate) mod symbol;
pub(crate) mod sysfs;
pub(crate) mod task;
pub(crate) mod tick;
pub(crate) mod tracepoint;
pub(crate) mod word;
pub(crate) mod work;

use kernel::prelude::*;
use registration::Callback;

extern "C" {
    fn bt_cond_resched();
    fn sort_nonatomic(items: *mut c_void, count: usize, size: usize, compare: Callback, swap: Callback);
    fn bt_kernel_release() -> *const c_char;
}

/// Lets other tasks run during a long loop. It may sleep.
pub(crate) fn yield_cpu() {
    // SAFETY: It has no preconditions.
    unsafe { bt_cond_resched() }
}

/// Sorts with the kernel's heapsort, which needs no memory and, unlike `core`'s, cannot panic. It may sleep.
pub(crate) fn sort<T: Ord>(items: &mut [T]) {
    extern "C" fn compare<T: Ord>(left: &T, right: &T) -> c_int {
        left.cmp(right) as c_int
    }
    // SAFETY: The slice is ours, and with no swap function its items are moved as bytes.
    unsafe {
        sort_nonatomic(
            items.as_mut_ptr().cast(),
            items.len(),
            size_of::<T>(),
            compare::<T> as Callback,
            core::ptr::null(),
        )
    }
}

/// What `uname -r` says.
pub(crate) fn kernel_release() -> &'static [u8] {
    // SAFETY: The release is a static string that never changes.
    unsafe { c_text(bt_kernel_release()) }
}

/// The bytes of a C string, or none for a null pointer.
///
/// # Safety
///
/// `text` is null, or a C string that stays unchanged for `'a`.
unsafe fn c_text<'a>(text: *const c_char) -> &'a [u8] {
    if text.is_null() {
        return b"";
    }
    // SAFETY: By this function's contract.
    unsafe { CStr::from_char_ptr(text) }.to_bytes()
}
