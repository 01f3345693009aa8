// SPDX-License-Identifier: GPL-2.0

//! x86's own walk of a stack, for where the kernel's `stack_trace_save` is not fit or not exported.

use super::{c, task::Task};
use core::{mem::MaybeUninit, ptr::null_mut};
use kernel::sync::rcu;

/// Fills `frames` with return addresses, and says how many. Those of another task start outside the scheduler.
#[inline(never)]
pub(super) fn save(task: Task<'_>, frames: &mut [usize]) -> usize {
    // The stack of a task that exits stays mapped for a grace period.
    let _section = rcu::read_lock();
    let mut state = MaybeUninit::<c::unwind_state>::uninit();
    let (state, mut count, mut scheduler) = (state.as_mut_ptr(), 0, task.is_current().then_some(0..0));
    // SAFETY: The task is alive. The first call fills the state, and starts above a frame that outlives the walk.
    // The unwinder reads only within the task's stacks, and allows for a task that starts to run.
    unsafe {
        let above = if task.is_current() { state.cast() } else { (*task.as_ptr()).thread.sp as *mut _ };
        c::__unwind_start(state, task.as_ptr(), null_mut(), above);
        // It warns only at its first error. The tables are wrong for the end of the return from a hooked function.
        (*state).error = true;
        // Asked for a runnable task's hooked returns, an older kernel warns. With ours, the walk ends at the first.
        if (&raw const (*task.as_ptr()).__state).read_volatile() == kernel::bindings::TASK_RUNNING {
            (*state).task = c::bt_current();
        }
        while let (Some(frame), address @ 1..) = (frames.get_mut(count), c::unwind_get_return_address(state)) {
            // The scheduler's functions lie together, from the innermost to the last of the timed sleeps.
            let scheduler = scheduler.get_or_insert_with(|| {
                address.min(c::schedule as *const () as usize)..c::schedule_hrtimeout as *const () as usize + 64
            });
            if !scheduler.contains(&address) {
                (*frame, count) = (address, count + 1);
            }
            c::unwind_next_frame(state);
        }
    }
    count
}
