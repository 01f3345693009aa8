// SPDX-License-Identifier: GPL-2.0

//! What a source is, and what it is given to arm itself with.

use super::{probes::Probes, skipped::Skipped};
use crate::record::kind::Kind;
use crate::store::recorder::Recorder;
use crate::sys::hook::{Batch, Hook, OnReturn};
use crate::sys::lookup::Lookups;
use crate::sys::tracepoint::{Point, Tracepoints};
use kernel::{alloc::AllocError, prelude::*, sync::Arc};

/// A source's hooks while they are in place. Dropping it removes them, except those on functions: these are
/// shared with the sources that were armed with it, and go with the last of them.
pub(super) trait Source: Send + 'static {
    fn plan() -> Plan
    where
        Self: Sized;

    /// May sleep.
    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed>
    where
        Self: Sized;

    /// Runs once for each shutdown, in the task that began it, as soon as this source is armed. May sleep.
    fn shutdown_begins(&self) {}

    /// The wake-ups and switches that it could not follow.
    fn missed_waits(&self) -> u64 {
        0
    }
}

/// A stretch of the machine's life. They differ from the phases where hooks do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Period {
    Boot,
    /// The first half minute of the run phase, while udev is still at work.
    Settling,
    /// Also what is left of a boot that nothing has ended within `boot_timeout`.
    Run,
    Shutdown,
    /// From reboot(2) on.
    Reboot,
}

#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// What `stats` calls it.
    pub(super) name: &'static str,
    /// When it is armed. With `None` that is always, even with `dotrace_kernel=0`, and the module needs it to load.
    pub(super) periods: Option<&'static [Period]>,
    /// The spans that cannot end once it is removed.
    pub(super) spans: &'static [Kind],
}

impl Plan {
    pub(super) const fn always(name: &'static str) -> Self {
        Self { name, periods: None, spans: &[] }
    }

    pub(super) const fn during(name: &'static str, periods: &'static [Period]) -> Self {
        Self { periods: Some(periods), ..Self::always(name) }
    }
}

pub(super) struct NotArmed {
    pub(super) error: Error,
    /// Its hooks are listed as skipped one by one, so the source need not be.
    pub(super) listed: bool,
}

impl From<Error> for NotArmed {
    fn from(error: Error) -> Self {
        Self { error, listed: false }
    }
}

impl From<AllocError> for NotArmed {
    fn from(error: AllocError) -> Self {
        Error::from(error).into()
    }
}

pub(super) struct Arming<'a> {
    pub(super) recorder: &'a Arc<Recorder>,
    pub(super) probes: &'a Arc<Probes>,
    pub(super) skipped: &'a Skipped,
    pub(super) lookups: &'a mut Lookups,
    pub(super) batch: Batch,
}

impl Arming<'_> {
    /// Attaches those of `points` that this kernel has, and lists the rest as skipped.
    pub(super) fn tracepoints<T: Send + Sync>(&self, handler: Arc<T>, points: &[Point<T>]) -> Tracepoints<T> {
        let mut tracepoints = Tracepoints::new(handler);
        for point in points {
            self.skipped.unless(point.name, tracepoints.attach(point));
        }
        tracepoints
    }

    /// Has those of `hooks` that this kernel has armed shortly, and lists the rest as skipped.
    pub(super) fn functions<T: OnReturn, const N: usize>(
        &mut self,
        handler: T,
        hooks: [Hook<T>; N],
    ) -> Result<(), NotArmed> {
        let names = hooks.each_ref().map(|hook| hook.name().to_str().unwrap_or_default());
        let arm = || {
            let mut located = KVec::new();
            for (hook, name) in hooks.into_iter().zip(names) {
                if let Some(hook) = self.skipped.unless(name, hook.locate(self.lookups)) {
                    located.push(hook, GFP_KERNEL)?;
                }
            }
            if located.is_empty() {
                return Err(ENOENT);
            }
            self.batch.add(handler, located)
        };
        arm().map_err(|error| {
            names.into_iter().for_each(|name| self.skipped.add(name));
            NotArmed { error, listed: true }
        })
    }
}
