// SPDX-License-Identifier: GPL-2.0

//! Reading the kernel log, and its clock.

use super::{registration::Callback, task::Here};
use kernel::prelude::*;

extern "C" {
    fn bt_log_clock() -> u64;
    fn bt_for_each_log_line(context: *mut c_void, visit: Callback);
}

/// What to add to a time in the kernel log or in ftrace, to get `CLOCK_MONOTONIC`.
pub(crate) fn clock_offset() -> i64 {
    // SAFETY: It has no preconditions.
    Here::now().origin.time.wrapping_sub(unsafe { bt_log_clock() }) as i64
}

/// Visits the start of each line, as dmesg(1) shows it.
pub(crate) fn for_each_line(mut visit: impl FnMut(&[u8])) {
    type Visitor<'a> = &'a mut dyn FnMut(&[u8]);
    extern "C" fn each(visit: &mut Visitor<'_>, line: *const u8, length: usize) {
        // SAFETY: The shim lends its buffer, with the length that was filled.
        visit(unsafe { core::slice::from_raw_parts(line, length) });
    }
    let mut visit: Visitor<'_> = &mut visit;
    // SAFETY: The context has the type that `each` takes, and outlives the call.
    unsafe { bt_for_each_log_line((&raw mut visit).cast(), each as Callback) }
}
