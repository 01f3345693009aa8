// SPDX-License-Identifier: GPL-2.0

//! A directory in /proc whose files do their work when they are opened.

use super::lock::{boxed_mutex, BoxedMutex};
use super::{c, document::Document, memory::Text, registration::Registration};
use core::ptr::null_mut;
use kernel::{prelude::*, sync::Arc};
use pin_init::zeroed;

/// Makes a file's text, given whether it is opened for writing. May sleep.
struct Report(KBox<dyn Fn(bool) -> Result<Document> + Send + Sync>);

type OpenDocument = BoxedMutex<Document>;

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
    pub(crate) fn add<T: Send + Sync + 'static, D: Into<Document> + 'static>(
        &mut self,
        name: &CStr,
        source: &Arc<T>,
        render: fn(&T) -> Result<D>,
    ) -> Result {
        let source = source.clone();
        self.add_report(name, 0o400, &OPS, Report(KBox::new(move |_| render(&source).map(D::into), GFP_KERNEL)?))
    }

    /// Adds an empty file that calls `opened` when root opens it for writing. It can be polled, and is never ready.
    pub(crate) fn add_trigger<T: Send + Sync + 'static>(
        &mut self,
        name: &CStr,
        target: &Arc<T>,
        opened: fn(&T) -> Result,
    ) -> Result {
        let target = target.clone();
        let open = move |writing: bool| writing.then(|| opened(&target)).transpose().map(|_| Text::default().into());
        self.add_report(name, 0o600, &TRIGGER_OPS, Report(KBox::new(open, GFP_KERNEL)?))
    }

    fn add_report(&mut self, name: &CStr, mode: u16, operations: &'static c::proc_ops, report: Report) -> Result {
        // SAFETY: The name is copied, the directory outlives the file, and the operations are static.
        let file = unsafe {
            entry(report, |data| {
                c::proc_create_data(name.as_char_ptr(), mode, *self.directory.object(), operations, data)
            })
        }?;
        Ok(self.files.push(file, GFP_KERNEL)?)
    }
}

/// An open file's private data is its `KBox<OpenDocument>`.
static OPS: c::proc_ops = c::proc_ops {
    proc_open: Some(open),
    proc_read: Some(read),
    proc_lseek: Some(seek),
    proc_release: Some(release),
    ..zeroed()
};
static TRIGGER_OPS: c::proc_ops = c::proc_ops { proc_poll: Some(never_ready), ..OPS };

/// # Safety
///
/// Only procfs calls it, through [`OPS`].
unsafe extern "C" fn open(inode: *mut c::inode, file: *mut c::file) -> c_int {
    // SAFETY: The inode is that of an entry from `add`, whose removal waits for this call.
    let report = unsafe { Entry::<Report>::handler_of(c::bt_pde_data(inode).cast()) };
    kernel::error::from_result(|| {
        // SAFETY: Nobody else has a file that is being opened.
        let writing = unsafe { (*file).f_flags } & c::O_ACCMODE != c::O_RDONLY;
        let document: OpenDocument = boxed_mutex!((report.0)(writing)?)?;
        let document = KBox::new(document, GFP_KERNEL)?;
        // SAFETY: As above.
        unsafe { (*file).private_data = KBox::into_raw(document).cast() };
        Ok(0)
    })
}

/// # Safety
///
/// `open` has succeeded for `file`, which is not released during `'a`.
unsafe fn document_of<'a>(file: *mut c::file) -> &'a OpenDocument {
    // SAFETY: By this function's contract.
    unsafe { &*(*file).private_data.cast::<OpenDocument>() }
}

/// # Safety
///
/// Only procfs calls it, through [`OPS`].
unsafe extern "C" fn read(file: *mut c::file, buffer: *mut c_char, count: usize, offset: *mut c::loff_t) -> isize {
    // SAFETY: procfs releases no file while it is in a call, and the offset is the call's own.
    let (mut document, offset) = unsafe { (document_of(file).lock(), &mut *offset) };
    let text = match usize::try_from(*offset).map_err(Error::from).and_then(|offset| document.at(offset)) {
        Ok(text) => text,
        Err(error) => return error.to_errno() as isize,
    };
    // SAFETY: The length is the text's. The user's buffer is checked as it is written.
    let copied = unsafe { c::simple_read_from_buffer(buffer.cast(), count, &mut 0, text.as_ptr().cast(), text.len()) };
    *offset += copied.max(0) as c::loff_t;
    copied
}

/// # Safety
///
/// Only procfs calls it, through [`OPS`].
unsafe extern "C" fn seek(file: *mut c::file, offset: c::loff_t, whence: c_int) -> c::loff_t {
    // SAFETY: procfs releases no file while it is in a call.
    let mut document = unsafe { document_of(file) }.lock();
    // To learn the length takes writing the whole text.
    match if whence == c::SEEK_END as c_int { document.length() } else { Ok(isize::MAX as usize) } {
        // SAFETY: As above.
        Ok(length) => unsafe { c::fixed_size_llseek(file, offset, whence, length as c::loff_t) },
        Err(error) => error.to_errno().into(),
    }
}

extern "C" fn never_ready(_: *mut c::file, _: *mut c::poll_table_struct) -> c::__poll_t {
    0
}

/// # Safety
///
/// Only procfs calls it, through [`OPS`].
unsafe extern "C" fn release(_: *mut c::inode, file: *mut c::file) -> c_int {
    // SAFETY: It is what `open` left there, and procfs releases a file once.
    drop(unsafe { KBox::<OpenDocument>::from_raw((*file).private_data.cast()) });
    0
}
