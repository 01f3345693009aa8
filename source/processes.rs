// SPDX-License-Identifier: GPL-2.0

//! Every process and thread: its fork, execs, cgroup and exit. Never its arguments or environment.

use super::skipped::Skipped;
use crate::event::{Event, Origin};
use crate::kind::{pack, Kind, LINEAGE};
use crate::recorder::{tracing_kernel, Recorder};
use crate::room::Room;
use crate::sys::task::{self, Here, Task};
use crate::sys::tracepoint::{self as point, OnCgroupMove, OnExec, OnExit, OnFork, OnRename, Tracepoints};
use crate::text::prefix;
use kernel::{prelude::*, sync::Arc};

pub(super) struct Processes(Arc<Recorder>);

const TASKS: (Room, Room) = (Room::BootTasks, Room::ShutdownTasks);
const PROGRAMS: (Room, Room) = (Room::BootPrograms, Room::ShutdownPrograms);
const ALIVE: (Room, Room) = (Room::BootAlive, Room::ShutdownAlive);
const THREADS: (Room, Room) = (Room::BootTasks, Room::ShutdownThreads);

pub(super) fn arm(recorder: &Arc<Recorder>, skipped: &Skipped) -> Result<Tracepoints<Processes>> {
    let points = [
        point::sched_process_fork(),
        point::sched_process_exec(),
        point::sched_process_exit(),
        point::task_rename(),
        point::cgroup_attach_task(),
    ];
    Ok(skipped.attach(Tracepoints::new(Arc::new(Processes(recorder.clone()), GFP_KERNEL)?), &points))
}

/// Records the tasks that are alive.
pub(super) fn take_census(recorder: &Arc<Recorder>) {
    let processes = Processes(recorder.clone());
    let mut buffer = [0; 256];
    task::for_each(|task| {
        let parent = if task.tid() == task.pid() { task.parent() } else { task.pid() };
        let numbers = &[lineage(task, parent), task.started()];
        if task.tid() != task.pid() || task.is_kernel_thread() {
            return processes.record(THREADS, task, Kind::Task, numbers, &task.comm(), b"");
        }
        processes.record(ALIVE, task, Kind::Task, numbers, &task.comm(), task.program(&mut buffer));
        match task.cgroup(&mut buffer) {
            b"/" => {}
            path => processes.record(ALIVE, task, Kind::Cgroup, &[], b"", path),
        }
    });
}

fn lineage(task: Task<'_>, parent: u32) -> u64 {
    pack(&LINEAGE, [task.pid().into(), parent.into(), task.is_kernel_thread().into()])
}

impl Processes {
    fn record(
        &self,
        (boot, shutdown): (Room, Room),
        task: Task<'_>,
        kind: Kind,
        numbers: &[u64],
        name: &[u8],
        text: &[u8],
    ) {
        if let Some(room) = self.0.phase().either(boot, shutdown).filter(|_| tracing_kernel()) {
            let origin = Origin { tid: task.tid(), ..Here::now().origin };
            self.0.record(room, &Event { origin, kind, numbers, name, text });
        }
    }
}

impl OnFork for Processes {
    fn fork(&self, parent: Task<'_>, child: Task<'_>) {
        self.record(TASKS, child, Kind::Fork, &[lineage(child, parent.tid())], &child.comm(), b"");
        // systemd starts a service's processes straight in their cgroup.
        if !child.shares_cgroup_with(parent) {
            self.moved(child);
        }
    }
}

impl OnExec for Processes {
    fn exec(&self, task: Task<'_>, path: &[u8]) {
        // Most paths fit the small records, which leaves the large ones for those that need them.
        self.record(if path.len() <= 32 { TASKS } else { PROGRAMS }, task, Kind::Exec, &[], b"", path);
    }
}

impl OnExit for Processes {
    fn exit(&self, task: Task<'_>, _: bool) {
        let [read, written] = task.block_io();
        self.record(TASKS, task, Kind::Exit, &[task.exit_status(), task.cpu_time(), read, written], b"", b"");
    }
}

impl OnRename for Processes {
    fn rename(&self, task: Task<'_>, name: &[u8]) {
        // An exec has its own record.
        if !task.is_in_exec() {
            self.record(TASKS, task, Kind::Rename, &[], prefix(name, 32), b"");
        }
    }
}

impl OnCgroupMove for Processes {
    fn moved(&self, task: Task<'_>) {
        self.record(PROGRAMS, task, Kind::Cgroup, &[], b"", task.cgroup(&mut [0; 256]));
    }
}
