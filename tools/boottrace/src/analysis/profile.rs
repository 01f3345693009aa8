//! A boot reduced to totals by name, which can be matched with another boot's.

use super::blame;
use super::critical_path::CriticalPath;
use crate::timeline::span::Part;
use crate::timeline::threads::Name;
use crate::timeline::{Error, Timeline};
use crate::trace::{Kind, Nanos, Phase, milliseconds};
use regex_lite::Regex;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// A name without the parts that differ from one boot to the next.
pub fn stable_name(name: &str) -> String {
    /// What a name must hold for the pattern to be worth trying, the pattern, and what takes its place.
    type Rule = (fn(&str) -> bool, Regex, &'static str);
    static VARYING: LazyLock<Vec<Rule>> = LazyLock::new(|| {
        let rule = |may_match, pattern, stable| -> Rule {
            (may_match, Regex::new(pattern).expect("the pattern is fixed"), stable)
        };
        vec![
            rule(|name| name.starts_with("kworker/"), r"^kworker/\S+", "kworker"),
            rule(
                |name| ["/proc/", "/fd/", "pid", "PID"].iter().any(|part| name.contains(part)),
                r"(/proc/|/fd/|pid[ =:]?|PID[ =:]?)\d+",
                "${1}N",
            ),
            rule(|name| name.contains('['), r"\[\d+\]", "[N]"),
            rule(|name| name.contains("0x"), r"\+?\b0x[0-9a-f]+(/0x[0-9a-f]+)?\b", ""),
            rule(
                |name| name.contains("session-") || name.contains("run-"),
                r"\b(session|run)-[a-z]?[0-9a-f]+(-i[0-9]+)?\.(scope|service)",
                "$1-N.$3",
            ),
            rule(|name| name.contains('@'), r"@\d+-[^/ ]*\.service", "@N.service"),
            rule(
                |name| name.contains("/tmp/") || name.contains("namespace-"),
                r"(/tmp/[\w-]*[._-]|namespace-)[A-Za-z0-9]{6,10}\b",
                "${1}X",
            ),
            rule(|name| name.bytes().filter(u8::is_ascii_hexdigit).count() >= 32, r"[0-9a-f]{32}", "ID"),
        ]
    });
    VARYING.iter().fold(name.to_owned(), |name, (may_match, pattern, stable)| {
        if may_match(&name) { pattern.replace_all(&name, *stable).into_owned() } else { name }
    })
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: Kind,
    pub name: String,
    pub unit: Option<String>,
    pub part: Option<Part>,
}

/// All the spans of one name in one boot.
#[derive(Clone, Default)]
pub struct Total {
    pub ms: f64,
    pub critical: bool,
    pub unfinished: bool,
    /// It has a daemon's time on the critical path, and waits that decide the path were lost.
    pub uncertain: bool,
    /// What the longest of them is part of.
    pub parent: Option<Key>,
}

/// One boot or shutdown, reduced to what can be compared.
pub type Profile = BTreeMap<Key, Total>;

/// Numbers the keys of a boot, so that each stable name is worked out once.
#[derive(Default)]
struct Keys {
    by_name: FxHashMap<(Kind, Name, Option<Name>, Option<Part>), usize>,
    by_stable_name: FxHashMap<Key, usize>,
    all: Vec<Key>,
}

impl Keys {
    fn number(&mut self, kind: Kind, name: &Name, unit: &Option<Name>, part: Option<Part>) -> usize {
        *self.by_name.entry((kind, name.clone(), unit.clone(), part)).or_insert_with(|| {
            let key = Key { kind, name: stable_name(name), unit: unit.as_deref().map(stable_name), part };
            *self.by_stable_name.entry(key).or_insert_with_key(|key| {
                self.all.push(key.clone());
                self.all.len() - 1
            })
        })
    }
}

pub fn profile(timeline: &Timeline, phase: Phase) -> Result<Profile, Error> {
    let rows = blame::unsorted_rows(timeline, phase, &CriticalPath::of(timeline, phase)?);
    let lacks_waits = timeline.losses.iter().any(|loss| loss.is_in(phase) && loss.is_of_waits());
    let mut keys = Keys::default();
    let key_of: Vec<_> =
        timeline.spans.iter().map(|span| keys.number(span.kind, &span.name, &span.unit, span.part)).collect();
    // With the length of the longest span in each, and the key of that span's parent.
    let mut totals: FxHashMap<usize, (Total, Nanos, Option<usize>)> = FxHashMap::default();
    for row in rows {
        let own = row.span.map_or_else(|| keys.number(row.kind, &row.name, &row.unit, row.part), |id| key_of[id]);
        let around = || timeline.lineage(row.span).skip(1).map(|id| key_of[id]);
        // A subshell has its script's name, and its time is the script's already.
        if around().all(|key| key != own) {
            let (total, longest, parent) = totals.entry(own).or_insert_with(|| (Total::default(), 0, around().next()));
            if row.length > *longest {
                (*longest, *parent) = (row.length, around().next());
            }
            total.ms += milliseconds(row.length);
            total.critical |= row.critical;
            total.unfinished |= row.unfinished;
            total.uncertain |= row.daemon && lacks_waits;
        }
    }
    let key = |number: usize| keys.all[number].clone();
    Ok(totals
        .into_iter()
        .map(|(own, (total, _, parent))| (key(own), Total { parent: parent.map(key), ..total }))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::Boot;

    fn total(boot: &Boot, name: &str) -> f64 {
        let profile = profile(&boot.timeline(), Phase::Boot).unwrap();
        profile.into_iter().find(|(key, _)| key.name == name).unwrap().1.ms
    }

    #[test]
    fn runs_of_one_program_are_added_up() {
        let mut boot = Boot::new();
        boot.spawn(110, 1, 10, "/proc/10/exe").exit(140, 10).spawn(150, 1, 11, "/proc/11/exe").exit(200, 11);
        assert_eq!(total(boot.end_boot(300), "/proc/N/exe"), 80.0);
    }

    #[test]
    fn a_subshell_adds_nothing_to_its_script() {
        let mut boot = Boot::new();
        boot.spawn(110, 1, 10, "/bin/script").at(120, 11, "fork comm=\"x\" pid=11 parent=10 kernel=0").exit(150, 11);
        assert_eq!(total(boot.exit(200, 10).end_boot(300), "/bin/script"), 90.0);
    }

    #[test]
    fn names_lose_what_differs_from_boot_to_boot() {
        let pairs = [
            ("kworker/u8:1-events", "kworker/0:2"),
            ("session-c1.scope", "session-27.scope"),
            ("/proc/412/exe", "/proc/9/exe"),
            ("/tmp/tmp.aB3dEf9x01/run", "/tmp/tmp.Zz81Lk0qPw/run"),
            ("f+0x10/0x40", "f+0x24/0x44"),
        ];
        assert!(pairs.iter().all(|(a, b)| stable_name(a) == stable_name(b)));
        assert_ne!(stable_name("0000:00:01.0 (nvme)"), stable_name("0000:00:02.0 (nvme)"));
    }
}
