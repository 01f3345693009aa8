//! Matches spans across boots, and tells a change from noise.

use crate::blame;
use crate::critical_path::CriticalPath;
use crate::text::milliseconds;
use crate::timeline::Timeline;
use crate::timeline::span::Kind;
use crate::trace::Phase;
use anyhow::Result;
use regex_lite::Regex;
use rustc_hash::FxHashMap;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// The chance of a false alarm in one comparison, shared out among its spans.
const FALSE_ALARMS: f64 = 0.01;
/// No clock here is better than this, in milliseconds, however well a few boots agree.
const SPREAD_MIN: f64 = 1.0;
/// A span explains the change of the one around it if it has this share of it.
const EXPLAINS: f64 = 0.6;

/// A name without the parts that differ from one boot to the next.
pub fn stable_name(name: &str) -> String {
    static VARYING: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let patterns = [
            (r"^kworker/\S+", "kworker"),
            (r"(/proc/|/fd/|pid[ =:]?|PID[ =:]?)\d+", "${1}N"),
            (r"\[\d+\]", "[N]"),
            (r"\+?\b0x[0-9a-f]+(/0x[0-9a-f]+)?\b", ""),
            (r"\b(session|run)-[a-z]?[0-9a-f]+(-i[0-9]+)?\.(scope|service)", "$1-N.$3"),
            (r"@\d+-[^/ ]*\.service", "@N.service"),
            (r"(/tmp/[\w-]*[._-]|namespace-)[A-Za-z0-9]{6,10}\b", "${1}X"),
            (r"[0-9a-f]{32}", "ID"),
        ];
        patterns.map(|(pattern, stable)| (Regex::new(pattern).expect("the pattern is fixed"), stable)).into()
    });
    VARYING.iter().fold(name.to_owned(), |name, (pattern, stable)| pattern.replace_all(&name, *stable).into_owned())
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub kind: Kind,
    pub name: String,
    pub unit: Option<String>,
}

/// All the spans of one name in one boot.
#[derive(Clone, Default)]
pub struct Total {
    pub ms: f64,
    pub critical: bool,
    pub unfinished: bool,
    /// What the longest of them is part of.
    parent: Option<Key>,
}

/// One boot or shutdown, reduced to what can be compared.
pub type Profile = BTreeMap<Key, Total>;

pub fn profile(timeline: &Timeline, phase: Phase) -> Result<Profile> {
    let mut stable: FxHashMap<String, String> = FxHashMap::default();
    let mut key = |kind, name: &str, unit: Option<&str>| {
        let mut stable = |name: &str| stable.entry(name.to_owned()).or_insert_with(|| stable_name(name)).clone();
        Key { kind, name: stable(name), unit: unit.map(stable) }
    };
    let mut profile = Profile::new();
    for row in blame::rows(timeline, phase, &CriticalPath::of(timeline, phase)?) {
        let own = key(row.kind, &row.name, row.unit.as_deref());
        let around = timeline.lineage(row.span).skip(1).map(|id| &timeline.spans[id]);
        let around: Vec<_> = around.map(|span| key(span.kind, &span.name, span.unit.as_deref())).collect();
        // A subshell has its script's name, and its time is the script's already.
        if !around.contains(&own) {
            let total =
                profile.entry(own).or_insert_with(|| Total { parent: around.into_iter().next(), ..Total::default() });
            total.ms += milliseconds(row.length);
            total.critical |= row.critical;
            total.unfinished |= row.unfinished;
        }
    }
    Ok(profile)
}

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

struct Sample {
    values: Vec<f64>,
    seen: bool,
    critical: bool,
}

impl Sample {
    fn of(profiles: &[Profile], key: &Key) -> Self {
        let totals = || profiles.iter().map(|profile| profile.get(key));
        let critical = totals().flatten().filter(|total| total.critical).count() * 2 > profiles.len();
        Self {
            values: totals().map(|total| total.map_or(0.0, |total| total.ms)).collect(),
            seen: totals().any(|total| total.is_some()),
            critical,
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

/// What changed by at least `least` milliseconds: regressions first, and causes before their effects.
pub fn compare(base: &[Profile], new: &[Profile], least: f64) -> Vec<Row> {
    let keys: BTreeSet<_> = base.iter().chain(new).flat_map(Profile::keys).collect();
    let samples = keys.into_iter().map(|key| (key, Sample::of(base, key), Sample::of(new, key)));
    let samples: Vec<_> = samples.filter(|(_, base, new)| base.mean().max(new.mean()) >= least).collect();
    let threshold = FALSE_ALARMS / samples.len() as f64;

    let mut rows: BTreeMap<&Key, Row> = BTreeMap::new();
    for (key, base, new) in samples.iter().filter(|(_, base, new)| (new.mean() - base.mean()).abs() >= least) {
        let ms = new.mean() - base.mean();
        let significant = chance(base, new).map(|chance| chance < threshold);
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
    rows
}

fn explain<'a>(rows: &mut BTreeMap<&'a Key, Row>, parent: impl Fn(&'a Key) -> Option<&'a Key>) {
    // The best cause for each span: one that is beyond the noise, then the deepest, then the largest.
    let mut causes: BTreeMap<&Key, ((bool, usize, u64), String)> = BTreeMap::new();
    let phases: Vec<_> =
        rows.keys().copied().filter(|key| key.kind == Kind::Phase && !key.name.starts_with("kernel")).collect();
    for (&key, row) in rows.iter().filter(|(key, _)| key.kind != Kind::Phase) {
        let around: Vec<_> = std::iter::successors(parent(key), |&key| parent(key)).take(48).collect();
        let merit = (row.significant == Some(true), around.len(), row.ms.abs() as u64);
        let is_of = |phase: &&Key| row.critical && (phase.name != "initramfs" || key.unit.is_none());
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
