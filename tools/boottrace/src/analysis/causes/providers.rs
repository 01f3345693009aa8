//! The driver behind a file that was polled for.

use crate::timeline::Timeline;
use crate::timeline::poll_targets::{Arrival, Target};
use crate::timeline::polls::Poll;
use crate::timeline::span::Span;
use crate::timeline::threads::Name;
use crate::trace::Kind;

pub struct Provider {
    pub probe: Name,
    /// Whether that was put off until the kernel gave up on the device's suppliers.
    pub is_after_time_out: bool,
}

pub fn is_probe_time_out(function: &str) -> bool {
    function.starts_with("deferred_probe_timeout_work")
}

/// `None` unless a probe made the file.
pub fn of(timeline: &Timeline, poll: &Poll) -> Option<Provider> {
    let Target::File { arrival: Arrival::Made { thread, time, .. }, .. } = poll.target else {
        return None;
    };
    let is_it = |span: &&Span| span.kind == Kind::Probe && (span.start..=span.end).contains(&time);
    let probe = timeline.operations[thread].iter().map(|&id| &timeline.spans[id]).rfind(is_it)?;
    let work = timeline.deferred.work_at(thread, time);
    let asker = work.and_then(|work| timeline.deferred.work_at(work.asker.waker()?, work.asked));
    let is_after_time_out = asker.is_some_and(|work| is_probe_time_out(&work.function));
    Some(Provider { probe: probe.name.clone(), is_after_time_out })
}
