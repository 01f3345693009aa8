// SPDX-License-Identifier: GPL-2.0

//! Facts about the running kernel and its boot.

use super::{c, string};
use kernel::{error::from_err_ptr, prelude::*, types::ScopeGuard};

/// What `uname -r` says.
pub(crate) fn release() -> &'static [u8] {
    // SAFETY: The first namespace's release is a static string that never changes.
    unsafe { string::borrow(c::bt_kernel_release()) }
}

/// Whether lockdown forbids probes. The kernel does not check that for a module.
pub(crate) fn locked_down() -> bool {
    // SAFETY: It has no preconditions.
    unsafe { c::bt_kprobes_locked_down() != 0 }
}

/// Whether the kernel is built without what that hook would see, so that nothing is lost with it.
pub(crate) fn has_no_use_for(hook: &str) -> bool {
    (!cfg!(CONFIG_CGROUPS) && hook == "cgroup_attach_task")
        || (!cfg!(CONFIG_FW_LOADER) && hook == "_request_firmware")
        || (!cfg!(CONFIG_BLOCK) && hook.starts_with("block_"))
}

pub(crate) fn seconds_since_1970() -> u64 {
    // SAFETY: It has no preconditions.
    unsafe { c::ktime_get_real_seconds() as u64 }
}

/// The id that systemd and the journal know this boot by. It has no accessor. It sleeps.
pub(crate) fn boot_id() -> Result<u128> {
    // The first read picks it, so one during the initcalls could make it the same in each boot.
    // SAFETY: It is a static number, and this is `READ_ONCE`.
    if !cfg!(MODULE) && unsafe { (&raw const c::system_state).read_volatile() } < c::SYSTEM_RUNNING {
        return Err(EAGAIN);
    }
    let mut text = [0; 40];
    let text = read_proc(c"sys/kernel/random/boot_id", &mut text)?;
    Ok(text.iter().filter_map(|&digit| char::from(digit).to_digit(16)).fold(0, |id, digit| id << 4 | u128::from(digit)))
}

/// What a boottrace that is built in calls the boot, until that has an id.
pub(crate) fn provisional_boot_id() -> Option<u128> {
    // SAFETY: It has no preconditions.
    (!cfg!(MODULE)).then(|| unsafe { (u128::from(c::get_random_u64()) << 64) | u128::from(c::get_random_u64()) })
}

/// Whether a file system that is never a module has that file. It sleeps.
#[cfg(all(MODULE, CONFIG_EVENT_TRACING))]
pub(super) fn has_file(file_system: &CStr, name: &CStr) -> bool {
    with_file(file_system, name, &mut |_| 0).is_ok()
}

fn read_proc<'a>(name: &CStr, buffer: &'a mut [u8]) -> Result<&'a [u8]> {
    // SAFETY: The file is open, and the size is the buffer's.
    let read = &mut |file| unsafe { c::kernel_read(file, buffer.as_mut_ptr().cast(), buffer.len(), &mut 0) };
    let length = with_file(c"proc", name, read)?;
    buffer.get(..usize::try_from(length)?).ok_or(EIO)
}

/// Opens a file through a mount of its own, since nothing may be mounted yet.
fn with_file(file_system: &CStr, name: &CStr, body: &mut dyn FnMut(*mut c::file) -> isize) -> Result<isize> {
    let sort = file_system.as_char_ptr();
    // SAFETY: The names are C strings, and a null type is refused. The type is of no module, so it is not counted.
    let mount = from_err_ptr(unsafe {
        c::vfs_kern_mount(c::get_fs_type(sort), c::BT_SB_KERNMOUNT, sort, core::ptr::null_mut())
    })?;
    // SAFETY: The reference is ours.
    let _mount = ScopeGuard::new(|| unsafe { c::mntput(mount) });
    // SAFETY: The mount is alive, and the name is a C string.
    let file = from_err_ptr(unsafe { c::bt_open_in_mount(mount, name.as_char_ptr()) })?;
    // SAFETY: The reference is ours.
    let _file = ScopeGuard::new(|| unsafe { c::fput(file) });
    Ok(body(file))
}
