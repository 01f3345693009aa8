//! Guesses what a poll was for. OpenRC starts all of its services at once, and each polls for those that it needs.

use crate::timeline::threads::{Cause, ThreadId, Threads, Wait};
use crate::trace::{MILLISECOND, Nanos};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;

const POLLS_MIN: usize = 5;
/// How far from the last poll the process that it was for may end. It lets the others go on just before it does.
const NEAR: Nanos = 250 * MILLISECOND;

#[derive(Default)]
pub struct Siblings {
    /// For each process, when its children ended, in order.
    exits: OnceCell<FxHashMap<ThreadId, Vec<(Nanos, ThreadId)>>>,
}

impl Siblings {
    /// If `wait` is the last of a poll: the sibling with the same program that ended about then, and when.
    pub fn awaited(&self, threads: &Threads, thread: ThreadId, wait: Wait) -> Option<(ThreadId, Nanos)> {
        let is_sleep = |wait: &&Wait| wait.cause != Cause::Cpu;
        let is_poll = |wait: &Wait| wait.cause == Cause::Timer && wait.is_idle() && wait.woken - wait.start < NEAR;
        let earlier = threads.waits_before(thread, wait.woken);
        let polls = earlier.iter().rev().filter(is_sleep).take(POLLS_MIN).take_while(|wait| is_poll(wait));
        let first = polls.enumerate().find(|&(count, _)| count + 1 == POLLS_MIN)?.1;
        let goes_on = threads[thread].waits[earlier.len()..].iter().find(is_sleep).is_some_and(is_poll);
        let parent = threads.ancestors(thread).next().filter(|&parent| !goes_on && threads[parent].tid != 1)?;

        let exits = self.exits.get_or_init(|| exits_by_parent(threads)).get(&parent)?;
        let near = exits[exits.partition_point(|exit| exit.0 + NEAR < wait.start)..].iter();
        let is_like = |&&(exit, sibling): &&(Nanos, ThreadId)| {
            sibling != threads[thread].leader
                && threads[sibling].born < first.start
                && threads.program(sibling, exit) == threads.program(thread, wait.start)
        };
        let near = near.take_while(|exit| exit.0 <= wait.end + NEAR).take(64).filter(is_like);
        near.min_by_key(|exit| exit.0.abs_diff(wait.woken)).map(|&(exit, sibling)| (sibling, exit))
    }
}

fn exits_by_parent(threads: &Threads) -> FxHashMap<ThreadId, Vec<(Nanos, ThreadId)>> {
    let mut exits: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (id, thread) in threads.all.iter().enumerate().filter(|(id, thread)| thread.leader == *id && !thread.is_kernel)
    {
        if let Some((parent, exit)) = threads.ancestors(id).next().zip(thread.exit) {
            exits.entry(parent).or_default().push((exit.time, id));
        }
    }
    exits.values_mut().for_each(|exits| exits.sort_unstable());
    exits
}
