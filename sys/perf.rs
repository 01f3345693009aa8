// SPDX-License-Identifier: GPL-2.0

//! The hardware's branch records, through perf.

use super::{c, registration::Registration};
use kernel::{prelude::*, sync::Arc};

/// Whose branches to record.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Privileges {
    pub(crate) kernel: bool,
    pub(crate) user: bool,
}

#[cfg_attr(not(CONFIG_PERF_EVENTS), allow(dead_code))]
pub(crate) trait OnBranch: Send + Sync + 'static {
    /// Runs in an NMI, for each branch of a sample from the oldest on.
    fn branch(&self, from: u64, to: u64);
}

pub(crate) struct Sampler<T: 'static> {
    _event: Registration<*mut c::perf_event, T>,
}

impl<T: OnBranch> Sampler<T> {
    #[cfg(not(CONFIG_PERF_EVENTS))]
    pub(crate) fn new(_: Arc<T>, _: u32, _: u64, _: Privileges) -> Result<Self> {
        Err(super::errno::unsupported())
    }

    /// Reads a CPU's branch records once in `period` cycles. It fails if the hardware has none.
    #[cfg(CONFIG_PERF_EVENTS)]
    pub(crate) fn new(handler: Arc<T>, cpu: u32, period: u64, whose: Privileges) -> Result<Self> {
        use {core::ptr::null_mut, pin_init::zeroed};
        let flag = |wanted: bool, flag: u64| if wanted { flag } else { 0 };
        let mut attributes = c::perf_event_attr {
            type_: c::PERF_TYPE_HARDWARE as c::perf_type_id,
            config: (c::PERF_COUNT_HW_CPU_CYCLES as c::perf_hw_id).into(),
            size: size_of::<c::perf_event_attr>() as u32,
            sample_type: c::BT_PERF_SAMPLE_BRANCH_STACK,
            sample_max_stack: 64,
            branch_sample_type: c::BT_PERF_SAMPLE_BRANCH_ANY
                | flag(whose.kernel, c::BT_PERF_SAMPLE_BRANCH_KERNEL)
                | flag(whose.user, c::BT_PERF_SAMPLE_BRANCH_USER),
            ..zeroed()
        };
        attributes.__bindgen_anon_1.sample_period = period;
        // SAFETY: The attributes are ours, and are copied. The event's context is the registration's
        // structure. Removal releases the event, and waits a grace period for an NMI that is in progress.
        let event = unsafe {
            c::bt_perf_exclude(&mut attributes, !whose.kernel, !whose.user, true);
            let add = |place: *mut *mut c::perf_event| {
                let (cpu, sampled): (_, c::perf_overflow_handler_t) = (cpu.try_into()?, Some(sampled::<T>));
                let event =
                    c::perf_event_create_kernel_counter(&mut attributes, cpu, null_mut(), sampled, place.cast());
                kernel::error::from_err_ptr(event).map(|event| *place = event)
            };
            Registration::new(null_mut(), handler, add, |place| {
                c::perf_event_release_kernel(*place);
                c::synchronize_rcu();
            })
        };
        Ok(Self { _event: event? })
    }
}

/// # Safety
///
/// It is the overflow handler of a `Sampler<T>`.
#[cfg(CONFIG_PERF_EVENTS)]
unsafe extern "C" fn sampled<T: OnBranch>(
    event: *mut c::perf_event,
    sample: *mut c::perf_sample_data,
    _: *mut c::pt_regs,
) {
    // SAFETY: This is the callback of the event above. With that flag, the sample has a stack of `nr` entries.
    let (handler, entries) = unsafe {
        if (*sample).sample_flags & c::BT_PERF_SAMPLE_BRANCH_STACK == 0 {
            return;
        }
        let (context, stack) = ((*event).overflow_handler_context, (*sample).br_stack);
        let entries = (&raw const (*stack).entries).cast::<c::perf_branch_entry>();
        let handler = Registration::<*mut c::perf_event, T>::handler_of(context.cast());
        (handler, core::slice::from_raw_parts(entries, (*stack).nr as usize))
    };
    // The hardware gives the newest first.
    entries.iter().rev().for_each(|entry| handler.branch(entry.from, entry.to));
}
