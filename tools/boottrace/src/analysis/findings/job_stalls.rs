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
    Stalled {
        tid: u32,
        age: Nanos,
    },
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::Boot;
    use crate::trace::SECOND;

    /// The verdict at 20 s on a job that began at 1 s, whose process 10 has the record `asleep` from then on.
    fn verdict_on(unit: &str, asleep: &str, holds_target: bool, prompters: &[u32]) -> Verdict {
        let mut boot = Boot::new();
        boot.spawn(1000, 1, 10, "/bin/a").at(1000, 10, "cgroup path=/a.service").at(1001, 10, asleep);
        boot.at(1000, 1, &format!("job_start unit={unit} action=start")).at(20_000, 1, "jobs_listed count=2");
        boot.at(20_000, 1, &format!("job_pending unit={unit} action=start running=1"));
        boot.at(20_000, 1, "job_pending unit=b.target action=start running=0");
        boot.at(100, 1, &format!("order unit=b.target after={}", if holds_target { unit } else { "c.service" }));
        verdict(&boot.timeline(), unit, 10 * SECOND, prompters)
    }

    #[test]
    fn a_job_stalls_only_if_a_target_waits_for_it_and_it_is_not_computing() {
        assert_eq!(
            verdict_on("a.service", "asleep on=fifo", true, &[]),
            Verdict::Stalled { tid: 10, age: 19 * SECOND }
        );
        assert_eq!(verdict_on("a.device", "asleep on=fifo", true, &[]), Verdict::Stalled { tid: 0, age: 19 * SECOND });
        assert_eq!(verdict_on("a.service", "asleep on=fifo", false, &[]), Verdict::TooEarly);
        assert_eq!(verdict_on("a.service", "rename comm=busy", true, &[]), Verdict::TooEarly);
    }

    #[test]
    fn a_prompt_excuses_its_own_job_and_the_devices() {
        assert_eq!(verdict_on("a.service", "asleep on=terminal", true, &[]), Verdict::Excused);
        assert_eq!(verdict_on("a.service", "asleep on=events", true, &[10]), Verdict::Excused);
        assert_eq!(verdict_on("a.device", "asleep on=events", true, &[77]), Verdict::Excused);
        assert!(matches!(verdict_on("a.service", "asleep on=events", true, &[77]), Verdict::Stalled { .. }));
    }
}
