// SPDX-License-Identifier: GPL-2.0

//! The kernel's tracepoints, most of which a module can reach only by name.

use super::registration::Callback;
use super::{object::Irq, task::Task};
use crate::kind::Cause;
use core::marker::PhantomData;
use kernel::{bindings, error::to_result, prelude::*, sync::Arc};

extern "C" {
    fn bt_tracepoints_synchronize();
    fn bt_program_path(program: *const c_void) -> *const c_char;
}

/// A tracepoint, with the callback that passes its arguments on to a `T`.
///
/// # Invariants
///
/// The callback takes a `&T`, then the arguments of the tracepoint of that name.
pub(crate) struct Point<T> {
    pub(crate) name: &'static str,
    callback: Callback,
    handler: PhantomData<fn(&T)>,
}

/// Defines, for each tracepoint, a trait to implement and a function that makes its [`Point`].
///
/// The first list of arguments must match the start of the tracepoint's `TP_PROTO`.
macro_rules! tracepoints {
    ($(
        $(#[$doc:meta])*
        $name:ident($($raw:ident: $raw_type:ty),*) => $trait:ident::$method:ident($($argument:ident: $type:ty = $value:expr),*);
    )*) => {$(
        $(#[$doc])*
        pub(crate) trait $trait {
            fn $method(&self, $($argument: $type),*);
        }

        pub(crate) fn $name<T: $trait>() -> Point<T> {
            extern "C" fn callback<T: $trait>(handler: &T, $($raw: $raw_type),*) {
                handler.$method($($value),*);
            }
            Point { name: stringify!($name), callback: callback::<T> as Callback, handler: PhantomData }
        }
    )*};
}

tracepoints! {
    /// `path` is what was asked for: for a script, the script and not its interpreter.
    sched_process_exec(task: Task<'_>, _old_tid: c_int, program: *const c_void) => OnExec::exec(
        task: Task<'_> = task,
        // SAFETY: The file name is a C string that lives as long as `program`.
        path: &[u8] = unsafe { super::c_text(bt_program_path(program)) }
    );
    sched_process_fork(parent: Task<'_>, child: Task<'_>) => OnFork::fork(parent: Task<'_> = parent, child: Task<'_> = child);
    /// `last` says whether the process ends with this thread.
    sched_process_exit(task: Task<'_>, last: bool) => OnExit::exit(task: Task<'_> = task, last: bool = last);
    task_rename(task: Task<'_>, name: *const c_char) => OnRename::rename(
        task: Task<'_> = task,
        // SAFETY: The new name is a C string.
        name: &[u8] = unsafe { super::c_text(name) }
    );
    cgroup_attach_task(_cgroup: *const c_void, _path: *const c_char, task: Task<'_>) => OnCgroupMove::moved(task: Task<'_> = task);
    signal_generate(signal: c_int, _info: *const c_void, target: Task<'_>, _group: c_int, result: c_int) => OnSignal::signal(
        signal: u32 = signal as u32,
        target: Task<'_> = target,
        ignored: bool = result == TRACE_SIGNAL_IGNORED
    );
    /// Runs in the waker's context.
    sched_waking(task: Task<'_>) => OnWaking::waking(task: Task<'_> = task);
    sched_switch(preempted: bool, from: Task<'_>, to: Task<'_>, state: c_uint) => OnSwitch::switch(
        from: Task<'_> = from,
        why: Leaving = Leaving::new(preempted, state),
        to: Task<'_> = to
    );
    hrtimer_expire_entry() => OnTimer::timer_expires();
    hrtimer_expire_exit() => OnTimerDone::timer_done();
    irq_handler_entry(irq: c_int, action: *const c_void) => OnIrq::irq_arrives(
        irq: u32 = irq as u32,
        // SAFETY: The action is registered while its handler runs.
        handler: Irq<'_> = unsafe { Irq::new(action) }
    );
    irq_handler_exit() => OnIrqDone::irq_done();
    softirq_entry(vector: c_uint) => OnSoftIrq::soft_irq_starts(cause: Cause = soft_irq_cause(vector));
    initcall_start(function: usize) => OnInitcall::initcall_starts(function: usize = function);
    initcall_finish(_function: usize, result: c_int) => OnInitcallDone::initcall_done(result: i32 = result);
}

/// From include/trace/events/signal.h, which a module cannot include without defining the events.
const TRACE_SIGNAL_IGNORED: c_int = 1;

/// Why a task leaves its CPU.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Leaving {
    Preempted,
    Sleeps,
    /// It sleeps in the middle of an operation, where no signal can reach it.
    Blocks,
    Dies,
}

impl Leaving {
    #[inline(always)]
    fn new(preempted: bool, state: c_uint) -> Self {
        match state & (bindings::TASK_UNINTERRUPTIBLE | bindings::TASK_NOLOAD | bindings::TASK_DEAD) {
            _ if preempted || state == bindings::TASK_RUNNING => Self::Preempted,
            bindings::TASK_DEAD => Self::Dies,
            bindings::TASK_UNINTERRUPTIBLE => Self::Blocks,
            // With PREEMPT_RT, a spinlock's waiter sleeps in a state of its own.
            _ if state & bindings::TASK_RTLOCK_WAIT != 0 => Self::Blocks,
            _ => Self::Sleeps,
        }
    }
}

fn soft_irq_cause(vector: c_uint) -> Cause {
    match vector {
        bindings::TIMER_SOFTIRQ | bindings::HRTIMER_SOFTIRQ => Cause::Timer,
        bindings::NET_TX_SOFTIRQ | bindings::NET_RX_SOFTIRQ => Cause::Network,
        bindings::BLOCK_SOFTIRQ | bindings::IRQ_POLL_SOFTIRQ => Cause::Io,
        bindings::RCU_SOFTIRQ => Cause::Rcu,
        _ => Cause::Interrupt,
    }
}

/// Tracepoints with one handler. Their callbacks must not sleep, and may run with interrupts off.
pub(crate) struct Tracepoints<T> {
    attached: KVec<(*mut bindings::tracepoint, Callback)>,
    handler: Arc<T>,
}

// SAFETY: The pointers are to statics and functions.
unsafe impl<T: Send + Sync> Send for Tracepoints<T> {}
// SAFETY: As above.
unsafe impl<T: Send + Sync> Sync for Tracepoints<T> {}

impl<T: Send + Sync> Tracepoints<T> {
    pub(crate) fn new(handler: Arc<T>) -> Self {
        Self { attached: KVec::new(), handler }
    }

    pub(crate) fn handler(&self) -> &T {
        &self.handler
    }

    /// Fails with `ENOENT` if this kernel has no such tracepoint.
    pub(crate) fn attach(&mut self, point: &Point<T>) -> Result {
        let tracepoint = find(point.name).ok_or(ENOENT)?;
        self.attached.reserve(1, GFP_KERNEL)?;
        // SAFETY: By `Point`'s invariant the callback fits, and `drop` detaches it before the handler goes.
        to_result(unsafe {
            bindings::tracepoint_probe_register(tracepoint, point.callback.cast_mut().cast(), self.context())
        })?;
        Ok(self.attached.push((tracepoint, point.callback), GFP_KERNEL)?)
    }
}

impl<T> Tracepoints<T> {
    fn context(&self) -> *mut c_void {
        Arc::as_ptr(&self.handler).cast_mut().cast()
    }
}

impl<T> Drop for Tracepoints<T> {
    fn drop(&mut self) {
        for &(tracepoint, callback) in &self.attached {
            // SAFETY: `attach` registered exactly this.
            unsafe { bindings::tracepoint_probe_unregister(tracepoint, callback.cast_mut().cast(), self.context()) };
        }
        // SAFETY: It has no preconditions. It waits for callbacks that are still running.
        unsafe { bt_tracepoints_synchronize() }
    }
}

fn find(name: &str) -> Option<*mut bindings::tracepoint> {
    struct Search<'a>(&'a [u8], Option<*mut bindings::tracepoint>);
    extern "C" fn visit(tracepoint: *mut bindings::tracepoint, search: *mut c_void) {
        // SAFETY: The context is the `Search` below, and a tracepoint's name is a static C string.
        let (search, name) = unsafe { (&mut *search.cast::<Search<'_>>(), (*tracepoint).name) };
        // SAFETY: As above; the comparison stops at the first byte that differs, a NUL included.
        if Iterator::chain(search.0.iter(), &[0]).enumerate().all(|(index, &byte)| unsafe { *name.add(index) } == byte)
        {
            search.1 = Some(tracepoint);
        }
    }
    let mut search = Search(name.as_bytes(), None);
    // SAFETY: The context outlives the call.
    unsafe { bindings::for_each_kernel_tracepoint(Some(visit), (&raw mut search).cast()) };
    search.1
}
