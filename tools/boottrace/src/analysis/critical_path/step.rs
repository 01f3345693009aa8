//! One step of a critical path: what held things up for a while, and what it was doing.

use super::segment::{Activity, JobWait, Segment};
use super::why::Why;
use crate::analysis::causes::providers::is_probe_time_out;
use crate::timeline::Timeline;
use crate::timeline::jobs::{Action, Job, JobId};
use crate::timeline::polls::Poll;
use crate::timeline::sleepers::{Blockage, On};
use crate::timeline::span::{Detail, End, Part, SpanId, Stopping};
use crate::timeline::threads::{Cause, KERNEL_INIT, Name, ThreadId};
use crate::trace::{Kind, MILLISECOND, Nanos, Phase};
use std::rc::Rc;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Subject {
    /// A span or a program.
    Named(Name),
    BeforeLoad(Part),
    /// What a kernel log does not account for.
    OutsideInitcalls(Part),
    /// The same, in one that has no initcalls.
    Rest(Part),
    /// With the next job's unit, if it is long.
    BetweenJobs(Option<Name>),
    Unknown,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum State {
    Ran,
    /// It was ready, and waited for a CPU.
    Queued,
    Waited(Awaited),
    /// What it was is known, but no waits were recorded then.
    Untraced {
        unfinished: bool,
    },
    /// It ran, or had waits that were lost.
    Unknown,
    Unexplained,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Awaited {
    /// Nothing says what for.
    Timer,
    /// It slept on purpose.
    Nap,
    /// A timer ended its wait for this.
    TimeOut(Rc<Blockage>),
    /// The network, an interrupt or something unknown ended its wait for this.
    Arrival(Rc<Blockage>),
    Poll(Rc<Poll>),
    /// A fixed sleep in this kernel function.
    Sleep(Name),
    ChildStart,
    Io,
    Network,
    Rcu,
    /// With its handler's name, or else its number.
    Interrupt(Name),
    Program(Name),
    /// The SIGKILL that ended a stop.
    Kill(Rc<Stopping>),
    /// A kernel timer with this function.
    NamedTimer(Name),
    /// Someone typing, on this terminal if that is known.
    Input(Option<Name>),
    /// Something that has not come yet.
    Still(Rc<Blockage>),
    Job(Action, JobWait),
}

impl Awaited {
    pub fn is_deferred_probe_time_out(&self) -> bool {
        matches!(self, Self::NamedTimer(function) if is_probe_time_out(function))
    }
}

#[derive(Clone)]
pub struct Step {
    pub subject: Subject,
    pub kind: Kind,
    pub length: Nanos,
    pub start: Nanos,
    pub state: State,
    pub unit: Option<Name>,
    /// Whether it is boottrace's own work.
    pub is_own: bool,
    /// How much of its length a guess led to.
    pub guessed: Nanos,
    /// In a row that has both running and queueing, the second.
    pub queued: Option<Nanos>,
    /// The causes behind it, where they were asked for.
    pub why: Option<Rc<Why>>,
    pub(super) place: Place,
}

/// Where a step is: in a span of a thread, on behalf of a span of a waiter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    span: Id,
    thread: Id,
    waiter: Id,
    waiter_span: Id,
    owner: Id,
    pub(super) is_guess: bool,
}

impl Place {
    pub fn span(self) -> Option<SpanId> {
        self.span.get()
    }

    /// Whether another thread was waiting for it, as one is for all that a kernel thread does on the path.
    pub fn is_on_behalf(self, timeline: &Timeline) -> bool {
        self.waiter().is_some() || self.thread().is_some_and(|thread| timeline.threads[thread].is_kernel)
    }

    pub(super) fn thread(self) -> Option<ThreadId> {
        self.thread.get()
    }

    pub(super) fn waiter(self) -> Option<ThreadId> {
        self.waiter.get()
    }

    pub(super) fn waiter_span(self) -> Option<SpanId> {
        self.waiter_span.get()
    }

    pub(super) fn owner(self) -> Option<SpanId> {
        self.owner.get()
    }
}

/// A span or a thread, or none. No trace within the size limit has 2^32 of either.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Id(u32);

impl Id {
    const NONE: Self = Self(u32::MAX);

    fn new(id: Option<usize>) -> Self {
        id.and_then(|id| id.try_into().ok()).map_or(Self::NONE, Self)
    }

    fn get(self) -> Option<usize> {
        (self.0 != Self::NONE.0).then_some(self.0 as usize)
    }
}

impl Step {
    /// The innermost span that it is part of.
    pub fn span(&self) -> Option<SpanId> {
        self.place.span()
    }

    pub fn thread(&self) -> Option<ThreadId> {
        self.place.thread.get()
    }

    /// The thread that it was holding up.
    pub fn waiter(&self) -> Option<ThreadId> {
        self.place.waiter.get()
    }

    /// The innermost span of that thread.
    pub fn waiter_span(&self) -> Option<SpanId> {
        self.place.waiter_span()
    }

    /// The span of the unit that it was spent for.
    pub fn owner(&self) -> Option<SpanId> {
        self.place.owner()
    }

    /// Whether guesses led to most of it.
    pub fn is_guess(&self) -> bool {
        self.guessed > self.length / 2
    }

    /// The same time, known only as a stretch of `phase` that came before the trace's own records.
    pub(super) fn into_early(self, timeline: &Timeline, phase: Option<SpanId>, has_initcalls: bool) -> Self {
        let part = phase.and_then(|id| timeline.spans[id].part).unwrap_or(Part::Boot);
        let subject = match timeline.loaded {
            Some(_) => Subject::BeforeLoad(part),
            None if has_initcalls && part == Part::Kernel => Subject::OutsideInitcalls(part),
            None => Subject::Rest(part),
        };
        let state = State::Untraced { unfinished: false };
        let place = Place { span: Id::new(phase), thread: Id::NONE, ..self.place };
        Self { subject, kind: Kind::Phase, state, is_own: false, place, ..self }
    }

    pub(super) fn into_between_jobs(self, next: Option<Name>) -> Self {
        Self {
            subject: Subject::BetweenJobs(next),
            kind: Kind::Phase,
            state: State::Untraced { unfinished: false },
            ..self
        }
    }

    /// The same time, as the module's own.
    pub(super) fn into_arming(self) -> Self {
        let (subject, state) = (Subject::Named("boottrace".into()), State::Ran);
        Self { subject, kind: Kind::Module, state, is_own: true, ..self }
    }

    /// The same time, as systemd's wait for a job that has no process to show for it.
    fn into_unit(self, timeline: &Timeline, job: JobId, wait: JobWait) -> Self {
        let (unit, Job { span, action, .. }) = (timeline.jobs.unit_of(job), &timeline.jobs[job]);
        Self {
            subject: Subject::Named(unit.device_path().unwrap_or_else(|| unit.name.clone())),
            kind: Kind::Unit,
            state: State::Waited(Awaited::Job(*action, wait)),
            unit: Some(unit.name.clone()),
            place: Place { span: Id::new(*span), ..self.place },
            ..self
        }
    }

    /// Adds the queueing of the same thing to its running, or the other way round.
    pub(super) fn take_in(&mut self, other: &Self) {
        let queued = if other.state == State::Queued { other.length } else { self.length };
        if other.length > self.length {
            (self.state, self.place) = (other.state.clone(), other.place);
        }
        (self.start, self.queued) = (self.start.min(other.start), Some(queued));
        (self.length, self.guessed) = (self.length + other.length, self.guessed + other.guessed);
    }

    /// What the steps that are summed into one row have in common.
    pub(super) fn key(&self) -> (&Subject, Kind, &State, &Option<Name>, bool) {
        (&self.subject, self.kind, &self.state, &self.unit, self.is_own)
    }
}

/// A thread's innermost operation at `time`, and when that next changes.
pub(super) fn operation_at(timeline: &Timeline, thread: ThreadId, time: Nanos) -> (Option<SpanId>, Nanos) {
    let (operations, spans) = (&timeline.operations[thread], &timeline.spans);
    let begun = operations.partition_point(|&id| spans[id].start <= time);
    let around = timeline.lineage(operations[..begun].last().copied()).take_while(|&id| spans[id].kind.is_operation());
    let current = around.into_iter().find(|&id| spans[id].end > time);
    let next_start = operations.get(begun).map_or(Nanos::MAX, |&id| spans[id].start);
    (current, next_start.min(current.map_or(Nanos::MAX, |id| spans[id].end)))
}

pub(super) fn describe(timeline: &Timeline, segment: Segment<'_>, operation: Option<SpanId>) -> Step {
    let Segment { start, end, thread, activity, .. } = segment;
    let (threads, spans) = (&timeline.threads, &timeline.spans);
    let innermost = |thread| operation_at(timeline, thread, start).0.or_else(|| timeline.process_span(thread, start));
    let mut step = Step {
        subject: Subject::Unknown,
        kind: Kind::Unexplained,
        length: end - start,
        start,
        state: State::Unexplained,
        unit: None,
        is_own: false,
        guessed: 0,
        queued: None,
        why: None,
        place: Place {
            span: Id::NONE,
            thread: Id::NONE,
            waiter: Id::new(segment.waiter),
            waiter_span: Id::new(segment.waiter.and_then(innermost)),
            owner: Id::new(segment.owner),
            is_guess: segment.is_guess,
        },
    };
    let Some(thread) = thread else {
        return if let Activity::Job(job, wait) = activity { step.into_unit(timeline, job, wait) } else { step };
    };
    let owner = || segment.owner.map(|owner| spans[owner].name.clone());
    if let Activity::Delayed(work) = activity {
        let (subject, state) =
            (Subject::Named(work.function.clone()), State::Waited(Awaited::NamedTimer(work.function.clone())));
        return Step { subject, kind: Kind::Work, state, unit: owner(), ..step };
    }
    let asleep = || timeline.sleepers.at(threads, thread, end).map(|asleep| &asleep.blockage);
    let span = if let Activity::Outlived(stop) = activity {
        Some(stop)
    } else {
        operation.or_else(|| timeline.process_span(thread, start))
    };
    let sleep = operation.filter(|&id| spans[id].kind == Kind::Sleep);
    // A sleep is how something waits, rather than what it is.
    let named = timeline
        .lineage(span)
        .find(|&id| Some(id) != sleep)
        .map(|id| &spans[id])
        .filter(|span| span.kind.is_operation() || span.kind == Kind::Stop);
    step.state = match activity {
        Activity::Ran => State::Ran,
        Activity::Lost => State::Unknown,
        Activity::Queued | Activity::Waited(Cause::Cpu) => State::Queued,
        Activity::Outlived(stop) => match spans[stop].detail.as_deref() {
            Some(&Detail::Stopped(stopping)) => State::Waited(Awaited::Kill(to_milliseconds(stopping).into())),
            _ => return step,
        },
        Activity::Spawning => State::Waited(Awaited::ChildStart),
        Activity::Waited(Cause::Timer) => State::Waited(match (sleep, asleep()) {
            (Some(id), _) => Awaited::Sleep(spans[id].name.clone()),
            (_, Some(found)) if found.on == On::Sleep => Awaited::Nap,
            (_, found) => found.map_or(Awaited::Timer, |found| Awaited::TimeOut(found.clone().into())),
        }),
        Activity::Polled(poll) => State::Waited(Awaited::Poll(poll.clone())),
        Activity::Waited(Cause::Io(_)) => State::Waited(Awaited::Io),
        Activity::Waited(Cause::Network) => State::Waited(
            asleep()
                .filter(|found| !found.object.is_empty())
                .map_or(Awaited::Network, |found| Awaited::Arrival(found.clone().into())),
        ),
        Activity::Waited(Cause::Unknown) => {
            asleep().map_or(State::Unexplained, |found| State::Waited(Awaited::Arrival(found.clone().into())))
        }
        Activity::Waited(Cause::Rcu) => State::Waited(Awaited::Rcu),
        Activity::Waited(Cause::Irq(irq)) => State::Waited(Awaited::Interrupt(
            threads.irq_names.get(&irq).cloned().unwrap_or_else(|| threads.name(&irq.to_string())),
        )),
        Activity::Waited(Cause::Thread(waker)) => {
            State::Waited(Awaited::Program(threads.program(waker as ThreadId, end)))
        }
        // The network's own timers end a connection that gets no answer.
        Activity::Timer(timer) => {
            State::Waited(match asleep().filter(|found| found.on == On::Socket && found.is_network()) {
                Some(found) => Awaited::TimeOut(found.clone().into()),
                None => Awaited::NamedTimer(timer.function.clone()),
            })
        }
        Activity::Input => {
            let terminal = asleep().filter(|found| found.on == On::Terminal && !found.object.is_empty());
            State::Waited(Awaited::Input(terminal.map(|found| found.object.clone())))
        }
        Activity::Job(job, wait) => State::Waited(Awaited::Job(timeline.jobs[job].action, wait)),
        Activity::Blocked => match asleep() {
            Some(blockage) => State::Waited(Awaited::Still(blockage.clone().into())),
            None => State::Untraced { unfinished: true },
        },
        Activity::Unrecorded if named.is_some() || span.is_some_and(|id| spans[id].phase == Phase::Shutdown) => {
            State::Untraced { unfinished: span.is_some_and(|id| spans[id].ending == End::Unfinished) }
        }
        Activity::Unrecorded | Activity::Delayed(_) => return step,
    };
    let is_own_wait =
        matches!(step.state, State::Waited(_)) && !matches!(activity, Activity::Outlived(_) | Activity::Spawning);
    let (name, kind) = match named {
        Some(span) if span.kind != Kind::Stop || !is_own_wait => (span.name.clone(), span.kind),
        _ if !threads[thread].is_kernel => {
            let title = threads.title(thread, start);
            let kind = if &*title == KERNEL_INIT { Kind::Kthread } else { Kind::Process };
            (title, kind)
        }
        _ => match timeline.deferred.work_at(thread, end) {
            Some(work) => (work.function.clone(), Kind::Work),
            None => (threads.title(thread, start), Kind::Kthread),
        },
    };
    let works_for_own = threads[thread].is_kernel && segment.waiter.is_some_and(|waiter| threads.is_own(waiter, start));
    Step {
        subject: Subject::Named(name),
        kind,
        unit: if kind == Kind::Work { owner() } else { threads.unit(thread) },
        is_own: works_for_own || threads.is_own(thread, start) || named.is_some_and(|span| timeline.is_own(span)),
        place: Place { span: Id::new(span), thread: Id::new(Some(thread)), ..step.place },
        ..step
    }
}

/// Time-outs that agree to the millisecond are the same time-out, and share a row.
fn to_milliseconds(stopping: Stopping) -> Stopping {
    let rounded = |time: Nanos| (time + MILLISECOND / 2) / MILLISECOND * MILLISECOND;
    Stopping { killed_after: stopping.killed_after.map(rounded), ..stopping }
}
