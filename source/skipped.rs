// SPDX-License-Identifier: GPL-2.0

//! The hooks that could not be armed. The rest go on without them.

use crate::sys::function::{FunctionHooks, Hook, Lookups, OnReturn};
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

    /// Arms those of `hooks` that this kernel has.
    pub(super) fn hook<T: OnReturn>(
        &self,
        handler: T,
        hooks: &[Hook<T>],
        lookups: &mut Lookups,
    ) -> Result<FunctionHooks<T>> {
        let name = |hook: &'static CStr| hook.to_str().unwrap_or_default();
        let arm = || {
            let mut located = KVec::new();
            for hook in hooks {
                if let Some(hook) = self.unless(name(hook.name), hook.locate(lookups)) {
                    located.push(hook, GFP_KERNEL)?;
                }
            }
            FunctionHooks::new(handler, located)
        };
        arm().inspect_err(|&error| hooks.iter().for_each(|hook| _ = self.unless::<()>(name(hook.name), Err(error))))
    }

    pub(crate) fn for_each(&self, visit: impl FnMut(&str) -> fmt::Result) -> fmt::Result {
        self.0.lock().iter().copied().try_for_each(visit)
    }
}
