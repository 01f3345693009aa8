// SPDX-License-Identifier: GPL-2.0

//! Arms a batch of hooks with one fprobe, which costs the same for any number of functions.

use super::hook::{Batch, Handlers, Pending};
use super::{c, registration::Registration};
use kernel::{error::to_result, prelude::*};
use pin_init::zeroed;

/// The calls that may be in progress, on a kernel that keeps them in a pool. Its default is too few for those that sleep.
const CALLS_MAX: c_int = 512;

/// Armed hooks. A call that is in progress when they are dropped never reports its return.
pub(crate) struct FunctionHooks(Registration<c::fprobe, Handlers>);

impl FunctionHooks {
    pub(crate) fn arm(batch: &mut Batch) -> Result<Self> {
        const { assert!(align_of::<Pending>() <= align_of::<c_long>()) };
        let probe = c::fprobe {
            entry_handler: Some(entered),
            exit_handler: Some(returned),
            entry_data_size: size_of::<Pending>(),
            ..zeroed()
        };
        let (handlers, addresses) = batch.take()?;
        // SAFETY: The addresses are copied. Removal waits a grace period for running callbacks, and
        // later returns are ignored.
        unsafe {
            let add = |probe| {
                to_result(c::bt_register_fprobe(probe, addresses.as_mut_ptr(), addresses.len() as c_int, CALLS_MAX))
            };
            Registration::new(probe, handlers, add, |probe| _ = c::unregister_fprobe(probe))
        }
        .map(Self)
    }

    pub(crate) fn missed(&self) -> u64 {
        // SAFETY: The probe is alive, and this is `READ_ONCE`.
        unsafe { (&raw const (*self.0.object()).nmissed).read_volatile() as u64 }
    }
}

/// # Safety
///
/// It is the entry handler of a `FunctionHooks`.
unsafe extern "C" fn entered(
    probe: *mut c::fprobe,
    address: c_ulong,
    caller: c_ulong,
    registers: *mut c::bt_hook_regs,
    room: *mut c_void,
) -> c_int {
    // SAFETY: This is a callback of the registration in `arm`, at the entry of a call. The kernel lends
    // `entry_data_size` bytes, aligned as a `long` is.
    let wants_return = unsafe {
        let pending = Registration::<_, Handlers>::handler_of(probe).entered(address, caller, registers);
        pending.map(|pending| room.cast::<Pending>().write(pending)).is_some()
    };
    (!wants_return).into()
}

/// # Safety
///
/// It is the exit handler of a `FunctionHooks`.
unsafe extern "C" fn returned(
    probe: *mut c::fprobe,
    _address: c_ulong,
    caller: c_ulong,
    registers: *mut c::bt_hook_regs,
    room: *mut c_void,
) {
    // SAFETY: This is a callback of the registration in `arm`, and comes only if `entered` filled the room.
    unsafe { Registration::<_, Handlers>::handler_of(probe).returned(room.cast::<Pending>().read(), caller, registers) }
}
