// SPDX-License-Identifier: GPL-2.0

//! Reading the kernel log, its clock, and how far the consoles have printed it.

use super::{c, here};
use pin_init::zeroed;

/// What to add to the times of the kernel's own records, to get `CLOCK_MONOTONIC`.
#[derive(Clone, Copy)]
pub(crate) struct ClockOffsets {
    pub(crate) log: i64,
    /// For ftrace's default clock, which lacks the log's correction for the time before it was calibrated.
    pub(crate) trace: i64,
}

pub(crate) fn clock_offsets() -> ClockOffsets {
    let offset = |time: u64| here::now().wrapping_sub(time) as i64;
    // SAFETY: Neither has preconditions.
    unsafe { ClockOffsets { log: offset(c::bt_local_clock()), trace: offset(c::sched_clock()) } }
}

fn rewound() -> c::kmsg_dump_iter {
    let mut iterator = zeroed();
    // SAFETY: It only fills the iterator.
    unsafe { c::bt_kmsg_dump_rewind(&mut iterator) };
    iterator
}

/// What `parse` makes of the newest line that it can. It is given the start of each, as dmesg(1) shows it.
pub(crate) fn find_last<T>(mut parse: impl FnMut(&[u8]) -> Option<T>) -> Option<T> {
    let (mut iterator, mut line) = (rewound(), [0; 128]);
    // The log skips the records that it has overwritten, so only reading one shows which is the oldest.
    next_line(&mut iterator, &mut line)?;
    (iterator.cur_seq.saturating_sub(1)..iterator.next_seq).rev().find_map(|record| {
        iterator.cur_seq = record;
        parse(next_line(&mut iterator, &mut line)?)
    })
}

fn next_line<'a>(iterator: &mut c::kmsg_dump_iter, line: &'a mut [u8]) -> Option<&'a [u8]> {
    let mut length = 0;
    // SAFETY: The size is the buffer's, and any record may be asked for.
    unsafe { c::bt_kmsg_dump_get_line(iterator, line.as_mut_ptr(), line.len(), &mut length) }
        .then(|| line.get(..length))?
}

/// The number of the log's next record.
pub(crate) fn end() -> u64 {
    rewound().next_seq
}

/// How many records before `end` the threaded consoles have yet to print, in all.
#[cfg(HAS_THREADED_CONSOLES)]
pub(crate) fn backlog(end: u64) -> u64 {
    use {core::iter::successors, kernel::container_of};
    const THREADED: i16 = c::BT_CON_ENABLED | c::BT_CON_NBCON;
    // SAFETY: The list is walked, with `READ_ONCE`, inside the read-side section that keeps its consoles alive.
    unsafe {
        let follow = |link: *const *mut c::hlist_node| Some(link.read_volatile()).filter(|node| !node.is_null());
        let cookie = c::console_srcu_read_lock();
        let total = successors(follow(&raw const c::console_list.first), |&node| follow(&raw const (*node).next))
            .map(|node| container_of!(node, c::console, node))
            .filter(|&console| c::bt_console_flags(console) & THREADED == THREADED)
            .fold(0, |total: u64, console| total.saturating_add(end.saturating_sub(c::bt_console_seq(console))));
        c::console_srcu_read_unlock(cookie);
        total
    }
}

#[cfg(not(HAS_THREADED_CONSOLES))]
pub(crate) fn backlog(_: u64) -> u64 {
    0
}
