// SPDX-License-Identifier: GPL-2.0

//! Facts about tasks, read without a lock.

use crate::event::Origin;
use core::{marker::PhantomData, mem::MaybeUninit, ptr::NonNull};
use kernel::bindings::task_struct;

extern "C" {
    #[expect(improper_ctypes)]
    fn bt_here(here: *mut Here<'_>);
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

impl Task<'_> {
    #[inline(always)]
    pub(crate) fn pid(self) -> u32 {
        field!(self, tgid) as u32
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
