// SPDX-License-Identifier: GPL-2.0

//! The kernel objects that hooks are given, borrowed for the length of the callback.

use super::{c_text, task::PathBuffer};
use core::marker::PhantomData;
use kernel::{error::from_err_ptr, prelude::*};

type Raw = *const c_void;

extern "C" {
    fn dev_driver_string(device: Raw) -> *const c_char;
    fn bt_device_name(device: Raw) -> *const c_char;
    fn bt_driver_name(driver: Raw) -> *const c_char;
    fn bt_irq_name(action: Raw) -> *const c_char;
    fn bt_device_of_lock(lock: Raw) -> Raw;
    fn bt_format(format: Raw, buffer: *mut u8, size: usize) -> c_int;
    fn bt_path_text(path: Raw, buffer: *mut u8, size: usize) -> *const c_char;
    fn bt_syscall_argument(index: usize) -> usize;
    fn bt_user_byte(address: usize) -> u8;
    fn bt_path_super(path: Raw) -> Raw;
    fn bt_super_id(super_block: Raw) -> *const c_char;
    fn bt_super_device(super_block: Raw) -> u32;
    fn bt_super_users(super_block: Raw) -> c_int;
    fn bt_context_type(context: Raw) -> *const c_char;
    fn bt_context_source(context: Raw) -> *const c_char;
    fn bt_context_super(context: Raw) -> Raw;
    fn bt_context_read_only(context: Raw) -> bool;
}

/// Defines a borrowed pointer to a C structure, with accessors for its strings.
macro_rules! objects {
    ($($(#[$doc:meta])* $object:ident { $($method:ident = $accessor:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $object<'a>(Raw, PhantomData<&'a ()>);

        impl<'a> $object<'a> {
            /// # Safety
            ///
            /// `raw` points to such a structure, which stays valid for `'a`.
            pub(super) unsafe fn new(raw: Raw) -> Self {
                Self(raw, PhantomData)
            }

            $(pub(crate) fn $method(self) -> &'a [u8] {
                // SAFETY: The structure is valid, and the string is its own.
                unsafe { c_text($accessor(self.0)) }
            })*
        }
    )*};
}

objects! {
    /// `struct device`. Without a driver, `driver` gives its bus or class.
    Device { name = bt_device_name, driver = dev_driver_string }
    /// `struct device_driver`
    Driver { name = bt_driver_name }
    /// `struct irqaction`
    Irq { name = bt_irq_name }
    /// `struct va_format`
    Format {}
    /// `struct path`
    Path {}
    /// `struct super_block`. Its source is the block device's name, or the file system's type.
    SuperBlock { source = bt_super_id }
    /// The `struct fs_context` of a new mount.
    NewMount { file_system = bt_context_type, source = bt_context_source }
    /// The `struct fs_context` of a remount.
    Remount {}
}

impl Device<'_> {
    /// # Safety
    ///
    /// `lock` is the mutex of a device that stays valid for the result's lifetime.
    pub(super) unsafe fn of_lock(lock: Raw) -> Self {
        // SAFETY: By this function's contract.
        unsafe { Self::new(bt_device_of_lock(lock)) }
    }
}

impl Format<'_> {
    pub(crate) fn text(self, buffer: &mut PathBuffer) -> &[u8] {
        // SAFETY: The format is valid, `%pV` works on a copy of its arguments, and the size is the buffer's.
        let length = unsafe { bt_format(self.0, buffer.as_mut_ptr(), buffer.len()) };
        buffer.get(..length as usize).unwrap_or_default()
    }
}

/// The target of a mount(2) or an umount(2) that is in progress, and which of the call's arguments named it.
#[derive(Clone, Copy)]
pub(crate) struct MountPoint<'a>(pub(super) Path<'a>, pub(super) usize);

impl<'a> MountPoint<'a> {
    pub(crate) fn text(self, buffer: &mut PathBuffer) -> &[u8] {
        if cfg!(CONFIG_PREEMPT_RT) {
            return self.as_given(buffer);
        }
        // SAFETY: The path is valid, and the result is an error or a C string in the buffer.
        unsafe { path_text(bt_path_text(self.0 .0, buffer.as_mut_ptr(), buffer.len())) }
    }

    /// The caller's own words. With `PREEMPT_RT`, `d_path` sleeps if another mount is in progress, and a hook must not.
    fn as_given(self, buffer: &mut PathBuffer) -> &[u8] {
        // SAFETY: It has no preconditions.
        let start = unsafe { bt_syscall_argument(self.1) };
        // SAFETY: It checks the address, and gives 0 for one that cannot be read at once.
        let bytes = (0..).map(|offset| unsafe { bt_user_byte(start.wrapping_add(offset)) });
        let length = buffer.iter_mut().zip(bytes.take_while(|&byte| byte != 0)).map(|(to, byte)| *to = byte).count();
        buffer.get(..length).unwrap_or_default()
    }

    pub(crate) fn super_block(self) -> SuperBlock<'a> {
        // SAFETY: A path holds its mount, and the mount its super block.
        unsafe { SuperBlock::new(bt_path_super(self.0 .0)) }
    }
}

impl SuperBlock<'_> {
    /// The device number that stat(2) gives for its files.
    pub(crate) fn device(self) -> u32 {
        // SAFETY: The super block is valid.
        unsafe { bt_super_device(self.0) }
    }

    pub(crate) fn has_one_user(self) -> bool {
        // SAFETY: The super block is valid.
        unsafe { bt_super_users(self.0) == 1 }
    }
}

impl<'a> Remount<'a> {
    pub(crate) fn super_block(self) -> SuperBlock<'a> {
        // SAFETY: The context of a remount holds the root of the file system.
        unsafe { SuperBlock::new(bt_context_super(self.0)) }
    }

    pub(crate) fn is_read_only(self) -> bool {
        // SAFETY: The context is valid.
        unsafe { bt_context_read_only(self.0) }
    }
}

/// What `d_path` returned, or nothing if it failed.
///
/// # Safety
///
/// `text` is an error pointer, null, or a C string that stays unchanged for `'a`.
pub(super) unsafe fn path_text<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: By this function's contract.
    from_err_ptr(text.cast_mut()).map_or(b"", |text| unsafe { c_text(text) })
}
