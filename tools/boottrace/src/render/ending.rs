//! How a boot ended, in words.

use super::recovery::{RESERVATION, cause};
use super::stuck;
use super::text::duration;
use crate::analysis::findings::ending::{Ending, How, When};
use crate::analysis::findings::{Finding, stuck::Stuck};
use crate::system::history::DIRECTORY;
use crate::trace::record::Action;
use serde::Serialize;
use std::io::{self, Write};

fn action(action: Option<Action>) -> &'static str {
    action.map_or("shutdown", Action::label)
}

fn moment(when: When) -> String {
    match when {
        When::IntoShutdown(length, asked) => format!("{} into its {}", duration(length), action(asked)),
        When::IntoBoot(length) => format!("{} into its boot", duration(length)),
        When::Running(length) => format!("after running for at least {}", duration(length)),
    }
}

/// What it ended in, or else what is known.
fn event(how: &How) -> String {
    match how {
        How::Clean { action: asked, .. } => format!("a clean {}", action(*asked)),
        How::Panic { when, message } => format!("a kernel panic {}: {message}", moment(*when)),
        How::EmergencyRestart(when) => format!("an emergency restart {}", moment(*when)),
        How::Reset(when) => format!("a hang or a reset {}", moment(*when)),
        How::ShutdownBegan(_) | How::LoggedShutdown(_) => "a shutdown".to_owned(),
        How::CaptureStops(when) => format!("the capture stops {}", moment(*when)),
        How::BootUnfinished(length) => {
            format!("it was still booting at its last save, {} in, so it was probably reset", duration(*length))
        }
        How::EmergencyMode(length) => format!("emergency mode, {} into its boot", duration(*length)),
        How::Unrecorded => "no shutdown was recorded".to_owned(),
    }
}

/// The words after "it ended in", if it is known to have ended in something.
pub fn ended_in(how: &How) -> Option<String> {
    (!matches!(how, How::CaptureStops(_) | How::BootUnfinished(_) | How::Unrecorded)).then(|| event(how))
}

/// The event, with its length.
pub fn brief(how: &How) -> String {
    match how {
        How::Clean { length, .. } => format!("{}, which took {}", event(how), duration(*length)),
        How::LoggedShutdown(length) => format!("{}, logged for {}", event(how), duration(*length)),
        How::ShutdownBegan(length) => format!("{}, traced for {}", event(how), duration(*length)),
        _ => event(how),
    }
}

/// The same, with why the rest is missing.
fn summary(Ending { how, unrecovered, is_saved_before_unmounts, .. }: &Ending) -> String {
    let (known, rest) = match how {
        How::ShutdownBegan(_) if *is_saved_before_unmounts => {
            (format!("{} and saved before the unmounts, which take {DIRECTORY}", brief(how)), "those and the drivers")
        }
        How::ShutdownBegan(_) | How::BootUnfinished(_) => (brief(how), "the rest"),
        How::Unrecorded => (brief(how), "a crash"),
        _ => return brief(how),
    };
    match *unrecovered {
        None => format!("{known}; {RESERVATION} would keep {rest}"),
        Some(why) => format!("{known}; nothing recovered: {}", cause(why)),
    }
}

/// `frames` is how much of the likeliest culprit's stack to show.
pub fn write(out: &mut dyn Write, subject: &str, ending: &Ending, frames: usize) -> io::Result<()> {
    let link = if ended_in(&ending.how).is_some() { " in" } else { ":" };
    writeln!(out, "{subject} ended{link} {}.", summary(ending))?;
    let pid = |open: &Finding<Stuck>| open.what.holder.as_ref().map(|holder| holder.pid);
    for (index, open) in ending.in_progress.iter().take(3).enumerate() {
        if pid(open).is_some() && ending.in_progress[..index].iter().any(|inner| pid(inner) == pid(open)) {
            writeln!(out, "  In progress for {}", stuck::line(&open.what, None))?;
            continue;
        }
        stuck::write(out, "In progress for ", open, if index == 0 { frames } else { 0 })?;
    }
    Ok(())
}

#[derive(Serialize)]
pub struct Json<'a> {
    how: &'static str,
    summary: String,
    in_progress: Vec<stuck::Json<'a>>,
}

pub fn json(ending: &Ending) -> Json<'_> {
    let how = match ending.how {
        How::Clean { .. } => "clean",
        How::Panic { .. } => "panic",
        How::EmergencyRestart(_) => "emergency_restart",
        How::Reset(_) => "reset",
        How::EmergencyMode(_) => "emergency_mode",
        How::LoggedShutdown(_) => "shutdown",
        How::CaptureStops(_) | How::ShutdownBegan(_) | How::BootUnfinished(_) | How::Unrecorded => "unknown",
    };
    Json { how, summary: summary(ending), in_progress: ending.in_progress.iter().map(stuck::json).collect() }
}
