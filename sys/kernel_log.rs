// SPDX-License-Identifier: GPL-2.0

//! Reading the kernel log, its clock, and how far the consoles have printed it.

use super::{registration::Callback, task::Here};
use kernel::prelude::*;

extern "C" {
    fn bt_log_clock() -> u64;
    fn bt_for_each_log_line(context: *mut c_void, visit: Callback);
    fn bt_log_end() -> u64;
    fn bt_for_each_console(context: *mut c_void, visit: Callback);
    fn bt_spin_a_millisecond();
    static bt_console_enabled: c_short;
    static bt_console_threaded: c_short;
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

/// The number of the log's next record.
pub(crate) fn end() -> u64 {
    // SAFETY: It has no preconditions.
    unsafe { bt_log_end() }
}

/// How many records before `end` the threaded consoles have yet to print, in all.
pub(crate) fn backlog(end: u64) -> u64 {
    extern "C" fn each((end, total): &mut (u64, u64), flags: c_short, next_record: u64) {
        // SAFETY: The statics are constants.
        let wanted = unsafe { bt_console_enabled | bt_console_threaded };
        if flags & wanted == wanted {
            *total = total.saturating_add(end.saturating_sub(next_record));
        }
    }
    let mut context = (end, 0u64);
    // SAFETY: The context has the type that `each` takes, and outlives the call.
    unsafe { bt_for_each_console((&raw mut context).cast(), each as Callback) };
    context.1
}

pub(crate) fn spin_a_millisecond() {
    // SAFETY: It has no preconditions, and needs neither interrupts nor a scheduler.
    unsafe { bt_spin_a_millisecond() }
}
