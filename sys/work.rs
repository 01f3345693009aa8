// SPDX-License-Identifier: GPL-2.0

//! A job that runs later, in a kernel thread. The `kernel` crate's cannot be cancelled, as `rmmod` needs.

use super::{c, registration::Registration};
use kernel::{container_of, prelude::*, sync::Arc};
use pin_init::zeroed;

pub(crate) trait Job: Send + Sync + 'static {
    /// May sleep. Returns the milliseconds after which to run again, if it should.
    fn run(&self) -> Option<u32>;
}

/// Dropping it cancels the job, and waits for it if it is running.
pub(crate) struct Work<T: 'static>(Registration<c::delayed_work, T>);

impl<T: Job> Work<T> {
    pub(crate) fn new(job: Arc<T>) -> Result<Self> {
        /// # Safety
        ///
        /// It is the function of a `Work<T>`.
        unsafe extern "C" fn run<T: Job>(work: *mut c::work_struct) {
            // SAFETY: It is the work that is set up below, whose removal waits for this call.
            unsafe {
                let work = container_of!(work, c::delayed_work, work);
                if let Some(milliseconds) = Registration::<_, T>::handler_of(work).run() {
                    c::bt_mod_delayed_work(work, milliseconds);
                }
            }
        }
        // SAFETY: Removal disables the work, so that it cannot queue itself again, and waits for it.
        unsafe {
            let add = |work| {
                c::bt_init_delayed_work(work, Some(run::<T>));
                Ok(())
            };
            Registration::new(zeroed(), job, add, |work| _ = c::disable_delayed_work_sync(work))
        }
        .map(Self)
    }

    /// Runs the job after a delay, in place of any run that is pending.
    pub(crate) fn schedule(&self, milliseconds: u32) {
        // SAFETY: The work lives as long as `self`.
        unsafe { c::bt_mod_delayed_work(self.0.object(), milliseconds) }
    }

    pub(crate) fn job(&self) -> &Arc<T> {
        self.0.handler()
    }
}
