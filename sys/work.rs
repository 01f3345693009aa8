// SPDX-License-Identifier: GPL-2.0

//! A job that runs later, in a kernel thread. The `kernel` crate's cannot be cancelled, as `rmmod` needs.

use super::{c, registration::Registration};
use kernel::{container_of, prelude::*, sync::Arc};
use pin_init::zeroed;

pub(crate) trait Job: Send + Sync + 'static {
    /// Whether it goes before ordinary tasks.
    const URGENT: bool = false;
    /// Whether it cancels other jobs. In their class, lockdep would take that for waiting for itself.
    const OUTER: bool = false;

    /// May sleep. Returns the milliseconds after which to run again, if it should.
    fn run(&self) -> Option<u32>;
}

fn queue<T: Job>() -> *mut c::workqueue_struct {
    // SAFETY: Both are set before any module loads, and never change.
    unsafe {
        if T::URGENT {
            c::system_highpri_wq
        } else {
            c::bt_default_workqueue()
        }
    }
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
                    c::bt_mod_delayed_work(queue::<T>(), work, milliseconds);
                }
            }
        }
        // SAFETY: Removal keeps the work from queueing itself again, and waits for it.
        unsafe {
            let add = |work| {
                let init = if T::OUTER { c::bt_init_outer_work } else { c::bt_init_delayed_work };
                init(work, Some(run::<T>));
                Ok(())
            };
            Registration::new(zeroed(), job, add, |work| c::bt_disable_delayed_work(work))
        }
        .map(Self)
    }

    /// Runs the job after a delay, in place of any run that is pending.
    pub(crate) fn schedule(&self, milliseconds: u32) {
        // SAFETY: The work lives as long as `self`.
        unsafe { c::bt_mod_delayed_work(queue::<T>(), self.0.object(), milliseconds) }
    }

    pub(crate) fn job(&self) -> &Arc<T> {
        self.0.handler()
    }
}

/// A job that any context can ask for, the scheduler and NMIs included. An interrupt to this CPU passes the word on.
pub(crate) struct OnDemand<T: 'static>(Registration<c::irq_work, Work<T>>);

impl<T: Job> OnDemand<T> {
    pub(crate) fn new(job: Arc<T>) -> Result<Self> {
        /// # Safety
        ///
        /// It is the function of an `OnDemand<T>`.
        unsafe extern "C" fn run<T: Job>(work: *mut c::irq_work) {
            // SAFETY: It is the work that is set up below, whose removal waits for this call.
            unsafe { Registration::<_, Work<T>>::handler_of(work) }.schedule(0);
        }
        let work = Arc::new(Work::new(job)?, GFP_KERNEL)?;
        // SAFETY: Zeroes are a valid work. Only `ask` queues it, which cannot be called during the removal. That waits for it.
        unsafe {
            let add = |work| {
                c::bt_init_irq_work(work, Some(run::<T>));
                Ok(())
            };
            Registration::new(core::mem::zeroed(), work, add, |work| c::irq_work_sync(work))
        }
        .map(Self)
    }

    #[cold]
    pub(crate) fn ask(&self) {
        // SAFETY: The work lives as long as `self`.
        unsafe { c::irq_work_queue(self.0.object()) };
    }
}
