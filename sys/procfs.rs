// SPDX-License-Identifier: GPL-2.0

//! A directory in /proc whose files are rendered once, when they are opened.

use super::memory::Text;
use super::registration::{Callback, Registration};
use kernel::{prelude::*, sync::Arc};

extern "C" {
    fn bt_proc_mkdir(name: *const c_char) -> *mut c_void;
    fn bt_proc_rmdir(directory: *mut c_void);
    fn bt_report_add(
        directory: *mut c_void,
        name: *const c_char,
        mode: u16,
        context: *const c_void,
        open: Callback,
    ) -> *mut c_void;
    fn bt_report_remove(report: *mut c_void);
}

/// Makes a file's text. May sleep.
pub(crate) type Render<T> = fn(&T) -> Result<Text>;

struct Report(KBox<dyn Fn() -> Result<Text> + Send + Sync>);

pub(crate) struct ProcDirectory {
    /// Declared first, so that the files go before their directory.
    files: KVec<Registration<Report>>,
    directory: Registration<()>,
}

impl ProcDirectory {
    pub(crate) fn new(name: &'static CStr) -> Result<Self> {
        // SAFETY: The name is static, and a directory has no callbacks.
        let directory = unsafe {
            let add =
                |_| Some(bt_proc_mkdir(name.as_char_ptr())).filter(|raw| !raw.is_null()).unwrap_or(ENOMEM.to_ptr());
            Registration::new(Arc::new((), GFP_KERNEL)?, add, bt_proc_rmdir)
        }?;
        Ok(Self { files: KVec::new(), directory })
    }

    /// Adds a file that only root can read.
    pub(crate) fn add<T: Send + Sync + 'static>(
        &mut self,
        name: &'static CStr,
        source: &Arc<T>,
        render: Render<T>,
    ) -> Result {
        extern "C" fn open(report: &Report) -> *mut Text {
            match (report.0)().and_then(|text| Ok(KBox::new(text, GFP_KERNEL)?)) {
                Ok(text) => KBox::into_raw(text),
                Err(error) => error.to_ptr(),
            }
        }
        let source = source.clone();
        let report = Arc::new(Report(KBox::new(move || render(&source), GFP_KERNEL)?), GFP_KERNEL)?;
        // SAFETY: Removal waits for running callbacks, and releases the files that are still open.
        let file = unsafe {
            let directory = self.directory.raw();
            let add = |report: *const Report| {
                bt_report_add(directory, name.as_char_ptr(), 0o400, report.cast(), open as Callback)
            };
            Registration::new(report, add, bt_report_remove)
        }?;
        Ok(self.files.push(file, GFP_KERNEL)?)
    }
}

#[no_mangle]
extern "C" fn bt_report_text(text: &Text, length: &mut usize) -> *const u8 {
    *length = text.len();
    text.as_ptr()
}

#[no_mangle]
extern "C" fn bt_report_release(text: *mut Text) {
    // SAFETY: The shim passes what `open` returned, once.
    drop(unsafe { KBox::from_raw(text) });
}
