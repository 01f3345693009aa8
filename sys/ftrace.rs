// SPDX-License-Identifier: GPL-2.0

//! A callback at the start of kernel functions, beside ftrace's own users.

use super::registration::Registration;
use super::task::Task;
use crate::ktrace::{counters::Counters, rings::Rings};
use core::ops::Range;
use kernel::{error::to_result, prelude::*, sync::Arc};

extern "C" {
    fn bt_tracer_new(context: *const c_void, with_arguments: bool) -> *mut c_void;
    fn bt_tracer_filter(tracer: *mut c_void, addresses: *const usize, count: c_uint) -> c_int;
    fn bt_tracer_start(tracer: *mut c_void) -> c_int;
    fn bt_tracer_free(tracer: *mut c_void);
    fn bt_own_text(start: &mut usize, size: &mut usize);
    fn bt_panic_address() -> usize;
    fn bt_glob_match(pattern: *const u8, text: *const u8) -> bool;
}

/// A call to a traced function. It is the shim's `struct call`.
#[repr(C)]
pub(crate) struct Call<'a> {
    /// A few bytes into the function.
    pub(crate) address: u64,
    pub(crate) caller: u64,
    pub(crate) arguments: [u64; 6],
    pub(crate) task: Task<'a>,
    pub(crate) cpu: u32,
    /// 0 in a task, and different for a soft interrupt, a hard one and an NMI.
    pub(crate) context: u32,
}

// The shim calls these two by name, since an indirect call would cost a tenth of their budget.

/// Runs with preemption off, in any context, even one where RCU is not watching.
#[no_mangle]
extern "C" fn bt_traced_call(rings: &Rings, call: &Call<'_>) {
    rings.called(call);
}

#[no_mangle]
extern "C" fn bt_counted_call(counters: &Counters, address: usize, caller: usize, cpu: u32, pid: u32) {
    counters.called(address, caller, cpu, pid);
}

pub(crate) trait Sink: Send + Sync + sealed::Sealed {}
impl<T: Send + Sync + sealed::Sealed> Sink for T {}

mod sealed {
    /// The types that the two callbacks above take.
    pub(crate) trait Sealed {
        const WITH_ARGUMENTS: bool;
    }
    impl Sealed for super::Rings {
        const WITH_ARGUMENTS: bool = true;
    }
    impl Sealed for super::Counters {
        const WITH_ARGUMENTS: bool = false;
    }
}

/// Installed trace points. Dropping it waits until no CPU is in the callback.
pub(crate) struct Tracer<T>(Registration<T>);

impl<T: Sink> Tracer<T> {
    /// Traces the functions at `addresses`, or all that can be traced for `None`.
    pub(crate) fn install(sink: Arc<T>, addresses: Option<&[usize]>) -> Result<Self> {
        // SAFETY: `Sealed` pairs the context with its callback, and freeing unregisters and waits.
        let tracer = Self(unsafe {
            Registration::new(sink, |sink| bt_tracer_new(sink.cast(), T::WITH_ARGUMENTS), bt_tracer_free)
        }?);
        addresses.map_or(Ok(()), |addresses| tracer.change(addresses))?;
        // SAFETY: The tracer is alive, and has not been started.
        to_result(unsafe { bt_tracer_start(tracer.0.raw()) })?;
        Ok(tracer)
    }

    /// Traces these functions instead, with no gap for those that stay.
    pub(crate) fn change(&self, addresses: &[usize]) -> Result {
        filter(self.0.raw(), addresses)
    }
}

fn filter(tracer: *mut c_void, addresses: &[usize]) -> Result {
    // To ftrace, an empty filter means every function.
    if addresses.is_empty() {
        return Err(EINVAL);
    }
    // SAFETY: The callers' tracers are alive, and the addresses are only read.
    to_result(unsafe { bt_tracer_filter(tracer, addresses.as_ptr(), addresses.len() as c_uint) })
}

/// Tells which functions can be traced, by offering each to a tracer that never starts.
pub(crate) struct Assayer(Registration<()>);

impl Assayer {
    pub(crate) fn new() -> Result<Self> {
        // SAFETY: The tracer is never started, so it has no callbacks.
        unsafe {
            Registration::new(Arc::new((), GFP_KERNEL)?, |_| bt_tracer_new(core::ptr::null(), false), bt_tracer_free)
        }
        .map(Self)
    }

    pub(crate) fn can_trace(&self, address: usize) -> Result<bool> {
        match filter(self.0.raw(), &[address]) {
            Err(error) if error == EINVAL => Ok(false),
            offered => offered.map(|()| true),
        }
    }
}

/// This module's own code.
pub(crate) fn own_text() -> Range<usize> {
    let (mut start, mut size) = (0, 0);
    // SAFETY: It has no preconditions.
    unsafe { bt_own_text(&mut start, &mut size) };
    start..start + size
}

pub(crate) fn panic_address() -> usize {
    // SAFETY: It has no preconditions.
    unsafe { bt_panic_address() }
}

/// Matches as the shell does, with `*`, `?` and `[...]`. Neither text may be over 255 bytes.
pub(crate) fn glob_matches(pattern: &[u8], text: &[u8]) -> bool {
    // Most patterns are plain names or prefixes, and most names fail at their first letters.
    let literal = pattern.split(|byte| b"*?[\\".contains(byte)).next().unwrap_or_default();
    if literal.len() == pattern.len() || !text.starts_with(literal) {
        return pattern == text;
    }
    let terminated = |bytes: &[u8]| {
        let mut copy = [0; 256];
        copy.iter_mut().zip(bytes).take(255).for_each(|(to, from)| *to = *from);
        copy
    };
    // SAFETY: Both copies end in a NUL.
    unsafe { bt_glob_match(terminated(pattern).as_ptr(), terminated(text).as_ptr()) }
}
