// SPDX-License-Identifier: GPL-2.0

//! The CPUs, and their comings and goings.

use super::{c, registration::Registration};
use kernel::{error::to_result, prelude::*, sync::Arc};
use pin_init::zeroed;

/// No CPU's number is as large.
pub(crate) const LIMIT: u32 = c::BT_NR_CPUS;

#[inline(always)]
pub(crate) fn current() -> u32 {
    // SAFETY: It has no preconditions.
    unsafe { c::bt_this_cpu() }
}

/// No CPU's number is as large, in this boot.
pub(crate) fn numbers() -> u32 {
    // SAFETY: It has no preconditions.
    unsafe { c::bt_cpu_numbers() }
}

/// Every CPU number, and whether a CPU can ever have it.
pub(crate) fn all() -> impl Iterator<Item = (u32, bool)> {
    // SAFETY: The number is below `nr_cpu_ids`.
    (0..numbers()).map(|cpu| (cpu, unsafe { c::bt_cpu_possible(cpu) }))
}

pub(crate) fn online_count() -> u32 {
    // SAFETY: It has no preconditions.
    unsafe { c::bt_online_cpus() }
}

/// Lets other tasks run during a long loop. It may sleep.
pub(crate) fn yield_now() {
    // SAFETY: It has no preconditions.
    unsafe { c::bt_cond_resched() }
}

/// Runs `body` on each CPU that is online, with interrupts off, and waits for all of them.
pub(super) fn on_each<F: Fn() + Sync>(body: F) {
    /// # Safety
    ///
    /// `body` points to an `F`.
    unsafe extern "C" fn run<F: Fn()>(body: *mut c_void) {
        // SAFETY: It is the closure below, which CPUs may share.
        unsafe { (*body.cast::<F>())() }
    }
    // SAFETY: The closure outlives the call, which waits.
    unsafe { c::bt_on_each_cpu(Some(run::<F>), (&raw const body).cast_mut().cast()) }
}

pub(crate) trait OnHotplug: Send + Sync + 'static {
    /// Whether each CPU that is online "comes" when the watcher is made, and "goes" when it is dropped.
    /// That waits for a thread on each of them.
    const AT_BOTH_ENDS: bool;

    /// Runs on that CPU, in its hotplug thread, and may sleep. A suspend takes all but one CPU away too.
    fn cpu_changed(&self, cpu: u32, online: bool);
}

#[repr(C)]
struct Instance {
    node: c::hlist_node,
    state: c::cpuhp_state,
}

pub(crate) struct CpuWatcher<T: 'static>(Registration<Instance, T>);

impl<T: OnHotplug> CpuWatcher<T> {
    pub(crate) fn new(handler: Arc<T>) -> Result<Self> {
        /// # Safety
        ///
        /// Only the hotplug state below calls it.
        unsafe extern "C" fn changed<T: OnHotplug, const ONLINE: bool>(cpu: c_uint, node: *mut c::hlist_node) -> c_int {
            // SAFETY: The state is ours alone, so its one node starts the instance that is registered below.
            unsafe { Registration::<Instance, T>::handler_of(node.cast()) }.cpu_changed(cpu, ONLINE);
            0
        }
        let add = |instance: *mut Instance| {
            let (name, comes, goes) = (c"boottrace:online".as_char_ptr(), changed::<T, true>, changed::<T, false>);
            // SAFETY: The name is static.
            let state = unsafe { c::bt_cpuhp_setup_state(name, Some(comes), Some(goes)) };
            to_result(state)?;
            // SAFETY: The instance is not shared yet, and stays where it is. The state is ours, and has no other.
            unsafe {
                (*instance).state = state;
                to_result(c::__cpuhp_state_add_instance(state, &raw mut (*instance).node, T::AT_BOTH_ENDS))
                    .inspect_err(|_| c::__cpuhp_remove_state(state, false))
            }
        };
        // SAFETY: `add` undoes what it did if it fails. Removal takes the hotplug lock, which callbacks run under.
        unsafe {
            Registration::new(Instance { node: zeroed(), state: 0 }, handler, add, |instance| {
                c::__cpuhp_state_remove_instance((*instance).state, &raw mut (*instance).node, T::AT_BOTH_ENDS);
                c::__cpuhp_remove_state((*instance).state, false);
            })
        }
        .map(Self)
    }

    pub(crate) fn handler(&self) -> &T {
        self.0.handler()
    }
}
