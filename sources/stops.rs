// SPDX-License-Identifier: GPL-2.0

//! How processes stop: each from its first signal to its exit, and the commands that init runs.
//!
//! systemd sends its first signals while the unit that writes `shuttrace` is still starting. So
//! these few hooks are always armed. Outside a shutdown they follow only init's signals, and what
//! they saw in the last moments, the *prelude*, is taken into the shutdown when one begins.

use super::privacy;
use super::source::{Arming, NotArmed, Plan, Source};
use crate::record::event::Event;
use crate::record::kind::{self, Fields, Kind};
use crate::store::phase::Phase;
use crate::store::recorder::Recorder;
use crate::sys::task::{self, Task};
use crate::sys::tracepoint::{self as point, Tracepoints};
use crate::sys::{here, origin::Origin, word::Word};
use kernel::bindings::{SIGABRT, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use kernel::{prelude::*, sync::Arc};

/// How much earlier than the writer of `shuttrace` init may have started a stop command.
const SAME_BURST_NS: u64 = 50_000_000;

pub(super) struct Stops(Tracepoints<Handler>);

impl Source for Stops {
    fn plan() -> Plan {
        Plan::always("stops")
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let handler = Arc::new(Handler { recorder: arming.recorder.clone(), open: Word::new(0) }, GFP_KERNEL)?;
        let points = [point::sched_process_exit(), point::sched_process_exec(), point::signal_generate()];
        Ok(Self(arming.tracepoints(handler, &points)))
    }

    fn shutdown_begins(&self) {
        self.0.handler().take_in_prelude();
    }
}

struct Handler {
    recorder: Arc<Recorder>,
    /// At least as many as there are open stops. At 0, an exit need not look for one.
    open: Word,
}

impl Handler {
    #[inline(always)]
    fn shutting_down(&self) -> bool {
        self.recorder.phase() == Phase::Shutdown
    }

    fn prelude_start(&self) -> u64 {
        self.recorder.phases.prelude_of(self.recorder.phases.shutdown_start())
    }

    /// It runs in the task that began the shutdown.
    fn take_in_prelude(&self) {
        let recorder = &self.recorder;
        let earliest = self.prelude_start();
        recorder.take_in_prelude(earliest);
        recorder.for_each_open(|place, span| {
            if matches!(span.kind, Kind::Stop | Kind::Command) && span.origin.time < earliest {
                recorder.close(place, |_| {});
            }
        });

        let writer = here::with(|here| {
            here.task.filter(|writer| writer.parent() == 1).map(|writer| (writer.pid(), writer.started()))
        });
        let Some((writer, started)) = writer.filter(|&(_, started)| started >= earliest) else {
            return;
        };
        task::for_each(|task| {
            let fresh = task.started() >= started.saturating_sub(SAME_BURST_NS);
            if fresh && task.tid() == task.pid() && task.pid() != writer && task.has_executed() {
                self.command_starts(task);
            }
        });
    }

    /// Opens a span of the task's process, in place of any other of its kind.
    fn open<'a, F: Fields<'a>>(&self, task: Task<'_>, time: u64, span: F) {
        self.discard(task, F::KIND);
        self.open.add(1);
        if !self.recorder.open(&Event::span(Origin { time, tid: task.pid(), ..here::origin() }, span)) {
            self.open.subtract_release(1);
        } else if task.process_has_ended() {
            // Its exit came first, and found nothing to close.
            self.close(task, F::KIND);
        }
    }

    fn close(&self, task: Task<'_>, kind: Kind) {
        let Some(place) = self.recorder.find(task.pid(), kind) else {
            return;
        };
        self.recorder.close(place, |span| {
            self.open.subtract_release(1);
            let ended = span.ended_at(here::now(), task.exit_status() as i64);
            if self.shutting_down() {
                self.recorder.record_span(&ended);
            } else if kind == Kind::Stop {
                self.recorder.add_to_prelude(&ended);
            }
        });
    }

    /// `Some` if the process has an open stop from `earliest` on. That gets the time of its first SIGKILL.
    fn continues_stop(&self, task: Task<'_>, earliest: u64, killed: Option<u64>) -> Option<()> {
        let place = self.recorder.find(task.pid(), Kind::Stop)?;
        self.recorder.with_open(place, |span| {
            let stop = span.fields::<kind::Stop<'_>>().filter(|_| span.origin.time >= earliest)?;
            if let (0, Some(killed)) = (stop.killed, killed) {
                self.recorder.amend(place, &Event::span(span.origin, kind::Stop { killed, ..stop }));
                // Its exit may have found the span busy.
                if task.process_has_ended() {
                    self.close(task, Kind::Stop);
                }
            }
            Some(())
        })?
    }

    fn discard(&self, task: Task<'_>, kind: Kind) {
        if let Some(place) = self.recorder.find(task.pid(), kind) {
            self.recorder.close(place, |_| self.open.subtract_release(1));
        }
    }

    fn command_starts(&self, task: Task<'_>) {
        let fresh = task.started() >= self.prelude_start();
        if fresh && task.parent() == 1 && !task.is_kernel_thread() {
            // systemd's children run a helper first, and then exec again under their real name.
            let (comm, cgroup) = (&privacy::thread(task.comm(), false), &privacy::cgroup(task.cgroup(&mut [0; 256])));
            self.open(task, task.started(), kind::Command { comm, cgroup });
        }
    }
}

impl point::OnSignal for Handler {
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
        let (origin, from_init) = here::with(|here| (here.origin, here.task.is_some_and(|sender| sender.pid() == 1)));
        if !(from_anyone || from_init) || target.pid() == 1 || target.is_kernel_thread() || target.process_has_ended() {
            return;
        }

        let (Origin { time: now, tid: sender, .. }, comm) = (origin, &privacy::thread(target.comm(), false));
        if shutting_down {
            let origin = Origin { tid: target.pid(), ..origin };
            self.recorder.record(Event::new(origin, kind::Signal { comm, signal, sender, ignored }));
        }
        let earliest = if shutting_down { self.prelude_start() } else { self.recorder.phases.prelude_of(now) };
        let killed = (signal == SIGKILL).then_some(now);
        if self.continues_stop(target, earliest, killed.filter(|_| shutting_down)).is_none() {
            let (cgroup, killed) = (&privacy::cgroup(target.cgroup(&mut [0; 256])), killed.unwrap_or(0));
            self.open(target, now, kind::Stop { comm, cgroup, signal, sender, ignored, killed });
        }
    }
}

impl point::OnExec for Handler {
    fn exec(&self, task: Task<'_>, _: &[u8]) {
        self.recorder.watch_crowd();
        if self.shutting_down() {
            self.command_starts(task);
        }
    }
}

impl point::OnExit for Handler {
    fn exit(&self, task: Task<'_>, last: bool) {
        if last && self.open.get() != 0 {
            self.close(task, Kind::Stop);
            self.close(task, Kind::Command);
        }
    }
}
