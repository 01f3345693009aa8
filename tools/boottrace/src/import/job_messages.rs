//! What systemd says of its jobs and its start-up in words.

use super::stamp;
use crate::trace::record::{JobEnd, JobStart, UnitFailed, UnitRestart};
use crate::trace::{Nanos, Record, SECOND};

/// How a message begins, the job's action, and its result if it has ended. The first that fits is taken.
const OPENINGS: [(&str, &str, &str); 29] = [
    ("Starting ", "start", ""),
    ("Mounting ", "start", ""),
    ("Activating swap ", "start", ""),
    ("Expecting device ", "start", ""),
    ("Stopping ", "stop", ""),
    ("Unmounting ", "stop", ""),
    ("Deactivating swap ", "stop", ""),
    ("Started ", "start", "done"),
    ("Finished ", "start", "done"),
    ("Mounted ", "start", "done"),
    ("Activated swap ", "start", "done"),
    ("Found device ", "start", "done"),
    ("Reached target ", "start", "done"),
    ("Listening on ", "start", "done"),
    ("Created slice ", "start", "done"),
    ("Set up automount ", "start", "done"),
    ("Failed to start ", "start", "failed"),
    ("Failed to mount ", "start", "failed"),
    ("Failed to activate swap ", "start", "failed"),
    ("Timed out waiting for device ", "start", "timeout"),
    ("Timed out starting ", "start", "timeout"),
    ("Timed out mounting ", "start", "timeout"),
    ("Dependency failed for ", "start", "dependency"),
    ("Stopped target ", "stop", "done"),
    ("Stopped ", "stop", "done"),
    ("Unmounted ", "stop", "done"),
    ("Deactivated swap ", "stop", "done"),
    ("Failed unmounting ", "stop", "failed"),
    ("Timed out stopping ", "stop", "timeout"),
];
const TYPES: [&str; 11] =
    ["service", "mount", "target", "socket", "device", "swap", "scope", "slice", "timer", "path", "automount"];

pub fn is_unit(name: &str) -> bool {
    !name.contains(' ') && name.rsplit_once('.').is_some_and(|(_, sort)| TYPES.contains(&sort))
}

/// Before version 250 a job's message has only the unit's description, which then stands for its name.
pub fn fact(message: &str) -> Option<Record<'_>> {
    if let Some((unit, event)) = message.split_once(": ").filter(|split| is_unit(split.0)) {
        return of_unit(unit, event);
    }
    let (rest, action, result) = OPENINGS
        .iter()
        .find_map(|&(opening, action, result)| Some((message.strip_prefix(opening)?, action, result)))?;
    let subject = rest.strip_suffix("...").or(rest.strip_suffix('.'))?;
    let unit = subject.split_once(" - ").map(|split| split.0).filter(|name| is_unit(name)).unwrap_or(subject).into();
    match result {
        "" => Some(Record::JobStart(JobStart { unit, action: action.into() })),
        _ => Some(Record::JobEnd(JobEnd { unit, action: action.into(), result: result.into() })),
    }
}

fn of_unit<'a>(unit: &'a str, event: &'a str) -> Option<Record<'a>> {
    if event.starts_with("Scheduled restart job") {
        return Some(Record::UnitRestart(UnitRestart { unit: unit.into() }));
    }
    let result = event.strip_prefix("Failed with result '").and_then(|rest| rest.strip_suffix("'."));
    let result = result.or(is_time_out(event).then_some("timeout"))?;
    Some(Record::UnitFailed(UnitFailed { unit: unit.into(), result: result.into() }))
}

fn is_time_out(event: &str) -> bool {
    event.contains("timed out. Killing") || event.contains("timed out. Terminating")
}

/// `1min 2.345s` or `300ms`.
pub fn length(text: &str) -> Option<Nanos> {
    let mut parts = text.split_ascii_whitespace().peekable();
    parts.peek()?;
    parts.try_fold(0, |sum: Nanos, part| {
        let (number, unit) = stamp::seconds(part)?;
        let units = [("us", 1, 1_000_000), ("µs", 1, 1_000_000), ("μs", 1, 1_000_000), ("ms", 1, 1000), ("s", 1, 1)];
        let mut units = units.into_iter().chain([("min", 60, 1), ("h", 3600, 1), ("d", 86_400, 1)]);
        let (_, times, per) = units.find(|known| known.0 == unit)?;
        sum.checked_add(number.time.checked_mul(times)? / per).filter(|&sum| sum < SECOND << 28)
    })
}

/// `Startup finished in 4s (firmware) + 2s (loader) + 2.5s (kernel) + 1s (initrd) + 20s (userspace) = 29.5s.`
#[derive(Clone, Copy, Default)]
pub struct Startup {
    pub firmware: Option<Nanos>,
    pub loader: Option<Nanos>,
    pub kernel: Nanos,
    pub initrd: Nanos,
    pub userspace: Nanos,
}

impl Startup {
    pub fn parse(message: &str) -> Option<Self> {
        let parts = message.strip_prefix("Startup finished in ")?.split(" = ").next()?;
        let part = |name| parts.split(" + ").find_map(|part| length(part.trim_end().strip_suffix(name)?));
        Some(Self {
            firmware: part("(firmware)"),
            loader: part("(loader)"),
            kernel: part("(kernel)")?,
            initrd: part("(initrd)").unwrap_or(0),
            userspace: part("(userspace)")?,
        })
    }

    pub fn end(self) -> Nanos {
        self.kernel + self.initrd + self.userspace
    }
}
