//! Gives a unit with a private name one name throughout.
//!
//! The module ends such a name in a number, and systemd's facts end it in a tag. The two share no key. But systemd
//! does one thing at a time: it forks or signals for a job, and then notes that job's start.

use super::jobs::UnitId;
use super::model::Timeline;
use super::threads::Name;
use crate::trace::{Nanos, SECOND};
use rustc_hash::FxHashMap;

const NOTED_WITHIN: Nanos = 5 * SECOND;

/// Sorted, each act of init's is followed by the start of its job.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Sign<'a> {
    /// What the name has before its number or tag, and its type.
    public: (&'a str, &'a str),
    time: Nanos,
    is_job: bool,
    unit: &'a Name,
}

impl<'a> Sign<'a> {
    fn of_redacted(unit: &'a Name, time: Nanos, is_job: bool) -> Option<Self> {
        let (start, rest) = unit.split_once('#')?;
        Some(Self { public: (start, rest.split_once('.')?.1), time, is_job, unit })
    }

    fn is_act_for(&self, job: &Self) -> bool {
        !self.is_job && job.is_job && self.public == job.public && job.time - self.time <= NOTED_WITHIN
    }
}

impl Timeline {
    pub(super) fn join_redacted_units(&mut self, job_starts: impl Iterator<Item = (UnitId, Nanos)>) {
        let tagged = self.tagged_names(job_starts);
        if tagged.is_empty() {
            return;
        }
        let of_threads = self.threads.all.iter_mut().map(|thread| &mut thread.unit);
        let of_spans = self.spans.iter_mut().map(|span| &mut span.unit);
        let of_stalls = self.stalls.iter_mut().map(|stall| &mut stall.unit);
        for unit in of_threads.chain(of_spans).chain(of_stalls).flatten() {
            if let Some(name) = tagged.get(unit) {
                *unit = name.clone();
            }
        }
    }

    /// For each numbered name, the tagged one.
    fn tagged_names(&self, job_starts: impl Iterator<Item = (UnitId, Nanos)>) -> FxHashMap<Name, Name> {
        let acts = self.acts_of_init().filter_map(|(unit, time)| Sign::of_redacted(unit?, time, false));
        let jobs = job_starts.filter_map(|(unit, time)| Sign::of_redacted(&self.jobs.units[unit].name, time, true));
        let mut signs: Vec<_> = acts.chain(jobs).collect();
        signs.sort();

        let mut tagged = FxHashMap::default();
        for (act, job) in signs.iter().zip(signs.iter().skip(1)).filter(|(act, job)| act.is_act_for(job)) {
            tagged.entry(act.unit.clone()).or_insert_with(|| job.unit.clone());
        }
        tagged
    }

    /// Its forks and its signals, each with the unit that it was for.
    fn acts_of_init(&self) -> impl Iterator<Item = (Option<&Name>, Nanos)> {
        let is_init = |thread: usize| self.threads[thread].tid == 1;
        let forked = self.threads.all.iter().filter(|thread| thread.forked_in.is_some());
        let forks = forked.filter(move |thread| thread.parent.is_some_and(is_init));
        let signals = self.stops.iter().filter(move |stop| is_init(stop.sender)).map(|stop| &self.spans[stop.span]);
        forks
            .map(|thread| (thread.unit.as_ref(), thread.born))
            .chain(signals.map(|span| (span.unit.as_ref(), span.start)))
    }
}
