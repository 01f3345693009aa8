//! A stretch of the path as the walk finds it, before it is named.

use crate::timeline::Deferred;
use crate::timeline::jobs::JobId;
use crate::timeline::polls::Poll;
use crate::timeline::span::SpanId;
use crate::timeline::threads::{Cause, ThreadId};
use crate::trace::Nanos;
use std::rc::Rc;

#[derive(Clone, Copy)]
pub enum Activity<'a> {
    Ran,
    Queued,
    Waited(Cause),
    /// It was in vfork(2), until its child had started an exec.
    Spawning,
    /// It was signalled, and stayed until it was killed.
    Outlived(SpanId),
    /// A kernel timer had been armed for it.
    Timer(&'a Deferred),
    /// This work item was held back by its timer.
    Delayed(&'a Deferred),
    /// It slept between the checks of a poll, or made one.
    Polled(&'a Rc<Poll>),
    /// It waited for someone to type.
    Input,
    /// It is in a wait that has not ended.
    Blocked,
    /// systemd waited for this job, and the thread, if there is one, is what held that.
    Job(JobId, JobWait),
    /// The thread's waits are not in the trace.
    Unrecorded,
    /// It has no wait in the trace, but may have had some that were lost.
    Lost,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum JobWait {
    /// Until systemd gave up.
    TimeOut,
    /// The pause before a restart.
    Restart,
    /// For a device, or for something else that has no process.
    Unit,
}

#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub start: Nanos,
    pub end: Nanos,
    pub thread: Option<ThreadId>,
    pub activity: Activity<'a>,
    /// The thread whose wait this is part of, on a detour.
    pub waiter: Option<ThreadId>,
    /// The span of the unit that the time was spent for.
    pub owner: Option<SpanId>,
    /// Whether a guess led here.
    pub is_guess: bool,
}

impl Segment<'_> {
    pub fn untraced(start: Nanos, end: Nanos, thread: Option<ThreadId>) -> Self {
        Self { start, end, thread, activity: Activity::Unrecorded, waiter: None, owner: None, is_guess: false }
    }
}
