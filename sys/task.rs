// SPDX-License-Identifier: GPL-2.0

//! Facts about tasks, read without a lock.

use super::string::{self, Buffer};
use super::{c, word};
use core::{iter::successors, marker::PhantomData, mem::offset_of, ops::Range, ptr::NonNull};
use kernel::{bindings, prelude::*, sync::rcu};

/// # Invariants
///
/// The task is not freed during `'a`, and so neither is its `signal`.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a>(NonNull<c::task_struct>, PhantomData<&'a c::task_struct>);

/// Reads a field that other CPUs may be changing, like `READ_ONCE`.
macro_rules! field {
    ($task:expr, signal->$($path:tt)+) => {{
        let signal = field!($task, signal);
        // SAFETY: By the invariant. Its lock may be held by what we interrupted, so it is not taken.
        unsafe { (&raw const (*signal).$($path)+).read_volatile() }
    }};
    ($task:expr, $($path:tt)+) => {{
        let task = $task.as_ptr();
        // SAFETY: By the invariant.
        unsafe { (&raw const (*task).$($path)+).read_volatile() }
    }};
}

/// No thread's id is as large.
pub(crate) const TID_LIMIT: u32 = c::BT_PID_MAX_LIMIT;

/// A task's name, with NULs up to its full length.
pub(crate) type Comm = [u8; 16];

/// About how many threads there are, going by the memory of their stacks. It works in any context.
#[inline(always)]
pub(crate) fn count() -> u64 {
    // SAFETY: It has no preconditions.
    unsafe { c::bt_stack_kib() as u64 / (c::BT_THREAD_SIZE as u64 / 1024) }
}

/// Whether a task in that state sleeps in the middle of an operation. With `PREEMPT_RT`, a spinlock's waiter does.
#[inline(always)]
pub(super) fn is_uninterruptible(state: c_uint) -> bool {
    state & (bindings::TASK_UNINTERRUPTIBLE | bindings::TASK_NOLOAD) == bindings::TASK_UNINTERRUPTIBLE
        || state & bindings::TASK_RTLOCK_WAIT != 0
}

/// Visits every thread, within an RCU read-side section.
pub(crate) fn for_each(mut visit: impl FnMut(Task<'_>)) {
    let _section = rcu::read_lock();
    // SAFETY: Within the section both lists can be walked, and no task on them is freed. That of the
    // processes is a ring through the first task, which is static.
    unsafe {
        let first = &raw mut c::init_task;
        let next_process = |&process: &_| Some(c::bt_next_task(process)).filter(|&next| next != first);
        let next_thread = |&thread: &_| Some(c::bt_next_thread(thread)).filter(|next| !next.is_null());
        for process in successors(next_process(&first), next_process) {
            successors(Some(process), next_thread).for_each(|thread| visit(Task::new(thread)));
        }
    }
}

/// Runs `body`, which must not sleep, on the thread `tid` if it exists.
pub(crate) fn with_thread<R>(tid: u32, body: impl FnOnce(Task<'_>) -> R) -> Option<R> {
    let _section = rcu::read_lock();
    // SAFETY: Both allow for null, and a task that is found is not freed before the section ends.
    unsafe {
        let task = c::pid_task(c::find_pid_ns(tid as c_int, &raw mut c::init_pid_ns), c::PIDTYPE_PID);
        (!task.is_null()).then(|| body(Task::new(task)))
    }
}

impl Task<'_> {
    /// # Safety
    ///
    /// `task` is not null, and is not freed during the result's lifetime.
    #[inline(always)]
    pub(super) unsafe fn new(task: *mut c::task_struct) -> Self {
        // SAFETY: By this function's contract.
        Self(unsafe { NonNull::new_unchecked(task) }, PhantomData)
    }

    #[inline(always)]
    pub(super) fn as_ptr(self) -> *mut c::task_struct {
        self.0.as_ptr()
    }

    #[inline(always)]
    pub(crate) fn pid(self) -> u32 {
        field!(self, tgid) as u32
    }

    #[inline(always)]
    pub(crate) fn tid(self) -> u32 {
        field!(self, pid) as u32
    }

    /// `pid` above 32 bits, and `tid` below.
    #[inline(always)]
    pub(crate) fn ids(self) -> u64 {
        const TID: usize = offset_of!(c::task_struct, pid);
        if const { cfg!(target_endian = "little") && TID % 8 == 0 && offset_of!(c::task_struct, tgid) == TID + 4 } {
            // SAFETY: By the invariant. The two fields make up one aligned word, and this is `READ_ONCE`.
            return unsafe { self.as_ptr().byte_add(TID).cast::<u64>().read_volatile() };
        }
        (u64::from(self.pid()) << 32) | u64::from(self.tid())
    }

    /// Whether it is running here, or is what this interrupt broke into.
    pub(super) fn is_current(self) -> bool {
        // SAFETY: It has no preconditions.
        self.as_ptr() == unsafe { c::bt_current() }
    }

    pub(super) fn is_on_a_cpu(self) -> bool {
        field!(self, on_cpu) != 0
    }

    pub(crate) fn is_kernel_thread(self) -> bool {
        field!(self, flags) & bindings::PF_KTHREAD != 0
    }

    #[inline(always)]
    pub(crate) fn is_worker(self) -> bool {
        field!(self, flags) & bindings::PF_WQ_WORKER != 0
    }

    /// Whether its saved registers are those of its own program, which has not begun to exit.
    pub(super) fn is_in_user_program(self) -> bool {
        field!(self, flags) & (bindings::PF_KTHREAD | c::BT_PF_USER_WORKER | bindings::PF_EXITING) == 0
            // Until their first exec, PID 1 and the kernel's helpers have no flag that says so.
            && !field!(self, mm).is_null()
            && field!(self, __state) & (bindings::__TASK_STOPPED | bindings::__TASK_TRACED) == 0
    }

    pub(super) fn is_exiting(self) -> bool {
        field!(self, flags) & bindings::PF_EXITING != 0
    }

    pub(crate) fn dumps_core(self) -> bool {
        !field!(self, signal->core_state).is_null()
    }

    pub(crate) fn has_exited(self) -> bool {
        field!(self, exit_state) != 0
    }

    /// If it is asleep and off its CPU, whether that is uninterruptibly. It is read in order with what is around it.
    #[inline(never)]
    pub(crate) fn asleep(self) -> Option<bool> {
        word::acquire_fence();
        let state = field!(self, __state);
        word::acquire_fence();
        let is_asleep = state != bindings::TASK_RUNNING && state & (bindings::TASK_WAKING | bindings::TASK_NEW) == 0;
        let is_asleep = is_asleep && !self.is_on_a_cpu() && !self.has_exited();
        word::acquire_fence();
        is_asleep.then(|| is_uninterruptible(state))
    }

    /// The addresses of its kernel stack, which is freed when it dies.
    #[inline(always)]
    pub(crate) fn stack(self) -> Range<usize> {
        let start = field!(self, stack) as usize;
        start..start + c::BT_THREAD_SIZE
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
        // SAFETY: By the invariant.
        unsafe { c::bt_task_in_iowait(self.as_ptr()) }
    }

    pub(crate) fn is_in_exec(self) -> bool {
        // SAFETY: By the invariant.
        unsafe { c::bt_task_in_execve(self.as_ptr()) }
    }

    /// The process id of its parent, or 0 once it has been reaped.
    pub(crate) fn parent(self) -> u32 {
        let _section = rcu::read_lock();
        if field!(self, thread_pid).is_null() {
            return 0;
        }
        let parent = field!(self, real_parent);
        // SAFETY: A task that still has its pid has a parent, which is not freed before the section ends.
        unsafe { Task::new(parent) }.pid()
    }

    /// Whether every thread of its process has begun to exit.
    pub(crate) fn process_has_ended(self) -> bool {
        field!(self, signal->live.counter) == 0
    }

    /// The bytes that it has read from and written to block devices.
    pub(crate) fn block_io(self) -> [u64; 2] {
        #[cfg(CONFIG_TASK_IO_ACCOUNTING)]
        return [field!(self, ioac.read_bytes), field!(self, ioac.write_bytes)];
        #[cfg(not(CONFIG_TASK_IO_ACCOUNTING))]
        return [0; 2];
    }

    /// The path of the file that it runs. This takes the task's lock, so it is not for hooks.
    pub(crate) fn program(self, buffer: &mut Buffer) -> &[u8] {
        let _section = rcu::read_lock();
        // SAFETY: The lock keeps the task's memory, and the section its file until there is a reference
        // to it. The path is an error or a C string in the buffer.
        unsafe {
            c::bt_task_lock(self.as_ptr());
            let file = NonNull::new((*self.as_ptr()).mm).and_then(|mm| NonNull::new(c::bt_get_exe_file(mm.as_ptr())));
            c::bt_task_unlock(self.as_ptr());
            file.map_or(b"", |file| {
                let path = c::file_path(file.as_ptr(), buffer.as_mut_ptr(), buffer.len() as c_int);
                c::fput(file.as_ptr());
                string::borrow(path)
            })
        }
    }

    /// A copy. A rename that races with it gives a mixed name, as in C.
    #[inline(always)]
    pub(crate) fn comm(self) -> Comm {
        const { assert!(offset_of!(c::task_struct, comm) % align_of::<u64>() == 0) };
        // SAFETY: By the invariant. The name is aligned and two words long, and these are `READ_ONCE`.
        let [first, second] = unsafe {
            let comm: *const Comm = &raw const (*self.as_ptr()).comm;
            [comm.cast::<u64>().read_volatile(), comm.cast::<u64>().add(1).read_volatile()]
        };
        ((u128::from(u64::from_le(second)) << 64) | u128::from(u64::from_le(first))).to_le_bytes()
    }

    /// The CPU time in nanoseconds, and the blocks read and written, of the process's reaped children.
    #[inline(always)]
    pub(crate) fn children_usage(self) -> [u64; 3] {
        let signal = field!(self, signal);
        // SAFETY: By the invariant. Its lock may be held by what we interrupted, so the fields are read one by one.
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

#[cfg(CONFIG_CGROUPS)]
impl Task<'_> {
    /// Runs `body` on its place in the unified hierarchy.
    fn with_cgroup<R>(self, body: impl FnOnce(*mut c::cgroup) -> R) -> R {
        let _section = rcu::read_lock();
        // SAFETY: By the invariant. A task holds its cgroups until it is freed, and one that it leaves
        // is not freed before the section ends.
        body(unsafe { c::bt_task_cgroup(self.as_ptr()) })
    }

    pub(crate) fn shares_cgroup_with(self, other: Task<'_>) -> bool {
        self.with_cgroup(|own| other.with_cgroup(|others| own == others))
    }

    /// Its place in the unified cgroup hierarchy. A long path loses its slices, to keep the unit below them.
    pub(crate) fn cgroup(self, buffer: &mut Buffer) -> &[u8] {
        // SAFETY: The cgroup is alive, and the size is the buffer's.
        self.with_cgroup(|cgroup| unsafe { c::bt_cgroup_path(cgroup, buffer.as_mut_ptr(), buffer.len()) });
        let mut path = string::until_nul(buffer);
        while let (true, Some(slash)) = (path.len() > 112, path.iter().skip(1).position(|&byte| byte == b'/')) {
            match path.split_at_checked(slash + 1) {
                Some((first, rest)) if first.ends_with(b".slice") => path = rest,
                _ => break,
            }
        }
        path
    }
}

#[cfg(not(CONFIG_CGROUPS))]
impl Task<'_> {
    pub(crate) fn shares_cgroup_with(self, _: Task<'_>) -> bool {
        true
    }

    pub(crate) fn cgroup(self, _: &mut Buffer) -> &[u8] {
        b"/"
    }
}
