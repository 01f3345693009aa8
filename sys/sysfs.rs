// SPDX-License-Identifier: GPL-2.0

//! Directories and files under /sys/kernel.

use super::registration::{Callback, Registration};
use core::{ptr::NonNull, slice};
use kernel::{bindings, fs::File, prelude::*, sync::Arc};

extern "C" {
    fn bt_sysfs_mkdir(parent: *mut c_void, name: *const c_char) -> *mut c_void;
    fn bt_knob_add(
        directory: *mut c_void,
        name: *const c_char,
        mode: u16,
        binary: bool,
        context: *const c_void,
        read: Callback,
        write: Callback,
    ) -> *mut c_void;
    fn bt_knob_remove(knob: *mut c_void);
    fn bt_file_count(file: *mut c_void) -> usize;
}

/// Both callbacks run in the task that made the system call, and may sleep.
pub(crate) trait Attribute: Send + Sync {
    /// Fills `buffer` with the text from `offset` on. Only a long file is told which `file` is reading.
    fn read(&self, file: Option<&File>, offset: usize, buffer: &mut [u8]) -> Result<usize>;
    /// sysfs has cut a longer write to a page.
    fn write(&self, written: &[u8]) -> Result;
}

/// # Invariants
///
/// It owns a reference to `kobject`.
pub(crate) struct SysfsDirectory<T> {
    files: KVec<Registration<T>>,
    kobject: NonNull<bindings::kobject>,
}

// SAFETY: A kobject may be used and released from any thread.
unsafe impl<T: Send + Sync> Send for SysfsDirectory<T> {}
// SAFETY: As above.
unsafe impl<T: Send + Sync> Sync for SysfsDirectory<T> {}

impl<T: Attribute> SysfsDirectory<T> {
    /// Makes `/sys/kernel/NAME`.
    pub(crate) fn new(name: &CStr) -> Result<Self> {
        Self::within(None, name)
    }

    pub(crate) fn subdirectory<U: Attribute>(&self, name: &CStr) -> Result<SysfsDirectory<U>> {
        SysfsDirectory::within(Some(self.kobject), name)
    }

    fn within(parent: Option<NonNull<bindings::kobject>>, name: &CStr) -> Result<Self> {
        let parent = parent.map_or(core::ptr::null_mut(), |parent| parent.as_ptr().cast());
        // SAFETY: The parent is null or alive, and the name is a C string that is copied.
        let kobject = NonNull::new(unsafe { bt_sysfs_mkdir(parent, name.as_char_ptr()) }).ok_or(ENOMEM)?;
        Ok(Self { files: KVec::new(), kobject: kobject.cast() })
    }

    /// Adds a file. A `long` one may hold more than a page.
    pub(crate) fn add(&mut self, name: &'static CStr, mode: u16, long: bool, attribute: T) -> Result {
        let directory = self.kobject.as_ptr().cast();
        // SAFETY: The name is static, and removal waits for running callbacks.
        let file = unsafe {
            let add = |attribute: *const T| {
                bt_knob_add(
                    directory,
                    name.as_char_ptr(),
                    mode,
                    long,
                    attribute.cast(),
                    read::<T> as Callback,
                    write::<T> as Callback,
                )
            };
            Registration::new(Arc::new(attribute, GFP_KERNEL)?, add, bt_knob_remove)
        }?;
        Ok(self.files.push(file, GFP_KERNEL)?)
    }
}

impl<T> Drop for SysfsDirectory<T> {
    fn drop(&mut self) {
        self.files.clear();
        // SAFETY: By the invariant.
        unsafe { bindings::kobject_put(self.kobject.as_ptr()) }
    }
}

/// Whether anyone but the holder of this reference has the file open.
pub(crate) fn is_shared(file: &File) -> bool {
    // SAFETY: The file is alive.
    unsafe { bt_file_count(file.as_ptr().cast()) > 1 }
}

extern "C" fn read<T: Attribute>(
    attribute: &T,
    file: *const bindings::file,
    buffer: *mut u8,
    offset: i64,
    count: usize,
) -> isize {
    // SAFETY: sysfs lends `count` bytes, which are initialised here, and null or the file being read.
    // A `File` is used only for its reference count, so its position is not at stake.
    let (buffer, file) = unsafe {
        buffer.write_bytes(0, count);
        (slice::from_raw_parts_mut(buffer, count), (!file.is_null()).then(|| File::from_raw_file(file)))
    };
    attribute.read(file, offset as usize, buffer).map_or_else(|error| error.to_errno() as isize, |count| count as isize)
}

extern "C" fn write<T: Attribute>(attribute: &T, buffer: *const u8, count: usize) -> isize {
    // SAFETY: sysfs lends the `count` bytes that were written.
    let written = unsafe { slice::from_raw_parts(buffer, count) };
    attribute.write(written).map_or_else(|error| error.to_errno() as isize, |()| count as isize)
}
