//! What a job was waiting for when systemd gave up on it.

use super::kills::Kills;
use crate::analysis::holders;
use crate::timeline::Timeline;
use crate::timeline::jobs::JobId;
use crate::timeline::span::Outcome;
use crate::timeline::threads::ThreadId;
use crate::trace::{MILLISECOND, Nanos};
use std::cmp::Reverse;

/// Init does so much for one job at a stroke.
const AT_ONCE: Nanos = 50 * MILLISECOND;
/// A process's children are signalled with it, and may die this much sooner.
const HEAD_START: Nanos = 500 * MILLISECOND;

/// A process, while a job was waiting for it.
struct Held {
    process: ThreadId,
    /// Its fork or, if it was there before the job, its first signal.
    from: Nanos,
    /// The signal that ended a command's time, or else its exit.
    until: Option<Nanos>,
}

/// If a time-out is why init acted on a job at `time`: the process that was holding it if any, and since when.
pub fn overdue(timeline: &Timeline, kills: &Kills<'_>, id: JobId, time: Nanos) -> Option<(Option<ThreadId>, Nanos)> {
    let (jobs, threads) = (&timeline.jobs, &timeline.threads);
    if jobs[id].outcome != Outcome::TimedOut {
        return None;
    }
    let Some(Held { process, from, until }) = longest_held(timeline, kills, id) else {
        return Some((None, jobs[id].start));
    };
    if let Some(until) = until {
        let signalled = kills.signalled(process);
        // A process that had to be killed has its own account of that, and so has a command that came later.
        let exit = threads[process].end();
        let was_slow_to_die =
            signalled == Some(until) && exit.is_some_and(|exit| (until + AT_ONCE + 1..time).contains(&exit));
        let is_later = |&command: &ThreadId| (until + 1..time).contains(&threads[command].born);
        if signalled == Some(from) || was_slow_to_die || jobs.unit_of(id).commands.iter().any(is_later) {
            return None;
        }
    }
    let last_alive = until.unwrap_or(time).min(time).saturating_sub(HEAD_START).max(from + 1);
    (from < time).then(|| (Some(holders::leaf(timeline, process, last_alive)), from))
}

/// Of those that were waited for about as long, the eldest.
fn longest_held(timeline: &Timeline, kills: &Kills<'_>, id: JobId) -> Option<Held> {
    let (jobs, threads) = (&timeline.jobs, &timeline.threads);
    let (job, since) = (&jobs[id], jobs.previous(id).map_or(0, |previous| jobs[previous].end));
    let held = |process: ThreadId| {
        let (own, signalled) = (&threads[process], kills.signalled(process));
        let is_command = own.born >= since && own.forked_in == Some(job.phase) && threads.is_child_of_init(process);
        let from = is_command.then_some(own.born).or(signalled)?;
        Some(Held { process, from, until: signalled.filter(|&time| time > from).or(own.end()) })
    };
    let processes = jobs.unit_of(id).threads.iter().copied().filter(|&thread| threads[thread].leader == thread);
    let length = |held: &Held| held.until.unwrap_or(job.end).min(job.end).saturating_sub(held.from);
    processes.filter_map(held).max_by_key(|held| (length(held) / AT_ONCE, Reverse(held.process)))
}
