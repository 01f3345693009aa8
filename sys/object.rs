// SPDX-License-Identifier: GPL-2.0

//! The kernel objects that hooks are given, borrowed for the length of the callback.
//!
//! A name that can be changed while the object lives is copied into the caller's buffer.

use super::c;
use super::string::{self, Buffer};
use core::{marker::PhantomData, mem::offset_of};
use kernel::prelude::*;

macro_rules! objects {
    ($($(#[$doc:meta])* $object:ident($type:ty);)*) => {$(
        $(#[$doc])*
        ///
        /// # Invariants
        ///
        /// The structure is valid during `'a`.
        #[derive(Clone, Copy)]
        pub(crate) struct $object<'a>(*const $type, PhantomData<&'a $type>);

        impl $object<'_> {
            /// # Safety
            ///
            /// `raw` points to such a structure, which stays valid for the result's lifetime.
            pub(super) unsafe fn new(raw: *const $type) -> Self {
                Self(raw, PhantomData)
            }
        }
    )*};
}

objects! {
    /// A device.
    Device(c::device);
    /// A driver that is registered.
    Driver(c::device_driver);
    /// The handler of an interrupt.
    Irq(c::irqaction);
    /// A format with its arguments.
    Format(c::va_format);
    /// A path that holds its mount.
    Path(c::path);
    /// A name in a directory.
    Entry(c::dentry);
    /// A file system.
    SuperBlock(c::super_block);
    /// The context of a new mount.
    NewMount(c::fs_context);
    /// The context of a remount, which holds the file system's root.
    Remount(c::fs_context);
}

impl Device<'_> {
    /// The device that `lock` is the mutex of, if it is one's.
    ///
    /// # Safety
    ///
    /// The caller holds, for the result's lifetime, a reference to whatever `lock` is part of.
    pub(super) unsafe fn of_lock(lock: *const c::mutex) -> Option<Self> {
        // Every device, and nothing else, has the same set and type as the platform bus's own.
        let candidate = lock.wrapping_byte_sub(offset_of!(c::device, mutex)).cast::<c::device>();
        let pointer = |device: *const c::device, offset: usize| {
            string::peek::<{ size_of::<usize>() }>((device as usize).wrapping_add(offset))
        };
        let same = |offset| pointer(candidate, offset) == pointer(&raw const c::platform_bus, offset);
        let is_device = same(offset_of!(c::device, kobj.kset)) && same(offset_of!(c::device, kobj.ktype));
        // SAFETY: It is a device, and by this function's contract it stays valid.
        is_device.then(|| unsafe { Self::new(candidate) })
    }

    pub(crate) fn name(self, buffer: &mut Buffer) -> &[u8] {
        // SAFETY: By the invariant.
        string::copy(unsafe { c::bt_dev_name(self.0) }, buffer)
    }

    /// Without a driver, it gives the bus or the class.
    pub(crate) fn driver(self, buffer: &mut Buffer) -> &[u8] {
        // SAFETY: By the invariant. It allows for a driver that is being unbound.
        string::copy(unsafe { c::dev_driver_string(self.0) }, buffer)
    }
}

impl<'a> Driver<'a> {
    pub(crate) fn name(self) -> &'a [u8] {
        // SAFETY: By the invariant, and a driver keeps the name that it was registered with.
        unsafe { string::borrow((*self.0).name) }
    }
}

impl Irq<'_> {
    /// It may be that of a network interface, which is renamed in place.
    pub(crate) fn name(self, buffer: &mut Buffer) -> &[u8] {
        // SAFETY: By the invariant.
        string::copy(unsafe { (*self.0).name }, buffer)
    }

    /// The kernel knows it only for an interrupt that is a message.
    pub(crate) fn device(self, buffer: &mut Buffer) -> &[u8] {
        let non_null = |pointer: *mut c::irq_data| (!pointer.is_null()).then_some(pointer);
        // SAFETY: An interrupt keeps its description and its device for as long as it has a handler.
        unsafe {
            match non_null(c::irq_get_irq_data((*self.0).irq)).map(|irq| c::bt_irq_msi(irq)) {
                Some(msi) if !msi.is_null() => Device::new(c::bt_msi_device(msi)).name(buffer),
                _ => b"",
            }
        }
    }
}

impl Entry<'_> {
    /// As much as fits.
    pub(crate) fn name(self, buffer: &mut [u8]) -> &[u8] {
        // SAFETY: By the invariant.
        let (name, length) =
            unsafe { (c::bt_dentry_name(self.0.cast_mut()), c::bt_dentry_name_length(self.0.cast_mut())) };
        let copy = buffer.get_mut(..buffer.len().min(length as usize)).unwrap_or_default();
        if string::peek_into(name as usize, copy) {
            copy
        } else {
            b""
        }
    }
}

/// A path that is being looked up. It may be kept, and means nothing once that is over.
#[derive(Clone, Copy)]
pub(crate) struct FileName(usize);

impl FileName {
    pub(super) fn new(name: *const c::filename) -> Self {
        Self(name as usize)
    }

    pub(crate) fn text(self, buffer: &mut Buffer) -> &[u8] {
        let text = string::peek_word(self.0.wrapping_add(c::BT_FILENAME_NAME));
        text.map_or(b"", |text| string::copy(text as *const _, buffer))
    }
}

impl Format<'_> {
    pub(crate) fn text(self, buffer: &mut Buffer) -> &[u8] {
        // SAFETY: By the invariant; `%pV` works on a copy of the arguments, and the size is the buffer's.
        let length = unsafe { c::scnprintf(buffer.as_mut_ptr(), buffer.len(), c"%pV".as_char_ptr(), self.0) };
        buffer.get(..length as usize).unwrap_or_default()
    }
}

/// The target of a mount(2) or an umount(2) that is in progress.
#[derive(Clone, Copy)]
pub(crate) struct MountPoint<'a> {
    path: Path<'a>,
    /// Which of the system call's arguments named it.
    argument: usize,
}

impl<'a> MountPoint<'a> {
    /// # Safety
    ///
    /// `path` stays valid for `'a`.
    pub(super) unsafe fn new(path: *const c::path, argument: usize) -> Self {
        // SAFETY: By this function's contract.
        Self { path: unsafe { Path::new(path) }, argument }
    }

    pub(crate) fn text(self, buffer: &mut Buffer) -> &[u8] {
        if cfg!(CONFIG_PREEMPT_RT) {
            return self.as_given(buffer);
        }
        // SAFETY: The path is valid, and the result is an error or a C string in the buffer.
        unsafe { string::borrow(c::d_path(self.path.0, buffer.as_mut_ptr(), buffer.len() as c_int)) }
    }

    /// The caller's own words. With `PREEMPT_RT`, `d_path` sleeps if another mount is in progress, and a hook must not.
    fn as_given(self, buffer: &mut Buffer) -> &[u8] {
        let mut arguments = [0; 6];
        // SAFETY: It fills six words, from registers that every task has saved.
        unsafe { c::bt_syscall_arguments(arguments.as_mut_ptr()) };
        string::copy_from_user(arguments.get(self.argument).copied().unwrap_or(0), buffer)
    }

    pub(crate) fn super_block(self) -> SuperBlock<'a> {
        // SAFETY: A path holds its mount, and the mount its super block.
        unsafe { SuperBlock::new((*(*self.path.0).mnt).mnt_sb) }
    }
}

impl SuperBlock<'_> {
    /// The block device's name, or the file system's type.
    pub(crate) fn source(self, buffer: &mut [u8; 32]) -> &[u8] {
        // SAFETY: By the invariant.
        string::copy(unsafe { &raw const (*self.0).s_id }.cast(), buffer)
    }

    /// The device number that stat(2) gives for its files.
    pub(crate) fn device(self) -> u32 {
        // SAFETY: By the invariant.
        unsafe { c::bt_encode_dev((*self.0).s_dev) }
    }

    pub(crate) fn has_one_user(self) -> bool {
        // SAFETY: By the invariant, and this is `atomic_read`.
        unsafe { (&raw const (*self.0).s_active.counter).read_volatile() == 1 }
    }
}

impl<'a> NewMount<'a> {
    pub(crate) fn file_system(self) -> &'a [u8] {
        // SAFETY: By the invariant. The context holds its type, whose name is constant.
        unsafe { string::borrow((*(*self.0).fs_type).name) }
    }

    pub(crate) fn source(self) -> &'a [u8] {
        // SAFETY: By the invariant. Only the task that is in the hook may change the context.
        unsafe { string::borrow((*self.0).source) }
    }
}

impl<'a> Remount<'a> {
    pub(crate) fn super_block(self) -> SuperBlock<'a> {
        // SAFETY: By the invariant. The root holds its super block.
        unsafe { SuperBlock::new((*(*self.0).root).d_sb) }
    }

    pub(crate) fn is_read_only(self) -> bool {
        // SAFETY: By the invariant.
        unsafe { (*self.0).sb_flags & c::BT_SB_RDONLY != 0 }
    }
}
