// SPDX-License-Identifier: GPL-2.0

//! Reserved memory keeps only the newest of each table. So that a flood does not push out the one slow thing
//! before it, a long wait or life goes there a second time, with its thread's name.

use super::privacy;
use crate::record::{event::Event, kind};
use crate::store::recorder::Recorder;
use crate::sys::{origin::Origin, task::Task};

pub(super) const LONG_NS: u64 = 250_000_000;

/// `event` is the end of something long that `task` did.
#[cold]
#[inline(never)]
pub(super) fn keep(recorder: &Recorder, task: Task<'_>, event: Event<'_>) {
    let (pid, kernel, started) = (task.pid(), task.is_kernel_thread(), task.started());
    let parent = || if task.tid() == pid { task.parent() } else { pid };
    recorder.mirror_long(|keep| {
        // An older one was found alive when the shutdown began.
        if started > recorder.phases.shutdown_start() {
            let comm = &privacy::thread(task.comm(), kernel);
            let thread = kind::Task { comm, path: b"", pid, parent: parent(), kernel, started };
            keep(&Event::new(Origin { time: started, ..event.origin }, thread));
        }
        keep(&event);
    });
}
