// SPDX-License-Identifier: GPL-2.0

//! A job that runs later, in a kernel thread.

use super::registration::{Callback, Registration};
use kernel::{prelude::*, sync::Arc};

extern "C" {
    fn bt_work_add(context: *const c_void, run: Callback) -> *mut c_void;
    fn bt_work_schedule(work: *mut c_void, milliseconds: u32);
    fn bt_work_remove(work: *mut c_void);
}

pub(crate) trait Job: Send + Sync {
    /// May sleep. Returns the milliseconds after which to run again, if it should.
    fn run(&self) -> Option<u32>;
}

/// Dropping it cancels the job, and waits for it if it is running.
pub(crate) struct Work<T>(Registration<T>);

impl<T: Job> Work<T> {
    pub(crate) fn new(job: Arc<T>) -> Result<Self> {
        extern "C" fn run<T: Job>(job: &T, work: *mut c_void) {
            if let Some(milliseconds) = job.run() {
                // SAFETY: `work` is not freed while it runs.
                unsafe { bt_work_schedule(work, milliseconds) }
            }
        }
        // SAFETY: Removal disables the work and waits for it.
        unsafe { Registration::new(job, |job| bt_work_add(job.cast(), run::<T> as Callback), bt_work_remove) }.map(Self)
    }

    /// Runs the job after a delay, in place of any run that is pending.
    pub(crate) fn schedule(&self, milliseconds: u32) {
        // SAFETY: The work lives as long as `self`.
        unsafe { bt_work_schedule(self.0.raw(), milliseconds) }
    }

    pub(crate) fn job(&self) -> &Arc<T> {
        self.0.handler()
    }
}
