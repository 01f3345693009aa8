//! Limits on phases and spans, and whether boots keep to them.

use super::profile::{Profile, profile};
use crate::timeline::Timeline;
use crate::timeline::losses::Loss;
use crate::timeline::span::Part;
use crate::trace::{Covers, Kind, Phase};
use serde::Deserialize;
use wildmatch::WildMatchPattern;

#[derive(Debug)]
pub enum Error {
    /// `message` is the TOML reader's, about the line whose number and text these are.
    Syntax {
        number: usize,
        line: String,
        message: String,
    },
    NoLimits,
}

pub struct TimeWithoutUnit;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    phases: Phases,
    #[serde(default)]
    span: Vec<Limit>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Phases {
    #[serde(alias = "total")]
    boot: Option<Time>,
    kernel: Option<Time>,
    initramfs: Option<Time>,
    userspace: Option<Time>,
    shutdown: Option<Time>,
}

/// Milliseconds, written with a unit.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Time(f64);

impl TryFrom<toml::Value> for Time {
    type Error = TimeWithoutUnit;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let time = value.as_str().and_then(|text| {
            humantime::parse_duration(text.trim()).ok().filter(|_| text.contains(char::is_alphabetic))
        });
        time.map(|time| Self(time.as_secs_f64() * 1000.0)).ok_or(TimeWithoutUnit)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// `*` stands for any text.
    name: String,
    max: Time,
    kind: Option<Kind>,
    unit: Option<String>,
    #[serde(default)]
    shutdown: bool,
}

pub fn parse(text: &str) -> Result<Vec<Limit>, Error> {
    let File { phases, span } = toml::from_str(text).map_err(|error| {
        let number = error.span().map_or(0, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
        let line = text.lines().nth(number).unwrap_or_default().to_owned();
        Error::Syntax { number: number + 1, line, message: error.message().to_owned() }
    })?;
    let phases = [
        (Part::Boot, phases.boot),
        (Part::Kernel, phases.kernel),
        (Part::Initramfs, phases.initramfs),
        (Part::Userspace, phases.userspace),
        (Part::Shutdown, phases.shutdown),
    ];
    let phases = phases.into_iter().filter_map(|(part, max)| {
        Some(Limit {
            name: part.name().to_owned(),
            max: max?,
            kind: Some(Kind::Phase),
            unit: None,
            shutdown: part == Part::Shutdown,
        })
    });
    let limits: Vec<_> = phases.chain(span).collect();
    if limits.is_empty() { Err(Error::NoLimits) } else { Ok(limits) }
}

/// Only `*` is special. Names hold `?` and brackets, and never a NUL.
type Glob = WildMatchPattern<'*', '\0'>;

/// The longest thing that a limit matches in one boot.
#[derive(Clone, PartialEq, Debug)]
pub struct Longest {
    pub name: String,
    pub ms: f64,
}

/// Why a boot cannot say whether it keeps to a limit.
#[derive(Clone, PartialEq, Debug)]
pub enum Unmeasured {
    Loss(Loss),
    Unfinished {
        name: String,
    },
    BootNotEnded,
    /// It is of a log that has only a part of that time, or has no true times.
    Unseen,
    NoMatch,
}

pub type Reading = Result<Longest, Unmeasured>;

pub struct Verdict {
    pub name: String,
    pub kind: Option<Kind>,
    pub limit_ms: f64,
    /// The median over the boots, or the first boot without a reading, by its index.
    pub median: Result<Longest, (usize, Unmeasured)>,
}

impl Verdict {
    pub fn passed(&self) -> bool {
        self.median.as_ref().is_ok_and(|median| median.ms <= self.limit_ms)
    }
}

/// A verdict for each limit, from what [`read`] gave for each of one or more boots.
pub fn judge(limits: &[Limit], boots: &[Vec<Reading>]) -> Vec<Verdict> {
    let verdict = |(index, limit): (usize, &Limit)| {
        let readings =
            boots.iter().enumerate().map(|(boot, readings)| readings[index].clone().map_err(|why| (boot, why)));
        let median = readings.collect::<Result<Vec<_>, _>>().map(|mut readings| {
            readings.sort_by(|a, b| a.ms.total_cmp(&b.ms));
            readings.swap_remove(boots.len() / 2)
        });
        Verdict { name: limit.name.clone(), kind: limit.kind, limit_ms: limit.max.0, median }
    };
    limits.iter().enumerate().map(verdict).collect()
}

/// A reading for each limit.
pub fn read(limits: &[Limit], timeline: &Timeline) -> Vec<Reading> {
    let [boot, shutdown] = [Phase::Boot, Phase::Shutdown].map(|phase| {
        let is_judged = limits.iter().any(|limit| limit.shutdown == (phase == Phase::Shutdown));
        is_judged.then(|| profile(timeline, phase).ok()).flatten().unwrap_or_default()
    });
    limits.iter().map(|limit| limit.read(timeline, if limit.shutdown { &shutdown } else { &boot })).collect()
}

impl Limit {
    fn read(&self, timeline: &Timeline, profile: &Profile) -> Reading {
        let phase = if self.shutdown { Phase::Shutdown } else { Phase::Boot };
        let (name, unit) = (Glob::new(&self.name), self.unit.as_deref().map(Glob::new));
        let matching = profile.iter().filter(|(key, _)| {
            let in_unit = unit.as_ref().is_none_or(|unit| key.unit.as_ref().is_some_and(|own| unit.matches(own)));
            self.kind.is_none_or(|kind| kind == key.kind) && in_unit && name.matches(&key.name)
        });
        let matching: Vec<_> = matching.collect();
        let mut kinds: Vec<_> = matching.iter().map(|(key, _)| Some(key.kind)).collect();
        kinds.dedup();
        // What was lost may have been the only match, or for a pattern the longest.
        if matching.is_empty() || self.name.contains('*') {
            kinds.push(self.kind);
        }
        if let Some(loss) = timeline.losses.iter().find(|loss| kinds.iter().any(|&kind| loss.touches(phase, kind))) {
            return Err(Unmeasured::Loss(loss.clone()));
        }
        if let Some((key, _)) = matching.iter().find(|(_, total)| total.unfinished) {
            return Err(Unmeasured::Unfinished { name: key.name.clone() });
        }
        if !self.shutdown && timeline.is_under_way(Phase::Boot) {
            return Err(Unmeasured::BootNotEnded);
        }
        let is_partial = timeline.identity.covers.is_some_and(|covers| covers != Covers::Boot);
        let is_whole_boot = matching.iter().any(|(key, _)| key.part == Some(Part::Boot));
        if timeline.identity.is_in_cycles || (is_partial && is_whole_boot) {
            return Err(Unmeasured::Unseen);
        }
        let lost_waits = timeline.losses.iter().find(|loss| loss.is_in(phase) && loss.is_of_waits());
        if let Some(loss) = lost_waits.filter(|_| matching.iter().any(|(_, total)| total.uncertain)) {
            return Err(Unmeasured::Loss(loss.clone()));
        }
        let longest = matching.into_iter().max_by(|a, b| a.1.ms.total_cmp(&b.1.ms));
        longest.map(|(key, total)| Longest { name: key.name.clone(), ms: total.ms }).ok_or(Unmeasured::NoMatch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::{Boot, boot_with_program, timeline_of};

    fn verdict(name: &str, boots: &[String]) -> Verdict {
        let limits = parse(&format!("[[span]]\nname = '{name}'\nmax = '500ms'\n")).unwrap();
        let readings: Vec<_> = boots.iter().map(|text| read(&limits, &timeline_of(text.clone()))).collect();
        judge(&limits, &readings).remove(0)
    }

    #[test]
    fn the_median_boot_counts_and_may_take_all_of_its_limit() {
        let passes = |times: [u64; 3]| verdict("/bin/slow", &times.map(|ms| boot_with_program(ms).text())).passed();
        assert_eq!([passes([900, 500, 100]), passes([100, 900, 501])], [true, false]);
    }

    #[test]
    fn the_longest_match_counts() {
        let median = verdict("/bin/s*", &[boot_with_program(100).text()]).median;
        assert_eq!(median, Ok(Longest { name: "/bin/script".into(), ms: 120.0 }));
    }

    #[test]
    fn only_a_star_is_special_in_a_name() {
        let boot = [Boot::new().spawn(110, 1, 10, "/bin/[a]?").exit(120, 10).end_boot(200).text()];
        for (name, matches) in [("/bin/[a]?", true), ("*[a]*", true), ("/bin/[?]?", false), ("/bin/a?", false)] {
            assert_eq!(verdict(name, &boot).passed(), matches, "{name}");
        }
    }

    #[test]
    fn a_span_that_never_finished_fails_in_the_boot_where_it_did_not() {
        let boot = |more| Boot::new().span(1, [110, 120], &format!("mount path=\"/a\"{more}")).end_boot(200).text();
        let median = verdict("/a", &[boot(""), boot(" unfinished=1")]).median;
        assert_eq!(median, Err((1, Unmeasured::Unfinished { name: "/a".into() })));
    }

    #[test]
    fn lost_waits_fail_a_daemon_and_not_a_program_that_ended() {
        let boot = [boot_with_program(100).text().replacen("dropped=0", "dropped=5", 1)];
        assert!(matches!(verdict("/sbin/init", &boot).median, Err((0, Unmeasured::Loss(loss))) if loss.is_of_waits()));
        assert!(verdict("/bin/slow", &boot).passed());
    }
}
