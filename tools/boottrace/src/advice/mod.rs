//! What to change. Each rule keeps in one place what it looks for, what it supposes, and what it says.

mod rule;
mod rules;
mod units;

use crate::analysis::what_if::{Change, Predictor, is_quick};
use crate::render::what_if::{Advised, Best, Row};
use crate::timeline::Timeline;
use crate::trace::{MILLISECOND, Nanos, Phase};
use rule::Found;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

/// A gain is worth a row from this much, and from this part of the phase.
const GAIN_MIN: Nanos = 20 * MILLISECOND;
const GAIN_SHARE: Nanos = 200;
const ROWS: usize = 10;
const COSTS: usize = 5;
const BEST: usize = 3;
/// How many steps may be played for a list, and for a report.
const THOROUGH: usize = 20_000_000;
const QUICK: usize = 1_000_000;

/// Tries what the rules found, most recorded time first, as long as its effort lasts.
struct Trial<'a> {
    predictor: &'a Predictor<'a>,
    least: Nanos,
    tries: usize,
    untried: usize,
}

impl<'a> Trial<'a> {
    fn new(predictor: &'a Predictor<'a>, effort: usize) -> Self {
        let least = (predictor.changes.window.length() / GAIN_SHARE).max(GAIN_MIN);
        Self { predictor, least, tries: (effort / predictor.effort().max(1)).max(2 * BEST), untried: 0 }
    }

    /// Leaves out what is too short to matter, and what `names` has already.
    fn shortlist(&self, mut found: Vec<Found>, names: &mut FxHashSet<String>) -> Vec<Found> {
        found.retain(|found| found.length >= self.least && names.insert(found.name.to_string()));
        found.sort_by_key(|found| Reverse(found.length));
        found
    }

    /// Takes from `found` the best that add enough to `made`, which gains `gained` by itself.
    fn best(&mut self, found: &mut Vec<Found>, (made, gained): (&Change, i64), most: usize) -> Vec<(Row, Change)> {
        let tries = found.len().min(self.tries);
        (self.tries, self.untried) = (self.tries - tries, self.untried + found.len() - tries);
        let mut gains = Vec::new();
        for found_one in std::mem::take(found).into_iter().take(tries) {
            match self.predictor.predict(&made.clone().and(found_one.change.clone())) {
                Ok(mut prediction) if prediction.gain - gained >= self.least as i64 => {
                    let Found { name, kind, change, advice, .. } = found_one;
                    prediction.gain -= gained;
                    gains.push((Row { name, kind, prediction, advice, needs_others: gained != 0 }, change));
                }
                _ => found.push(found_one),
            }
        }
        gains.sort_by_key(|gain| Reverse(gain.0.prediction.gain));
        gains.truncate(most);
        gains
    }
}

/// The changes that gain most by themselves, and then those that gain only once these are made.
pub fn list(predictor: &Predictor<'_>) -> Advised {
    let (mut trial, mut names) = (Trial::new(predictor, THOROUGH), FxHashSet::default());
    let (mut cases, mut advised) = (trial.shortlist(rules::cases(predictor), &mut names), Advised::default());
    let mut costs = trial.shortlist(rules::costs(predictor), &mut names);
    let (mut made, mut gained) = (Change::default(), 0);
    loop {
        let best = trial.best(&mut cases, (&made, gained), ROWS - advised.changes.len());
        let (rows, changes): (Vec<_>, Vec<_>) = best.into_iter().unzip();
        made = made.and(Change::from_iter(changes));
        let Some(together) = (!rows.is_empty()).then(|| predictor.predict(&made).ok()).flatten() else {
            break;
        };
        advised.changes.extend(rows);
        gained = together.gain;
        advised.together = (advised.changes.len() > 1).then_some(together);
    }
    advised.costs = trial.best(&mut costs, (&Change::default(), 0), COSTS).into_iter().map(|cost| cost.0).collect();
    Advised { untried: trial.untried, ..advised }
}

/// For the end of a report.
pub fn best(timeline: &Timeline) -> Best {
    if !is_quick(timeline) {
        return Best::NotSought;
    }
    let of_phase = |phase| {
        let predictor = Predictor::new(timeline, phase).ok()?;
        let mut trial = Trial::new(&predictor, QUICK);
        let mut cases = trial.shortlist(rules::cases(&predictor), &mut FxHashSet::default());
        Some(trial.best(&mut cases, (&Change::default(), 0), BEST).into_iter().map(move |gain| (phase, gain.0)))
    };
    let mut rows: Vec<_> = [Phase::Boot, Phase::Shutdown].into_iter().filter_map(of_phase).flatten().collect();
    rows.sort_by_key(|row| Reverse(row.1.prediction.gain));
    rows.truncate(BEST);
    Best::Found(rows)
}
