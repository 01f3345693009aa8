// SPDX-License-Identifier: GPL-2.0

//! Directories and files under /sys/kernel.

use super::{c, registration::Registration};
use core::{ptr::NonNull, slice};
use kernel::{container_of, error::to_result, page::PAGE_SIZE, prelude::*, sync::Arc};
use pin_init::zeroed;

/// Both callbacks run in the task that made the system call, and may sleep.
pub(crate) trait Attribute: Send + Sync + 'static {
    /// Fills `buffer` with the text from `offset` on. Only a long file is told which `file` is reading.
    fn read(&self, file: Option<OpenFile>, offset: usize, buffer: &mut [u8]) -> Result<usize>;
    /// sysfs has cut a longer write to a page.
    fn write(&self, written: &[u8]) -> Result;
}

/// A reference to an open file, for telling it from others and for finding out when it is closed.
pub(crate) struct OpenFile(*mut c::file);

// SAFETY: What ties a file to its thread is its position, which this gives no access to.
unsafe impl Send for OpenFile {}

impl Drop for OpenFile {
    fn drop(&mut self) {
        // SAFETY: It owns a reference.
        unsafe { c::fput(self.0) }
    }
}

impl OpenFile {
    pub(crate) fn address(&self) -> usize {
        self.0 as usize
    }

    /// Whether anyone but the holder of this reference has it open.
    pub(crate) fn is_shared(&self) -> bool {
        // SAFETY: The file is alive.
        unsafe { c::bt_file_count(self.0) > 1 }
    }
}

/// A file is registered as one of the two attributes, and removed by the name that they share.
struct File {
    short: c::kobj_attribute,
    long: c::bin_attribute,
    directory: *mut c::kobject,
}

/// # Invariants
///
/// It owns a reference to `kobject`.
pub(crate) struct SysfsDirectory<T: 'static> {
    files: KVec<Registration<File, T>>,
    kobject: NonNull<c::kobject>,
}

// SAFETY: A kobject may be used and released from any thread.
unsafe impl<T: Send + Sync> Send for SysfsDirectory<T> {}
// SAFETY: As above.
unsafe impl<T: Send + Sync> Sync for SysfsDirectory<T> {}

impl<T: Attribute> SysfsDirectory<T> {
    /// Makes `/sys/kernel/NAME`.
    pub(crate) fn new(name: &CStr) -> Result<Self> {
        // SAFETY: The kernel sets it before any module loads, and never frees it.
        unsafe { Self::within(c::kernel_kobj, name) }
    }

    pub(crate) fn subdirectory<U: Attribute>(&self, name: &CStr) -> Result<SysfsDirectory<U>> {
        // SAFETY: By the invariant.
        unsafe { SysfsDirectory::within(self.kobject.as_ptr(), name) }
    }

    /// # Safety
    ///
    /// `parent` is alive.
    unsafe fn within(parent: *mut c::kobject, name: &CStr) -> Result<Self> {
        // SAFETY: The name is copied, and the new kobject holds its parent.
        let kobject = NonNull::new(unsafe { c::kobject_create_and_add(name.as_char_ptr(), parent) }).ok_or(ENOMEM)?;
        Ok(Self { files: KVec::new(), kobject })
    }

    /// Adds a file. A `long` one may hold more than a page.
    pub(crate) fn add(&mut self, name: &'static CStr, mode: u16, long: bool, attribute: T) -> Result {
        let mut file = File { short: zeroed(), long: zeroed(), directory: self.kobject.as_ptr() };
        for attribute in [&mut file.short.attr, &mut file.long.attr] {
            (attribute.name, attribute.mode) = (name.as_char_ptr(), mode);
            // SAFETY: It only names the attribute's lockdep class.
            unsafe { c::bt_sysfs_attr_init(attribute) };
        }
        // SAFETY: It only sets two fields.
        unsafe { c::bt_set_show_and_store(&mut file.short, Some(show::<T>), Some(store::<T>)) };
        file.long.read = Some(read::<T>);
        file.long.write = Some(write::<T>);

        let (directory, no_namespace) = (self.kobject.as_ptr(), core::ptr::null());
        // SAFETY: The name is static, the directory outlives the file, and removal waits for running callbacks.
        let file = unsafe {
            let add = |file: *mut File| match long {
                true => to_result(c::sysfs_create_bin_file(directory, &raw const (*file).long)),
                false => to_result(c::sysfs_create_file_ns(directory, &raw const (*file).short.attr, no_namespace)),
            };
            Registration::new(file, Arc::new(attribute, GFP_KERNEL)?, add, |file| {
                c::sysfs_remove_file_ns((*file).directory, &raw const (*file).short.attr, core::ptr::null());
            })
        }?;
        Ok(self.files.push(file, GFP_KERNEL)?)
    }
}

impl<T> Drop for SysfsDirectory<T> {
    fn drop(&mut self) {
        self.files.clear();
        // SAFETY: By the invariant.
        unsafe { c::kobject_put(self.kobject.as_ptr()) }
    }
}

/// # Safety
///
/// This is a callback of `file`, which was added with a `T`. `buffer` has `count` bytes to write to.
unsafe fn fill<T: Attribute>(
    file: *mut File,
    open: Option<OpenFile>,
    offset: usize,
    buffer: *mut u8,
    count: usize,
) -> isize {
    // SAFETY: By this function's contract, and the bytes are initialised before they are lent.
    let (attribute, buffer) = unsafe {
        buffer.write_bytes(0, count);
        (Registration::<_, T>::handler_of(file), slice::from_raw_parts_mut(buffer, count))
    };
    attribute
        .read(open, offset, buffer)
        .map_or_else(|error| error.to_errno() as isize, |filled| filled.min(count) as isize)
}

/// # Safety
///
/// This is a callback of `file`, which was added with a `T`. `buffer` has `count` bytes to read.
#[inline(always)]
unsafe fn take<T: Attribute>(file: *mut File, buffer: *const u8, count: usize) -> isize {
    // SAFETY: By this function's contract.
    let (attribute, written) =
        unsafe { (Registration::<_, T>::handler_of(file), slice::from_raw_parts(buffer, count)) };
    attribute.write(written).map_or_else(|error| error.to_errno() as isize, |()| count as isize)
}

/// # Safety
///
/// Only sysfs calls it, for a file that was added with a `T`.
unsafe extern "C" fn show<T: Attribute>(_: *mut c::kobject, short: *mut c::kobj_attribute, page: *mut c_char) -> isize {
    // SAFETY: sysfs passes the attribute that `add` registered, and a page.
    unsafe { fill::<T>(container_of!(short, File, short), None, 0, page, PAGE_SIZE - 1) }
}

/// # Safety
///
/// Only sysfs calls it, for a file that was added with a `T`.
unsafe extern "C" fn store<T: Attribute>(
    _: *mut c::kobject,
    short: *mut c::kobj_attribute,
    buffer: *const c_char,
    count: usize,
) -> isize {
    // SAFETY: sysfs passes the attribute that `add` registered, and what was written.
    unsafe { take::<T>(container_of!(short, File, short), buffer, count) }
}

/// # Safety
///
/// `long` is in a `File`.
unsafe fn file_of(long: *const c::bin_attribute) -> *mut File {
    // SAFETY: By this function's contract.
    unsafe { container_of!(long.cast_mut(), File, long) }
}

/// # Safety
///
/// Only sysfs calls it, for a file that was added with a `T`.
unsafe extern "C" fn read<T: Attribute>(
    open: *mut c::file,
    _: *mut c::kobject,
    long: c::bt_bin_attribute,
    buffer: *mut c_char,
    offset: c::loff_t,
    count: usize,
) -> isize {
    // SAFETY: sysfs passes the file that this task is reading, the attribute that `add` registered, and `count` bytes.
    unsafe {
        let open = OpenFile(c::bt_get_file(open));
        fill::<T>(file_of(long), Some(open), offset as usize, buffer, count)
    }
}

/// # Safety
///
/// Only sysfs calls it, for a file that was added with a `T`.
unsafe extern "C" fn write<T: Attribute>(
    _: *mut c::file,
    _: *mut c::kobject,
    long: c::bt_bin_attribute,
    buffer: *mut c_char,
    _: c::loff_t,
    count: usize,
) -> isize {
    // SAFETY: sysfs passes the attribute that `add` registered, and what was written.
    unsafe { take::<T>(file_of(long), buffer, count) }
}
