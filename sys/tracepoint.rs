// SPDX-License-Identifier: GPL-2.0

//! The kernel's tracepoints, most of which a module can reach only by name.

use super::callback::{Timer, WorkItem};
use super::task::{self, Task};
use super::{c, object::Irq, string};
use super::{disk::Transfer, sleeping_lock::SleepingLock};
use core::marker::PhantomData;
use kernel::{bindings, error::to_result, prelude::*, sync::Arc};

/// A tracepoint, with the callback that passes its arguments on to a `T`.
///
/// # Invariants
///
/// The callback has the type that the tracepoint of that name calls, and takes its data for a `&T`.
pub(crate) struct Point<T> {
    pub(crate) name: &'static str,
    callback: *mut c_void,
    handler: PhantomData<fn(&T)>,
}

/// Defines, for each tracepoint, a trait to implement and a function that makes its [`Point`].
///
/// The compiler checks the C arguments against the tracepoint's own header, by way of c/prototypes.h.
/// It infers the types in `<>`, which are those of arguments that nothing reads.
macro_rules! tracepoints {
    ($(
        $(#[doc = $doc:literal])*
        $(#[cfg($condition:meta)])?
        $name:ident<$($unread:ident),*>($($raw:tt: $raw_type:ty),*): $prototype:ty
            => $trait:ident::$method:ident($($argument:ident: $type:ty = $value:expr),*);
    )*) => {$(
        $(#[doc = $doc])*
        $(#[cfg($condition)])?
        pub(crate) trait $trait {
            fn $method(&self, $($argument: $type),*);
        }

        $(#[cfg($condition)])?
        pub(crate) fn $name<T: $trait>() -> Point<T> {
            /// # Safety
            ///
            /// Only the tracepoint calls it, with a `T` as its data.
            unsafe extern "C" fn callback<T: $trait, $($unread),*>(handler: *mut c_void, $($raw: $raw_type),*) {
                // SAFETY: `attach` gave a `T` as the data. Whoever fires a tracepoint holds the tasks and
                // the objects that it passes, and leaves its strings alone, until the callbacks return.
                unsafe { (*handler.cast::<T>()).$method($($value),*) }
            }
            let callback: $prototype = Some(callback::<T, $(tracepoints!(@infer $unread)),*>);
            // INVARIANT: The line above would not compile otherwise.
            let callback = callback.map_or(core::ptr::null_mut(), |callback| callback as *mut c_void);
            Point { name: stringify!($name), callback, handler: PhantomData }
        }
    )*};
    (@infer $unread:ident) => { _ };
}

type RawTask = *mut c::task_struct;

tracepoints! {
    /// `path` is what was asked for: for a script, the script and not its interpreter.
    sched_process_exec<A>(task: RawTask, _: A, program: *mut c::linux_binprm): c::bt_trace_sched_process_exec
        => OnExec::exec(task: Task<'_> = Task::new(task), path: &[u8] = string::borrow((*program).filename));
    sched_process_fork<>(parent: RawTask, child: RawTask): c::bt_trace_sched_process_fork
        => OnFork::fork(parent: Task<'_> = Task::new(parent), child: Task<'_> = Task::new(child));
    /// `last` says whether the process ends with this thread.
    #[cfg(HAS_EXIT_GROUP_DEAD)]
    sched_process_exit<>(task: RawTask, last: bool): c::bt_trace_sched_process_exit
        => OnExit::exit(task: Task<'_> = Task::new(task), last: bool = last);
    /// Threads that exit together may each seem to be the last.
    #[cfg(not(HAS_EXIT_GROUP_DEAD))]
    sched_process_exit<>(task: RawTask): c::bt_trace_sched_process_exit
        => OnExit::exit(task: Task<'_> = Task::new(task), last: bool = c::bt_task_is_last(task));
    task_rename<>(task: RawTask, name: *const c_char): c::bt_trace_task_rename
        => OnRename::rename(task: Task<'_> = Task::new(task), name: &[u8] = string::borrow(name));
    cgroup_attach_task<A, B, C>(_: A, _: B, task: RawTask, _: C): c::bt_trace_cgroup_attach_task
        => OnCgroupMove::moved(task: Task<'_> = Task::new(task));
    signal_generate<A, B>(signal: c_int, _: A, target: RawTask, _: B, result: c_int): c::bt_trace_signal_generate
        => OnSignal::signal(
            signal: u32 = signal as u32,
            target: Task<'_> = Task::new(target),
            ignored: bool = result == c::TRACE_SIGNAL_IGNORED as c_int
        );
    /// Runs in the waker's context.
    sched_waking<>(task: RawTask): c::bt_trace_sched_waking => OnWaking::waking(task: Task<'_> = Task::new(task));
    sched_switch<>(preempted: bool, from: RawTask, to: RawTask, state: c_uint): c::bt_trace_sched_switch
        => OnSwitch::switch(
            from: Task<'_> = Task::new(from),
            why: Leaving = Leaving::new(preempted, state),
            to: Task<'_> = Task::new(to)
        );
    #[cfg(not(HAS_HRTIMER_START_WAS_ARMED))]
    hrtimer_start<A>(timer: *mut c::hrtimer, _: A): c::bt_trace_hrtimer_start
        => OnPreciseTimerArmed::precise_timer_armed(timer: Timer<'_> = Timer::precise(timer));
    #[cfg(HAS_HRTIMER_START_WAS_ARMED)]
    hrtimer_start<A, B>(timer: *mut c::hrtimer, _: A, _: B): c::bt_trace_hrtimer_start
        => OnPreciseTimerArmed::precise_timer_armed(timer: Timer<'_> = Timer::precise(timer));
    hrtimer_expire_entry<A>(timer: *mut c::hrtimer, _: A): c::bt_trace_hrtimer_expire_entry
        => OnPreciseTimer::precise_timer_expires(timer: Timer<'_> = Timer::precise(timer));
    /// The timer may have been freed by then.
    hrtimer_expire_exit<A>(_: A): c::bt_trace_hrtimer_expire_exit => OnPreciseTimerDone::precise_timer_done();
    #[cfg(HAS_TIMER_START_FLAGS)]
    timer_start<A, B>(timer: *mut c::timer_list, _: A, _: B): c::bt_trace_timer_start
        => OnTimerArmed::timer_armed(timer: Timer<'_> = Timer::coarse(timer));
    #[cfg(not(HAS_TIMER_START_FLAGS))]
    timer_start<A>(timer: *mut c::timer_list, _: A): c::bt_trace_timer_start
        => OnTimerArmed::timer_armed(timer: Timer<'_> = Timer::coarse(timer));
    timer_expire_entry<A>(timer: *mut c::timer_list, _: A): c::bt_trace_timer_expire_entry
        => OnTimer::timer_expires(timer: Timer<'_> = Timer::coarse(timer));
    timer_expire_exit<A>(_: A): c::bt_trace_timer_expire_exit => OnTimerDone::timer_done();
    workqueue_queue_work<A, B>(_: A, _: B, work: *mut c::work_struct): c::bt_trace_workqueue_queue_work
        => OnWorkQueued::work_queued(work: WorkItem<'_> = WorkItem::new(work));
    workqueue_execute_start<>(work: *mut c::work_struct): c::bt_trace_workqueue_execute_start
        => OnWork::work_starts(work: WorkItem<'_> = WorkItem::new(work));
    workqueue_execute_end<A>(_: A, function: c::bt_work_function): c::bt_trace_workqueue_execute_end
        => OnWorkDone::work_done(function: usize = function as usize);
    /// It may fire several times in one wait.
    contention_begin<>(lock: *mut c_void, flags: c_uint): c::bt_trace_contention_begin
        => OnContention::contends(lock: SleepingLock = SleepingLock { address: lock as usize, flags });
    contention_end<A>(lock: *mut c_void, _: A): c::bt_trace_contention_end
        => OnContentionDone::contended(lock: usize = lock as usize);
    irq_handler_entry<>(irq: c_int, action: *mut c::irqaction): c::bt_trace_irq_handler_entry
        => OnIrq::irq_arrives(irq: u32 = irq as u32, handler: Irq<'_> = Irq::new(action));
    irq_handler_exit<A, B, C>(_: A, _: B, _: C): c::bt_trace_irq_handler_exit => OnIrqDone::irq_done();
    softirq_entry<>(vector: c_uint): c::bt_trace_softirq_entry
        => OnSoftIrq::soft_irq_starts(which: SoftIrq = SoftIrq::new(vector));
    softirq_raise<>(vector: c_uint): c::bt_trace_softirq_raise
        => OnSoftIrqRaised::soft_irq_raised(which: SoftIrq = SoftIrq::new(vector));
    /// Runs in the thread that submits it, once for each device that it passes through.
    block_bio_queue<>(bio: *mut c::bio): c::bt_trace_block_bio_queue
        => OnTransfer::transfer_begins(transfer: Option<Transfer<'_>> = Transfer::new(bio));
    /// For a device that passes its transfers on, or needs no queue.
    block_bio_complete<A>(_: A, bio: *mut c::bio): c::bt_trace_block_bio_complete
        => OnTransferDone::transfer_done(transfer: Option<Transfer<'_>> = Transfer::new(bio));
    /// `start` is 0 if the disk keeps no statistics.
    block_rq_complete<A, B>(request: *mut c::request, _: A, _: B): c::bt_trace_block_rq_complete
        => OnRequestDone::request_done(
            first: Option<Transfer<'_>> = Transfer::new(c::bt_request_bio(request)),
            start: u64 = c::bt_request_start(request)
        );
    initcall_start<>(function: c::initcall_t): c::bt_trace_initcall_start
        => OnInitcall::initcall_starts(function: usize = function as usize);
    initcall_finish<A>(_: A, result: c_int): c::bt_trace_initcall_finish
        => OnInitcallDone::initcall_done(result: i32 = result);
}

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
        match state {
            _ if preempted || state == bindings::TASK_RUNNING => Self::Preempted,
            _ if state & bindings::TASK_DEAD != 0 => Self::Dies,
            _ if task::is_uninterruptible(state) => Self::Blocks,
            _ => Self::Sleeps,
        }
    }
}

/// What a soft interrupt is for.
#[derive(Clone, Copy)]
pub(crate) enum SoftIrq {
    Timer,
    Network,
    Block,
    Rcu,
    /// Tasklets, and the work items that take their place.
    Tasklet,
    Other,
}

impl SoftIrq {
    #[inline(always)]
    fn new(vector: c_uint) -> Self {
        match vector {
            bindings::TIMER_SOFTIRQ | bindings::HRTIMER_SOFTIRQ => Self::Timer,
            bindings::NET_TX_SOFTIRQ | bindings::NET_RX_SOFTIRQ => Self::Network,
            bindings::BLOCK_SOFTIRQ | bindings::IRQ_POLL_SOFTIRQ => Self::Block,
            bindings::RCU_SOFTIRQ => Self::Rcu,
            bindings::TASKLET_SOFTIRQ | bindings::HI_SOFTIRQ => Self::Tasklet,
            _ => Self::Other,
        }
    }
}

/// Tracepoints with one handler. Their callbacks must not sleep, and may run with interrupts off.
///
/// The handler is `'static`, since tracepoints that are leaked are never detached.
pub(crate) struct Tracepoints<T: 'static> {
    attached: KVec<(*mut c::tracepoint, *mut c_void)>,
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
        to_result(unsafe { c::tracepoint_probe_register(tracepoint, point.callback, self.context()) })?;
        Ok(self.attached.push_within_capacity((tracepoint, point.callback))?)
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
            unsafe { c::tracepoint_probe_unregister(tracepoint, callback, self.context()) };
        }
        // SAFETY: It has no preconditions. It waits for the callbacks that are running.
        unsafe { c::bt_tracepoints_synchronize() }
    }
}

fn find(name: &str) -> Option<*mut c::tracepoint> {
    struct Search<'a>(&'a [u8], Option<*mut c::tracepoint>);
    /// # Safety
    ///
    /// `tracepoint` is one, and `search` is a `Search`.
    unsafe extern "C" fn visit(tracepoint: *mut c::tracepoint, search: *mut c_void) {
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
    unsafe { c::for_each_kernel_tracepoint(Some(visit), (&raw mut search).cast()) };
    search.1
}
