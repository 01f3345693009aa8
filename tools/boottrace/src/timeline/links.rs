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
    /// When it last had one before `start`, if it ever did.
    pub carrier_lost: Option<Nanos>,
}

pub(super) fn read(trace: &Trace, threads: &Threads) -> Vec<LinkUp> {
    let (mut all, mut open) = (Vec::<LinkUp>::new(), FxHashMap::<Name, usize>::default());
    let mut lost = FxHashMap::<Name, Nanos>::default();
    for event in trace.of_kind(EventKind::Link) {
        if let Record::Link(state) = event.record() {
            let link = threads.name(&state.name);
            if let Some(earlier) = open.remove(&link) {
                all[earlier].end = Some(event.time);
                if all[earlier].has_carrier {
                    lost.insert(link.clone(), event.time);
                }
            }
            if state.up && &*link != "lo" {
                open.insert(link.clone(), all.len());
                let carrier_lost = lost.get(&link).copied();
                all.push(LinkUp { link, start: event.time, end: None, has_carrier: state.carrier, carrier_lost });
            }
        }
    }
    all
}
