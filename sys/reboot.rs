// SPDX-License-Identifier: GPL-2.0

//! The two hooks on the way down: the reboot notifier and the kernel log's dumper.

use super::notifier::{self, Chain, Notifier};
use super::{c, registration::Registration, string};
use kernel::{error::to_result, prelude::*, sync::Arc};
use pin_init::zeroed;

/// Why the kernel is about to stop.
#[derive(Clone, Copy)]
pub(crate) enum StopReason<'a> {
    /// An orderly shutdown has passed its last step.
    Shutdown,
    /// sysrq-b, or the restart that follows a panic.
    EmergencyRestart,
    Panic(&'a [u8]),
}

pub(crate) trait OnReboot: Send + Sync + 'static {
    /// User space has called reboot(2), and no device has been shut down yet. May sleep.
    ///
    /// `action` is `reboot`, `halt`, `poweroff` or `kexec`.
    fn rebooting(&self, action: &'static str);

    /// The last chance to print. It runs in any context, perhaps with other CPUs stopped.
    fn stopping(&self, reason: StopReason<'_>);
}

pub(crate) struct RebootHooks<T: 'static> {
    _notifier: Notifier<T>,
    _dumper: Registration<c::kmsg_dumper, T>,
}

impl<T: OnReboot> RebootHooks<T> {
    pub(crate) fn new(handler: Arc<T>) -> Result<Self> {
        let dumper = c::kmsg_dumper { dump: Some(dump::<T>), max_reason: c::KMSG_DUMP_MAX, ..zeroed() };
        // SAFETY: Removal waits a grace period, and dumpers run in a read-side section.
        let dumper = unsafe {
            let add = |dumper| to_result(c::bt_kmsg_dump_register(dumper));
            Registration::new(dumper, handler.clone(), add, |dumper| _ = c::bt_kmsg_dump_unregister(dumper))
        }?;
        Ok(Self { _notifier: notifier::register::<Reboots, T>(handler)?, _dumper: dumper })
    }
}

struct Reboots;

impl<T: OnReboot> Chain<T> for Reboots {
    // First, so that another notifier that hangs cannot keep the table from the console.
    const PRIORITY: c_int = c_int::MAX;
    const ADD: unsafe extern "C" fn(*mut c::notifier_block) -> c_int = c::register_reboot_notifier;
    const REMOVE: unsafe extern "C" fn(*mut c::notifier_block) -> c_int = c::unregister_reboot_notifier;

    unsafe fn notify(handler: &T, action: c_ulong, command: *mut c_void) {
        // SAFETY: This chain passes null, or the reboot command.
        handler.rebooting(match (action as u32, unsafe { string::borrow(command.cast()) }) {
            (c::SYS_HALT, _) => "halt",
            (c::SYS_POWER_OFF, _) => "poweroff",
            (_, b"kexec reboot") => "kexec",
            _ => "reboot",
        });
    }
}

/// # Safety
///
/// It is the callback of the dumper of a `RebootHooks<T>`.
unsafe extern "C" fn dump<T: OnReboot>(dumper: *mut c::kmsg_dumper, detail: c::bt_dump_detail) {
    // SAFETY: This is the callback of the registration above, and the detail is lent for the call.
    let (handler, reason) = unsafe { (Registration::<_, T>::handler_of(dumper), c::bt_dump_reason(detail)) };
    handler.stopping(match reason {
        c::KMSG_DUMP_SHUTDOWN => StopReason::Shutdown,
        c::KMSG_DUMP_EMERG => StopReason::EmergencyRestart,
        // SAFETY: It is null or the panic's message, which only the CPU that panicked writes.
        c::KMSG_DUMP_PANIC => StopReason::Panic(unsafe { string::borrow(c::bt_dump_description(detail)) }),
        // The kernel may survive an oops.
        _ => return,
    });
}
