// SPDX-License-Identifier: GPL-2.0

//! The landmarks of the log: this module's load, each exec of PID 1, and other modules' comings and goings.

use super::first_init;
use super::source::{Arming, NotArmed, Plan, Source};
use crate::record::kind;
use crate::store::{recorder::Recorder, rows::KERNEL};
use crate::sys::module::{Change, Module, ModuleNotifier, ModuleWatcher, OWN_NAME};
use crate::sys::task::Task;
use crate::sys::tracepoint::{self, OnExec, Tracepoints};
use kernel::{prelude::*, sync::Arc};

pub(super) struct Milestones {
    _execs: Tracepoints<Handler>,
    _modules: ModuleNotifier<Handler>,
}

impl Source for Milestones {
    fn plan() -> Plan {
        Plan::always("milestones")
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        arming.recorder.milestone(kind::Load { process: KERNEL });
        first_init::record(arming.recorder);
        let handler = Arc::new(Handler(arming.recorder.clone()), GFP_KERNEL)?;
        Ok(Self {
            _execs: arming.tracepoints(handler.clone(), &[tracepoint::sched_process_exec()]),
            _modules: ModuleNotifier::new(handler)?,
        })
    }
}

struct Handler(Arc<Recorder>);

impl OnExec for Handler {
    fn exec(&self, task: Task<'_>, path: &[u8]) {
        if task.pid() == 1 {
            self.0.milestone(kind::InitExec { process: KERNEL, path });
        }
    }
}

impl ModuleWatcher for Handler {
    fn changed(&self, module: Module<'_>, change: Change) {
        let (process, failed, module) = (KERNEL, module.failed_to_start(), module.name());
        match change {
            _ if module == OWN_NAME => {}
            Change::Coming => {}
            Change::Live => self.0.milestone(kind::ModuleLoaded { process, module }),
            Change::Going if failed => self.0.milestone(kind::ModuleFailed { process, module }),
            Change::Going => self.0.milestone(kind::ModuleUnloaded { process, module }),
        }
    }
}
