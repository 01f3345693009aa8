//! How a boot ended, and what was in progress then.

use super::finding::{Certainty, Evidence, Finding};
use super::stuck::{self, Stuck};
use crate::timeline::{Identity, Timeline};
use crate::trace::record::{Action, Stage};
use crate::trace::{Kind, MILLISECOND, Nanos, Phase, Unrecovered};

#[derive(Clone, PartialEq, Debug)]
pub enum How {
    Clean {
        action: Option<Action>,
        length: Nanos,
    },
    Panic {
        when: When,
        message: String,
    },
    EmergencyRestart(When),
    /// It stopped without a word: a hang and a reset, a watchdog, or a loss of power.
    Reset(When),
    /// An imported trace stops before the machine did.
    CaptureStops(When),
    /// A log has a shutdown of this length, up to where such a log always ends.
    LoggedShutdown(Nanos),
    /// The trace was saved this long into a shutdown, and nothing kept the rest.
    ShutdownBegan(Nanos),
    /// The trace was saved this long into a boot that had not finished, and never again.
    BootUnfinished(Nanos),
    /// The boot fell into emergency mode this long in, and never left it.
    EmergencyMode(Nanos),
    Unrecorded,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum When {
    IntoBoot(Nanos),
    IntoShutdown(Nanos, Option<Action>),
    /// After running for at least this long.
    Running(Nanos),
}

pub struct Ending {
    pub how: How,
    /// Empty unless the machine stopped in the middle of something.
    pub in_progress: Vec<Finding<Stuck>>,
    /// Why reserved memory did not keep the rest, if the next boot found out.
    pub unrecovered: Option<Unrecovered>,
    pub is_saved_before_unmounts: bool,
}

pub fn find(timeline: &Timeline) -> Finding<Ending> {
    let stages: Vec<_> =
        timeline.markers.iter().enumerate().filter_map(|(index, marker)| Some((index, marker.stage()?))).collect();
    let action = stages.iter().find_map(|stage| if let Stage::Began(action) = stage.1 { Some(action) } else { None });
    let length = timeline
        .final_shutdown()
        .map(|shutdown| shutdown.length())
        .filter(|&length| length > MILLISECOND || stages.len() > 1);
    let when = match length {
        Some(length) => When::IntoShutdown(length, action),
        None if timeline.boot.is_some_and(|boot| !boot.complete && !boot.timed_out) => When::IntoBoot(timeline.now),
        None => When::Running(timeline.now),
    };
    let last = stages.last().filter(|(_, stage)| stage.is_last());
    let (how, certainty) = match last.map(|last| last.1) {
        Some(Stage::KernelStops) => (How::Clean { action, length: length.unwrap_or(0) }, Certainty::Recorded),
        Some(Stage::EmergencyRestart) => (How::EmergencyRestart(when), Certainty::Recorded),
        Some(Stage::Panic(message)) => (How::Panic { when, message: message.to_owned() }, Certainty::Recorded),
        _ if timeline.identity.recovered => (How::Reset(when), Certainty::Inferred),
        _ if timeline.final_shutdown().is_some_and(|shutdown| shutdown.complete) => {
            (How::LoggedShutdown(length.unwrap_or(0)), Certainty::Recorded)
        }
        _ if timeline.identity.source.is_some() => (How::CaptureStops(when), Certainty::Unknown),
        _ if matches!(when, When::IntoBoot(_)) => (How::BootUnfinished(timeline.now), Certainty::Unknown),
        _ => (length.map_or(How::Unrecorded, How::ShutdownBegan), Certainty::Unknown),
    };
    let is_orderly =
        matches!(how, How::Clean { .. } | How::ShutdownBegan(_) | How::BootUnfinished(_) | How::Unrecorded);
    let (how, certainty) = match timeline.boot.filter(|_| stayed_in_emergency(timeline)) {
        Some(boot) if is_orderly || matches!(how, How::Reset(When::Running(_))) => {
            (How::EmergencyMode(boot.length()), Certainty::Recorded)
        }
        _ => (how, certainty),
    };
    let in_progress = match how {
        How::Clean { .. } | How::LoggedShutdown(_) | How::EmergencyMode(_) | How::Unrecorded => Vec::new(),
        How::ShutdownBegan(_) => stuck::outstanding(timeline, Phase::Shutdown),
        _ => stuck::in_progress(timeline).into_iter().filter(|open| was_seen_last(timeline, &open.what)).collect(),
    };
    let evidence = last.map_or(Evidence::SilenceFrom(timeline.now), |last| Evidence::Marker(last.0));
    let Identity { unrecovered, is_saved_before_unmounts, .. } = timeline.identity;
    Finding::new(Ending { how, in_progress, unrecovered, is_saved_before_unmounts }, certainty, [evidence])
}

/// A job or a process that was there at the last save may have ended long before the console fell silent.
fn was_seen_last(timeline: &Timeline, open: &Stuck) -> bool {
    let stalled_since = |saved| timeline.stalls.iter().any(|stall| stall.time > saved && stall.name == open.name);
    !matches!(open.kind, Kind::Unit | Kind::Process) || timeline.identity.console_from.is_none_or(stalled_since)
}

/// Someone may have mended the fault and let the boot go on, which systemd's unit then marks.
fn stayed_in_emergency(timeline: &Timeline) -> bool {
    let went_on = || timeline.markers.iter().any(|marker| marker.phase == Phase::Run && marker.process == "systemd");
    timeline.is_in_emergency() && !went_on()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::{Boot, timeline_of};

    /// A poweroff with an unmount open 500 ms into it, when `last` happens.
    fn ending(last: &str, info: &str) -> Finding<Ending> {
        let mut boot = Boot::new();
        boot.end_boot(200).shut_down(1000).at(1100, 1, "stage text=poweroff");
        boot.span(1, [1200, 1500], "unmount path=/a unfinished=1").at(1500, 1, last);
        find(&timeline_of(boot.text().replacen("info ", &format!("info {info} "), 1)))
    }

    const WHEN: When = When::IntoShutdown(500 * MILLISECOND, Some(Action::Poweroff));

    #[test]
    fn a_clean_ending_has_no_suspects() {
        let Ending { how, in_progress, .. } = ending("stage text=\"kernel stops\"", "").what;
        assert_eq!(
            (how, in_progress.len()),
            (How::Clean { action: Some(Action::Poweroff), length: 500 * MILLISECOND }, 0)
        );
    }

    #[test]
    fn a_panic_is_recorded_with_all_of_its_message_and_what_was_open() {
        let found = ending("stage text=\"panic: a, b; c\"", "");
        assert_eq!(found.what.how, How::Panic { when: WHEN, message: "a, b; c".into() });
        assert_eq!((found.certainty, &found.evidence[..]), (Certainty::Recorded, &[Evidence::Marker(1)][..]));
        assert_eq!(&*found.what.in_progress[0].what.name, "/a");
    }

    #[test]
    fn silence_is_a_reset_only_if_reserved_memory_would_have_kept_more() {
        let (recovered, saved) = (ending("marker text=last", "recovered=1"), ending("marker text=last", ""));
        assert_eq!((recovered.what.how, recovered.certainty), (How::Reset(WHEN), Certainty::Inferred));
        assert_eq!(recovered.evidence, [Evidence::SilenceFrom(1500 * MILLISECOND)]);
        assert_eq!((saved.what.how, saved.certainty), (How::ShutdownBegan(500 * MILLISECOND), Certainty::Unknown));
    }

    #[test]
    fn a_soft_reboot_is_no_ending() {
        let mut boot = Boot::new();
        boot.end_boot(200).shut_down(1000).at(1100, 1, "init_exec path=/sbin/init").resume(1200);
        assert_eq!(find(&boot.timeline()).what.how, How::Unrecorded);
    }
}
