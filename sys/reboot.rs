// SPDX-License-Identifier: GPL-2.0

//! The two hooks on the way down: the reboot notifier and the kernel log's dumper.

use super::registration::{Callback, Registration};
use kernel::{prelude::*, sync::Arc};

extern "C" {
    fn bt_reboot_notifier_add(context: *const c_void, call: Callback, priority: c_int) -> *mut c_void;
    pub(super) fn bt_notifier_remove(notifier: *mut c_void);
    fn bt_dumper_add(context: *const c_void, call: Callback) -> *mut c_void;
    fn bt_dumper_remove(dumper: *mut c_void);
    static bt_dump_panic: c_int;
    static bt_dump_emergency: c_int;
    static bt_dump_shutdown: c_int;
    static bt_reboot_halt: c_ulong;
    static bt_reboot_power_off: c_ulong;
}

/// Why the kernel is about to stop.
pub(crate) enum LastWords<'a> {
    /// An orderly shutdown has passed its last step.
    Shutdown,
    /// sysrq-b, or the restart that follows a panic.
    EmergencyRestart,
    Panic(&'a [u8]),
}

pub(crate) trait Farewell: Send + Sync {
    /// User space has called reboot(2), and no device has been shut down yet. May sleep.
    ///
    /// `action` is `reboot`, `halt`, `poweroff` or `kexec`.
    fn rebooting(&self, action: &'static str);

    /// The last chance to print. It runs in any context, perhaps with other CPUs stopped.
    fn stopping(&self, why: LastWords<'_>);
}

pub(crate) struct RebootHooks<T> {
    _notifier: Registration<T>,
    _dumper: Registration<T>,
}

impl<T: Farewell> RebootHooks<T> {
    pub(crate) fn new(handler: Arc<T>) -> Result<Self> {
        // First in the chain, so that another notifier that hangs cannot keep the table from the console.
        let priority = c_int::MAX;
        // SAFETY: Both removals wait for running callbacks: through the chain's lock, and through RCU.
        unsafe {
            Ok(Self {
                _dumper: Registration::new(
                    handler.clone(),
                    |handler| bt_dumper_add(handler.cast(), dumped::<T> as Callback),
                    bt_dumper_remove,
                )?,
                _notifier: Registration::new(
                    handler,
                    |handler| bt_reboot_notifier_add(handler.cast(), notified::<T> as Callback, priority),
                    bt_notifier_remove,
                )?,
            })
        }
    }
}

extern "C" fn notified<T: Farewell>(handler: &T, action: c_ulong, command: *const c_char) {
    // SAFETY: The statics are constants, and the chain passes null or the reboot command.
    let (halt, power_off, command) = unsafe { (bt_reboot_halt, bt_reboot_power_off, super::c_text(command)) };
    handler.rebooting(match command {
        _ if action == halt => "halt",
        _ if action == power_off => "poweroff",
        b"kexec reboot" => "kexec",
        _ => "reboot",
    });
}

extern "C" fn dumped<T: Farewell>(handler: &T, reason: c_int, description: *const c_char) {
    // SAFETY: The statics are constants, and the description is null or the panic's message.
    let why = unsafe {
        match reason {
            _ if reason == bt_dump_shutdown => LastWords::Shutdown,
            _ if reason == bt_dump_emergency => LastWords::EmergencyRestart,
            _ if reason == bt_dump_panic => LastWords::Panic(super::c_text(description)),
            // The kernel may survive an oops.
            _ => return,
        }
    };
    handler.stopping(why);
}
