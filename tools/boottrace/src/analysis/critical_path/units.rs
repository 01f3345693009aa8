//! A critical path with one row for each unit.

use super::step::Step;
use super::steps::Steps;
use crate::timeline::Timeline;
use crate::timeline::jobs::JobId;
use crate::timeline::span::{Outcome, Part};
use crate::timeline::threads::Name;
use crate::trace::{MILLISECOND, Nanos, Phase};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

/// A job that ended within this share of the path, or this time, before the one that was waited for could take its
/// place in the next boot.
const TIE_SHARE: Nanos = 25;
const TIE_MIN: Nanos = 20 * MILLISECOND;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Owner {
    Unit(Name),
    /// The time of this part that was spent for no unit.
    Part(Part),
}

pub struct UnitRow {
    pub owner: Owner,
    pub start: Nanos,
    pub length: Nanos,
    /// How much of that a guess led to.
    pub guessed: Nanos,
    /// The longest thing within it.
    pub longest: Option<Step>,
    /// The units that ended just before it, with by how much.
    pub ties: Vec<(Name, Nanos)>,
}

/// `chain` is the jobs that the path went through, in order.
pub fn rows(timeline: &Timeline, phase: Phase, steps: &Steps, chain: &[JobId]) -> Vec<UnitRow> {
    let jobs = &timeline.jobs;
    let parts = timeline.spans_in(phase).filter_map(|(_, span)| Some((span.start, span.part?)));
    let parts: Vec<_> = parts.collect();
    let (mut rows, mut indexes) = (Vec::<UnitRow>::new(), FxHashMap::default());
    let mut row_of = |rows: &mut Vec<UnitRow>, owner: Owner, start| {
        *indexes.entry(owner).or_insert_with_key(|owner| {
            rows.push(UnitRow { owner: owner.clone(), start, length: 0, guessed: 0, longest: None, ties: Vec::new() });
            rows.len() - 1
        })
    };

    let mut within: FxHashMap<_, Step> = FxHashMap::default();
    for (index, step) in steps.iter_with_rows() {
        let part = || parts.iter().rfind(|part| part.0 <= step.start).map_or(Part::Boot, |part| part.1);
        let owner =
            step.owner().map_or_else(|| Owner::Part(part()), |span| Owner::Unit(timeline.spans[span].name.clone()));
        let row = row_of(&mut rows, owner, step.start);
        (rows[row].length, rows[row].guessed) = (rows[row].length + step.length, rows[row].guessed + step.guessed);
        within.entry((row, index)).and_modify(|same| same.length += step.length).or_insert(step);
    }
    for ((row, _), step) in within {
        let rank = |step: &Step| (step.length, Reverse(step.start));
        if rows[row].longest.as_ref().is_none_or(|longest| rank(longest) < rank(&step)) {
            rows[row].longest = Some(step);
        }
    }

    let margin = (rows.iter().map(|row| row.length).sum::<Nanos>() / TIE_SHARE).max(TIE_MIN);
    let on_chain: FxHashSet<_> = chain.iter().copied().collect();
    for &job in chain {
        let unit = jobs.unit_of(job);
        if jobs[job].outcome != Outcome::Skipped && (jobs[job].span.is_some() || unit.is_target()) {
            row_of(&mut rows, Owner::Unit(unit.name.clone()), jobs[job].start);
        }
        let Some(blocker) = jobs.blocker(job).filter(|blocker| on_chain.contains(blocker)) else {
            continue;
        };
        let winner = jobs.slow_source(blocker).filter(|winner| on_chain.contains(winner)).unwrap_or(blocker);
        for other in jobs.awaited(job) {
            let lead = jobs[blocker].end.saturating_sub(jobs[other].end);
            let rival = (lead <= margin).then(|| jobs.slow_source(other)).flatten();
            if let Some(rival) =
                rival.filter(|rival| !on_chain.contains(rival) && jobs[*rival].end + margin >= jobs[winner].end)
            {
                let row = row_of(&mut rows, Owner::Unit(jobs.unit_of(winner).name.clone()), jobs[winner].start);
                rows[row].ties.push((jobs.unit_of(rival).name.clone(), lead));
            }
        }
    }
    for row in &mut rows {
        row.ties.sort();
        row.ties.dedup_by(|later, earlier| later.0 == earlier.0);
        row.ties.sort_by_key(|tie| tie.1);
    }
    rows.sort_by_key(|row| row.start);
    rows
}
