// SPDX-License-Identifier: GPL-2.0

//! Arms a batch of hooks with a kretprobe for each function, on a kernel that has no fprobes.

use super::hook::{Batch, Handlers, Pending};
use super::{c, kretprobe, registration::Registration};
use kernel::{error::to_result, prelude::*};
use pin_init::zeroed;

/// The calls to each function that may be in progress. The default is too few for those that sleep.
const CALLS_MAX: c_int = 128;

/// With the caller, which a kretprobe does not pass on.
type Call = (Pending, usize);

/// Armed hooks. A call that is in progress when they are dropped never reports its return.
pub(crate) struct FunctionHooks(KVec<Registration<c::kretprobe, Handlers>>);

impl FunctionHooks {
    pub(crate) fn arm(batch: &mut Batch) -> Result<Self> {
        let (handlers, addresses) = batch.take()?;
        let mut probes = KVec::with_capacity(addresses.len(), GFP_KERNEL)?;
        for &mut address in addresses {
            let probe = c::kretprobe {
                kp: c::kprobe { addr: address as *mut _, ..zeroed() },
                entry_handler: Some(entered),
                handler: Some(returned),
                maxactive: CALLS_MAX,
                data_size: size_of::<Call>(),
                ..zeroed()
            };
            // SAFETY: Removal detaches the calls that have not returned, and waits a grace period for running callbacks.
            probes.push_within_capacity(unsafe {
                let add = |probe| to_result(c::register_kretprobe(probe));
                Registration::new(probe, handlers.clone(), add, |probe| c::unregister_kretprobe(probe))
            }?)?;
        }
        Ok(Self(probes))
    }

    pub(crate) fn missed(&self) -> u64 {
        // SAFETY: The probes are alive.
        self.0.iter().map(|probe| unsafe { kretprobe::missed(probe.object()) }).sum()
    }
}

/// # Safety
///
/// It is the entry handler of a `FunctionHooks`.
unsafe extern "C" fn entered(instance: *mut c::kretprobe_instance, registers: *mut c::pt_regs) -> c_int {
    // SAFETY: This is a callback of a registration in `arm`, at the entry of a call, and the instance has room for a `Call`.
    let wants_return = unsafe {
        kretprobe::parts::<Handlers, Call>(instance).and_then(|(handlers, room)| {
            let caller = c::bt_function_caller(registers);
            let pending = handlers.entered(c::bt_instruction_pointer(registers), caller, registers)?;
            room.write_unaligned((pending, caller));
            Some(())
        })
    };
    wants_return.is_none().into()
}

/// # Safety
///
/// It is the return handler of a `FunctionHooks`.
unsafe extern "C" fn returned(instance: *mut c::kretprobe_instance, registers: *mut c::pt_regs) -> c_int {
    // SAFETY: This is a callback of a registration in `arm`, and comes only if `entered` filled the room.
    unsafe {
        if let Some((handlers, room)) = kretprobe::parts::<Handlers, Call>(instance) {
            let (pending, caller) = room.read_unaligned();
            handlers.returned(pending, caller, registers);
        }
    }
    0
}
