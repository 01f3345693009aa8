//! Loops that sleep, look for something, and sleep again.

use super::poll_targets::{CHECK_MAX, Checks, Target};
use super::sleepers::Sleepers;
use super::threads::{ThreadId, Threads, Wait};
use crate::trace::{Nanos, SECOND, Trace};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A loop that lasts longer has had its looks recorded.
pub const UNWATCHED_MAX: Nanos = 3 * SECOND / 2;
const SLEEPS_MIN: usize = 3;
/// A loop may back off, by less than this factor in a round.
const BACK_OFF_MAX: Nanos = 3;

#[derive(PartialEq, Eq, Hash, Debug)]
pub struct Poll {
    /// The thread that has the loop.
    pub poller: ThreadId,
    pub start: Nanos,
    pub sleeps: usize,
    /// The usual length of one.
    pub interval: Nanos,
    pub target: Target,
}

/// One sleep of a poll.
pub struct Round {
    pub poll: Rc<Poll>,
    /// The sleep before it and its thread, unless the check in between took longer than that sleep.
    pub previous: Option<(ThreadId, Wait)>,
}

/// By each sleep's thread and start.
#[derive(Default)]
pub struct Polls(FxHashMap<(ThreadId, Nanos), Round>);

fn length(wait: Wait) -> Nanos {
    wait.woken - wait.start
}

impl Polls {
    pub(super) fn read(trace: &Trace, threads: &Threads, sleepers: &Sleepers) -> Self {
        let mut sleeps: Vec<_> =
            sleepers.sleeps(threads).map(|(thread, wait)| (threads.poller(thread, wait.start), thread, wait)).collect();
        sleeps.sort_unstable_by_key(|&(poller, _, wait)| (poller, wait.start));
        let goes_on = |&(poller, _, first): &(_, _, Wait), &(next_poller, _, next): &(_, _, Wait)| {
            let [shorter, longer] = [length(first).min(length(next)), length(first).max(length(next))];
            poller == next_poller
                && (first.woken..first.woken + CHECK_MAX).contains(&next.start)
                && longer / BACK_OFF_MAX <= shorter
        };
        let (mut polls, mut checks) = (Self::default(), None);
        for rounds in sleeps.chunk_by(goes_on).filter(|rounds| rounds.len() >= SLEEPS_MIN) {
            let (poller, waits) = (rounds[0].0, rounds.iter().map(|round| round.2).collect::<Vec<_>>());
            let checks = checks.get_or_insert_with(|| Checks::read(trace, threads));
            let Some(target) = checks.target(poller, &waits) else {
                continue;
            };
            let (start, interval) = (waits[0].start, length(waits[waits.len() / 2]));
            let poll = Rc::new(Poll { poller, start, sleeps: waits.len(), interval, target });
            let earlier = [None].into_iter().chain(rounds.iter().map(|&(_, thread, wait)| Some((thread, wait))));
            for (&(_, thread, wait), previous) in rounds.iter().zip(earlier) {
                let previous = previous.filter(|&(_, previous)| wait.start - previous.woken <= length(previous));
                polls.0.insert((thread, wait.start), Round { poll: poll.clone(), previous });
            }
        }
        polls
    }

    pub fn round(&self, thread: ThreadId, wait: Wait) -> Option<&Round> {
        self.0.get(&(thread, wait.start))
    }

    /// The poll that `thread` is sleeping or checking for at `time`, after the rounds that have ended.
    pub fn under_way(&self, threads: &Threads, thread: ThreadId, time: Nanos) -> Option<&Rc<Poll>> {
        let is_near = |start: Nanos, poll: &Poll| start + 2 * poll.interval + CHECK_MAX >= time;
        let own = self.0.iter().filter(|&(&(_, start), Round { poll, .. })| {
            is_near(start, poll) && [Some(thread), threads[thread].parent].contains(&Some(poll.poller))
        });
        own.max_by_key(|round| round.0.1).map(|round| &round.1.poll).filter(|poll| !poll.target.came())
    }
}
