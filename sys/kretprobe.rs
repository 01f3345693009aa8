// SPDX-License-Identifier: GPL-2.0

//! A kprobe on a function's entry and return.

use super::registration::{Callback, Registration};
use kernel::{error::to_result, prelude::*, sync::Arc};

extern "C" {
    fn bt_kretprobe_add(
        symbol: *const c_char,
        instances: c_int,
        context: *const c_void,
        entered: Callback,
        returned: Callback,
    ) -> *mut c_void;
    fn bt_kretprobe_enable(probe: *mut c_void) -> c_int;
    fn bt_kretprobe_address(probe: *mut c_void) -> usize;
    fn bt_kretprobe_gone(probe: *mut c_void) -> bool;
    fn bt_kretprobe_missed(probe: *mut c_void) -> u64;
    fn bt_kretprobe_remove(probe: *mut c_void);
    fn bt_kprobes_locked_down() -> c_int;
}

/// Whether lockdown forbids probes. The kernel does not check that for a module.
pub(crate) fn locked_down() -> bool {
    // SAFETY: It has no preconditions.
    unsafe { bt_kprobes_locked_down() != 0 }
}

/// Both callbacks run in whatever context the function does, with preemption off.
pub(crate) trait ProbeHandler: Send + Sync {
    /// `name` or `module:name`.
    fn symbol(&self) -> &CStr;
    /// Returns a note for `returned`.
    fn entered(&self) -> u64;
    fn returned(&self, note: u64, value: u64);
}

pub(crate) struct Kretprobe<T>(Registration<T>);

impl<T: ProbeHandler> Kretprobe<T> {
    /// Registers a probe that is off, with room for `instances` calls in progress.
    pub(crate) fn new(handler: Arc<T>, instances: c_int) -> Result<Self> {
        extern "C" fn entered<T: ProbeHandler>(handler: &T) -> u64 {
            handler.entered()
        }
        extern "C" fn returned<T: ProbeHandler>(handler: &T, note: u64, value: u64) {
            handler.returned(note, value);
        }
        let symbol = handler.symbol().as_char_ptr();
        // SAFETY: The symbol lives as long as the handler. Removal detaches the calls that have not
        // returned, and waits a grace period for running callbacks.
        unsafe {
            Registration::new(
                handler,
                |handler| {
                    bt_kretprobe_add(
                        symbol,
                        instances,
                        handler.cast(),
                        entered::<T> as Callback,
                        returned::<T> as Callback,
                    )
                },
                bt_kretprobe_remove,
            )
        }
        .map(Self)
    }

    pub(crate) fn enable(&self) -> Result {
        // SAFETY: The probe is registered.
        to_result(unsafe { bt_kretprobe_enable(self.0.raw()) })
    }

    pub(crate) fn address(&self) -> usize {
        // SAFETY: The probe is registered.
        unsafe { bt_kretprobe_address(self.0.raw()) }
    }

    /// Whether the function has been freed, as init functions are.
    pub(crate) fn is_gone(&self) -> bool {
        // SAFETY: The probe is registered.
        unsafe { bt_kretprobe_gone(self.0.raw()) }
    }

    /// Calls that went unseen, for lack of an instance or because another probe was running.
    pub(crate) fn missed(&self) -> u64 {
        // SAFETY: The probe is registered.
        unsafe { bt_kretprobe_missed(self.0.raw()) }
    }
}
