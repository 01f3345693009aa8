// SPDX-License-Identifier: GPL-2.0

//! The hardware's branch records through perf, and the CPU hotplug events that they must follow.

use super::registration::{Callback, Registration};
use kernel::{prelude::*, sync::Arc};

extern "C" {
    fn bt_sampler_add(
        cpu: u32,
        period: u64,
        kernel: bool,
        user: bool,
        context: *const c_void,
        branch: Callback,
    ) -> *mut c_void;
    fn bt_sampler_remove(sampler: *mut c_void);
    fn bt_cpu_watcher_add(context: *const c_void, changed: Callback) -> *mut c_void;
    fn bt_cpu_watcher_remove(watcher: *mut c_void);
    fn bt_cpu_possible(cpu: u32) -> bool;
}

/// Every CPU number, and whether a CPU can ever have it.
pub(crate) fn cpus() -> impl Iterator<Item = (u32, bool)> {
    // SAFETY: The number is below `nr_cpu_ids`.
    (0..kernel::cpu::nr_cpu_ids()).map(|cpu| (cpu, unsafe { bt_cpu_possible(cpu) }))
}

/// Whose branches to record.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Privileges {
    pub(crate) kernel: bool,
    pub(crate) user: bool,
}

pub(crate) trait OnBranch: Send + Sync {
    /// Runs in an NMI, for each branch of a sample from the oldest on.
    fn branch(&self, from: u64, to: u64);
}

pub(crate) struct Sampler<T> {
    _event: Registration<T>,
}

impl<T: OnBranch> Sampler<T> {
    /// Reads a CPU's branch records once in `period` cycles. It fails if the hardware has none.
    pub(crate) fn new(handler: Arc<T>, cpu: u32, period: u64, whose: Privileges) -> Result<Self> {
        extern "C" fn branch<T: OnBranch>(handler: &T, from: u64, to: u64) {
            handler.branch(from, to);
        }
        // SAFETY: Removal releases the event and waits a grace period.
        let event = unsafe {
            let add = |handler: *const T| {
                bt_sampler_add(cpu, period, whose.kernel, whose.user, handler.cast(), branch::<T> as Callback)
            };
            Registration::new(handler, add, bt_sampler_remove)
        };
        Ok(Self { _event: event? })
    }
}

pub(crate) trait OnHotplug: Send + Sync {
    /// Runs in that CPU's hotplug thread, and may sleep.
    fn cpu_changed(&self, cpu: u32, online: bool);
}

/// Each CPU that is online "comes" when this is made, and "goes" when it is dropped.
pub(crate) struct CpuWatcher<T>(Registration<T>);

impl<T: OnHotplug> CpuWatcher<T> {
    pub(crate) fn new(handler: Arc<T>) -> Result<Self> {
        extern "C" fn changed<T: OnHotplug>(handler: &T, cpu: u32, online: bool) {
            handler.cpu_changed(cpu, online);
        }
        // SAFETY: Removal holds the hotplug lock, and so waits for running callbacks.
        unsafe {
            Registration::new(
                handler,
                |handler| bt_cpu_watcher_add(handler.cast(), changed::<T> as Callback),
                bt_cpu_watcher_remove,
            )
        }
        .map(Self)
    }

    pub(crate) fn handler(&self) -> &T {
        self.0.handler()
    }
}
