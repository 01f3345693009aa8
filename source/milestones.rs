// SPDX-License-Identifier: GPL-2.0

//! The landmarks of the log: this module's load, each exec of PID 1, and other modules' comings and goings.

use super::{first_init, skipped::Skipped};
use crate::kind::Kind;
use crate::recorder::Recorder;
use crate::sys::module::{Change, Module, ModuleNotifier, ModuleWatcher};
use crate::sys::task::Task;
use crate::sys::tracepoint::{self, OnExec, Tracepoints};
use kernel::{prelude::*, sync::Arc};

pub(super) struct Milestones {
    _execs: Tracepoints<Watcher>,
    _modules: ModuleNotifier<Watcher>,
}

impl Milestones {
    pub(super) fn start(recorder: &Arc<Recorder>, skipped: &Skipped) -> Result<Self> {
        recorder.milestone(Kind::Load, b"");
        first_init::record(recorder);
        let watcher = Arc::new(Watcher(recorder.clone()), GFP_KERNEL)?;
        Ok(Self {
            _execs: skipped.attach(Tracepoints::new(watcher.clone()), &[tracepoint::sched_process_exec()]),
            _modules: ModuleNotifier::new(watcher)?,
        })
    }
}

struct Watcher(Arc<Recorder>);

impl OnExec for Watcher {
    fn exec(&self, task: Task<'_>, path: &[u8]) {
        if task.pid() == 1 {
            self.0.milestone(Kind::InitExec, path);
        }
    }
}

impl ModuleWatcher for Watcher {
    fn changed(&self, module: Module<'_>, change: Change) {
        match change {
            _ if module.name() == crate::NAME => {}
            Change::Coming => {}
            Change::Live => self.0.milestone(Kind::ModuleLoaded, module.name()),
            Change::Going if module.failed_to_start() => self.0.milestone(Kind::ModuleFailed, module.name()),
            Change::Going => self.0.milestone(Kind::ModuleUnloaded, module.name()),
        }
    }
}
