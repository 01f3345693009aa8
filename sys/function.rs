// SPDX-License-Identifier: GPL-2.0

//! Hooks on the kernel's own functions, with their arguments.
//!
//! A set of them is one fprobe, which costs less to register than a single kprobe does.

use super::object::{Device, Driver, Format, MountPoint, NewMount, Path, Remount, SuperBlock};
use super::registration::{Callback, Registration};
use super::{c_text, kretprobe, symbol};
use core::ops::Range;
use kernel::{prelude::*, sync::Arc};

extern "C" {
    fn bt_lookups_new(count: c_int) -> *mut c_void;
    fn bt_lookup(lookups: *mut c_void, index: c_int, symbol: *const c_char) -> usize;
    fn bt_lookups_free(lookups: *mut c_void, scratch: *mut usize, count: c_int);
    fn bt_fprobe_add(
        addresses: *const usize,
        count: c_int,
        context: *const c_void,
        entered: Callback,
        returned: Callback,
    ) -> *mut c_void;
    fn bt_fprobe_missed(probe: *mut c_void) -> u64;
    fn bt_fprobe_remove(probe: *mut c_void);
    static bt_mount_remount: c_ulong;
    static bt_mount_rearranges: c_ulong;
}

type Arguments = [*const c_void; 4];

/// What an entry hook returns: `None`, or a note to be given back when the function returns.
pub(crate) type Note = Option<u64>;

/// All callbacks run with preemption off.
pub(crate) trait OnReturn: Send + Sync {
    /// `value` means something only for a function that returns an `int`.
    fn returned(&self, note: u64, value: i32, caller: usize);
}

/// A function, with the callback that passes its arguments on to a `T`.
///
/// # Invariants
///
/// `entered` may be given the arguments of a call to `name` that comes from `only_from`, if that is set.
pub(crate) struct Hook<T> {
    pub(crate) name: &'static CStr,
    only_from: Option<&'static CStr>,
    entered: unsafe fn(&T, Arguments) -> Note,
}

/// Defines a trait for each sort of function, and for each function a constructor of its [`Hook`].
///
/// The patterns take the function's first four arguments, and must match its prototype.
macro_rules! functions {
    ($(
        $(#[$doc:meta])*
        $trait:ident::$method:ident($($argument:ident: $type:ty),*) {
            $($function:ident = $name:expr, $(from $caller:literal,)? takes $registers:pat => $values:tt;)+
        }
    )*) => {$(
        $(#[$doc])*
        pub(crate) trait $trait {
            fn $method(&self, $($argument: $type),*) -> Note;
        }

        $(pub(crate) fn $function<T: $trait>() -> Hook<T> {
            let entered = |handler: &T, $registers: Arguments| {
                #[allow(unused_unsafe)]
                // SAFETY: By `Hook`'s invariant, these are the arguments of a call that is in progress.
                unsafe { functions!(@call handler, $method, $values) }
            };
            Hook { name: $name, only_from: None$(.or(Some($caller)))?, entered }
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

fn mount_action(flags: usize) -> MountAction {
    // SAFETY: Both statics are constants.
    match unsafe { (flags & bt_mount_rearranges, flags & bt_mount_remount) } {
        (0, 0) => MountAction::New,
        (0, _) => MountAction::Remount,
        _ => MountAction::Rearrange,
    }
}

const MUTEX_LOCK: &CStr = if cfg!(CONFIG_DEBUG_LOCK_ALLOC) { c"mutex_lock_nested" } else { c"mutex_lock" };
/// clang folds `ksys_sync` into the system call.
const SYNC: &CStr = match () {
    () if cfg!(CONFIG_X86_64) => c"__x64_sys_sync",
    () if cfg!(CONFIG_ARM64) => c"__arm64_sys_sync",
    () => c"ksys_sync",
};

functions! {
    OnProbe::probe(device: Device<'_>, driver: Driver<'_>) {
        really_probe = c"really_probe", takes [device, driver, ..] => (Device::new(device), Driver::new(driver));
    }
    OnDeferral::deferral(reason: Format<'_>) {
        deferred_probe_reason = c"device_set_deferred_probe_reason", takes [_, reason, ..] => (Format::new(reason));
    }
    OnFirmware::firmware(file: &[u8], device: Option<Device<'_>>) {
        request_firmware = c"_request_firmware", takes [_, file, device, _]
            => (c_text(file.cast()), (!device.is_null()).then(|| Device::new(device)));
    }
    OnMount::mount(target: MountPoint<'_>, file_system: &[u8], action: MountAction) {
        path_mount = c"path_mount", takes [_, target, file_system, flags]
            => (MountPoint(Path::new(target), 1), c_text(file_system.cast()), mount_action(flags as usize));
    }
    /// Also reached through fsopen(2), where the mount point is not known yet.
    OnNewSuperBlock::new_super_block(mount: NewMount<'_>) {
        vfs_get_tree = c"vfs_get_tree", takes [context, ..] => (NewMount::new(context));
    }
    OnBarrier::barrier(function: &'static str) {
        async_synchronize_full = c"async_synchronize_full", takes _ => ("async_synchronize_full");
        async_synchronize_cookie = c"async_synchronize_cookie_domain", takes _ => ("async_synchronize_cookie_domain");
        wait_for_device_probe = c"wait_for_device_probe", takes _ => ("wait_for_device_probe");
    }
    OnSleep::sleep() {
        msleep = c"msleep", takes _ => ();
        msleep_interruptible = c"msleep_interruptible", takes _ => ();
        usleep_range = c"usleep_range_state", takes _ => ();
    }
    OnUnmount::unmount(target: MountPoint<'_>) {
        path_umount = c"path_umount", takes [target, ..] => (MountPoint(Path::new(target), 0));
    }
    /// For a file system's last user, this is the slow part of an unmount.
    OnRelease::release(super_block: SuperBlock<'_>) {
        deactivate_super = c"deactivate_super", takes [super_block, ..] => (SuperBlock::new(super_block));
    }
    OnRemount::remount(remount: Remount<'_>) {
        reconfigure_super = c"reconfigure_super", takes [context, ..] => (Remount::new(context));
    }
    /// `None` is sync(2) as a whole.
    OnSync::sync(super_block: Option<SuperBlock<'_>>) {
        sync_all = SYNC, takes _ => (None);
        sync_filesystem = c"sync_filesystem", takes [super_block, ..] => (Some(SuperBlock::new(super_block)));
        sync_inodes = c"sync_inodes_one_sb", takes [super_block, ..] => (Some(SuperBlock::new(super_block)));
        sync_fs = c"sync_fs_one_sb", takes [super_block, ..] => (Some(SuperBlock::new(super_block)));
    }
    /// `device_shutdown` has no hook for each device, but the only mutexes that it takes itself are
    /// those of a device's parent and of the device, and it holds a reference to both.
    OnDeviceLock::device_locks(device: Device<'_>) {
        device_lock = MUTEX_LOCK, from c"device_shutdown", takes [lock, ..] => (Device::of_lock(lock));
    }
    OnDeviceUnlock::device_unlocks() {
        device_unlock = c"mutex_unlock", from c"device_shutdown", takes _ => ();
    }
}

/// Finds functions by name. Dropping it waits for a grace period, so that is best left to a worker.
///
/// # Invariants
///
/// `raw` has room for `LOOKUPS_MAX` kprobes, of which the first `count` are registered.
pub(crate) struct Lookups {
    raw: *mut c_void,
    count: c_int,
}

const LOOKUPS_MAX: c_int = 32;

// SAFETY: Any thread may unregister a kprobe.
unsafe impl Send for Lookups {}

impl Default for Lookups {
    fn default() -> Self {
        Self { raw: core::ptr::null_mut(), count: 0 }
    }
}

impl Lookups {
    fn address(&mut self, name: &'static CStr) -> Result<usize> {
        if kretprobe::locked_down() {
            return Err(EPERM);
        }
        if self.raw.is_null() {
            // SAFETY: It has no preconditions.
            self.raw = unsafe { bt_lookups_new(LOOKUPS_MAX) };
        }
        if self.raw.is_null() || self.count == LOOKUPS_MAX {
            return Err(ENOMEM);
        }
        // SAFETY: By the invariant there is room, and the name is static.
        match unsafe { bt_lookup(self.raw, self.count, name.as_char_ptr()) } {
            0 => Err(ENOENT),
            address => {
                self.count += 1;
                Ok(address)
            }
        }
    }

    fn extent(&mut self, name: &'static CStr) -> Result<Range<usize>> {
        symbol::extent(self.address(name)?).ok_or(ENOENT)
    }
}

impl Drop for Lookups {
    fn drop(&mut self) {
        // SAFETY: By the invariant, and the scratch space is large enough.
        unsafe { bt_lookups_free(self.raw, [0; LOOKUPS_MAX as usize].as_mut_ptr(), self.count) }
    }
}

/// A hook whose function this kernel has.
pub(crate) struct Located<T> {
    code: Range<usize>,
    callers: Range<usize>,
    entered: unsafe fn(&T, Arguments) -> Note,
}

impl<T> Hook<T> {
    pub(crate) fn locate(&self, lookups: &mut Lookups) -> Result<Located<T>> {
        Ok(Located {
            code: lookups.extent(self.name)?,
            callers: self.only_from.map_or(Ok(0..usize::MAX), |caller| lookups.extent(caller))?,
            entered: self.entered,
        })
    }
}

struct Dispatch<T> {
    hooks: KVec<Located<T>>,
    handler: T,
}

/// Armed hooks. A call that is in progress when they are dropped never reports its return.
pub(crate) struct FunctionHooks<T>(Registration<Dispatch<T>>);

impl<T: OnReturn> FunctionHooks<T> {
    pub(crate) fn new(handler: T, hooks: KVec<Located<T>>) -> Result<Self> {
        extern "C" fn entered<T>(
            dispatch: &Dispatch<T>,
            address: usize,
            caller: usize,
            arguments: &Arguments,
            note: &mut u64,
        ) -> bool {
            let hook =
                dispatch.hooks.iter().find(|hook| hook.code.contains(&address) && hook.callers.contains(&caller));
            // SAFETY: The function and its caller are those that the hook was defined for.
            hook.and_then(|hook| unsafe { (hook.entered)(&dispatch.handler, *arguments) })
                .map(|kept| *note = kept)
                .is_some()
        }
        extern "C" fn returned<T: OnReturn>(dispatch: &Dispatch<T>, note: u64, caller: usize, value: usize) {
            dispatch.handler.returned(note, value as i32, caller);
        }
        let mut addresses = KVec::new();
        for hook in &hooks {
            addresses.push(hook.code.start, GFP_KERNEL)?;
        }
        let add = |dispatch: *const Dispatch<T>| {
            let (entered, returned) = (entered::<T> as Callback, returned::<T> as Callback);
            // SAFETY: The addresses are copied.
            unsafe { bt_fprobe_add(addresses.as_ptr(), addresses.len() as c_int, dispatch.cast(), entered, returned) }
        };
        // SAFETY: Removal waits a grace period for running callbacks, and later returns are ignored.
        unsafe { Registration::new(Arc::new(Dispatch { hooks, handler }, GFP_KERNEL)?, add, bt_fprobe_remove) }
            .map(Self)
    }

    pub(crate) fn missed(&self) -> u64 {
        // SAFETY: The probe is registered.
        unsafe { bt_fprobe_missed(self.0.raw()) }
    }
}
