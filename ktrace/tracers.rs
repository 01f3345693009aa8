// SPDX-License-Identifier: GPL-2.0

//! The three tracers together, under one lock.

use super::rings::{Rings, Switch, ON};
use super::{branches, calls, counters::Counters, counts};
use crate::record::text::Escaped;
use crate::store::recorder::Recorder;
use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::module::{Change, Module, ModuleNotifier, ModuleWatcher};
use crate::sys::work::{Job, Work};
use crate::sys::{ftrace, print, rcu::RcuCell};
use kernel::{prelude::*, sync::Arc};

ftrace::callbacks!(traced: Rings, counted: Counters);

/// How soon after its window closes a count's trace points are removed.
const CLEANUP_MS: u32 = 500;

pub(crate) struct Tracers {
    pub(crate) calls: calls::Calls,
    pub(crate) counts: counts::Counts,
    pub(crate) branches: branches::Branches,
}

struct Shared {
    tracers: BoxedMutex<Tracers>,
    /// What a panic prints from, since it cannot take the lock.
    rings: RcuCell<Rings>,
    branches: RcuCell<branches::Buffers>,
}

pub(crate) struct Ktrace {
    cleanup: Work<Shared>,
    _modules: ModuleNotifier<Shared>,
    switch: Arc<Switch>,
}

impl Ktrace {
    pub(crate) fn new(recorder: Arc<Recorder>) -> Result<Arc<Self>> {
        let switch = Arc::new(Switch::default(), GFP_KERNEL)?;
        let tracers = Tracers {
            calls: calls::Calls::new(switch.clone()),
            counts: counts::Counts::new(recorder),
            branches: Default::default(),
        };
        let shared = Arc::new(
            Shared { tracers: boxed_mutex!(tracers)?, rings: RcuCell::empty(), branches: RcuCell::empty() },
            GFP_KERNEL,
        )?;
        let ktrace = Self { _modules: ModuleNotifier::new(shared.clone())?, cleanup: Work::new(shared)?, switch };
        Ok(Arc::new(ktrace, GFP_KERNEL)?)
    }

    pub(crate) fn read<R>(&self, body: impl FnOnce(&mut Tracers) -> R) -> R {
        body(&mut self.cleanup.job().tracers.lock())
    }

    pub(crate) fn change<R>(&self, body: impl FnOnce(&mut Tracers) -> R) -> R {
        let shared = self.cleanup.job();
        let mut tracers = shared.tracers.lock();
        let result = body(&mut tracers);
        shared.rings.update(&tracers.calls.rings);
        shared.branches.update(&tracers.branches.buffers);
        if tracers.counts.clean_up() {
            self.cleanup.schedule(CLEANUP_MS);
        }
        result
    }

    /// Stops recording as a panic begins to print. Returns whether there are records to print.
    pub(crate) fn freeze(&self) -> bool {
        let shared = self.cleanup.job();
        let _ = self.switch.state.swap_if(ON, ftrace::panic_address() as u64);
        shared.rings.with(|_| ()).or(shared.branches.with(|_| ())).is_some()
    }

    /// Prints at most nine lines.
    pub(crate) fn print_last(&self) {
        self.cleanup.job().rings.with(|rings| calls::print_last(&rings));
        self.cleanup.job().branches.with(|buffers| branches::print_last(&buffers));
    }
}

impl Job for Shared {
    fn run(&self) -> Option<u32> {
        self.tracers.lock().counts.clean_up().then_some(CLEANUP_MS)
    }
}

impl ModuleWatcher for Shared {
    fn changed(&self, module: Module<'_>, change: Change) {
        let Tracers { calls, counts, branches } = &mut *self.tracers.lock();
        for error in [calls.follow(module, change), counts.follow(module, change), branches.follow(module, change)]
            .into_iter()
            .filter_map(Result::err)
        {
            print::refusal(
                error,
                format_args!("ktrace: could not follow module {} (error {})", Escaped(module.name()), error.to_errno()),
            );
        }
    }
}
