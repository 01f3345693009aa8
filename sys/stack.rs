// SPDX-License-Identifier: GPL-2.0

//! A task's kernel stack.

use super::{c, task::Task};

pub(crate) type Frames = [usize; 32];

/// The return addresses, innermost first. `None` if the task is on another CPU, which alone can see them.
pub(crate) fn of<'a>(task: Task<'_>, frames: &'a mut Frames) -> Option<&'a [usize]> {
    if !task.is_current() {
        return (!task.is_on_a_cpu()).then(|| save(task, frames));
    }
    // The frames before that address are this interrupt's own. A task in user space has no others.
    let (frames, interrupted_at) = (save(task, frames), interrupted_at());
    frames.get(frames.iter().position(|&frame| Some(frame) == interrupted_at).unwrap_or(frames.len())..)
}

/// As many as fit. Those of another task start outside the scheduler, and mean nothing if it is running.
#[cfg(CONFIG_STACKTRACE)]
pub(crate) fn save<'a>(task: Task<'_>, frames: &'a mut [usize]) -> &'a [usize] {
    let (start, size) = (frames.as_mut_ptr(), frames.len() as u32);
    // SAFETY: The task is alive, and the size is the array's. Another task's stack is pinned while it is
    // read, and the unwinder allows for one that starts to run.
    let count = unsafe {
        match task.is_current() {
            true => c::stack_trace_save(start, size, 0),
            false => c::stack_trace_save_tsk(task.as_ptr(), start, size, 0),
        }
    };
    frames.get(..count as usize).unwrap_or_default()
}

#[cfg(not(CONFIG_STACKTRACE))]
pub(crate) fn save<'a>(_: Task<'_>, _: &'a mut [usize]) -> &'a [usize] {
    &[]
}

/// Where the present interrupt broke into the kernel's code, if it did.
fn interrupted_at() -> Option<usize> {
    // SAFETY: The registers are null outside an interrupt, and on its stack during one.
    unsafe {
        let registers = c::bt_get_irq_regs();
        (!registers.is_null() && !c::bt_user_mode(registers)).then(|| c::bt_instruction_pointer(registers))
    }
}
