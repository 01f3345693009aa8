// SPDX-License-Identifier: GPL-2.0

//! A task's kernel stack.

use super::{c, task::Task};

pub(crate) type Frames = [usize; 32];

/// Whether this kernel shows a module the stack of a task that is asleep.
pub(crate) const OF_SLEEPERS: bool = cfg!(any(HAS_STACK_OF_TASK, CONFIG_X86));

/// The return addresses, innermost first. `None` if the task is on another CPU, which alone can see them.
pub(crate) fn of<'a>(task: Task<'_>, frames: &'a mut Frames) -> Option<&'a [usize]> {
    if !task.is_current() {
        return (!task.is_on_a_cpu()).then(|| save(task, frames));
    }
    // The frames before that address are this interrupt's own. A task in user space has no others.
    let (frames, interrupted_at) = (across_interrupt(task, frames), interrupted_at());
    frames.get(frames.iter().position(|&frame| Some(frame) == interrupted_at).unwrap_or(frames.len())..)
}

/// As many as fit. Those of another task start outside the scheduler, and mean nothing if it is running.
pub(crate) fn save<'a>(task: Task<'_>, frames: &'a mut [usize]) -> &'a [usize] {
    let count = match task.is_current() {
        #[cfg(CONFIG_STACKTRACE)]
        // SAFETY: The size is the array's.
        true => unsafe { c::stack_trace_save(frames.as_mut_ptr(), frames.len() as u32, 0) as usize },
        #[cfg(HAS_STACK_OF_TASK)]
        // SAFETY: The task is alive, and the size is the array's. Its stack is pinned while it is read, and the
        // unwinder allows for a task that starts to run.
        false => unsafe {
            c::stack_trace_save_tsk(task.as_ptr(), frames.as_mut_ptr(), frames.len() as u32, 0) as usize
        },
        #[cfg(CONFIG_X86)]
        #[allow(unreachable_patterns)]
        _ => super::unwinder::save(task, frames),
        #[allow(unreachable_patterns)]
        _ => 0,
    };
    frames.get(..count).unwrap_or_default()
}

/// The current task's, from an interrupt that may have come at any instruction.
fn across_interrupt<'a>(task: Task<'_>, frames: &'a mut [usize]) -> &'a [usize] {
    #[cfg(CONFIG_X86)]
    return {
        let count = super::unwinder::save(task, frames);
        frames.get(..count).unwrap_or_default()
    };
    #[cfg(not(CONFIG_X86))]
    return save(task, frames);
}

/// Where the present interrupt broke into the kernel's code, if it did.
fn interrupted_at() -> Option<usize> {
    // SAFETY: The registers are null outside an interrupt, and on its stack during one.
    unsafe {
        let registers = c::bt_get_irq_regs();
        (!registers.is_null() && !c::bt_user_mode(registers)).then(|| c::bt_instruction_pointer(registers))
    }
}
