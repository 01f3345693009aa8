//! A span: anything with a name, a start and an end.

use super::silences::Silence;
use super::threads::{Name, ThreadId};
use crate::trace::{Kind, Nanos, Phase};
use std::rc::Rc;

pub type SpanId = usize;

/// The result of a probe that asks to be tried again later.
pub const EPROBE_DEFER: i64 = -517;
/// A driver answers one of these for a device that is not its own.
pub const ENODEV: i64 = -19;
pub const ENXIO: i64 = -6;

/// What a span of [`Kind::Phase`] covers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Part {
    Boot,
    Kernel,
    Initramfs,
    /// The module loaded too late to tell the two apart.
    KernelAndInitramfs,
    Userspace,
    Shutdown,
}

impl Part {
    /// The name of its span, which budgets and comparisons go by.
    pub fn name(self) -> &'static str {
        ["boot", "kernel", "initramfs", "kernel and initramfs", "userspace", "shutdown"][self as usize]
    }

    /// Whether it is all of a boot or of a shutdown.
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Boot | Self::Shutdown)
    }
}

/// What more is known of a span.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Detail {
    Returned(i64),
    /// With a negative errno.
    Failed(i64),
    /// Why a probe was deferred, in the driver's words.
    Reason(Name),
    Deferred {
        reason: Option<Name>,
    },
    Exited {
        status: u64,
    },
    EndedBy {
        signal: u64,
    },
    Stopped(Stopping),
    /// A unit waited this long for its turn to stop.
    Queued {
        length: Nanos,
        behind: Name,
    },
    /// Of a unit: it was stopped, in a boot.
    Stopping,
    Troubled(UnitTrouble),
    /// A gap's cause, and whether that is certain.
    Silence(Silence, bool),
}

/// How one of systemd's jobs went.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Outcome {
    Done,
    /// Its conditions were not met.
    Skipped,
    Failed,
    TimedOut,
    /// A job that it needed failed, so it never ran.
    Dependency,
    /// It was in progress when the trace ends.
    Running,
    /// It was still waiting for its turn then.
    Waiting,
    /// It was cancelled, or its end was not logged.
    Unknown,
}

/// What went wrong with a unit in one phase.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct UnitTrouble {
    /// That of the last job in which something did.
    pub outcome: Outcome,
    pub failures: usize,
    /// systemd's word for the last of them.
    pub how: Option<Name>,
    /// The usual pause before it was restarted, if it was.
    pub pause: Option<Nanos>,
}

/// How a process took its first signal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Stopping {
    pub signal: u64,
    pub ignored: bool,
    pub killed_after: Option<Nanos>,
    /// It outlived the SIGKILL too.
    pub survived: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum End {
    Finished,
    /// It was still in progress when the trace ends.
    Unfinished,
    /// A process or unit whose job is to keep running, so that its length says nothing.
    Daemon,
}

#[derive(Clone)]
pub struct Span {
    pub kind: Kind,
    pub name: Name,
    /// The driver, device or file system that its record names it with.
    pub owner: Option<Name>,
    pub part: Option<Part>,
    pub phase: Phase,
    pub start: Nanos,
    pub end: Nanos,
    pub ending: End,
    pub thread: Option<ThreadId>,
    pub unit: Option<Name>,
    /// 0, or a negative errno.
    pub result: i64,
    pub detail: Option<Rc<Detail>>,
    pub parent: Option<SpanId>,
    /// Of a unit: its times are those of one of systemd's jobs.
    pub is_job: bool,
}

impl Span {
    pub fn new(kind: Kind, name: Name, phase: Phase, start: Nanos, end: Nanos) -> Self {
        let end = end.max(start);
        Self {
            kind,
            name,
            owner: None,
            part: None,
            phase,
            start,
            end,
            ending: End::Finished,
            thread: None,
            unit: None,
            result: 0,
            detail: None,
            parent: None,
            is_job: false,
        }
    }

    pub fn of_part(part: Part, start: Nanos, end: Nanos, ending: End) -> Self {
        let phase = if part == Part::Shutdown { Phase::Shutdown } else { Phase::Boot };
        Self { part: Some(part), ending, ..Self::new(Kind::Phase, part.name().into(), phase, start, end) }
    }

    pub fn length(&self) -> Nanos {
        self.end - self.start
    }
}

/// A list of spans for each thread, in one allocation.
#[derive(Default)]
pub struct ByThread {
    spans: Vec<SpanId>,
    /// Where each thread's list begins. The threads after the last have none.
    starts: Vec<usize>,
}

/// The pairs must be in order of thread.
impl FromIterator<(ThreadId, SpanId)> for ByThread {
    fn from_iter<I: IntoIterator<Item = (ThreadId, SpanId)>>(pairs: I) -> Self {
        let mut lists = Self::default();
        for (thread, span) in pairs {
            lists.starts.resize(thread + 1, lists.spans.len());
            lists.spans.push(span);
        }
        lists
    }
}

impl std::ops::Index<ThreadId> for ByThread {
    type Output = [SpanId];

    fn index(&self, thread: ThreadId) -> &[SpanId] {
        let start = |thread| self.starts.get(thread).copied().unwrap_or(self.spans.len());
        &self.spans[start(thread)..start(thread + 1)]
    }
}
