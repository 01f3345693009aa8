// SPDX-License-Identifier: GPL-2.0

//! Timers and work items, borrowed for the length of a hook.

use super::c;
use core::marker::PhantomData;

/// # Invariants
///
/// The structure is valid during `'a`.
#[derive(Clone, Copy)]
pub(crate) struct WorkItem<'a>(*mut c::work_struct, PhantomData<&'a ()>);

impl WorkItem<'_> {
    /// # Safety
    ///
    /// `work` stays valid for the result's lifetime.
    #[inline(always)]
    pub(super) unsafe fn new(work: *mut c::work_struct) -> Self {
        Self(work, PhantomData)
    }

    #[inline(always)]
    pub(crate) fn address(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub(crate) fn function(self) -> usize {
        // SAFETY: By the invariant.
        unsafe { (*self.0).func }.map_or(0, |function| function as usize)
    }

    pub(crate) fn is_pending(self) -> bool {
        // SAFETY: By the invariant.
        unsafe { c::bt_work_pending(self.0) }
    }

    pub(crate) fn is_of_this_module(self) -> bool {
        super::own::text().contains(&self.function())
    }
}

/// # Invariants
///
/// The address is that of an `hrtimer` if it is precise, and else of a `timer_list`. That is valid during `'a`.
#[derive(Clone, Copy)]
pub(crate) struct Timer<'a> {
    address: usize,
    is_precise: bool,
    pub(crate) function: usize,
    /// It runs in a hard interrupt on every kernel, as the tick and the scheduler's timers do.
    pub(crate) is_hard: bool,
    lifetime: PhantomData<&'a ()>,
}

impl Timer<'_> {
    /// # Safety
    ///
    /// `timer` stays valid for the result's lifetime.
    #[inline(always)]
    pub(super) unsafe fn coarse(timer: *mut c::timer_list) -> Self {
        // SAFETY: By this function's contract.
        let function = unsafe { (*timer).function }.map_or(0, |function| function as usize);
        Self { address: timer as usize, is_precise: false, function, is_hard: false, lifetime: PhantomData }
    }

    /// # Safety
    ///
    /// `timer` stays valid for the result's lifetime.
    #[inline(always)]
    pub(super) unsafe fn precise(timer: *mut c::hrtimer) -> Self {
        // SAFETY: By this function's contract.
        let (function, is_hard) = unsafe { ((*timer).function, c::bt_hrtimer_is_hard(timer)) };
        let function = function.map_or(0, |function| function as usize);
        Self { address: timer as usize, is_precise: true, function, is_hard, lifetime: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn address(self) -> usize {
        self.address
    }

    #[inline(always)]
    pub(crate) fn is_precise(self) -> bool {
        self.is_precise
    }

    pub(crate) fn is_pending(self) -> bool {
        // SAFETY: By the invariant.
        unsafe {
            match self.is_precise {
                true => c::bt_hrtimer_is_queued(self.address as *mut c::hrtimer),
                false => c::bt_timer_pending(self.address as *mut c::timer_list),
            }
        }
    }
}

/// Whether a timer's function is the one that queues a delayed work item.
pub(crate) fn queues_delayed_work(function: usize) -> bool {
    function == c::delayed_work_timer_fn as *const () as usize
}
