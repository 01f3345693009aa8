//! What took too long to end, or never did.

use super::finding::{Certainty, Evidence, Finding};
use crate::analysis::holders;
use crate::timeline::jobs::JobId;
use crate::timeline::polls::Poll;
use crate::timeline::sleepers::{Blockage, On};
use crate::timeline::span::End;
use crate::timeline::threads::{Name, ThreadId};
use crate::timeline::{Stall, StallHolder, Timeline};
use crate::trace::{Kind, Nanos, Phase, SECOND};
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub struct Stuck {
    pub name: Name,
    pub kind: Kind,
    pub unit: Option<Name>,
    /// How long it had lasted when it was last seen.
    pub length: Nanos,
    /// The process that a job is waiting for, or the thread of anything else if that is blocked.
    pub holder: Option<Holder>,
    /// Of a device's job.
    pub device: Option<Name>,
    /// The thread that it is blocked on inside the kernel, and so on from that.
    pub blockers: Vec<Blocker>,
}

pub struct Blocker {
    pub program: Name,
    pub tid: u32,
    /// What it has that the one before it needs.
    pub has: On,
    pub blocked: Option<Blockage>,
    pub stack: Vec<String>,
}

const BLOCKERS_MAX: usize = 3;

/// A `stall` has their stacks, and also those that began to matter after the wait was first looked at.
fn blockers(timeline: &Timeline, thread: Option<ThreadId>, time: Nanos, stall: Option<&Stall>) -> Vec<Blocker> {
    let Timeline { threads, sleepers, .. } = timeline;
    let blocked = |thread| sleepers.at(threads, thread, time).map(|asleep| asleep.blockage.clone());
    if let Some(holders) = stall.map(|stall| &stall.holders).filter(|holders| !holders.is_empty()) {
        let blocker = |StallHolder { tid, comm, on, stack }: &StallHolder| {
            let blocked = threads.find(*tid, time).and_then(blocked);
            Blocker { program: comm.clone(), tid: *tid, has: *on, blocked, stack: stack.clone() }
        };
        return holders.iter().map(blocker).collect();
    }
    let next =
        |waiter| sleepers.at(threads, waiter, time).and_then(|asleep| Some((asleep.holder?, asleep.blockage.on)));
    let chain = std::iter::successors(thread.and_then(next), |&(holder, _)| next(holder)).take(BLOCKERS_MAX);
    let blocker = |(id, has)| Blocker {
        program: threads.title(id, time),
        tid: threads[id].tid,
        has,
        blocked: blocked(id),
        stack: Vec::new(),
    };
    chain.map(blocker).collect()
}

pub struct Holder {
    pub program: Name,
    pub pid: u32,
    /// What it is waiting for and since when, unless it is running or that is not known.
    pub blocked: Option<(Blockage, Nanos)>,
    /// The loop that it is sleeping or checking for.
    pub poll: Option<Rc<Poll>>,
}

impl Stuck {
    fn new(name: Name, kind: Kind, unit: Option<Name>, length: Nanos) -> Self {
        Self { name, kind, unit, length, holder: None, device: None, blockers: Vec::new() }
    }
}

fn holder(timeline: &Timeline, thread: ThreadId, time: Nanos) -> Holder {
    let threads = &timeline.threads;
    let blocked = timeline.sleepers.at(threads, thread, time).map(|asleep| (asleep.blockage.clone(), asleep.since));
    let poll = timeline.polls.under_way(threads, thread, time).cloned();
    let thread = poll.as_ref().map_or(thread, |poll| poll.poller);
    Holder { program: threads.title(thread, time), pid: threads[threads[thread].leader].tid, blocked, poll }
}

/// What a phase that has not ended is waiting for: systemd's jobs, or what another init has in the foreground.
pub fn outstanding(timeline: &Timeline, phase: Phase) -> Vec<Finding<Stuck>> {
    let (jobs, end) = (&timeline.jobs, timeline.phase_end(phase));
    let of_job = |job: JobId| {
        let (unit, length) = (jobs.unit_of(job), end.saturating_sub(jobs[job].start));
        let stall =
            timeline.stalls.iter().rfind(|stall| stall.kind == Kind::Unit && unit.name.starts_with(&*stall.name));
        let thread = holders::of_job(timeline, job, end);
        let stuck = Stuck {
            blockers: blockers(timeline, thread, end, stall),
            holder: thread.map(|thread| holder(timeline, thread, end)),
            device: unit.device_path(),
            ..Stuck::new(unit.name.clone(), Kind::Unit, Some(unit.name.clone()), length)
        };
        let evidence = jobs[job].span.map(Evidence::Span).into_iter();
        Finding::new(
            stuck,
            Certainty::Recorded,
            evidence.chain(stall.map(|stall| Evidence::Stack(stall.stack.clone()))),
        )
    };
    let of_process = |thread: ThreadId| {
        let (holder, length) = (holder(timeline, thread, end), end.saturating_sub(timeline.threads[thread].born));
        let parent = timeline.threads.ancestors(thread).next().filter(|&parent| timeline.threads[parent].tid != 1);
        let name = parent.map_or(holder.program.clone(), |parent| timeline.threads.program(parent, end));
        Finding::new(
            Stuck { holder: Some(holder), ..Stuck::new(name, Kind::Process, None, length) },
            Certainty::Inferred,
            [],
        )
    };
    // Reserved memory has a job's stall even if no save has the job.
    let of_stall = |stall: &Stall| {
        let thread = timeline.threads.find(stall.tid, stall.time);
        let is_open = thread.is_none_or(|thread| timeline.threads.is_alive(thread, end));
        let holder = thread.filter(|_| stall.tid != 1).map(|thread| holder(timeline, thread, end));
        let stuck = Stuck { holder, length: stall.age + end.saturating_sub(stall.time), ..stuck_in(timeline, stall) };
        is_open.then(|| Finding::new(stuck, Certainty::Inferred, [Evidence::Stack(stall.stack.clone())]))
    };
    let is_unlisted = timeline.is_under_way(phase) && !jobs.has_any_in(phase);
    let stalls = timeline.stalls.iter().filter(|stall| is_unlisted && (stall.kind, stall.phase) == (Kind::Unit, phase));
    let listed = holders::jobs(timeline, phase).into_iter().map(of_job);
    listed.chain(stalls.filter_map(of_stall)).chain(holders::in_foreground(timeline, phase).map(of_process)).collect()
}

/// Something that the module reported as overdue, at `time`.
pub struct Stalled {
    pub stuck: Stuck,
    pub time: Nanos,
    pub phase: Phase,
    pub tid: u32,
}

fn stuck_in(timeline: &Timeline, stall: &Stall) -> Stuck {
    let blockers = blockers(timeline, timeline.threads.find(stall.tid, stall.time), stall.time, Some(stall));
    Stuck { blockers, ..Stuck::new(stall.name.clone(), stall.kind, stall.unit.clone(), stall.age) }
}

pub fn stalls(timeline: &Timeline) -> Vec<Finding<Stalled>> {
    let finding = |stall: &Stall| {
        let stalled =
            Stalled { stuck: stuck_in(timeline, stall), time: stall.time, phase: stall.phase, tid: stall.tid };
        Finding::new(stalled, Certainty::Recorded, [Evidence::Stack(stall.stack.clone())])
    };
    timeline.stalls.iter().map(finding).collect()
}

/// What was open when the trace ends, with the likeliest culprit first. Only a stall makes it more than a suspect.
pub fn in_progress(timeline: &Timeline) -> Vec<Finding<Stuck>> {
    let last_phase = if timeline.final_shutdown().is_some() { Phase::Shutdown } else { Phase::Boot };
    let placed = timeline.spans.iter().enumerate().map(|(id, span)| (Some(id), span));
    let open = placed.chain(timeline.unplaced.iter().map(|span| (None, span))).filter(|(_, span)| {
        let is_a_thing = span.kind.is_operation()
            || (span.phase == last_phase && matches!(span.kind, Kind::Stop | Kind::Process | Kind::Marker));
        span.ending == End::Unfinished && is_a_thing && (span.end + SECOND >= timeline.now || span.thread.is_none())
    });
    let latest_stalls: FxHashMap<_, _> = timeline.stalls.iter().map(|stall| ((stall.tid, stall.kind), stall)).collect();
    let ranked = open.map(|(id, span)| {
        let tid = span.thread.map(|thread| timeline.threads[thread].tid);
        let stall = tid.and_then(|tid| latest_stalls.get(&(tid, span.kind))).filter(|stall| stall.time >= span.start);
        let rank = (stall.is_none(), !span.kind.is_operation() || span.kind == Kind::Stage, span.start);
        let found = span.thread.map(|thread| holder(timeline, thread, span.end));
        let stuck = Stuck {
            blockers: blockers(timeline, span.thread, span.end, stall.copied()),
            holder: found.filter(|found| found.blocked.as_ref().is_some_and(|blocked| blocked.0.uninterruptible)),
            ..Stuck::new(span.name.clone(), span.kind, span.unit.clone(), span.length())
        };
        let certainty = if stall.is_some() { Certainty::Recorded } else { Certainty::Inferred };
        let evidence =
            id.map(Evidence::Span).into_iter().chain(stall.map(|stall| Evidence::Stack(stall.stack.clone())));
        (rank, Finding::new(stuck, certainty, evidence))
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by_key(|found| found.0);
    // A console capture has the stall, and not its span.
    let last_words =
        timeline.stalls.last().filter(|stall| timeline.identity.source.is_some() && stall.time == timeline.now);
    let last_words = last_words.map(|stall| {
        Finding::new(stuck_in(timeline, stall), Certainty::Recorded, [Evidence::Stack(stall.stack.clone())])
    });
    // A kernel operation that stalled is the deeper cause of any job that waits for it.
    let (stalled, open): (Vec<_>, Vec<_>) = ranked.into_iter().partition(|found| !found.0.0 && !found.0.1);
    let (stalled, open) = (stalled.into_iter().map(|found| found.1), open.into_iter().map(|found| found.1));
    let awaited = outstanding(timeline, last_phase);
    let is_told = |found: &Finding<Stuck>| {
        let unit = found.what.unit.as_ref().filter(|_| found.what.kind == Kind::Process);
        unit.is_some() && (last_phase == Phase::Boot || awaited.iter().any(|job| job.what.unit.as_ref() == unit))
    };
    let open: Vec<_> = open.filter(|found| !is_told(found)).collect();
    last_words.into_iter().chain(stalled).chain(awaited).chain(open).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::Boot;

    #[test]
    fn what_stalled_comes_before_what_is_older_and_has_its_stack_in_order() {
        let mut boot = Boot::new();
        boot.span(7, [200, 9000], "mount path=/old unfinished=1").span(8, [300, 9000], "probe device=d unfinished=1");
        boot.span(9, [400, 500], "mount path=/done").at(9000, 8, "stall text=d age_ns=5 of=probe");
        boot.at(9000, 8, "frame function=outer depth=1").at(9000, 8, "frame function=inner depth=0");
        let found = in_progress(&boot.timeline());
        assert!(
            found
                .iter()
                .map(|found| (&*found.what.name, found.certainty))
                .eq([("d", Certainty::Recorded), ("/old", Certainty::Inferred)])
        );
        assert_eq!(found[0].stack(), ["inner", "outer"]);
    }

    #[test]
    fn a_stall_of_a_stop_is_named_for_its_process_and_its_unit() {
        let timeline =
            Boot::new().shut_down(200).at(900, 8, "stall name=mule text=/a.service age_ns=5 of=stop").timeline();
        let Stuck { name, unit, length, .. } = stalls(&timeline).remove(0).what.stuck;
        assert_eq!((&*name, unit.as_deref(), length), ("mule", Some("a.service"), 5));
    }
}
