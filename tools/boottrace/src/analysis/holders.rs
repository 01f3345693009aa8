//! What a boot or a shutdown that has not ended is waiting for: the jobs, and the processes that hold them.

use crate::timeline::Timeline;
use crate::timeline::jobs::{Action, JobId, Unit};
use crate::timeline::sleepers::On;
use crate::timeline::span::{End, Outcome};
use crate::timeline::threads::ThreadId;
use crate::trace::{Kind, Nanos, Phase};
use rustc_hash::FxHashSet;

/// The running jobs that a target is waiting for, oldest first.
pub fn jobs(timeline: &Timeline, phase: Phase) -> Vec<JobId> {
    let jobs = &timeline.jobs;
    let Some(window) = timeline.window(phase).ok().filter(|window| !window.complete) else {
        return Vec::new();
    };
    let open = (0..jobs.all.len()).filter(|&job| jobs[job].phase == phase && !jobs[job].has_ended());
    // The journal alone does not tell of the jobs that wait for their turn.
    let is_listed = open.clone().any(|job| jobs[job].outcome == Outcome::Waiting);
    // A save that systemd ran in its turn then shows best how far it had come.
    if phase == Phase::Shutdown && !is_listed && window.last_thread.is_some_and(|reader| !timeline.is_own_timer(reader))
    {
        return Vec::new();
    }
    running_before(timeline, open.filter(|&job| !is_listed || jobs.unit_of(job).is_target()).collect())
}

/// The oldest running job that `job` is waiting for.
pub fn of_waiting_job(timeline: &Timeline, job: JobId) -> Option<JobId> {
    (!timeline.jobs[job].has_ended()).then(|| running_before(timeline, vec![job]))?.first().copied()
}

/// The running jobs among `goals` and among all that those are waiting for, oldest first, less boottrace's own.
fn running_before(timeline: &Timeline, mut goals: Vec<JobId>) -> Vec<JobId> {
    let jobs = &timeline.jobs;
    let (mut seen, mut running) = (FxHashSet::from_iter(goals.iter().copied()), Vec::new());
    while let Some(job) = goals.pop() {
        if jobs[job].outcome == Outcome::Waiting {
            let open = |unit: &Unit| jobs.open_in(unit, jobs[job].phase);
            goals.extend(jobs.ordered_before(job, open).filter(|&earlier| seen.insert(earlier)));
        } else if !Timeline::is_own_unit(&jobs.unit_of(job).name) && !is_stale(timeline, job) {
            running.push(job);
        }
    }
    running.sort_by_key(|&job| (jobs[job].start, job));
    running
}

/// Whether reserved memory shows that a job ended after systemd was last asked.
fn is_stale(timeline: &Timeline, job: JobId) -> bool {
    let has_moved_on =
        timeline.jobs[job].phase == Phase::Shutdown && timeline.markers.iter().any(|marker| marker.is_stage);
    timeline.identity.recovered
        && (has_moved_on || timeline.deserted(timeline.jobs.unit_of(job), timeline.jobs[job].end).is_some())
}

/// The process that a job is waiting for at `time`, if it has any.
pub fn of_job(timeline: &Timeline, job: JobId, time: Nanos) -> Option<ThreadId> {
    let (threads, unit) = (&timeline.threads, timeline.jobs.unit_of(job));
    let is_alive = |&process: &ThreadId| threads.is_alive(process, time);
    let Some(process) = unit.commands.iter().copied().rfind(is_alive).filter(|&process| {
        timeline.jobs[job].action != Action::Stop || threads[process].forked_in == Some(Phase::Shutdown)
    }) else {
        let is_process = |&thread: &ThreadId| threads[thread].leader == thread && is_alive(&thread);
        return unit.threads.iter().copied().find(is_process).map(|process| leaf(timeline, process, time));
    };
    Some(leaf(timeline, process, time))
}

/// The child that `process` is waiting for at `time`. Of several, the youngest is the likeliest.
fn awaited_child(timeline: &Timeline, process: ThreadId, time: Nanos) -> Option<ThreadId> {
    let threads = &timeline.threads;
    let on = timeline.sleepers.at(threads, process, time).map(|asleep| asleep.blockage.on);
    let is_child = |&id: &ThreadId| {
        threads[id].leader == id && threads.ancestors(id).next() == Some(process) && threads.is_alive(id, time)
    };
    let waits_for_one =
        on.is_none_or(|on| matches!(on, On::Child | On::Pipe | On::Signal)) || threads[process].tid == 1;
    (process + 1..threads.all.len()).filter(|_| waits_for_one).filter(is_child).max_by_key(|&id| threads[id].born)
}

fn descent(timeline: &Timeline, process: ThreadId, time: Nanos) -> impl Iterator<Item = ThreadId> {
    std::iter::successors(Some(process), move |&process| awaited_child(timeline, process, time)).take(48)
}

/// The process that `process` is waiting for in the end, through its children.
pub fn leaf(timeline: &Timeline, process: ThreadId, time: Nanos) -> ThreadId {
    descent(timeline, process, time).last().unwrap_or(process)
}

/// What an init that runs one thing after another is waiting for, unless that is the reader of the trace.
pub fn in_foreground(timeline: &Timeline, phase: Phase) -> Option<ThreadId> {
    let (threads, window) = (&timeline.threads, timeline.window(phase).ok()?);
    let is_plain = phase == Phase::Boot && !window.complete && timeline.jobs.units.is_empty();
    let init =
        threads.find(1, window.end).filter(|_| is_plain && !threads.incomplete && timeline.sleepers.were_sought())?;
    let chain: Vec<_> = descent(timeline, init, window.end).collect();
    let reader = window.last_thread.map(|reader| threads[reader].leader);
    let parent = reader.and_then(|reader| threads.ancestors(reader).next()).filter(|&parent| parent != init);
    let has_reader = reader.into_iter().chain(parent).any(|process| chain.contains(&process));
    chain.last().copied().filter(|&leaf| !has_reader && timeline.sleepers.at(threads, leaf, window.end).is_some())
}

/// The thread of the oldest operation that was left open, or else of anything else that was.
pub fn in_open_span(timeline: &Timeline, phase: Phase) -> Option<ThreadId> {
    let spans = timeline.spans_in(phase).map(|(_, span)| span);
    let open = spans.filter(|span| span.ending == End::Unfinished && span.kind != Kind::Marker);
    // Any process that systemd is waiting for is found by its job.
    let has_jobs = timeline.jobs.has_any_in(phase);
    let open = open.filter(|span| !(has_jobs && span.kind == Kind::Process && span.unit.is_some()));
    let open = open.filter(|span| span.thread.is_some_and(|thread| !timeline.is_own_timer(thread)));
    open.filter_map(|span| Some((!span.kind.is_operation(), span.start, span.thread?))).min().map(|oldest| oldest.2)
}
