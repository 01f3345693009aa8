// SPDX-License-Identifier: GPL-2.0

//! Every process and thread: its fork, execs, cgroup and exit. Never its arguments or environment.

use super::long_ones::{self, LONG_NS};
use super::privacy;
use super::source::{Arming, NotArmed, Period, Plan, Source};
use crate::record::event::Event;
use crate::record::kind::{self, Fields};
use crate::store::{phase::Phase, recorder::Recorder};
use crate::sys::task::{self, Comm, Task};
use crate::sys::tracepoint::{self as point, OnCgroupMove, OnExec, OnExit, OnFork, OnRename, Tracepoints};
use crate::sys::{here, origin::Origin};
use kernel::{prelude::*, sync::Arc};

/// The bytes of text that the small records in reserved memory have room for.
const SHORT: usize = 32;

pub(super) struct Processes(Tracepoints<Handler>);

impl Source for Processes {
    fn plan() -> Plan {
        Plan::during("processes", &[Period::Boot, Period::Shutdown, Period::Reboot])
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let points = [
            point::sched_process_fork(),
            point::sched_process_exec(),
            point::sched_process_exit(),
            point::task_rename(),
            point::cgroup_attach_task(),
        ];
        let hooks = arming.tracepoints(Arc::new(Handler(arming.recorder.clone()), GFP_KERNEL)?, &points);
        if arming.recorder.phase() == Phase::Boot {
            hooks.handler().record_alive();
        }
        Ok(Self(hooks))
    }

    fn shutdown_begins(&self) {
        self.0.handler().record_alive();
    }
}

struct Handler(Arc<Recorder>);

impl Handler {
    fn record<'a>(&self, task: Task<'_>, apart: bool, fields: impl Fields<'a>) {
        self.0.record_apart_if(apart, Event::new(Origin { tid: task.tid(), ..here::origin() }, fields));
    }

    fn record_alive(&self) {
        let mut buffer = [0; 256];
        task::for_each(|task| {
            let (pid, kernel) = (task.pid(), task.is_kernel_thread());
            let comm = &privacy::thread(task.comm(), kernel);
            let parent = if task.tid() == pid { task.parent() } else { pid };
            let alive = kind::Task { comm, path: b"", pid, parent, kernel, started: task.started() };
            if task.tid() != pid || kernel {
                return self.record(task, true, alive);
            }
            self.record(task, false, kind::Task { path: task.program(&mut buffer), ..alive });
            match task.cgroup(&mut buffer) {
                b"/" => {}
                path => self.record(task, true, kind::Cgroup { path: &privacy::cgroup(path) }),
            }
        });
    }
}

impl OnFork for Handler {
    fn fork(&self, parent: Task<'_>, child: Task<'_>) {
        let kernel = child.is_kernel_thread();
        let comm = &privacy::thread(child.comm(), kernel);
        self.record(child, false, kind::Fork { comm, pid: child.pid(), parent: parent.tid(), kernel });
        self.0.watch_crowd();
        // systemd starts a service's processes straight in their cgroup.
        if !child.shares_cgroup_with(parent) {
            self.moved(child);
        }
    }
}

impl OnExec for Handler {
    fn exec(&self, task: Task<'_>, path: &[u8]) {
        // Most paths fit the small records, which leaves the large ones for those that need them.
        self.record(task, path.len() > SHORT, kind::Exec { path });
    }
}

impl OnExit for Handler {
    fn exit(&self, task: Task<'_>, _: bool) {
        let [read_bytes, written_bytes] = task.block_io();
        let exit = kind::Exit { status: task.exit_status(), cpu_ns: task.cpu_time(), read_bytes, written_bytes };
        let exit = Event::new(Origin { tid: task.tid(), ..here::origin() }, exit);
        self.0.record(exit);
        if exit.origin.time >= task.started() + LONG_NS {
            long_ones::keep(&self.0, task, exit);
        }
    }
}

impl OnRename for Handler {
    fn rename(&self, task: Task<'_>, name: &[u8]) {
        // An exec has its own record.
        if !task.is_in_exec() {
            // The kernel keeps no more of it.
            let mut comm = Comm::default();
            comm.iter_mut().zip(name).take(size_of::<Comm>() - 1).for_each(|(to, from)| *to = *from);
            self.record(task, false, kind::Rename { comm: &privacy::thread(comm, task.is_kernel_thread()) });
        }
    }
}

impl OnCgroupMove for Handler {
    fn moved(&self, task: Task<'_>) {
        self.record(task, false, kind::Cgroup { path: &privacy::cgroup(task.cgroup(&mut [0; 256])) });
    }
}
