// SPDX-License-Identifier: GPL-2.0

//! Three looks inside the kernel: function calls, call counts and branches. Each is off, and has no
//! memory, until it is asked for.

mod branches;
mod calls;
pub(crate) mod counters;
mod counts;
mod functions;
pub(crate) mod knobs;
mod names;
mod pattern;
mod per_cpu;
pub(crate) mod rings;
pub(crate) mod window;

use crate::recorder::Recorder;
use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::module::{Change, Module, ModuleNotifier, ModuleWatcher};
use crate::sys::work::{Job, Work};
use crate::sys::{print, rcu::RcuCell};
use crate::text::Escaped;
use kernel::{prelude::*, sync::Arc};
use rings::{Rings, Switch, ON};

/// How soon after its window closes a count's trace points are removed.
const TIDY_MS: u32 = 500;

struct Tracers {
    calls: calls::Calls,
    counts: counts::Counts,
    branches: branches::Branches,
}

struct Shared {
    tracers: BoxedMutex<Tracers>,
    /// What a panic prints from, since it cannot take the lock.
    rings: RcuCell<Rings>,
    branches: RcuCell<branches::Buffers>,
}

pub(crate) struct Ktrace {
    tidier: Work<Shared>,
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
        let ktrace = Self { _modules: ModuleNotifier::new(shared.clone())?, tidier: Work::new(shared)?, switch };
        Ok(Arc::new(ktrace, GFP_KERNEL)?)
    }

    fn read<R>(&self, body: impl FnOnce(&mut Tracers) -> R) -> R {
        body(&mut self.tidier.job().tracers.lock())
    }

    fn change<R>(&self, body: impl FnOnce(&mut Tracers) -> R) -> R {
        let shared = self.tidier.job();
        let mut tracers = shared.tracers.lock();
        let result = body(&mut tracers);
        shared.rings.update(&tracers.calls.rings);
        shared.branches.update(&tracers.branches.buffers);
        if tracers.counts.tidy() {
            self.tidier.schedule(TIDY_MS);
        }
        result
    }

    /// Stops recording as a panic begins to print. Returns whether there are records to print.
    pub(crate) fn freeze(&self) -> bool {
        let shared = self.tidier.job();
        let _ = self.switch.state.swap_if(ON, crate::sys::ftrace::panic_address() as u64);
        shared.rings.with(|_| ()).or(shared.branches.with(|_| ())).is_some()
    }

    /// Prints at most nine lines.
    pub(crate) fn print_last(&self) {
        self.tidier.job().rings.with(|rings| calls::print_last(&rings));
        self.tidier.job().branches.with(|buffers| branches::print_last(&buffers));
    }
}

impl Job for Shared {
    fn run(&self) -> Option<u32> {
        self.tracers.lock().counts.tidy().then_some(TIDY_MS)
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
