// SPDX-License-Identifier: GPL-2.0

//! The present moment, and who is running. All of it works in any context.

use super::task::{Comm, Task};
use super::{c, origin::Origin};
use core::mem::MaybeUninit;

#[derive(Clone, Copy)]
pub(crate) struct Here<'a> {
    pub(crate) origin: Origin,
    /// `None` in an interrupt.
    pub(crate) task: Option<Task<'a>>,
}

/// Runs `body` on the present moment.
#[inline(always)]
pub(crate) fn with<R>(body: impl FnOnce(Here<'_>) -> R) -> R {
    let mut here = MaybeUninit::uninit();
    // SAFETY: The shim fills every field.
    let c::bt_here { time, task, cpu, in_task } = unsafe {
        c::bt_here(here.as_mut_ptr());
        here.assume_init()
    };
    // SAFETY: The current task outlives `body`, which it runs, and which cannot keep the borrow.
    let task = in_task.then(|| unsafe { Task::new(task) });
    body(Here { origin: Origin { time, cpu, tid: task.map_or(0, Task::tid) }, task })
}

#[inline(always)]
pub(crate) fn origin() -> Origin {
    with(|here| here.origin)
}

/// `CLOCK_MONOTONIC`, in nanoseconds.
#[inline(always)]
pub(crate) fn now() -> u64 {
    // SAFETY: It has no preconditions.
    unsafe { c::ktime_get_mono_fast_ns() }
}

/// The thread that has this CPU, even in an interrupt.
#[inline(always)]
pub(crate) fn running_tid() -> u32 {
    // SAFETY: It has no preconditions.
    unsafe { c::bt_current_tid() }
}

/// Whether an address is on the stack of the thread that has this CPU.
#[inline(always)]
pub(crate) fn has_on_stack(address: usize) -> bool {
    // SAFETY: It only compares the address.
    unsafe { c::bt_is_on_stack(address as *const _) }
}

/// Outside a task: whether this is a hard interrupt rather than a soft one.
#[inline(always)]
pub(crate) fn in_hard_interrupt() -> bool {
    // SAFETY: It has no preconditions.
    unsafe { c::bt_in_hard_interrupt() }
}

impl Here<'_> {
    #[inline(always)]
    pub(crate) fn comm(&self) -> Comm {
        self.task.map_or(*b"interrupt\0\0\0\0\0\0\0", Task::comm)
    }

    /// The process's id, then [`Task::children_usage`].
    #[inline(always)]
    pub(crate) fn usage(&self) -> [u64; 4] {
        let Some(task) = self.task else {
            return [0; 4];
        };
        let [cpu, blocks_in, blocks_out] = task.children_usage();
        [task.pid().into(), cpu, blocks_in, blocks_out]
    }
}
