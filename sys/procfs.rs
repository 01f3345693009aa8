// SPDX-License-Identifier: GPL-2.0

//! A directory in /proc whose files are rendered once, when they are opened.

use super::{c, memory::Text, registration::Registration};
use core::ptr::null_mut;
use kernel::{prelude::*, sync::Arc};
use pin_init::zeroed;

/// Makes a file's text. May sleep.
pub(crate) type Render<T> = fn(&T) -> Result<Text>;

struct Report(KBox<dyn Fn() -> Result<Text> + Send + Sync>);

/// A file or a directory.
type Entry<T> = Registration<*mut c::proc_dir_entry, T>;

/// # Safety
///
/// `create` returns null, or a new entry whose callbacks find the handler through the pointer that it is given.
unsafe fn entry<T: Send + Sync>(
    handler: T,
    create: impl FnOnce(*mut c_void) -> *mut c::proc_dir_entry,
) -> Result<Entry<T>> {
    // SAFETY: Callbacks do not read the place. Removal waits for them, and releases the files that are still open.
    unsafe {
        let add = |place: *mut *mut c::proc_dir_entry| {
            *place = create(place.cast());
            (!(*place).is_null()).then_some(()).ok_or(ENOMEM)
        };
        Registration::new(null_mut(), Arc::new(handler, GFP_KERNEL)?, add, |place| c::proc_remove(*place))
    }
}

pub(crate) struct ProcDirectory {
    /// Declared first, so that the files go before their directory.
    files: KVec<Entry<Report>>,
    directory: Entry<()>,
}

impl ProcDirectory {
    pub(crate) fn new(name: &CStr) -> Result<Self> {
        // SAFETY: The name is copied, and a directory has no callbacks.
        let directory = unsafe { entry((), |_| c::proc_mkdir(name.as_char_ptr(), null_mut())) }?;
        Ok(Self { files: KVec::new(), directory })
    }

    /// Adds a file that only root can read.
    pub(crate) fn add<T: Send + Sync + 'static>(&mut self, name: &CStr, source: &Arc<T>, render: Render<T>) -> Result {
        let source = source.clone();
        let report = Report(KBox::new(move || render(&source), GFP_KERNEL)?);
        // SAFETY: The name is copied, the directory outlives the file, and the operations are static.
        let file = unsafe {
            entry(report, |data| c::proc_create_data(name.as_char_ptr(), 0o400, *self.directory.object(), &OPS, data))
        }?;
        Ok(self.files.push(file, GFP_KERNEL)?)
    }
}

/// An open file's private data is its `KBox<Text>`.
static OPS: c::proc_ops = c::proc_ops {
    proc_open: Some(open),
    proc_read: Some(read),
    proc_lseek: Some(seek),
    proc_release: Some(release),
    ..zeroed()
};

/// # Safety
///
/// Only procfs calls it, through [`OPS`].
unsafe extern "C" fn open(inode: *mut c::inode, file: *mut c::file) -> c_int {
    // SAFETY: The inode is that of an entry from `add`, whose removal waits for this call.
    let report = unsafe { Entry::<Report>::handler_of(c::bt_pde_data(inode).cast()) };
    kernel::error::from_result(|| {
        let text = KBox::new((report.0)()?, GFP_KERNEL)?;
        // SAFETY: Nobody else has a file that is being opened.
        unsafe { (*file).private_data = KBox::into_raw(text).cast() };
        Ok(0)
    })
}

/// # Safety
///
/// `open` has succeeded for `file`, which is not released during `'a`.
unsafe fn text_of<'a>(file: *mut c::file) -> &'a [u8] {
    // SAFETY: By this function's contract.
    unsafe { &*(*file).private_data.cast::<Text>() }
}

/// # Safety
///
/// Only procfs calls it, through [`OPS`].
unsafe extern "C" fn read(file: *mut c::file, buffer: *mut c_char, count: usize, offset: *mut c::loff_t) -> isize {
    // SAFETY: procfs releases no file while it is in a call. The user's buffer is checked as it is written.
    unsafe {
        let text = text_of(file);
        c::simple_read_from_buffer(buffer.cast(), count, offset, text.as_ptr().cast(), text.len())
    }
}

/// # Safety
///
/// Only procfs calls it, through [`OPS`].
unsafe extern "C" fn seek(file: *mut c::file, offset: c::loff_t, whence: c_int) -> c::loff_t {
    // SAFETY: procfs releases no file while it is in a call.
    unsafe { c::fixed_size_llseek(file, offset, whence, text_of(file).len() as c::loff_t) }
}

/// # Safety
///
/// Only procfs calls it, through [`OPS`].
unsafe extern "C" fn release(_: *mut c::inode, file: *mut c::file) -> c_int {
    // SAFETY: It is what `open` left there, and procfs releases a file once.
    drop(unsafe { KBox::<Text>::from_raw((*file).private_data.cast()) });
    0
}
