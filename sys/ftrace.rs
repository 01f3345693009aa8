// SPDX-License-Identifier: GPL-2.0

//! A callback at the start of kernel functions, beside ftrace's own users.

use super::{c, per_cpu::Cpu, registration::Registration, task::Task};
use kernel::{prelude::*, sync::Arc};

/// A call to a traced function, while it is in progress.
#[repr(transparent)]
pub(crate) struct Call(c::bt_call);

impl Call {
    /// A few bytes into the function.
    #[inline(always)]
    pub(crate) fn address(&self) -> u64 {
        self.0.address as u64
    }

    #[inline(always)]
    pub(crate) fn caller(&self) -> u64 {
        self.0.caller as u64
    }

    #[inline(always)]
    pub(crate) fn arguments(&self) -> [u64; 6] {
        // SAFETY: They are the registers of the callback that this is lent to.
        unsafe { ops::arguments(self.0.registers) }
    }

    #[inline(always)]
    pub(crate) fn task(&self) -> Task<'_> {
        // SAFETY: It is the current task, and a `Call` is only ever lent to a callback that it runs.
        unsafe { Task::new(self.0.task) }
    }
}

pub(crate) trait OnTracedCall {
    /// Runs with preemption off, in any context, even one where RCU is not watching. `context` is 0 in a task,
    /// and different for a soft interrupt, a hard one and an NMI.
    fn called(&self, call: &Call, cpu: Cpu, context: u64);
}

pub(crate) trait OnCountedCall {
    /// The same without the arguments, and it may be preempted. In an interrupt, `task` is the interrupted one.
    fn called(&self, address: usize, caller: usize, cpu: Cpu, task: Task<'_>);
}

/// Whether this is no interrupt of any sort. It cannot be traced.
pub(crate) fn in_task() -> bool {
    // SAFETY: It has no preconditions.
    unsafe { c::bt_in_task() }
}

/// A handler that the shim calls by name. Only [`callbacks`] implements it.
///
/// # Safety
///
/// The callback that `WITH_ARGUMENTS` picks takes its tracer's handler for a `Self`.
pub(crate) unsafe trait Handler: Send + Sync + 'static {
    const WITH_ARGUMENTS: bool;
}

/// Names the two handlers' types. The linker sees to it that this is done exactly once.
macro_rules! callbacks {
    (traced: $traced:ty, counted: $counted:ty) => {
        #[allow(unsafe_code)]
        const _: () = {
            use kernel::ffi::{c_ulong, c_void};
            use $crate::sys::ftrace::{self, Handler, RawCall, RawTask};

            // SAFETY: `bt_traced_call` is for this type.
            unsafe impl Handler for $traced {
                const WITH_ARGUMENTS: bool = true;
            }
            // SAFETY: `bt_counted_call` is for this type.
            unsafe impl Handler for $counted {
                const WITH_ARGUMENTS: bool = false;
            }

            /// # Safety
            ///
            /// Only the shim calls it.
            #[no_mangle]
            unsafe extern "C" fn bt_traced_call(
                call: *const RawCall,
                cpu: c_ulong,
                tracer: *const c_void,
                context: c_ulong,
            ) {
                // SAFETY: These are the shim's arguments, and only a `Tracer` of this type leads here.
                unsafe { ftrace::traced::<$traced>(call, cpu, tracer, context) }
            }

            /// # Safety
            ///
            /// Only the shim calls it.
            #[no_mangle]
            unsafe extern "C" fn bt_counted_call(
                address: c_ulong,
                caller: c_ulong,
                tracer: *const c_void,
                task: *mut RawTask,
                cpu: c_ulong,
            ) {
                // SAFETY: As above.
                unsafe { ftrace::counted::<$counted>(address, caller, tracer, task, cpu) }
            }

            _ = [bt_traced_call, ftrace::declared::bt_traced_call];
            _ = [bt_counted_call, ftrace::declared::bt_counted_call];
        };
    };
}
pub(crate) use callbacks;

pub(crate) type RawCall = c::bt_call;
pub(crate) type RawTask = c::task_struct;

/// C's declarations, for [`callbacks`] to check its definitions against.
pub(crate) mod declared {
    pub(crate) use crate::sys::c::bt_counted_call;
    pub(crate) use crate::sys::c::bt_traced_call;
}

/// # Safety
///
/// The arguments are those of a running callback of a `Tracer<T>`.
#[inline(always)]
pub(crate) unsafe fn traced<T: Handler + OnTracedCall>(
    call: *const RawCall,
    cpu: usize,
    tracer: *const c_void,
    context: usize,
) {
    // SAFETY: By this function's contract, and `Call` is transparent.
    unsafe { Registration::<Ops, T>::handler_of(tracer.cast()).called(&*call.cast(), Cpu::new(cpu), context as u64) }
}

/// # Safety
///
/// As for [`traced`].
#[inline(always)]
pub(crate) unsafe fn counted<T: Handler + OnCountedCall>(
    address: usize,
    caller: usize,
    tracer: *const c_void,
    task: *mut RawTask,
    cpu: usize,
) {
    // SAFETY: By this function's contract. The current task outlives the callback.
    unsafe { Registration::<Ops, T>::handler_of(tracer.cast()).called(address, caller, Cpu::new(cpu), Task::new(task)) }
}

/// Installed trace points. Dropping it waits until no CPU is in the callback.
pub(crate) struct Tracer<T: 'static>(Registration<Ops, T>);

impl<T: Handler> Tracer<T> {
    /// Traces the functions at `addresses`, or all that can be traced for `None`.
    pub(crate) fn install(handler: Arc<T>, addresses: Option<&[usize]>) -> Result<Self> {
        let tracer = Self(ops::new(handler, T::WITH_ARGUMENTS)?);
        addresses.map_or(Ok(()), |addresses| tracer.change(addresses))?;
        // SAFETY: By `Handler`'s contract, the callback fits the handler.
        unsafe { ops::start(&tracer.0) }.map(|()| tracer)
    }

    /// Traces these functions instead, with no gap for those that stay.
    pub(crate) fn change(&self, addresses: &[usize]) -> Result {
        // To ftrace, an empty filter means every function.
        if addresses.is_empty() {
            return Err(EINVAL);
        }
        ops::filter(&self.0, addresses)
    }
}

/// Tells which functions can be traced, by offering each to a tracer that never starts.
pub(crate) struct TraceableCheck(Registration<Ops, ()>);

impl TraceableCheck {
    pub(crate) fn new() -> Result<Self> {
        ops::new(Arc::new((), GFP_KERNEL)?, false).map(Self)
    }

    pub(crate) fn can_trace(&self, address: usize) -> Result<bool> {
        match ops::filter(&self.0, &[address]) {
            Err(error) if error == EINVAL => Ok(false),
            offered => offered.map(|()| true),
        }
    }
}

use ops::Ops;

#[cfg(CONFIG_DYNAMIC_FTRACE)]
mod ops {
    use super::{c, Registration};
    use kernel::{error::to_result, prelude::*, sync::Arc};
    use pin_init::zeroed;

    pub(super) type Ops = c::ftrace_ops;

    pub(super) fn new<T: Send + Sync>(handler: Arc<T>, with_arguments: bool) -> Result<Registration<Ops, T>> {
        let mut ops = Ops { func: Some(c::bt_on_counted), ..zeroed() };
        if with_arguments {
            ops.func = Some(c::bt_on_traced);
            // It is 0 where every callback gets the arguments.
            if c::BT_FTRACE_OPS_FL_SAVE_ARGS != 0 {
                ops.flags = c::BT_FTRACE_OPS_FL_SAVE_REGS_IF_SUPPORTED;
            }
        }
        // SAFETY: For a structure that is not static, unregistering waits for every CPU to leave the callback.
        unsafe {
            let remove = |ops: *mut Ops| {
                if (*ops).flags & c::BT_FTRACE_OPS_FL_ENABLED != 0 {
                    c::unregister_ftrace_function(ops);
                }
                c::ftrace_free_filter(ops);
            };
            Registration::new(ops, handler, |_| Ok(()), remove)
        }
    }

    pub(super) fn filter<T: Send + Sync>(ops: &Registration<Ops, T>, addresses: &[usize]) -> Result {
        let (start, count) = (addresses.as_ptr().cast_mut(), addresses.len().try_into()?);
        // SAFETY: The structure is alive, ftrace locks it, and the addresses are only read.
        to_result(unsafe { c::ftrace_set_filter_ips(ops.object(), start, count, 0, 1) })
    }

    /// # Safety
    ///
    /// The structure's callback takes its handler for a `T`.
    pub(super) unsafe fn start<T: Send + Sync>(ops: &Registration<Ops, T>) -> Result {
        // SAFETY: The structure stays where it is until it is unregistered.
        to_result(unsafe { c::register_ftrace_function(ops.object()) })
    }

    /// # Safety
    ///
    /// `registers` are those of a running callback.
    #[inline(always)]
    pub(super) unsafe fn arguments(registers: *mut c::ftrace_regs) -> [u64; 6] {
        // x86 moves one word at a time, so a copy on the way would be a sixth of the callback.
        #[cfg(all(CONFIG_X86_64, CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS))]
        // SAFETY: There they are a `pt_regs`, in which every callback gets these six.
        unsafe {
            let saved = registers.cast::<c::pt_regs>();
            [(*saved).di, (*saved).si, (*saved).dx, (*saved).cx, (*saved).r8, (*saved).r9].map(|value| value as u64)
        }
        #[cfg(not(all(CONFIG_X86_64, CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS)))]
        {
            let mut six = [0; 6];
            // SAFETY: By this function's contract, and there is room for six.
            unsafe { c::bt_traced_arguments(registers, six.as_mut_ptr()) };
            six
        }
    }
}

#[cfg(not(CONFIG_DYNAMIC_FTRACE))]
mod ops {
    use super::Registration;
    use crate::sys::errno::unsupported;
    use kernel::{prelude::*, sync::Arc};

    pub(super) type Ops = ();

    pub(super) fn new<T>(_: Arc<T>, _: bool) -> Result<Registration<Ops, T>> {
        Err(unsupported())
    }

    pub(super) fn filter<T>(_: &Registration<Ops, T>, _: &[usize]) -> Result {
        Err(unsupported())
    }

    /// # Safety
    ///
    /// It has no preconditions.
    pub(super) unsafe fn start<T>(_: &Registration<Ops, T>) -> Result {
        Err(unsupported())
    }

    /// # Safety
    ///
    /// It has no preconditions.
    pub(super) unsafe fn arguments(_: *mut super::c::ftrace_regs) -> [u64; 6] {
        [0; 6]
    }
}

pub(crate) fn panic_address() -> usize {
    c::panic as *const () as usize
}
