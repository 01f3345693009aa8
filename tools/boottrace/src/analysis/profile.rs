//! A boot reduced to totals by name, which can be matched with another boot's.

use super::blame;
use super::critical_path::CriticalPath;
use crate::timeline::span::Part;
use crate::timeline::{Error, Timeline};
use crate::trace::{Kind, Phase, milliseconds};
use regex_lite::Regex;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::LazyLock;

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
    pub part: Option<Part>,
}

/// All the spans of one name in one boot.
#[derive(Clone, Default)]
pub struct Total {
    pub ms: f64,
    pub critical: bool,
    pub unfinished: bool,
    /// What the longest of them is part of.
    pub parent: Option<Key>,
}

/// One boot or shutdown, reduced to what can be compared.
pub type Profile = BTreeMap<Key, Total>;

pub fn profile(timeline: &Timeline, phase: Phase) -> Result<Profile, Error> {
    let mut stable: FxHashMap<String, String> = FxHashMap::default();
    let mut key = |kind, name: &str, unit: Option<&str>, part| {
        let mut stable = |name: &str| stable.entry(name.to_owned()).or_insert_with(|| stable_name(name)).clone();
        Key { kind, name: stable(name), unit: unit.map(stable), part }
    };
    let mut profile = Profile::new();
    for row in blame::rows(timeline, phase, &CriticalPath::of(timeline, phase)?) {
        let own = key(row.kind, &row.name, row.unit.as_deref(), row.part);
        let around = timeline.lineage(row.span).skip(1).map(|id| &timeline.spans[id]);
        let around: Vec<_> = around.map(|span| key(span.kind, &span.name, span.unit.as_deref(), span.part)).collect();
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
