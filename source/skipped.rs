// SPDX-License-Identifier: GPL-2.0

//! The hooks that could not be armed. The rest go on without them.

use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::tracepoint::{Point, Tracepoints};
use core::fmt;
use kernel::prelude::*;

pub(crate) struct Skipped(BoxedMutex<KVec<&'static str>>);

impl Skipped {
    pub(super) fn new() -> Result<Self> {
        // Room for every hook, so that one skipped for lack of memory can still be listed.
        Ok(Self(boxed_mutex!(KVec::with_capacity(64, GFP_KERNEL)?)?))
    }

    /// Lists `hook` if arming it failed.
    pub(super) fn unless<T>(&self, hook: &'static str, armed: Result<T>) -> Option<T> {
        if armed.is_err() {
            let mut hooks = self.0.lock();
            if !hooks.contains(&hook) {
                let _ = hooks.push_within_capacity(hook);
            }
        }
        armed.ok()
    }

    /// Attaches those of `points` that this kernel has.
    pub(super) fn attach<T: Send + Sync>(
        &self,
        mut tracepoints: Tracepoints<T>,
        points: &[Point<T>],
    ) -> Tracepoints<T> {
        for point in points {
            self.unless(point.name, tracepoints.attach(point));
        }
        tracepoints
    }

    pub(crate) fn for_each(&self, visit: impl FnMut(&str) -> fmt::Result) -> fmt::Result {
        self.0.lock().iter().copied().try_for_each(visit)
    }
}
