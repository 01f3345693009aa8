//! Which disk a thread waited for, how much it asked of that, and who else did.

use super::stretch::Stretch;
use super::tally::Tally;
use super::users;
use crate::timeline::Timeline;
use crate::timeline::load::{DiskId, Transfer};
use crate::timeline::threads::{Cause, Name, ThreadId, Who};
use crate::trace::{MILLISECOND, Nanos};
use rustc_hash::FxHashSet;

/// What was asked of a disk this long before a wait may be what the wait is for, or behind.
const LEAD: Nanos = 100 * MILLISECOND;

pub struct Io {
    pub disk: Name,
    pub file_system: Option<Name>,
    pub write: bool,
    /// What the thread itself asked for, that way.
    pub bytes: u64,
    /// The bytes of everyone else, either way and most first.
    pub others: Vec<(Who, u64)>,
}

fn last_asked(timeline: &Timeline, Stretch { thread, start, .. }: Stretch) -> Option<(DiskId, bool)> {
    let transfers = timeline.load.transfers_in(start.saturating_sub(LEAD), start);
    let own = transfers.iter().rev().take(1000).find(|transfer| transfer.thread == Some(thread))?;
    Some((own.disk, own.write))
}

/// `stretches` are waits for I/O, in time order.
pub fn io(timeline: &Timeline, stretches: impl Iterator<Item = Stretch> + Clone) -> Option<Io> {
    let way_of = |stretch: Stretch| {
        let wait = timeline.threads.waits_before(stretch.thread, stretch.end).last()?;
        let Cause::Io(ended_by) = wait.cause else {
            return None;
        };
        timeline
            .load
            .transfer(ended_by, wait.woken)
            .or_else(|| last_asked(timeline, Stretch { start: wait.start, ..stretch }))
    };
    let ways: Tally<_> = stretches.clone().map(|stretch| (way_of(stretch), stretch.end - stretch.start)).collect();
    Some(describe(timeline, ways.largest()?.0?, stretches))
}

/// For a wait that has not ended: what the thread had just asked of a disk.
pub fn pending(timeline: &Timeline, stretch: Stretch) -> Option<Io> {
    let transfers = timeline.load.transfers_in(stretch.start.saturating_sub(MILLISECOND), stretch.start);
    let own = transfers.iter().find(|transfer| transfer.thread == Some(stretch.thread))?;
    Some(describe(timeline, (own.disk, own.write), [stretch].into_iter()))
}

fn describe(
    timeline: &Timeline,
    (disk, write): (DiskId, bool),
    stretches: impl Iterator<Item = Stretch> + Clone,
) -> Io {
    let process = |thread: ThreadId| timeline.threads[thread].leader;
    let waiters: FxHashSet<_> = stretches.clone().map(|stretch| process(stretch.thread)).collect();
    let mut reached = 0;
    let transfers = stretches.flat_map(|Stretch { start, end, .. }| {
        let from = std::mem::replace(&mut reached, end).max(start.saturating_sub(LEAD.max(end - start)));
        timeline.load.transfers_in(from, end).iter().filter(|transfer| transfer.disk == disk)
    });
    let (own, others): (Vec<&Transfer>, Vec<_>) =
        transfers.partition(|transfer| transfer.thread.is_some_and(|thread| waiters.contains(&process(thread))));
    let others = others.into_iter().filter_map(|transfer| Some((transfer.thread?, transfer.time, transfer.bytes)));
    Io {
        disk: timeline.load.disks[disk].name.clone(),
        file_system: timeline.load.disks[disk].file_system.clone(),
        write,
        bytes: own.iter().filter(|transfer| transfer.write == write).map(|transfer| transfer.bytes).sum(),
        others: users::ranked(timeline, others),
    }
}
