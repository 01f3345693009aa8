// SPDX-License-Identifier: GPL-2.0

//! The kernel's functions whose arguments are read. c/prototypes.h gives each one's type.

use super::hook::{Hook, OnReturn};
use super::object::{Device, Driver, Entry, FileName, Format, MountPoint, NewMount, Remount, SuperBlock};
use super::prototype::{Prototype, Registers};
use super::{c, string};
use kernel::prelude::*;

/// Defines a trait for each sort of function, and for each function a constructor of its [`Hook`].
///
/// The pattern takes the arguments, with the types of the C prototype, so the compiler checks what is
/// made of them. What it cannot check is that the function may be given no null or stale pointer there.
macro_rules! functions {
    ($(
        $(#[$doc:meta])*
        $trait:ident::$method:ident($($argument:ident: $type:ty),*) {$(
            $(#[cfg($condition:meta)])?
            $hook:ident = $name:literal $(from $caller:literal)?: $prototype:ty, $pattern:pat => $values:tt;
        )+}
    )*) => {$(
        $(#[$doc])*
        pub(crate) trait $trait: OnReturn {
            fn $method(&self, $($argument: $type),*) -> Option<Self::Note>;
        }

        $($(#[cfg($condition)])?
        pub(crate) fn $hook<T: $trait>() -> Hook<T> {
            let entered = |handler: &T, registers: Registers| {
                let $pattern = <$prototype>::arguments(registers);
                #[allow(unused_unsafe)]
                // SAFETY: By `Hook`'s invariant these are the arguments of a call that is in progress,
                // whose caller holds each object until it returns.
                unsafe { functions!(@call handler, $method, $values) }
            };
            // SAFETY: The prototype is that of the function with this name.
            unsafe { Hook::with_arguments($name, None$(.or(Some($caller)))?, entered, <$prototype>::RETURNS_INT) }
        })+
    )*};
    (@call $handler:ident, $method:ident, ($($value:expr),*)) => { $handler.$method($($value),*) };
}

/// What a call to mount(2) does.
#[derive(PartialEq)]
pub(crate) enum MountAction {
    New,
    Remount,
    /// A bind, a move, or a change of propagation.
    Rearrange,
}

fn mount_action(flags: c_ulong) -> MountAction {
    let rearranges = c::MS_BIND | c::MS_MOVE | c::MS_SHARED | c::MS_PRIVATE | c::MS_SLAVE | c::MS_UNBINDABLE;
    match (flags & rearranges as c_ulong, flags & c::MS_REMOUNT as c_ulong) {
        (0, 0) => MountAction::New,
        (0, _) => MountAction::Remount,
        _ => MountAction::Rearrange,
    }
}

functions! {
    OnProbe::probe(device: Device<'_>, driver: Driver<'_>) {
        really_probe = c"really_probe": c::bt_function_really_probe,
            (device, driver) => (Device::new(device), Driver::new(driver));
    }
    OnDeferral::deferral(reason: Format<'_>) {
        deferred_probe_reason = c"device_set_deferred_probe_reason": c::bt_function_device_set_deferred_probe_reason,
            (_, reason) => (Format::new(reason));
    }
    OnFirmware::firmware(file: &[u8], device: Option<Device<'_>>) {
        request_firmware = c"_request_firmware": c::bt_function__request_firmware,
            (_, file, device, _) => (string::borrow(file), (!device.is_null()).then(|| Device::new(device)));
    }
    OnMount::mount(target: MountPoint<'_>, file_system: &[u8], action: MountAction) {
        path_mount = c"path_mount": c::bt_function_path_mount,
            (_, target, file_system, flags) => (MountPoint::new(target, 1), string::borrow(file_system), mount_action(flags));
    }
    /// Also reached through fsopen(2), where the mount point is not known yet.
    OnNewSuperBlock::new_super_block(mount: NewMount<'_>) {
        vfs_get_tree = c"vfs_get_tree": c::bt_function_vfs_get_tree, (context,) => (NewMount::new(context));
    }
    OnUnmount::unmount(target: MountPoint<'_>) {
        path_umount = c"path_umount": c::bt_function_path_umount, (target, _) => (MountPoint::new(target, 0));
    }
    /// For a file system's last user, this is the slow part of an unmount.
    OnRelease::release(super_block: SuperBlock<'_>) {
        deactivate_super = c"deactivate_super": c::bt_function_deactivate_super, (block,) => (SuperBlock::new(block));
    }
    OnRemount::remount(remount: Remount<'_>) {
        reconfigure_super = c"reconfigure_super": c::bt_function_reconfigure_super, (context,) => (Remount::new(context));
    }
    OnSync::sync(super_block: SuperBlock<'_>) {
        sync_filesystem = c"sync_filesystem": c::bt_function_sync_filesystem, (block,) => (SuperBlock::new(block));
        sync_inodes = c"sync_inodes_one_sb": c::bt_function_sync_inodes_one_sb, (block, _) => (SuperBlock::new(block));
        sync_fs = c"sync_fs_one_sb": c::bt_function_sync_fs_one_sb, (block, _) => (SuperBlock::new(block));
    }
    OnLookup::looks_up(name: FileName) {
        filename_lookup = c"filename_lookup": c::bt_function_filename_lookup, (_, name, _, _) => (FileName::new(name));
        do_filp_open = c"do_filp_open": c::bt_function_do_filp_open, (_, name, _) => (FileName::new(name));
        do_file_open = c"do_file_open": c::bt_function_do_file_open, (_, name, _) => (FileName::new(name));
    }
    /// A name gets a file: a new one, a renamed one, or one that is read from the disk.
    OnEntry::appears(entry: Entry<'_>) {
        instantiate = c"security_d_instantiate": c::bt_function_security_d_instantiate, (entry, _) => (Entry::new(entry));
        rename = c"d_move": c::bt_function_d_move, (_, target) => (Entry::new(target));
    }
    /// `device_shutdown` has no hook for each device, but it locks the device's parent and then the device.
    /// What it calls may end in a tail call on any other mutex, which seems to come from it too.
    OnDeviceLock::device_locks(device: Device<'_>) {
        #[cfg(not(CONFIG_DEBUG_LOCK_ALLOC))]
        device_lock = c"mutex_lock" from c"device_shutdown": c::bt_function_mutex_lock,
            (lock,) => (Device::of_lock(lock)?);
        #[cfg(CONFIG_DEBUG_LOCK_ALLOC)]
        device_lock = c"mutex_lock_nested" from c"device_shutdown": c::bt_function_mutex_lock_nested,
            (lock, _) => (Device::of_lock(lock)?);
    }
    OnDeviceUnlock::device_unlocks(device: Device<'_>) {
        device_unlock = c"mutex_unlock" from c"device_shutdown": c::bt_function_mutex_unlock,
            (lock,) => (Device::of_lock(lock)?);
    }
}
