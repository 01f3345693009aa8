//! When network interfaces were up and had no carrier.

use super::threads::{Name, Threads};
use crate::trace::{EventKind, Nanos, Record, Trace};
use rustc_hash::FxHashMap;

pub struct NoCarrier {
    pub link: Name,
    pub start: Nanos,
    /// `None` if it never got one.
    pub end: Option<Nanos>,
}

pub(super) fn read(trace: &Trace, threads: &Threads) -> Vec<NoCarrier> {
    let (mut all, mut open) = (Vec::<NoCarrier>::new(), FxHashMap::<Name, usize>::default());
    for event in trace.of_kind(EventKind::Link) {
        if let Record::Link(state) = event.record() {
            let link = threads.name(&state.name);
            if let Some(earlier) = open.remove(&link) {
                all[earlier].end = Some(event.time);
            }
            if state.up && !state.carrier {
                open.insert(link.clone(), all.len());
                all.push(NoCarrier { link, start: event.time, end: None });
            }
        }
    }
    all
}
