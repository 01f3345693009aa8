// SPDX-License-Identifier: GPL-2.0

//! Finds the kernel's functions by name, which a module has no call for.

use super::{c, symbol, system};
use core::ops::Range;
use kernel::{error::to_result, prelude::*, types::Opaque};
use pin_init::zeroed;

/// An exported function that the linker puts near the one of that name, or that one itself.
fn landmark(name: &[u8]) -> Option<usize> {
    let function = match name {
        b"really_probe" | b"device_set_deferred_probe_reason" | b"wait_for_device_probe" | b"syscore_shutdown" => {
            c::wait_for_device_probe as *const ()
        }
        b"device_shutdown" => c::device_move as *const (),
        #[cfg(CONFIG_FW_LOADER = "y")]
        b"_request_firmware" => c::request_firmware as *const (),
        b"path_mount" | b"path_umount" => c::mount_subtree as *const (),
        b"filename_lookup" => c::kern_path as *const (),
        b"do_file_open" => c::vfs_create as *const (),
        b"d_move" => c::d_move as *const (),
        #[cfg(CONFIG_SECURITY)]
        b"security_d_instantiate" => c::security_d_instantiate as *const (),
        b"vfs_get_tree" => c::vfs_get_tree as *const (),
        b"deactivate_super" | b"reconfigure_super" => c::deactivate_super as *const (),
        _ if name.starts_with(b"sync_") || name.ends_with(b"sys_sync") => c::sync_filesystem as *const (),
        _ if name.starts_with(b"async_") => c::async_synchronize_full as *const (),
        _ if name.starts_with(b"msleep") || name.starts_with(b"usleep") => c::msleep as *const (),
        _ if name.starts_with(b"mutex_") => c::mutex_unlock as *const (),
        _ => return None,
    };
    Some(function as usize)
}

/// A function that is near no landmark is found with a kprobe that is never enabled, at some 3 million instructions.
/// Dropping those waits for a grace period, so that is best left to a worker.
///
/// # Invariants
///
/// Each pointer is from `KBox::into_raw`, and its kprobe is registered.
#[derive(Default)]
pub(crate) struct Lookups(KVec<*mut c::kprobe>);

// SAFETY: Any thread may unregister and free a kprobe.
unsafe impl Send for Lookups {}

impl Lookups {
    #[inline(never)]
    pub(super) fn extent(&mut self, name: &'static CStr) -> Result<Range<usize>> {
        if system::locked_down() {
            return Err(EPERM);
        }
        if let Some(code) = landmark(name.to_bytes()).and_then(|landmark| symbol::find_near(landmark, name.to_bytes()))
        {
            return Ok(code);
        }
        self.0.reserve(1, GFP_KERNEL)?;
        let probe = c::kprobe { symbol_name: name.as_char_ptr(), flags: c::KPROBE_FLAG_DISABLED, ..zeroed() };
        let probe: *mut c::kprobe = KBox::into_raw(KBox::new(Opaque::new(probe), GFP_KERNEL)?).cast();
        // SAFETY: The probe stays where it is, and its name is static.
        if let Err(error) = to_result(unsafe { c::register_kprobe(probe) }) {
            // SAFETY: It is from `into_raw`, and the kernel did not take it.
            unsafe { free(probe) };
            return Err(error);
        }
        // INVARIANT: It is registered, and the room was reserved above.
        self.0.push_within_capacity(probe)?;
        // SAFETY: The address does not change once the probe is registered.
        symbol::extent(unsafe { (*probe).addr } as usize).ok_or(ENOENT)
    }
}

/// # Safety
///
/// `probe` is from `KBox::into_raw`, and is not registered.
unsafe fn free(probe: *mut c::kprobe) {
    // SAFETY: By this function's contract.
    drop(unsafe { KBox::<Opaque<c::kprobe>>::from_raw(probe.cast()) });
}

impl Drop for Lookups {
    fn drop(&mut self) {
        // SAFETY: By the invariant. One call for all of them waits for one grace period.
        unsafe {
            c::unregister_kprobes(self.0.as_mut_ptr(), self.0.len() as c_int);
            self.0.iter().for_each(|&probe| free(probe));
        }
    }
}
