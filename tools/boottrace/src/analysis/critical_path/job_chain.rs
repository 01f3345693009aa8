//! The path of a log that has systemd's jobs and no threads.
//!
//! From each job it goes to the last one that it was ordered after. Without the order, the last to end is a guess.

use super::segment::{Activity, JobWait, Segment};
use crate::timeline::Timeline;
use crate::timeline::jobs::JobId;
use crate::trace::{Nanos, Phase};
use std::ops::Range;

/// Gives `take` the segments of `times`, latest first, and returns the jobs among them. Those between jobs have no owner.
pub fn walk(
    timeline: &Timeline,
    phase: Phase,
    times: Range<Nanos>,
    last: Option<JobId>,
    take: &mut dyn FnMut(Segment<'_>),
) -> Vec<JobId> {
    let jobs = &timeline.jobs;
    let slow_one_by = |time: Nanos, limit: JobId| {
        (0..jobs.ended_by(time).end.min(limit)).rfind(|&id| jobs[id].phase == phase && jobs[id].end > jobs[id].start)
    };
    // A target that ends the phase knows best what it waited for.
    let latest = jobs.ended_by(times.end).rev().filter(|&id| jobs[id].phase == phase);
    let near_the_end = latest.take_while(|&id| times.end - jobs[id].end <= (times.end - times.start) / 20);
    let goal = near_the_end.into_iter().find(|&id| jobs.unit_of(id).is_target() && jobs.blocker(id).is_some());
    let mut next = last.or(goal).map(|id| (id, false)).or(slow_one_by(times.end, JobId::MAX).map(|id| (id, true)));
    let (mut time, mut chain) = (times.end, Vec::new());
    while let Some((id, is_guess)) = next.filter(|_| time > times.start) {
        let job = &jobs[id];
        let [start, end] = [job.start, job.end].map(|edge| edge.clamp(times.start, time));
        take(Segment::untraced(end, time, None));
        let activity = Activity::Job(id, JobWait::Unit);
        take(Segment { activity, owner: job.span, is_guess, ..Segment::untraced(start, end, None) });
        chain.push(id);
        time = start;
        let blocker = jobs.blocker(id).filter(|&blocker| blocker < id && jobs.unit_of(id).has_order);
        next = blocker.map(|blocker| (blocker, is_guess)).or(slow_one_by(start, id).map(|other| (other, true)));
    }
    take(Segment::untraced(times.start, time, None));
    chain
}
