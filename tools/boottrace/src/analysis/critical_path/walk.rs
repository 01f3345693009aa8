//! Walks backwards from an event through runs, waits, wake-ups and forks.
//!
//! At a wait that another thread ended, the walk moves to that thread. Usually it stays there, since what a shell did
//! before it waited for its child held nothing up. But a thread that blocked in the middle of an operation, or that
//! asked a server for something, was only lending its time: the walk follows the other back to the start of that
//! wait, and then returns. That is a *detour*.
//!
//! This file has the state and the steps within one thread. `wakers.rs`, `init.rs` and `job.rs` have the hand-overs.

use super::kills::Kills;
use super::segment::{Activity, Segment};
use super::siblings::Siblings;
use crate::timeline::jobs::JobId;
use crate::timeline::span::SpanId;
use crate::timeline::threads::{Name, ThreadId};
use crate::timeline::{Deferred, Gap, Timeline, TopicWait};
use crate::trace::{Nanos, Phase};
use std::ops::Range;

/// What the walk has to explain next.
#[derive(Clone, Copy)]
pub enum At<'a> {
    /// What the thread was doing.
    Thread,
    /// Why the thread is still where it is.
    Stuck,
    /// Why init acted on this job, or ended it, no sooner.
    Job(JobId),
    /// Why this work item was queued no sooner.
    Queueing(&'a Deferred),
}

/// All that a detour puts back when it ends.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub at: At<'a>,
    pub thread: ThreadId,
    pub owner: Option<SpanId>,
    /// The owner stays, whichever unit's threads the walk comes to.
    pub keeps_owner: bool,
    pub is_guess: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The waiter was in the middle of something.
    Lent,
    /// The waiter was idle and the kernel woke it. If that leads on to a process, the walk stays with the process.
    Idle,
    /// This thread is a server, which answered the waiter.
    Request(ThreadId),
    /// A work item that began at this time, back to its queueing.
    Work(Nanos),
    /// Init's own time between two things, the earlier of which is known.
    Init,
    /// A stop job, before which its daemon had other things to do.
    Stop,
}

pub struct Detour<'a> {
    pub role: Role,
    pub back_at: Nanos,
    pub then: Position<'a>,
    pub waiter: Option<ThreadId>,
}

pub struct Walk<'a> {
    pub timeline: &'a Timeline,
    pub phase: Phase,
    pub init: Option<ThreadId>,
    pub time: Nanos,
    pub here: Position<'a>,
    pub detours: Vec<Detour<'a>>,
    /// Jumps since the time last moved. Real threads make few, and a damaged trace could circle.
    pub jumps: usize,
    pub kills: Kills<'a>,
    pub siblings: Siblings,
    pub has_jobs: bool,
    /// From then on PID 1 is a service manager.
    pub managed_from: Nanos,
    /// When each of init's children ended, in order.
    pub exits: Vec<(Nanos, ThreadId)>,
    /// The jobs that the path went through, latest first.
    pub chain: Vec<JobId>,
    start: Nanos,
    traced_from: Nanos,
    /// Those of the other threads, and those of PID 1.
    gaps: [&'a [Gap]; 2],
    /// For each thread, how many waits had begun when the walk was last there. Time only goes back, so this only falls.
    waits_begun: Vec<usize>,
    /// The last process that no guess led to.
    last_sure: ThreadId,
    /// The unit whose span was last looked up.
    owner_name: Option<&'a Name>,
    take: &'a mut dyn FnMut(Segment<'a>),
}

/// Gives `take` the segments from `start` to `end`, latest first, and returns the jobs among them.
pub fn walk<'a>(
    timeline: &'a Timeline,
    phase: Phase,
    (start, traced_from, end): (Nanos, Nanos, Nanos),
    (thread, at): (ThreadId, At<'a>),
    take: &'a mut dyn FnMut(Segment<'a>),
) -> Vec<JobId> {
    let (threads, units) = (&timeline.threads, &timeline.jobs.units);
    let commands = units.iter().flat_map(|unit| &unit.commands);
    let mut exits: Vec<_> = commands.clone().filter_map(|&id| Some((threads[id].exit?.time, id))).collect();
    exits.sort_unstable();
    let first_command = commands.filter(|&&id| threads[id].forked_in.is_some()).map(|&id| threads[id].born).min();
    let managed_from = match phase {
        Phase::Shutdown if !units.is_empty() => Some(0),
        _ => timeline.jobs.beginnings.first().copied().into_iter().chain(first_command).min(),
    };
    let mut walk = Walk {
        timeline,
        phase,
        init: threads.find(1, end),
        time: end,
        here: Position { at, thread, owner: None, keeps_owner: false, is_guess: false },
        detours: Vec::new(),
        jumps: 0,
        kills: Kills::of(timeline, phase),
        siblings: Siblings::default(),
        has_jobs: timeline.jobs.has_any_in(phase),
        managed_from: managed_from.unwrap_or(Nanos::MAX),
        exits,
        chain: Vec::new(),
        start,
        traced_from,
        gaps: [false, true].map(|of_init| timeline.wait_gaps(phase, of_init)),
        waits_begun: threads.all.iter().map(|thread| thread.waits.len()).collect(),
        last_sure: threads[thread].leader,
        owner_name: None,
        take,
    };
    walk.take_owner_of(thread);
    while walk.time > start {
        walk.step();
    }
    walk.chain
}

impl<'a> Walk<'a> {
    pub fn floor(&self) -> Nanos {
        self.detours.last().map_or(self.start, |detour| detour.back_at.max(self.start))
    }

    pub fn role(&self) -> Option<Role> {
        self.detours.last().map(|detour| detour.role)
    }

    fn waiter(&self) -> Option<ThreadId> {
        self.detours.last().and_then(|detour| detour.waiter)
    }

    /// Accounts for the time back to `start`.
    pub fn emit(&mut self, start: Nanos, activity: Activity<'a>) {
        self.emit_for(Some(self.here.thread), start, activity);
    }

    pub fn emit_for(&mut self, thread: Option<ThreadId>, start: Nanos, activity: Activity<'a>) {
        let (start, Position { owner, is_guess, .. }) = (start.max(self.floor()), self.here);
        if start < self.time {
            let segment = Segment { start, end: self.time, thread, activity, waiter: self.waiter(), owner, is_guess };
            (self.take)(segment);
            (self.time, self.jumps) = (start, 0);
        }
    }

    fn give_up(&mut self) {
        let segment = Segment::untraced(self.floor(), self.time, None);
        (self.take)(segment);
        (self.time, self.jumps) = (self.floor(), 0);
    }

    /// Begins a detour, which ends at `back_at` and leaves the walk at `then`.
    pub fn detour(&mut self, role: Role, back_at: Nanos, then: Position<'a>) {
        let waiter =
            if matches!(role, Role::Work(_) | Role::Init | Role::Stop) { self.waiter() } else { Some(then.thread) };
        self.detours.push(Detour { role, back_at: back_at.max(self.floor()), then, waiter });
        self.here.keeps_owner |= role != Role::Idle;
    }

    pub fn end_detour(&mut self) {
        if let Some(detour) = self.detours.pop() {
            self.here = detour.then;
        }
    }

    pub fn jump(&mut self, to: ThreadId) {
        (self.here.thread, self.here.at, self.jumps) = (to, At::Thread, self.jumps + 1);
        if !self.timeline.threads[to].is_kernel {
            if self.role() == Some(Role::Idle) {
                self.detours.pop();
            }
            self.take_owner_of(to);
            self.settle_guess();
        }
    }

    /// A guess ends where the walk is back with the process that it left, or with an ancestor of that.
    fn settle_guess(&mut self) {
        let (threads, thread) = (&self.timeline.threads, self.here.thread);
        if self.detours.is_empty() && !threads[thread].is_kernel {
            let process = threads[thread].leader;
            self.here.is_guess = self.here.is_guess
                && process != self.last_sure
                && threads.ancestors(self.last_sure).all(|id| id != process);
            self.last_sure = if self.here.is_guess { self.last_sure } else { process };
        }
    }

    fn take_owner_of(&mut self, thread: ThreadId) {
        let threads = &self.timeline.threads;
        let unit = threads[threads[thread].leader].unit.as_ref();
        if !self.here.keeps_owner && (self.here.owner.is_none() || unit != self.owner_name) {
            self.here.owner = unit.and_then(|unit| self.timeline.unit_span(unit, self.phase, self.time));
            self.owner_name = unit;
        }
    }

    pub fn take_owner_of_job(&mut self, job: JobId) {
        (self.here.owner, self.owner_name) =
            (self.timeline.jobs[job].span, Some(&self.timeline.jobs.unit_of(job).name));
    }

    fn topic_wait(&self) -> Option<TopicWait> {
        let waits = self.timeline.topic_waits.get(&self.here.thread)?;
        waits[..waits.partition_point(|wait| wait.released <= self.time)]
            .last()
            .copied()
            .filter(|wait| wait.by != self.here.thread)
    }

    fn step(&mut self) {
        if self.time <= self.floor() {
            return self.end_detour();
        }
        if self.jumps > 64 {
            return self.give_up();
        }
        match self.here.at {
            At::Thread => self.step_in_thread(),
            At::Stuck => self.step_while_stuck(),
            At::Job(job) => self.step_in_job(job),
            At::Queueing(work) => self.follow_asker(work),
        }
    }

    /// A wait is recorded only when it ends.
    fn step_while_stuck(&mut self) {
        let (Timeline { threads, sleepers, .. }, thread) = (self.timeline, self.here.thread);
        let origin = self.kills.origin(thread, self.time).0;
        match sleepers.at(threads, thread, self.time) {
            Some(asleep) => self.emit(asleep.since.max(origin), Activity::Blocked),
            // It is running, or its wait is too young to matter.
            None if sleepers.were_sought() && !self.timeline.identity.recovered && !threads[thread].is_kernel => {}
            None => {
                let last_seen =
                    threads[thread].waits.iter().rfind(|wait| wait.end <= self.time).map_or(0, |wait| wait.end);
                self.emit(last_seen.max(origin), Activity::Unrecorded);
            }
        }
        self.here.at = At::Thread;
    }

    fn step_in_thread(&mut self) {
        let (timeline, thread) = (self.timeline, self.here.thread);
        let time_out = self
            .kills
            .time_out(thread, self.time)
            .filter(|_| self.role() != Some(Role::Init) || Some(thread) != self.init);
        if let Some((_, stop)) = time_out.filter(|time_out| time_out.0 >= self.time) {
            self.here.thread = stop.thread;
            self.take_owner_of(stop.thread);
            self.emit(timeline.spans[stop.span].start, Activity::Outlived(stop.span));
            return self.go_to_starter(stop.sender);
        }
        let topic = self.topic_wait();
        if let Some(topic) = topic.filter(|topic| topic.released == self.time) {
            self.detour(Role::Lent, topic.start, self.here);
            return self.jump(topic.by);
        }
        let (born, starter) = self.kills.origin(thread, self.time);
        if born >= self.time {
            return match starter {
                Some(starter) => self.go_to_starter(starter),
                None => self.give_up(),
            };
        }
        let own_boundary = match (timeline.threads[thread].is_kernel, Some(thread) == self.init) {
            (true, _) => Some(self.enter_work()),
            (_, true) => self.leave_init(),
            _ => Some(0),
        };
        let Some(own_boundary) = own_boundary else {
            return;
        };

        let boundaries =
            [born, own_boundary, time_out.map_or(0, |kill| kill.0), topic.map_or(0, |topic| topic.released)];
        self.follow_thread(boundaries.into_iter().fold(0, Nanos::max));
        if let Some(sender) = self.kills.signaller(self.here.thread, self.time).filter(|_| self.time > self.floor()) {
            self.go_to_starter(sender);
        }
    }

    /// Accounts for this thread's latest run or wait, but not for the time before `boundary`.
    fn follow_thread(&mut self, boundary: Nanos) {
        let waits = &self.timeline.threads[self.here.thread].waits;
        let begun = &mut self.waits_begun[self.here.thread];
        *begun = waits[..*begun].iter().rposition(|wait| wait.start < self.time).map_or(0, |last| last + 1);
        let latest = waits[..*begun].last().copied();
        match latest {
            Some(wait) if self.time <= wait.woken => self.follow_wait(wait, boundary),
            Some(wait) if self.time <= wait.end => self.emit(wait.woken.max(boundary), Activity::Queued),
            _ => self.follow_run(latest.map_or(0, |wait| wait.end).max(boundary)),
        }
    }

    /// The latest part of `stretch` in which a wait of `thread` may be missing, and the gap that it is in.
    pub fn doubt(&self, thread: ThreadId, stretch: Range<Nanos>) -> Option<(Range<Nanos>, Gap)> {
        let gaps = self.gaps[usize::from(self.timeline.threads[thread].tid == 1)].iter();
        gaps.filter_map(|&gap| Some((gap.within(&stretch)?, gap))).max_by_key(|(part, _)| (part.end, !part.start))
    }

    /// Accounts for the latest part of a time in which this thread has no wait on record.
    fn follow_run(&mut self, since: Nanos) {
        let threads = &self.timeline.threads;
        if self.time <= self.traced_from {
            return self.emit(since, Activity::Unrecorded);
        }
        let since = since.max(self.traced_from);
        // A wait that never ended has no record, and is no run.
        let is_last = threads[self.here.thread].waits.last().is_none_or(|last| last.end <= since);
        let asleep = is_last.then(|| self.timeline.sleepers.at(threads, self.here.thread, self.time)).flatten();
        if let Some(asleep) = asleep.filter(|_| threads[self.here.thread].exit.is_none()) {
            return self.emit(asleep.since.max(since), Activity::Blocked);
        }
        match self.doubt(self.here.thread, since..self.time) {
            Some((part, gap)) if part.end == self.time => {
                self.emit(part.start, if gap.is_thinned { Activity::Lost } else { Activity::Unrecorded })
            }
            // Without its fork, it may not even have existed yet.
            _ if threads.incomplete && !threads.is_known(self.here.thread) => self.emit(since, Activity::Lost),
            doubt => self.emit(doubt.map_or(since, |(part, _)| part.end), Activity::Ran),
        }
    }
}
