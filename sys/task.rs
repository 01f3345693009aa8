// SPDX-License-Identifier: GPL-2.0

//! Facts about tasks, read without a lock.

use super::{object::path_text, rcu::without_preemption, registration::Callback};
use crate::event::Origin;
use crate::text::until_nul;
use core::{marker::PhantomData, mem::MaybeUninit, ptr::NonNull};
use kernel::bindings::{self, task_struct};
use kernel::prelude::*;

#[expect(improper_ctypes)]
extern "C" {
    fn bt_here(here: *mut Here<'_>);
    fn bt_task_in_iowait(task: Task<'_>) -> bool;
    fn bt_task_in_exec(task: Task<'_>) -> bool;
    fn bt_task_on_cpu(task: Task<'_>) -> bool;
    fn bt_task_parent(task: Task<'_>) -> u32;
    fn bt_task_live_threads(task: Task<'_>) -> c_int;
    fn bt_task_io(task: Task<'_>, bytes: &mut [u64; 2]);
    fn bt_task_cgroup(task: Task<'_>) -> usize;
    fn bt_task_cgroup_path(task: Task<'_>, buffer: *mut u8, size: usize) -> c_int;
    fn bt_task_program(task: Task<'_>, buffer: *mut u8, size: usize) -> *const c_char;
    fn bt_for_each_task(context: *mut c_void, visit: Callback);
    fn bt_find_task<'a>(tid: u32) -> Option<Task<'a>>;
    fn bt_in_hard_interrupt() -> bool;
    fn bt_this_cpu() -> u32;
    fn ktime_get_mono_fast_ns() -> u64;
}

/// A task that cannot be freed during `'a`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Task<'a>(NonNull<task_struct>, PhantomData<&'a task_struct>);

/// Reads a field that other CPUs may be changing, like `READ_ONCE`.
macro_rules! field {
    ($task:expr, $($path:tt)+) => {
        // SAFETY: A `Task` points to a live `task_struct`.
        unsafe { (&raw const (*$task.0.as_ptr()).$($path)+).read_volatile() }
    };
}

/// A task's name, with NULs up to its full length.
pub(crate) type Comm = [u8; 16];

pub(crate) type PathBuffer = [u8; 256];

/// Visits every thread, within an RCU read-side section.
pub(crate) fn for_each(mut visit: impl FnMut(Task<'_>)) {
    type Visitor<'a> = &'a mut dyn FnMut(Task<'_>);
    extern "C" fn each(visit: &mut Visitor<'_>, task: Task<'_>) {
        visit(task);
    }
    let mut visit: Visitor<'_> = &mut visit;
    // SAFETY: The context has the type that `each` takes, and outlives the call.
    unsafe { bt_for_each_task((&raw mut visit).cast(), each as Callback) }
}

/// Runs `body`, which must not sleep, on the thread `tid` if it exists.
pub(crate) fn with_thread<R>(tid: u32, body: impl FnOnce(Task<'_>) -> R) -> Option<R> {
    // SAFETY: A task that is found is not freed before the read-side section ends.
    without_preemption(|| unsafe { bt_find_task(tid) }.map(body))
}

/// `CLOCK_MONOTONIC`, from any context.
#[inline(always)]
pub(crate) fn now() -> u64 {
    // SAFETY: It has no preconditions.
    unsafe { ktime_get_mono_fast_ns() }
}

#[inline(always)]
pub(crate) fn this_cpu() -> u32 {
    // SAFETY: It has no preconditions.
    unsafe { bt_this_cpu() }
}

/// Outside a task: whether this is a hard interrupt rather than a soft one.
#[inline(always)]
pub(crate) fn in_hard_interrupt() -> bool {
    // SAFETY: It has no preconditions.
    unsafe { bt_in_hard_interrupt() }
}

impl Task<'_> {
    #[inline(always)]
    pub(crate) fn pid(self) -> u32 {
        field!(self, tgid) as u32
    }

    #[inline(always)]
    pub(crate) fn tid(self) -> u32 {
        field!(self, pid) as u32
    }

    pub(super) fn as_ptr(self) -> *mut task_struct {
        self.0.as_ptr()
    }

    pub(crate) fn is_kernel_thread(self) -> bool {
        field!(self, flags) & bindings::PF_KTHREAD != 0
    }

    pub(crate) fn has_executed(self) -> bool {
        field!(self, flags) & bindings::PF_FORKNOEXEC == 0
    }

    pub(crate) fn started(self) -> u64 {
        field!(self, start_time)
    }

    pub(crate) fn cpu_time(self) -> u64 {
        field!(self, se.sum_exec_runtime)
    }

    /// What wait(2) will report, once the task is exiting.
    pub(crate) fn exit_status(self) -> u64 {
        field!(self, exit_code) as u64
    }

    #[inline(always)]
    pub(crate) fn waits_for_io(self) -> bool {
        // SAFETY: The task is alive.
        unsafe { bt_task_in_iowait(self) }
    }

    pub(crate) fn is_in_exec(self) -> bool {
        // SAFETY: The task is alive.
        unsafe { bt_task_in_exec(self) }
    }

    pub(crate) fn is_on_a_cpu(self) -> bool {
        // SAFETY: The task is alive.
        unsafe { bt_task_on_cpu(self) }
    }

    /// The process id of its parent.
    pub(crate) fn parent(self) -> u32 {
        // SAFETY: The task is alive.
        unsafe { bt_task_parent(self) }
    }

    /// Whether every thread of its process has begun to exit.
    pub(crate) fn process_has_ended(self) -> bool {
        // SAFETY: The task is alive.
        unsafe { bt_task_live_threads(self) == 0 }
    }

    /// The bytes that it has read from and written to block devices.
    pub(crate) fn block_io(self) -> [u64; 2] {
        let mut bytes = [0; 2];
        // SAFETY: The task is alive.
        unsafe { bt_task_io(self, &mut bytes) };
        bytes
    }

    pub(crate) fn shares_cgroup_with(self, other: Task<'_>) -> bool {
        // SAFETY: Both tasks are alive.
        unsafe { bt_task_cgroup(self) == bt_task_cgroup(other) }
    }

    /// Its place in the unified cgroup hierarchy. Of a long path it gives the end, which names the unit.
    pub(crate) fn cgroup(self, buffer: &mut PathBuffer) -> &[u8] {
        // SAFETY: The task is alive, and the size is the buffer's.
        unsafe { bt_task_cgroup_path(self, buffer.as_mut_ptr(), buffer.len()) };
        let mut path = until_nul(buffer);
        while let (true, Some(slash)) = (path.len() > 112, path.iter().skip(1).position(|&byte| byte == b'/')) {
            path = path.get(slash + 1..).unwrap_or_default();
        }
        path
    }

    /// The path of the file that it runs. This takes the task's lock, so it is not for hooks.
    pub(crate) fn program(self, buffer: &mut PathBuffer) -> &[u8] {
        // SAFETY: The task is alive, and the result is an error or a C string in the buffer.
        unsafe { path_text(bt_task_program(self, buffer.as_mut_ptr(), buffer.len())) }
    }

    #[inline(always)]
    pub(crate) fn comm(self) -> Comm {
        // SAFETY: The task is alive. A rename that races with the copy gives a mixed name, as in C.
        unsafe { (&raw const (*self.0.as_ptr()).comm).read() }
    }

    /// The CPU time in nanoseconds, and the blocks read and written, of the process's reaped children.
    #[inline(always)]
    pub(crate) fn children_usage(self) -> [u64; 3] {
        let signal = field!(self, signal);
        // SAFETY: `signal` lives as long as the task. Its lock may be held by what we interrupted,
        // so the fields are read one by one.
        unsafe {
            [
                (&raw const (*signal).cutime)
                    .read_volatile()
                    .wrapping_add((&raw const (*signal).cstime).read_volatile()),
                (&raw const (*signal).cinblock).read_volatile() as u64,
                (&raw const (*signal).coublock).read_volatile() as u64,
            ]
        }
    }
}

/// The present moment, and who is running. It is the shim's `struct bt_here`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Here<'a> {
    pub(crate) origin: Origin,
    /// `None` in an interrupt, where the thread id is 0.
    pub(crate) task: Option<Task<'a>>,
}

impl Here<'_> {
    /// The current task outlives the result, which cannot be sent to another.
    #[inline(always)]
    pub(crate) fn now() -> Self {
        let mut here = MaybeUninit::uninit();
        // SAFETY: The shim fills every field.
        unsafe {
            bt_here(here.as_mut_ptr());
            here.assume_init()
        }
    }

    #[inline(always)]
    pub(crate) fn comm(&self) -> Comm {
        self.task.map_or(*b"interrupt\0\0\0\0\0\0\0", Task::comm)
    }

    /// The numbers that a row of the log starts with.
    #[inline(always)]
    pub(crate) fn row_numbers(&self) -> [u64; 4] {
        let Some(task) = self.task else {
            return [0; 4];
        };
        let [cpu, blocks_in, blocks_out] = task.children_usage();
        [task.pid().into(), cpu, blocks_in, blocks_out]
    }
}
