//! Limits on phases and spans, and whether boots keep to them.

use crate::compare::{Profile, profile};
use crate::timeline::Timeline;
use crate::timeline::span::Kind;
use crate::trace::Phase;
use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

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
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let time = value.as_str().and_then(|text| {
            humantime::parse_duration(text.trim()).ok().filter(|_| text.contains(char::is_alphabetic))
        });
        time.map(|time| Self(time.as_secs_f64() * 1000.0))
            .ok_or("write a time with its unit, in quotes: \"1.5s\" or \"300ms\"")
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

pub fn parse(text: &str) -> Result<Vec<Limit>> {
    let File { phases, span } = toml::from_str(text).map_err(|error| {
        let number = error.span().map_or(0, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
        // Debug formatting shows a no-break space or a stray CR for what it is.
        let line: String = text.lines().nth(number).unwrap_or_default().chars().take(60).collect();
        anyhow!("line {}: {}: {line:?}", number + 1, error.message().trim().replace('\n', "; "))
    })?;
    let phases = [
        ("boot", phases.boot),
        ("kernel", phases.kernel),
        ("initramfs", phases.initramfs),
        ("userspace", phases.userspace),
        ("shutdown", phases.shutdown),
    ];
    let phases = phases.into_iter().filter_map(|(name, max)| {
        Some(Limit {
            name: name.to_owned(),
            max: max?,
            kind: Some(Kind::Phase),
            unit: None,
            shutdown: name == "shutdown",
        })
    });
    let limits: Vec<_> = phases.chain(span).collect();
    ensure!(!limits.is_empty(), "it sets no limit; add [phases] or a [[span]]");
    Ok(limits)
}

fn glob_matches(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = text.strip_prefix(parts.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = parts.next_back() else {
        return rest.is_empty();
    };
    parts.all(|part| rest.split_once(part).map(|split| rest = split.1).is_some()) && rest.ends_with(last)
}

#[derive(Serialize)]
pub struct Verdict {
    pub name: String,
    pub kind: Option<Kind>,
    /// The median over the boots.
    pub ms: Option<f64>,
    pub limit_ms: f64,
    pub passed: bool,
    pub reason: String,
}

/// What one boot says about one limit: the longest thing that it matches, or why it cannot say.
pub type Reading = Result<(f64, String), String>;

/// A reading for each limit.
pub fn read(limits: &[Limit], timeline: &Timeline) -> Vec<Reading> {
    let [boot, shutdown] = [Phase::Boot, Phase::Shutdown].map(|phase| profile(timeline, phase).unwrap_or_default());
    limits.iter().map(|limit| limit.read(timeline, if limit.shutdown { &shutdown } else { &boot })).collect()
}

impl Limit {
    fn read(&self, timeline: &Timeline, profile: &Profile) -> Reading {
        let phase = if self.shutdown { Phase::Shutdown } else { Phase::Boot };
        let matching = profile.iter().filter(|(key, _)| {
            let in_unit =
                self.unit.as_ref().is_none_or(|unit| key.unit.as_ref().is_some_and(|own| glob_matches(unit, own)));
            self.kind.is_none_or(|kind| kind == key.kind) && in_unit && glob_matches(&self.name, &key.name)
        });
        let matching: Vec<_> = matching.collect();
        let kinds: Vec<_> = if matching.is_empty() {
            vec![self.kind]
        } else {
            matching.iter().map(|(key, _)| Some(key.kind)).collect()
        };
        if let Some(loss) = timeline.losses.iter().find(|loss| kinds.iter().any(|&kind| loss.touches(phase, kind))) {
            return Err(format!("the trace has losses that touch it: {}", loss.what));
        }
        if let Some((key, _)) = matching.iter().find(|(_, total)| total.unfinished) {
            return Err(format!("{} had not finished when the trace ends", key.name));
        }
        // A daemon's time is its time on the critical path, which needs the waits.
        let has_daemon = || {
            timeline.spans_in(phase).any(|(_, span)| {
                span.ending == crate::timeline::span::End::Daemon && glob_matches(&self.name, &span.name)
            })
        };
        if let Some(loss) = timeline
            .losses
            .iter()
            .find(|loss| loss.is_in(phase) && loss.is_of_waits())
            .filter(|_| self.kind != Some(Kind::Phase) && has_daemon())
        {
            return Err(format!("the trace has losses that touch it: {}", loss.what));
        }
        let longest = matching.into_iter().max_by(|a, b| a.1.ms.total_cmp(&b.1.ms));
        longest
            .map(|(key, total)| (total.ms, key.name.clone()))
            .ok_or_else(|| "it matches no span; `boottrace blame --all` lists their names".to_owned())
    }

    /// Judges the readings of all boots, each with the boot's name.
    pub fn judge(&self, readings: Vec<(&str, &Reading)>) -> Verdict {
        let mut verdict = Verdict {
            name: crate::text::harmless(&self.name).into(),
            kind: self.kind,
            ms: None,
            limit_ms: self.max.0,
            passed: false,
            reason: String::new(),
        };
        let boots = readings.len();
        let readings = readings.into_iter().map(|(boot, reading)| {
            reading.as_ref().map_err(|reason| if boots > 1 { format!("{boot}: {reason}") } else { reason.clone() })
        });
        match readings.collect::<Result<Vec<_>, _>>() {
            Err(reason) => verdict.reason = reason,
            Ok(mut readings) => {
                readings.sort_by(|a, b| a.0.total_cmp(&b.0));
                let (ms, name) = readings[boots / 2];
                (verdict.ms, verdict.passed) = (Some(*ms), *ms <= self.max.0);
                let which = if *name == self.name { String::new() } else { format!("{name} ") };
                let median = if boots > 1 { format!(" (the median of {boots} boots)") } else { String::new() };
                verdict.reason = format!("{which}took {ms:.1} ms{median}, and may take {} ms", self.max.0);
            }
        }
        verdict
    }
}
