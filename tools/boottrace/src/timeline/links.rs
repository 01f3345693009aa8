//! When network interfaces were up, with a carrier or without.

use super::threads::{Name, Threads};
use crate::trace::{EventKind, Nanos, Record, Trace};
use rustc_hash::FxHashMap;

pub struct LinkUp {
    pub link: Name,
    pub start: Nanos,
    /// `None` if it stayed so.
    pub end: Option<Nanos>,
    pub has_carrier: bool,
}

pub(super) fn read(trace: &Trace, threads: &Threads) -> Vec<LinkUp> {
    let (mut all, mut open) = (Vec::<LinkUp>::new(), FxHashMap::<Name, usize>::default());
    for event in trace.of_kind(EventKind::Link) {
        if let Record::Link(state) = event.record() {
            let link = threads.name(&state.name);
            if let Some(earlier) = open.remove(&link) {
                all[earlier].end = Some(event.time);
            }
            if state.up && &*link != "lo" {
                open.insert(link.clone(), all.len());
                all.push(LinkUp { link, start: event.time, end: None, has_carrier: state.carrier });
            }
        }
    }
    all
}
