//! Tells a job that has stalled from one that is at work, or is waiting for a person.

use crate::analysis::holders;
use crate::timeline::Timeline;
use crate::timeline::jobs::Unit;
use crate::timeline::sleepers::On;
use crate::timeline::threads::ThreadId;
use crate::trace::{Nanos, Phase};

/// Whether a job that has run for `stall_timeout` is a stall.
#[derive(PartialEq, Debug)]
pub enum Verdict {
    /// `tid` is 0 if it has no process.
    Stalled { tid: u32, age: Nanos },
    /// It is waiting for a person, so its age will never say anything.
    Excused,
    TooEarly,
}

/// A job that is computing is given so many times as long.
const BUSY_FACTOR: Nanos = 6;

/// `prompters` are the processes that are asking for a passphrase.
pub fn verdict(timeline: &Timeline, unit: &str, timeout: Nanos, prompters: &[u32]) -> Verdict {
    let (Timeline { threads, jobs, now, .. }, mut held) = (timeline, holders::jobs(timeline, Phase::Boot).into_iter());
    let Some(job) = held.find(|&job| &*jobs.unit_of(job).name == unit) else {
        return Verdict::TooEarly;
    };
    let (own, age) = (jobs.unit_of(job), now.saturating_sub(jobs[job].start));
    let on = |thread| timeline.sleepers.at(threads, thread, *now).map(|asleep| asleep.blockage.on);
    let asks = |&thread: &ThreadId| prompters.contains(&threads[thread].tid) || on(thread) == Some(On::Terminal);
    // The device may be the one that the passphrase unlocks.
    if own.threads.iter().any(asks) || (own.is_device() && !prompters.is_empty()) {
        return Verdict::Excused;
    }
    let holder = holders::of_job(timeline, job, *now);
    let is_busy = holder.is_some() && time_awake(timeline, own, jobs[job].start) > age / 2;
    match age >= timeout * if is_busy { BUSY_FACTOR } else { 1 } {
        true => Verdict::Stalled { tid: holder.map_or(0, |thread| threads[thread].tid), age },
        false => Verdict::TooEarly,
    }
}

/// How long a unit's threads have been running or queued since `start`, all together.
fn time_awake(timeline: &Timeline, unit: &Unit, start: Nanos) -> Nanos {
    let Timeline { threads, sleepers, now, .. } = timeline;
    let awake = |&thread: &ThreadId| {
        let (own, from) = (&threads[thread], threads[thread].born.max(start));
        let asleep_since = sleepers.at(threads, thread, *now).map(|asleep| asleep.since);
        let until = own.exit.map(|exit| exit.time).or(asleep_since).unwrap_or(*now);
        let asleep = own.waits.iter().map(|wait| wait.woken.min(until).saturating_sub(wait.start.max(from)));
        until.saturating_sub(from).saturating_sub(asleep.sum())
    };
    unit.threads.iter().map(awake).sum()
}
