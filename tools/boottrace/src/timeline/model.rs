//! What a timeline holds, and the questions that it answers.

use super::deferred_work::DeferredWork;
use super::gaps::Gap;
use super::identity::Identity;
use super::jobs::Jobs;
use super::links::LinkUp;
use super::load::Load;
use super::losses::Loss;
use super::polls::Polls;
use super::sleepers::{On, Sleepers};
use super::span::{ByThread, End, Span, SpanId};
use super::threads::{Name, ThreadId, Threads};
use crate::trace::record::Stage;
use crate::trace::{Kind, Nanos, NothingRecovered, Phase};
use rustc_hash::FxHashMap;

#[derive(Debug)]
pub enum Error {
    NothingRecovered(NothingRecovered),
    CutBeforeFirstEvent,
    NotTraced,
    /// The module was loaded, and switched off.
    Disabled,
    NoShutdown,
    OnlyShutdown,
}

/// The extent of the boot or of the shutdown.
#[derive(Clone, Copy)]
pub struct Window {
    pub start: Nanos,
    pub end: Nanos,
    /// Whether it reached its proper end within the trace.
    pub complete: bool,
    /// Whether it ends where the module stopped waiting for that.
    pub timed_out: bool,
    /// The thread that was running at the end, if that is known.
    pub last_thread: Option<ThreadId>,
    /// When waits began to be recorded, if they were.
    pub traced_from: Option<Nanos>,
    /// From then until that, init was in the module, arming the hooks.
    pub arming_from: Option<Nanos>,
}

impl Window {
    pub(super) fn ending(self) -> End {
        if self.complete { End::Finished } else { End::Unfinished }
    }

    pub fn length(self) -> Nanos {
        self.end - self.start
    }
}

pub struct Marker {
    pub time: Nanos,
    pub phase: Phase,
    pub thread: Option<ThreadId>,
    pub process: String,
    pub text: String,
    pub is_stage: bool,
}

impl Marker {
    /// Which step of the kernel's shutdown it is. One that is newer than this command is a plain step.
    pub fn stage(&self) -> Option<Stage<'_>> {
        self.is_stage.then(|| Stage::parse(&self.text).unwrap_or(Stage::Step))
    }
}

pub struct Stall {
    pub time: Nanos,
    pub phase: Phase,
    pub tid: u32,
    pub kind: Kind,
    pub name: Name,
    pub unit: Option<Name>,
    pub age: Nanos,
    pub stack: Vec<String>,
    /// The thread that it was blocked on, and so on from that.
    pub holders: Vec<StallHolder>,
}

pub struct StallHolder {
    pub tid: u32,
    pub comm: Name,
    /// What it has that the one before it needs.
    pub on: On,
    pub stack: Vec<String>,
}

/// A signalled process.
pub struct Stop {
    pub span: SpanId,
    pub thread: ThreadId,
    pub sender: ThreadId,
    /// When SIGKILL followed the first signal.
    pub killed: Option<Nanos>,
}

/// A wait for a topic that another thread held.
#[derive(Clone, Copy)]
pub struct TopicWait {
    pub start: Nanos,
    pub released: Nanos,
    pub by: ThreadId,
}

#[derive(Default)]
pub struct Timeline {
    pub identity: Identity,
    pub now: Nanos,
    pub loaded: Option<Nanos>,
    pub boot: Option<Window>,
    pub shutdown: Option<Window>,
    /// Whether the shutdown led to a new init and not to a new kernel. Its window then includes that start-up.
    pub soft_reboot: bool,
    pub threads: Threads,
    pub spans: Vec<Span>,
    /// Spans whose length is known and whose start is not.
    pub unplaced: Vec<Span>,
    pub markers: Vec<Marker>,
    pub stalls: Vec<Stall>,
    /// The lines of a log that tell of an oops or a hang.
    pub faults: Vec<(Nanos, Name)>,
    pub stops: Vec<Stop>,
    pub jobs: Jobs,
    pub deferred: DeferredWork,
    pub sleepers: Sleepers,
    pub polls: Polls,
    pub load: Load,
    pub links: Vec<LinkUp>,
    pub topic_waits: FxHashMap<ThreadId, Vec<TopicWait>>,
    /// For each unit of the shutdown: how long it waited for its turn, and for which unit last.
    pub queueing: FxHashMap<SpanId, (Nanos, Option<Name>)>,
    /// Each thread's operations and each process's programs, by start.
    pub operations: ByThread,
    pub(super) programs: ByThread,
    pub(super) stop_spans: FxHashMap<ThreadId, SpanId>,
    pub losses: Vec<Loss>,
    /// When waits were lost, by phase and by whether they were PID 1's.
    pub(super) wait_gaps: FxHashMap<(Phase, bool), Vec<Gap>>,
}

impl Timeline {
    pub fn phase_end(&self, phase: Phase) -> Nanos {
        let window = if phase == Phase::Boot { self.boot } else { self.shutdown.filter(|_| phase == Phase::Shutdown) };
        window.map_or(self.now, |window| window.end)
    }

    pub fn window(&self, phase: Phase) -> Result<Window, Error> {
        match (phase, self.boot, self.shutdown) {
            (Phase::Shutdown, _, Some(window)) | (Phase::Boot | Phase::Run, Some(window), _) => Ok(window),
            (Phase::Shutdown, ..) => Err(Error::NoShutdown),
            _ => Err(Error::OnlyShutdown),
        }
    }

    /// Whether the trace has the phase's start and not its end.
    pub fn is_under_way(&self, phase: Phase) -> bool {
        self.window(phase).is_ok_and(|window| !window.complete)
    }

    /// Whether the boot ended in systemd's emergency mode, or is in it.
    pub fn is_in_emergency(&self) -> bool {
        let commands = |unit| self.jobs.named(unit).map_or(&[][..], |unit| &unit.commands);
        self.boot.is_some_and(|boot| match boot.last_thread.filter(|_| boot.complete) {
            Some(last) => commands("boottrace-emergency.service").contains(&self.threads[last].leader),
            None => commands("emergency.service")
                .iter()
                .any(|&id| self.threads[id].exit.is_none_or(|exit| exit.time >= boot.end)),
        })
    }

    /// A stop's span, if the thread's process was signalled in the shutdown.
    pub fn stop_span(&self, thread: ThreadId) -> Option<SpanId> {
        self.stop_spans.get(&self.threads[thread].leader).copied()
    }

    /// The shutdown that this boot ended in, or is in the middle of.
    pub fn final_shutdown(&self) -> Option<Window> {
        self.shutdown.filter(|_| !self.soft_reboot)
    }

    /// The phase to show when none is asked for.
    pub fn default_phase(&self, shutdown: bool) -> Phase {
        if shutdown || (self.boot.is_none() && self.shutdown.is_some()) { Phase::Shutdown } else { Phase::Boot }
    }

    /// The spans that belong to the boot or to the shutdown.
    pub fn spans_in(&self, phase: Phase) -> impl Iterator<Item = (SpanId, &Span)> {
        let start = self.shutdown.filter(|_| phase == Phase::Shutdown).map_or(0, |window| window.start);
        self.spans.iter().enumerate().filter(move |(_, span)| span.phase == phase && span.end >= start)
    }

    /// When the waits of PID 1, or of the other threads, are missing.
    pub fn wait_gaps(&self, phase: Phase, of_init: bool) -> &[Gap] {
        self.wait_gaps.get(&(phase, of_init)).map_or(&[], Vec::as_slice)
    }

    /// A span and those around it, innermost first.
    pub fn lineage(&self, innermost: Option<SpanId>) -> impl Iterator<Item = SpanId> {
        // No real nesting is deeper, and a chain of forks need not be followed to its root.
        std::iter::successors(innermost, |&id| self.spans[id].parent).take(48)
    }

    /// What a thread's process was in at `time`: its stop if it had been signalled, or else its program.
    pub fn process_span(&self, thread: ThreadId, time: Nanos) -> Option<SpanId> {
        self.stop_span(thread).filter(|&id| self.spans[id].start <= time).or_else(|| self.program_span(thread, time))
    }

    /// The span of the program that a thread's process was running at `time`.
    pub fn program_span(&self, thread: ThreadId, time: Nanos) -> Option<SpanId> {
        let spans = &self.programs[self.threads[thread].leader];
        let id = *spans.get(spans.partition_point(|&id| self.spans[id].start <= time).saturating_sub(1))?;
        let span = &self.spans[id];
        // A process from the boot is not followed into the shutdown.
        (span.phase == Phase::Shutdown || self.shutdown.is_none_or(|shutdown| time < shutdown.start)).then_some(id)
    }
}
