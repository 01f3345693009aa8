// SPDX-License-Identifier: GPL-2.0

//! How processes stop: each from its first signal to its exit, and the commands that init runs.
//!
//! systemd sends its first signals while the unit that writes `shuttrace` is still starting. So
//! these few hooks are always armed. Outside a shutdown they follow only init's signals, and what
//! they saw in the last moments, the *prelude*, is taken into the shutdown when one begins.

use super::skipped::Skipped;
use crate::event::{Event, Origin, Stored, RECORD_MAX};
use crate::kind::{pack, Kind, SIGNAL, UNFINISHED};
use crate::recorder::{tracing_kernel, Recorder, Table};
use crate::room::{self, Phase, Room};
use crate::sys::task::{self, Here, Task};
use crate::sys::tracepoint::{self as point, Tracepoints};
use crate::sys::{memory::Words, word::Word};
use crate::table::WhenFull;
use kernel::bindings::{SIGABRT, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use kernel::{prelude::*, sync::Arc};

/// How much earlier than the writer of `shuttrace` init may have started a stop command.
const SAME_BURST_NS: u64 = 50_000_000;
/// The number of a stop that holds the time of its SIGKILL.
const KILLED: usize = 3;

pub(super) struct Stops {
    recorder: Arc<Recorder>,
    /// The stops that ended outside a shutdown.
    prelude: Table,
    /// At least as many as there are open stops. At 0, an exit need not look for one.
    open: Word,
}

pub(super) fn arm(recorder: &Arc<Recorder>, skipped: &Skipped) -> Result<Tracepoints<Stops>> {
    let prelude = Table::new(Words::zeroed(Table::words_for(256, room::SPAN))?, room::SPAN, WhenFull::Wrap);
    let stops = Arc::new(Stops { recorder: recorder.clone(), prelude, open: Word::new(0) }, GFP_KERNEL)?;
    let points = [point::sched_process_exit(), point::sched_process_exec(), point::signal_generate()];
    Ok(skipped.attach(Tracepoints::new(stops), &points))
}

impl Stops {
    #[inline(always)]
    fn shutting_down(&self) -> bool {
        self.recorder.phase() == Phase::Shutdown
    }

    fn prelude_start(&self) -> u64 {
        self.recorder.prelude_of(self.recorder.shutdown_start.get())
    }

    /// Takes in the prelude. It runs in the task that began the shutdown.
    pub(super) fn shutdown_begins(&self) {
        let recorder = &self.recorder;
        let earliest = self.prelude_start();
        self.prelude.scan(self.prelude.tickets(), &mut [0; RECORD_MAX], |slot| {
            if let Some(stop) = Stored::decode(slot).filter(|stop| stop.origin.time >= earliest) {
                recorder.record_span(&stop, stop.number(0), stop.number(1) as i64);
            }
        });
        self.prelude.clear();
        recorder.for_each_open(|place, span| {
            if matches!(span.kind, Kind::Stop | Kind::Command) && span.origin.time < earliest {
                recorder.close(place, |_| {});
            }
        });

        let Some(writer) = Here::now().task.filter(|writer| writer.parent() == 1 && writer.started() >= earliest)
        else {
            return;
        };
        task::for_each(|task| {
            let fresh = task.started() >= writer.started().saturating_sub(SAME_BURST_NS);
            if fresh && task.tid() == task.pid() && task.pid() != writer.pid() && task.has_executed() {
                self.command_starts(task);
            }
        });
    }

    fn open(&self, task: Task<'_>, kind: Kind, time: u64, numbers: &[u64]) {
        let origin = Origin { time, tid: task.pid(), ..Here::now().origin };
        let buffer = &mut [0; 256];
        self.open.add(1);
        if self.recorder.open(&Event { origin, kind, numbers, name: &task.comm(), text: task.cgroup(buffer) }).is_none()
        {
            self.open.subtract_release(1);
        } else if task.process_has_ended() {
            // Its exit came first, and found nothing to close.
            self.close(task, kind);
        }
    }

    fn close(&self, task: Task<'_>, kind: Kind) {
        let Some(place) = self.recorder.spans.find(task.pid(), kind) else {
            return;
        };
        self.recorder.close(place, |span| {
            self.open.subtract_release(1);
            let elapsed = Here::now().origin.time.saturating_sub(span.origin.time);
            if self.shutting_down() {
                self.recorder.record_span(span, elapsed, task.exit_status() as i64);
            } else if kind == Kind::Stop {
                span.amended(&[(0, elapsed), (1, task.exit_status())], |stop| self.prelude.push(stop));
            }
        });
    }

    fn discard(&self, task: Task<'_>, kind: Kind) {
        if let Some(place) = self.recorder.spans.find(task.pid(), kind) {
            self.recorder.close(place, |_| self.open.subtract_release(1));
        }
    }

    fn command_starts(&self, task: Task<'_>) {
        let fresh = task.started() >= self.prelude_start();
        if fresh && task.parent() == 1 && !task.is_kernel_thread() {
            // systemd's children run a helper first, and then exec again under their real name.
            self.discard(task, Kind::Command);
            self.open(task, Kind::Command, task.started(), &[UNFINISHED, 0]);
        }
    }
}

impl point::OnSignal for Stops {
    fn signal(&self, signal: u32, target: Task<'_>, ignored: bool) {
        let shutting_down = self.shutting_down();
        let asks_to_stop = match signal {
            SIGTERM | SIGKILL | SIGINT | SIGQUIT | SIGABRT => Some(shutting_down),
            // From anyone but init, these usually mean something else.
            SIGHUP | SIGUSR1 | SIGUSR2 | SIGWINCH => Some(false),
            _ => None,
        };
        let Some(from_anyone) = asks_to_stop else {
            return;
        };
        let here = Here::now();
        let from_init = here.task.is_some_and(|sender| sender.pid() == 1);
        if !(from_anyone || from_init) || target.pid() == 1 || target.is_kernel_thread() || target.process_has_ended() {
            return;
        }

        let (now, sent) = (here.origin.time, pack(&SIGNAL, [signal.into(), here.origin.tid.into(), ignored.into()]));
        if shutting_down && tracing_kernel() {
            let origin = Origin { tid: target.pid(), ..here.origin };
            let event = Event { origin, kind: Kind::Signal, numbers: &[sent], name: &target.comm(), text: b"" };
            self.recorder.record(Room::ShutdownTasks, &event);
        }
        let spans = &self.recorder.spans;
        let earlier = spans.find(target.pid(), Kind::Stop).and_then(|place| {
            spans.read(place, &mut [0; RECORD_MAX]).map(|stop| (place, stop.origin.time, stop.number(KILLED)))
        });
        let earliest = if shutting_down { self.prelude_start() } else { self.recorder.prelude_of(now) };
        match earlier.filter(|&(_, start, _)| start >= earliest) {
            Some((place, _, 0)) if shutting_down && signal == SIGKILL => self.recorder.amend(place, &[(KILLED, now)]),
            Some(_) => {}
            None => {
                self.discard(target, Kind::Stop);
                self.open(target, Kind::Stop, now, &[UNFINISHED, 0, sent, if signal == SIGKILL { now } else { 0 }]);
            }
        }
    }
}

impl point::OnExec for Stops {
    fn exec(&self, task: Task<'_>, _: &[u8]) {
        if self.shutting_down() {
            self.command_starts(task);
        }
    }
}

impl point::OnExit for Stops {
    fn exit(&self, task: Task<'_>, last: bool) {
        if last && self.open.get() != 0 {
            self.close(task, Kind::Stop);
            self.close(task, Kind::Command);
        }
    }
}
