// SPDX-License-Identifier: GPL-2.0

//! What the present hard interrupt broke into.

use super::{c, task::Task};

pub(crate) const FILES: &str = "files";

/// Runs `body` on the task that has this CPU.
pub(crate) fn with_task<R>(body: impl FnOnce(Task<'_>) -> R) -> R {
    // SAFETY: The current task outlives `body`, which cannot keep the borrow.
    body(unsafe { Task::new(c::bt_current()) })
}

/// A word for what the kernel was doing for that task, or `None` if the task was in its own program.
pub(crate) fn errand(task: Task<'_>) -> Option<&'static str> {
    // SAFETY: The registers are null outside an interrupt, and on its stack during one.
    unsafe {
        let registers = c::bt_get_irq_regs();
        if !registers.is_null() && c::bt_user_mode(registers) {
            return None;
        }
        if c::bt_in_soft_interrupt() {
            return Some("softirq");
        }
    }
    let Some((number, _)) = task.call_in_progress() else {
        return Some(if task.is_exiting() { "exit" } else { "kernel" });
    };
    Some(match number {
        // No system call led here.
        u32::MAX => "fault",
        c::__NR_init_module | c::__NR_finit_module => "module",
        c::__NR_execve | c::__NR_execveat => "exec",
        c::__NR_clone | c::__NR_clone3 => "fork",
        c::__NR_mount | c::__NR_umount2 | c::__NR_fsconfig => "mount",
        c::__NR_bpf | c::__NR_seccomp => "filter",
        c::__NR_mmap | c::__NR_munmap | c::__NR_mprotect | c::__NR_brk | c::__NR_madvise => "memory",
        c::__NR_getrandom => "entropy",
        c::__NR_read | c::__NR_readv | c::__NR_pread64 => "read",
        c::__NR_write | c::__NR_writev | c::__NR_pwrite64 => "write",
        c::__NR_openat | c::__NR_openat2 | c::__NR_statx | c::__NR_newfstatat | c::__NR_readlinkat => FILES,
        c::__NR_getdents64 | c::__NR_unlinkat | c::__NR_fchownat | c::__NR_fchmodat | c::__NR_faccessat2 => FILES,
        c::__NR_close | c::__NR_close_range => "close",
        _ => "kernel",
    })
}

/// The functions that say what all that they call is for: gathering entropy, and writing to the consoles, unless those
/// have threads of their own.
pub(crate) fn landmarks() -> [usize; 3] {
    #[cfg(CONFIG_PRINTK)]
    let prints = c::vprintk_emit as *const ();
    #[cfg(not(CONFIG_PRINTK))]
    let prints = c::console_unlock as *const ();
    [c::wait_for_random_bytes as *const (), c::console_unlock as *const (), prints].map(|function| function as usize)
}
