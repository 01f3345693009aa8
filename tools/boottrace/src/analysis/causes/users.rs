//! Sums what threads used by unit, or else by program.

use super::tally::Tally;
use crate::timeline::Timeline;
use crate::timeline::threads::{Name, ThreadId, Who};
use crate::trace::Nanos;
use rustc_hash::FxHashMap;

/// A kernel worker goes by its work item.
fn who(timeline: &Timeline, thread: ThreadId, time: Nanos) -> Who {
    let work = timeline.threads[thread].is_kernel.then(|| timeline.deferred.work_at(thread, time)).flatten();
    work.map_or_else(|| timeline.threads.who(thread, time), |work| Who { program: work.function.clone(), unit: None })
}

/// Largest first. A unit comes with the program that used most within it.
pub fn ranked(timeline: &Timeline, uses: impl Iterator<Item = (ThreadId, Nanos, u64)>) -> Vec<(Who, u64)> {
    let programs: Tally<_> = uses.map(|(thread, time, amount)| (who(timeline, thread, time), amount)).collect();
    let mut leaders = FxHashMap::<Name, Who>::default();
    let by_unit = programs.ranked().into_iter().map(|(who, amount)| match who.unit.clone() {
        Some(unit) => (leaders.entry(unit).or_insert(who).clone(), amount),
        None => (who, amount),
    });
    by_unit.collect::<Tally<_>>().ranked()
}
