//! Puts the lines of one boot on the kernel's clock.

use super::importer::Error;
use super::job_messages::Startup;
use super::line::{Line, Speaker};
use crate::trace::{MILLISECOND, Nanos, SECOND};

/// An early 2.6 kernel's clock starts at weeks, and a guest's may start at its host's time.
const ORIGIN_MIN: Nanos = 1000 * SECOND;
/// With fewer times, that all are multiples of something says nothing.
const TIMES_MIN: usize = 10;
/// systemd's lines can come this much before or after where its own account puts them.
const SLACK: Nanos = 3 * SECOND;
/// No boot is silent for so long. The clock was set.
const LEAP: Nanos = 50 * 60 * SECOND;

pub struct Clock {
    /// The kernel's start on its own clock.
    origin: Nanos,
    /// The same on the other.
    zero: Option<i64>,
    /// Whether the journal gives the kernel's lines the time at which it read them.
    pub is_late: bool,
    /// That of the kernel's lines, and that of systemd's. Each is 0 if it is finer than a millisecond.
    pub step: Nanos,
    pub job_step: Nanos,
    /// Whether syslog or the journal has all of the lines, so that those without a speaker are programs'.
    pub is_relayed: bool,
}

pub fn is_first(line: &Line<'_>) -> bool {
    let is_at_start = |(before, release): (&str, &str)| {
        !before.contains(char::is_lowercase) && release.starts_with(|c: char| c.is_ascii_digit())
    };
    const WORDS: &str = "Linux version ";
    line.text.contains(WORDS)
        && line.speaker != Speaker::Program
        && line.text.split_once(WORDS).is_some_and(is_at_start)
}

fn divisor(a: Nanos, b: Nanos) -> Nanos {
    if b == 0 { a } else { divisor(b, a % b) }
}

impl Clock {
    pub fn of(lines: &[Line<'_>], startup: Option<(usize, Startup)>) -> Result<Self, Error> {
        let first = lines.iter().find(|line| is_first(line));
        let relayed = lines.iter().filter(|line| line.is_relayed && line.speaker != Speaker::Program).take(3).count();
        let is_relayed = relayed == 3 || first.is_some_and(|first| first.is_relayed) || relayed * 2 > lines.len();
        let is_late = first.is_some_and(|first| first.has_journals_time && first.time > Some(MILLISECOND));
        let origin = first.and_then(|first| first.time).filter(|&time| time > ORIGIN_MIN && !is_late).unwrap_or(0);
        let mut clock = Self { origin, zero: None, is_late, step: 0, job_step: 0, is_relayed };

        let outer = |line: &Line<'_>| Some(line.outer?.time as i64);
        let by_account = startup.and_then(|(at, startup)| Some(outer(&lines[at])? - startup.end() as i64));
        // A line may reach the file late, but never early.
        let boot = &lines[..startup.map_or(lines.len(), |(at, _)| at)];
        let by_kernel =
            || boot.iter().filter_map(|line| Some(outer(line)? - line.time?.saturating_sub(origin) as i64)).min();
        // The kernel's first line, or the loader's last.
        let handed_over = boot.iter().position(|line| line.text.starts_with("Starting kernel"));
        let by_loader = || boot[..=handed_over?].iter().rev().find_map(outer);
        let by_first_line = || {
            first
                .and_then(outer)
                .or_else(by_loader)
                .or_else(|| outer(lines.iter().find(|line| line.is_relayed && is_relayed)?))
        };
        clock.zero = by_account.filter(|_| is_relayed).or_else(by_kernel).or_else(by_first_line);

        if let Some((zero, (at, startup))) = by_account.zip(startup).filter(|_| is_relayed) {
            let own = lines[..at].iter().filter(|line| line.speaker == Speaker::Manager && line.time.is_none());
            let earliest = own.filter_map(outer).min().unwrap_or(i64::MAX);
            if earliest < zero + startup.kernel as i64 - SLACK as i64 {
                return Err(Error::ClockWasSet);
            }
        }
        clock.step = clock.step_of(boot, |line| clock.is_the_kernels(line));
        clock.job_step = clock.step_of(lines, |line| line.speaker == Speaker::Manager && line.is_relayed);
        Ok(clock)
    }

    fn step_of(&self, lines: &[Line<'_>], is_wanted: impl Fn(&Line<'_>) -> bool) -> Nanos {
        let lines = lines.iter().filter(|line| is_wanted(line) && self.time(line).is_some()).take(1000);
        let outer =
            lines.clone().filter(|line| line.time.is_none()).find_map(|line| line.outer).map_or(0, |stamp| stamp.step);
        let mut times: Vec<_> = lines.filter_map(|line| line.time).collect();
        times.dedup();
        let own = if times.len() < TIMES_MIN { 0 } else { times.into_iter().fold(0, divisor) };
        Some(own.max(outer)).filter(|&step| step >= MILLISECOND).unwrap_or(0)
    }

    pub fn is_the_kernels(&self, line: &Line<'_>) -> bool {
        line.speaker == Speaker::Kernel || (line.speaker == Speaker::Unnamed && !self.is_relayed)
    }

    pub fn time(&self, line: &Line<'_>) -> Option<Nanos> {
        if line.speaker == Speaker::Kernel && line.is_relayed && (self.is_late || line.time.is_none()) {
            return None;
        }
        let by_outer = || (line.outer?.time as i64).checked_sub(self.zero?)?.try_into().ok();
        line.time.map(|time| time.saturating_sub(self.origin)).or_else(by_outer)
    }

    /// How long before the kernel's start a line came.
    pub fn lead(&self, line: &Line<'_>) -> Option<Nanos> {
        (self.zero? - line.outer?.time as i64).try_into().ok()
    }

    /// Whether the other clock was set between two lines that have only that.
    pub fn leaps(&self, lines: &[Line<'_>]) -> bool {
        let times = lines
            .iter()
            .filter(|line| line.time.is_none() && line.speaker != Speaker::Program)
            .filter_map(|line| self.time(line));
        times.clone().zip(times.skip(1)).any(|(before, after)| after > before + LEAP)
    }
}
