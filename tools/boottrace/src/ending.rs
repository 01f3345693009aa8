//! How a boot ended, and what was in progress then.

use crate::text::{Nanos, as_milliseconds, duration};
use crate::timeline::Timeline;
use crate::timeline::span::{End, Kind};
use crate::timeline::threads::Name;
use crate::trace::Phase;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Clean,
    Panic,
    EmergencyRestart,
    /// It stopped without a word: a hang and a reset, a watchdog, or a loss of power.
    Reset,
    /// The trace stops before the machine did.
    Unknown,
}

#[derive(Serialize)]
pub struct InProgress {
    pub name: Name,
    pub kind: Kind,
    #[serde(rename = "ms", serialize_with = "as_milliseconds")]
    pub length: Nanos,
    pub unit: Option<Name>,
    /// Its kernel stack, if it was reported as a stall.
    pub stack: Vec<String>,
}

#[derive(Serialize)]
pub struct Ending {
    pub how: How,
    pub summary: String,
    /// The likeliest culprit first.
    pub in_progress: Vec<InProgress>,
}

impl Ending {
    pub fn of(timeline: &Timeline) -> Self {
        let stages: Vec<_> =
            timeline.markers.iter().filter(|marker| marker.is_stage).map(|marker| marker.text.as_str()).collect();
        let action =
            stages.iter().find(|stage| ["reboot", "halt", "poweroff", "kexec"].contains(stage)).unwrap_or(&"shutdown");
        let length = timeline
            .final_shutdown()
            .map(|shutdown| shutdown.length())
            .filter(|&length| length > crate::text::MILLISECOND || stages.len() > 1);
        let when = match length {
            Some(length) => format!("{} into its {action}", duration(length)),
            None if timeline.boot.is_some_and(|boot| !boot.complete) => {
                format!("{} into its boot", duration(timeline.now))
            }
            None => format!("after running for at least {}", duration(timeline.now)),
        };
        let (how, summary) = match (stages.last().copied(), length) {
            (Some("kernel stops"), _) => {
                (How::Clean, format!("a clean {action}, which took {}", duration(length.unwrap_or(0))))
            }
            (Some("emergency restart"), _) => (How::EmergencyRestart, format!("an emergency restart {when}")),
            (Some(panic), _) if panic.starts_with("panic: ") => {
                (How::Panic, format!("a kernel panic {when}: {}", &panic[7..]))
            }
            _ if timeline.identity.recovered => (How::Reset, format!("a hang or a reset {when}")),
            _ if timeline.identity.source.is_some() => (How::Unknown, format!("the capture stops {when}")),
            (_, Some(length)) => (
                How::Unknown,
                format!(
                    "a shutdown, traced for {}; reserve_mem=4M:32M:boottrace would keep the rest",
                    duration(length)
                ),
            ),
            (_, None) => {
                (How::Unknown, "no shutdown was recorded; reserve_mem=4M:32M:boottrace would keep a crash".to_owned())
            }
        };
        let is_over = matches!(how, How::Panic | How::EmergencyRestart | How::Reset)
            || (how == How::Unknown && timeline.identity.source.is_some());
        Self { how, summary, in_progress: if is_over { in_progress(timeline) } else { Vec::new() } }
    }
}

fn in_progress(timeline: &Timeline) -> Vec<InProgress> {
    let last_phase = if timeline.final_shutdown().is_some() { Phase::Shutdown } else { Phase::Boot };
    let open = timeline.spans.iter().chain(&timeline.unplaced).filter(|span| {
        let is_a_thing = span.kind.is_operation()
            || (span.phase == last_phase && matches!(span.kind, Kind::Stop | Kind::Process | Kind::Marker));
        span.ending == End::Unfinished
            && is_a_thing
            && (span.end + crate::text::SECOND >= timeline.now || span.thread.is_none())
    });
    let mut found: Vec<_> = open
        .map(|span| {
            let tid = span.thread.map(|thread| timeline.threads[thread].tid);
            let stall = timeline
                .stalls
                .iter()
                .rfind(|stall| Some(stall.tid) == tid && stall.kind == span.kind && stall.time >= span.start);
            let stack = stall.map(|stall| stall.stack.clone());
            let rank = (stack.is_none(), !span.kind.is_operation() || span.kind == Kind::Stage, span.start);
            (
                rank,
                InProgress {
                    name: span.name.clone(),
                    kind: span.kind,
                    length: span.length(),
                    unit: span.unit.clone(),
                    stack: stack.unwrap_or_default(),
                },
            )
        })
        .collect();
    found.sort_by_key(|found| found.0);
    let mut found: Vec<_> = found.into_iter().map(|found| found.1).collect();
    // A console capture has the stall, and not its span.
    if let Some(stall) =
        timeline.stalls.last().filter(|stall| timeline.identity.source.is_some() && stall.time == timeline.now)
    {
        let unit = stall.unit.as_deref().map(Name::from);
        found.insert(
            0,
            InProgress {
                name: stall.name.as_str().into(),
                kind: stall.kind,
                length: stall.age,
                unit,
                stack: stall.stack.clone(),
            },
        );
    }
    found
}
