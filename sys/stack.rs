// SPDX-License-Identifier: GPL-2.0

//! A task's kernel stack, taken from an interrupt.

use super::task::Task;
use kernel::prelude::*;

extern "C" {
    fn bt_interrupted_task(address: &mut usize) -> *mut c_void;
    fn bt_stack(task: *mut c_void, frames: *mut usize, size: c_uint) -> c_uint;
}

pub(crate) type Frames = [usize; 32];

/// The return addresses, innermost first. `None` if the task is on another CPU, which alone can see them.
pub(crate) fn of<'a>(task: Task<'_>, frames: &'a mut Frames) -> Option<&'a [usize]> {
    let mut interrupted_at = 0;
    // SAFETY: It has no preconditions.
    let interrupted = unsafe { bt_interrupted_task(&mut interrupted_at) } == task.as_ptr().cast();
    if !interrupted && task.is_on_a_cpu() {
        return None;
    }
    // SAFETY: The task is alive, and the size is the array's.
    let count = unsafe { bt_stack(task.as_ptr().cast(), frames.as_mut_ptr(), frames.len() as c_uint) };
    let frames = frames.get(..count as usize)?;
    if !interrupted {
        return Some(frames);
    }
    // The frames before that address are this interrupt's own. A task in user space has no others.
    frames.get(frames.iter().position(|&frame| frame == interrupted_at).unwrap_or(frames.len())..)
}
