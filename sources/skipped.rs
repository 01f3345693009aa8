// SPDX-License-Identifier: GPL-2.0

//! The hooks that could not be armed. The rest go on without them.

use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::system;
use core::fmt;
use kernel::prelude::*;

/// More than there are hooks and sources. It is reserved at once, so that one skipped for lack of memory is listed.
const CAPACITY: usize = 128;

pub(super) struct Skipped(BoxedMutex<KVec<&'static str>>);

impl Skipped {
    pub(super) fn new() -> Result<Self> {
        Ok(Self(boxed_mutex!(KVec::with_capacity(CAPACITY, GFP_KERNEL)?)?))
    }

    #[inline(never)]
    pub(super) fn add(&self, hook: &'static str) {
        let mut hooks = self.0.lock();
        if !hooks.contains(&hook) && !system::has_no_use_for(hook) {
            let _ = hooks.push_within_capacity(hook);
        }
    }

    /// Lists `hook` if arming it failed.
    pub(super) fn unless<T>(&self, hook: &'static str, armed: Result<T>) -> Option<T> {
        armed.inspect_err(|_| self.add(hook)).ok()
    }

    pub(super) fn for_each(&self, visit: impl FnMut(&str) -> fmt::Result) -> fmt::Result {
        self.0.lock().iter().copied().try_for_each(visit)
    }
}
