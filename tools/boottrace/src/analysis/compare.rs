//! Matches spans across boots, and tells a change from noise.

use super::profile::{Key, Profile};
use crate::timeline::span::Part;
use crate::trace::Kind;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use std::collections::{BTreeMap, BTreeSet};

/// The chance of a false alarm in one comparison, shared out among its spans.
const FALSE_ALARMS: f64 = 0.01;
/// No clock here is better than this, in milliseconds, however well a few boots agree.
const SPREAD_MIN: f64 = 1.0;
/// A span explains the change of the one around it if it has this share of it.
const EXPLAINS: f64 = 0.6;

#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Grew,
    Shrank,
    Appeared,
    Vanished,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub kind: Kind,
    /// The change of the mean.
    pub ms: f64,
    pub regressed: bool,
    /// Whether the change, either way, is beyond the noise. `None` if that cannot be judged.
    pub significant: Option<bool>,
    pub change: Change,
    pub base_ms: f64,
    pub new_ms: f64,
    /// Standard deviations.
    pub base_spread_ms: Option<f64>,
    pub new_spread_ms: Option<f64>,
    pub critical: bool,
    pub unit: Option<String>,
    /// The deepest span within this one that has most of its change.
    pub explained_by: Option<String>,
}

pub struct Comparison {
    /// Regressions first, and causes before their effects.
    pub rows: Vec<Row>,
    pub base_boots: usize,
    pub new_boots: usize,
}

impl Comparison {
    /// Whether there are enough boots to tell a change from noise.
    pub fn can_judge(&self) -> bool {
        self.base_boots > 1 && self.new_boots > 1
    }

    pub fn regressions(&self) -> usize {
        self.rows.iter().filter(|row| row.regressed).count()
    }
}

struct Sample {
    values: Vec<f64>,
    seen: bool,
    critical: bool,
    uncertain: bool,
}

impl Sample {
    fn of(profiles: &[Profile], key: &Key) -> Self {
        let found: Vec<_> = profiles.iter().map(|profile| profile.get(key)).collect();
        let totals = || found.iter().copied();
        let critical = totals().flatten().filter(|total| total.critical).count() * 2 > profiles.len();
        Self {
            values: totals().map(|total| total.map_or(0.0, |total| total.ms)).collect(),
            seen: totals().any(|total| total.is_some()),
            critical,
            uncertain: totals().flatten().any(|total| total.uncertain),
        }
    }

    fn mean(&self) -> f64 {
        self.values.iter().sum::<f64>() / self.values.len() as f64
    }

    fn spread(&self) -> Option<f64> {
        let squares: f64 = self.values.iter().map(|value| (value - self.mean()).powi(2)).sum();
        (self.values.len() > 1).then(|| (squares / (self.values.len() - 1) as f64).sqrt())
    }
}

/// The chance that noise alone would part the means so far in this direction, by Student's t-test.
///
/// The spreads are pooled, since both sides ran on the same rig, and five boots tell little of either alone.
fn chance(base: &Sample, new: &Sample) -> Option<f64> {
    let sides = [(base.spread()?, base.values.len() as f64), (new.spread()?, new.values.len() as f64)];
    let freedom = sides[0].1 + sides[1].1 - 2.0;
    let pooled = (sides.iter().map(|(spread, count)| spread.powi(2) * (count - 1.0)).sum::<f64>() / freedom).sqrt();
    let error = pooled.max(SPREAD_MIN) * (1.0 / sides[0].1 + 1.0 / sides[1].1).sqrt();
    Some(StudentsT::new(0.0, 1.0, freedom).ok()?.sf((new.mean() - base.mean()).abs() / error))
}

/// What changed by at least `least` milliseconds.
pub fn compare(base: &[Profile], new: &[Profile], least: f64) -> Comparison {
    let keys: BTreeSet<_> = base.iter().chain(new).flat_map(Profile::keys).collect();
    let samples = keys.into_iter().map(|key| (key, Sample::of(base, key), Sample::of(new, key)));
    let samples: Vec<_> = samples.filter(|(_, base, new)| base.mean().max(new.mean()) >= least).collect();
    let threshold = FALSE_ALARMS / samples.len() as f64;

    let mut rows: BTreeMap<&Key, Row> = BTreeMap::new();
    for (key, base, new) in samples.iter().filter(|(_, base, new)| (new.mean() - base.mean()).abs() >= least) {
        let ms = new.mean() - base.mean();
        let significant =
            chance(base, new).filter(|_| !base.uncertain && !new.uncertain).map(|chance| chance < threshold);
        let change = match (base.seen, new.seen) {
            (false, _) => Change::Appeared,
            (_, false) => Change::Vanished,
            _ if ms > 0.0 => Change::Grew,
            _ => Change::Shrank,
        };
        let row = Row {
            name: key.name.clone(),
            kind: key.kind,
            ms,
            regressed: ms > 0.0 && significant == Some(true),
            significant,
            change,
            base_ms: base.mean(),
            new_ms: new.mean(),
            base_spread_ms: base.spread(),
            new_spread_ms: new.spread(),
            critical: base.critical || new.critical,
            unit: key.unit.clone(),
            explained_by: None,
        };
        rows.insert(key, row);
    }
    explain(&mut rows, |key| new.iter().chain(base).find_map(|profile| profile.get(key)?.parent.as_ref()));

    let mut rows: Vec<_> = rows.into_values().collect();
    let rank = |row: &Row| {
        (
            !row.regressed,
            row.significant != Some(true),
            row.explained_by.is_some() || row.kind == Kind::Phase,
            !row.critical,
        )
    };
    rows.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.ms.abs().total_cmp(&a.ms.abs())));
    Comparison { rows, base_boots: base.len(), new_boots: new.len() }
}

fn explain<'a>(rows: &mut BTreeMap<&'a Key, Row>, parent: impl Fn(&'a Key) -> Option<&'a Key>) {
    // The best cause for each span: one that is beyond the noise, then the deepest, then the largest.
    let mut causes: BTreeMap<&Key, ((bool, usize, u64), String)> = BTreeMap::new();
    let phases: Vec<_> = rows
        .keys()
        .copied()
        .filter(|key| key.part.is_some_and(|part| !matches!(part, Part::Kernel | Part::KernelAndInitramfs)))
        .collect();
    for (&key, row) in rows.iter().filter(|(key, _)| key.kind != Kind::Phase) {
        let around: Vec<_> = std::iter::successors(parent(key), |&key| parent(key)).take(48).collect();
        let merit = (row.significant == Some(true), around.len(), row.ms.abs() as u64);
        let is_of = |phase: &&Key| row.critical && (phase.part != Some(Part::Initramfs) || key.unit.is_none());
        for effect in around.into_iter().chain(phases.iter().copied().filter(is_of)).filter(|&effect| effect != key) {
            // A change that is only noise explains nothing about one that is not.
            let fits = |effect: &Row| row.ms / effect.ms >= EXPLAINS && (merit.0 || effect.significant != Some(true));
            if rows.get(effect).is_some_and(fits) && causes.get(effect).is_none_or(|best| merit > best.0) {
                causes.insert(effect, (merit, key.name.clone()));
            }
        }
    }
    for (key, (_, cause)) in causes {
        rows.entry(key).and_modify(|row| row.explained_by = Some(cause));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::boot_with_program;
    use crate::analysis::profile::profile;
    use crate::trace::Phase;

    fn compared(base: &[u64], new: &[u64]) -> Comparison {
        let profiles = |times: &[u64]| -> Vec<_> {
            times.iter().map(|&ms| profile(&boot_with_program(ms).timeline(), Phase::Boot).unwrap()).collect()
        };
        compare(&profiles(base), &profiles(new), 10.0)
    }

    #[test]
    fn the_same_growth_is_a_regression_among_steady_boots_and_noise_among_scattered_ones() {
        let judged = |base, new| compared(base, new).rows.iter().map(|row| (row.ms, row.significant)).next();
        assert_eq!(judged(&[499, 500, 501], &[599, 600, 601]), Some((100.0, Some(true))));
        assert_eq!(judged(&[400, 500, 600], &[500, 600, 700]), Some((100.0, Some(false))));
    }

    #[test]
    fn the_deepest_span_that_grew_explains_those_around_it_and_the_boot() {
        let rows = compared(&[500, 501], &[800, 801]).rows;
        let causes: BTreeMap<_, _> = rows.iter().map(|row| (&*row.name, row.explained_by.as_deref())).collect();
        let cause = Some("/bin/slow");
        assert_eq!(causes, [("/bin/slow", None), ("/bin/script", cause), ("a.service", cause), ("boot", cause)].into());
    }

    #[test]
    fn a_change_under_the_least_is_left_out_however_sure() {
        assert!(compared(&[500; 5], &[509; 5]).rows.is_empty());
        assert!(compared(&[500; 5], &[510; 5]).regressions() > 0);
    }

    #[test]
    fn neither_a_gain_nor_a_single_boot_is_a_regression() {
        let (gain, single) = (compared(&[800, 801], &[500, 501]), compared(&[500], &[900, 901]));
        assert_eq!(
            (gain.regressions(), gain.rows[0].change, gain.rows[0].significant),
            (0, Change::Shrank, Some(true))
        );
        assert_eq!((single.regressions(), single.can_judge(), single.rows[0].significant), (0, false, None));
    }
}
