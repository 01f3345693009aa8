//! One line of a log, less all that its way to the file has put in front of it.

use super::stamp::{self, Stamp};
use crate::trace::{MILLISECOND, Nanos, Record};
use std::borrow::Cow;

/// No prefix of a terminal program or a test lab is longer.
const PREFIX_MAX: usize = 96;

#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub enum Speaker {
    /// The kernel, or on a console anybody.
    #[default]
    Unnamed,
    Kernel,
    /// systemd, as PID 1.
    Manager,
    Program,
}

#[derive(Default)]
pub struct Line<'a> {
    /// Since the kernel started.
    pub time: Option<Nanos>,
    pub outer: Option<Stamp>,
    pub speaker: Speaker,
    /// Whether it came through syslog or the journal.
    pub is_relayed: bool,
    /// Whether `time` is the journal's, which for the kernel's lines may only say when they were read.
    pub has_journals_time: bool,
    /// Whether the log itself says that another boot begins here.
    pub begins_boot: bool,
    pub text: Cow<'a, str>,
    /// What the journal's fields say of a job.
    pub fact: Option<Box<Record<'static>>>,
}

/// Reads the lines of one text, which may need those before them.
pub struct Reader {
    /// A terminal program has stamped each line just as the kernel does.
    has_twin_stamps: bool,
    /// For `dmesg -H`: the sum of its deltas, until a new minute takes the place of one.
    sum: Option<Nanos>,
    pub has_lost_a_delta: bool,
    minutes: usize,
}

impl Reader {
    pub fn new(text: &str) -> Self {
        let is_twin = |line| {
            let second = |(first, rest): (Nanos, &str)| Some(first.abs_diff(stamp::of_kernel(rest.trim_start())?.0));
            // Some vendors' kernels give their own time twice.
            stamp::of_kernel(line).and_then(second).is_some_and(|apart| apart > 20 * MILLISECOND)
        };
        let stamped = || text.lines().take(2000).filter(|line| line.starts_with('['));
        let has_twin_stamps = stamped().filter(|line| is_twin(line)).count() > stamped().count() / 8;
        Self { has_twin_stamps, sum: None, has_lost_a_delta: false, minutes: 0 }
    }

    pub fn read<'a>(&mut self, text: &'a str) -> Line<'a> {
        if let Some(line) = kmsg(text).or_else(|| self.lava(text)).or_else(|| self.relative(text)) {
            return line;
        }
        let mut line =
            Line { begins_boot: text.starts_with("-- Boot ") || text.starts_with("-- Reboot"), ..Line::default() };
        let mut rest = text.trim_ascii_start();
        if self.has_twin_stamps || stamp::of_kernel(rest).is_none() {
            if let Some((stamp, after)) = stamp::of_other(rest) {
                (line.outer, rest) = (Some(stamp), line.relayed(after.trim_ascii_start()));
                if let Some((speaker, message)) = logcat(rest) {
                    (line.speaker, rest) = (speaker, without_caller(message));
                }
            }
        }
        if let Some((time, after)) =
            kernel_stamp(rest).filter(|_| line.speaker != Speaker::Program && !is_after_prompt(rest))
        {
            (line.time, rest) = (Some(time), without_caller(without_caller(after)));
            if !line.is_relayed {
                rest = line.relayed(rest);
                line.has_journals_time = line.is_relayed;
            }
        }
        if let Some(message) = rest.strip_prefix("systemd[1]: ") {
            (line.speaker, line.is_relayed, rest) = (Speaker::Manager, false, message);
        }
        Line { text: rest.trim_ascii().into(), ..line }
    }

    /// `- {"dt": "DATE", "lvl": "target", "msg": "LINE"}`
    fn lava(&mut self, text: &str) -> Option<Line<'static>> {
        #[derive(serde::Deserialize)]
        struct Entry {
            dt: String,
            lvl: String,
            msg: String,
        }
        let entry = text.strip_prefix("- ").filter(|entry| entry.starts_with("{\"dt\""))?;
        let entry = serde_json::from_str::<Entry>(entry).ok().filter(|entry| entry.lvl == "target");
        let Some(Entry { dt, msg, .. }) = entry else {
            return Some(Line { speaker: Speaker::Program, ..Line::default() });
        };
        let line = self.read(&msg);
        Some(Line { outer: stamp::of_other(&dt).map(|found| found.0), text: line.text.into_owned().into(), ..line })
    }

    /// `[Jan 2 10:00]` at each new minute, and `[  +0.000123]` otherwise.
    fn relative<'a>(&mut self, text: &'a str) -> Option<Line<'a>> {
        let (inside, rest) = (text.strip_prefix('[')?.get(..11)?, text.get(12..)?.strip_prefix(']')?);
        match inside.trim_start().strip_prefix('+') {
            Some(delta) => {
                let delta = stamp::seconds(delta)?.0.time;
                self.sum = (!self.has_lost_a_delta).then(|| self.sum.unwrap_or(0) + delta);
            }
            None if inside.starts_with(char::is_alphabetic) && inside.as_bytes()[8] == b':' => {
                self.minutes += 1;
                self.has_lost_a_delta |= self.minutes > 1 || self.sum.is_some();
                self.sum = (!self.has_lost_a_delta).then_some(0);
            }
            None => return None,
        }
        Some(Line {
            outer: self.sum.map(|time| Stamp { time, step: 1000, is_of_day: false }),
            text: rest.trim_ascii().into(),
            ..Line::default()
        })
    }
}

impl Line<'_> {
    /// Takes off `HOST kernel: ` or `HOST PROGRAM[PID]: `.
    fn relayed<'a>(&mut self, text: &'a str) -> &'a str {
        let head = || {
            let (host, rest) = text.split_once(' ')?;
            let (mut name, mut message) = rest.split_once(' ')?;
            // BusyBox and OpenWrt give the facility and the level too.
            if name.starts_with("kern.") {
                (name, message) = message.split_once(' ')?;
            }
            let speaker = match name {
                _ if host.ends_with([':', ']']) => return None,
                "kernel:" => Speaker::Kernel,
                "systemd[1]:" => Speaker::Manager,
                _ if name.ends_with("]:") && name.starts_with(|c: char| c != '[') => Speaker::Program,
                _ => return None,
            };
            Some((speaker, if speaker == Speaker::Program { rest } else { message }))
        };
        head().map_or(text, |(speaker, message)| {
            (self.speaker, self.is_relayed) = (speaker, true);
            message
        })
    }
}

/// `LEVEL,SEQUENCE,MICROSECONDS,FLAGS;TEXT`
fn kmsg(text: &str) -> Option<Line<'_>> {
    text.bytes().take(4).position(|byte| byte == b',').filter(|_| text.starts_with(|c: char| c.is_ascii_digit()))?;
    let (head, message) = text.split_once(';')?;
    let mut numbers = head.split(',').map(|number| number.parse::<Nanos>().ok().filter(|&number| number < 1 << 50));
    let (_, _, micros) = (numbers.next()??, numbers.next()??, numbers.next()??);
    let (speaker, message) =
        message.strip_prefix("systemd[1]: ").map_or((Speaker::Kernel, message), |rest| (Speaker::Manager, rest));
    Some(Line { time: Some(micros * 1000), speaker, text: message.trim_ascii().into(), ..Line::default() })
}

/// What follows `PID TID LEVEL TAG: `. The kernel's lines have no tag, or else no process.
fn logcat(text: &str) -> Option<(Speaker, &str)> {
    let after_number =
        |text| str::trim_ascii_start(text).split_once(' ').filter(|split| split.0.parse::<u32>().is_ok());
    let (pid, rest) = after_number(text)?;
    let (_, rest) = after_number(rest)?.1.split_once(' ').filter(|split| "VDIWEF".contains(split.0))?;
    let untagged = rest.trim_ascii_start().strip_prefix(": ");
    Some((if untagged.is_some() || pid == "0" { Speaker::Kernel } else { Speaker::Program }, untagged.unwrap_or(rest)))
}

/// A prompt has no line end, so the kernel's next line follows it.
fn is_after_prompt(text: &str) -> bool {
    !text.starts_with('[') && text.split('[').next().is_some_and(|before| before.ends_with("login: "))
}

fn kernel_stamp(text: &str) -> Option<(Nanos, &str)> {
    let start = &text.as_bytes()[..text.len().min(PREFIX_MAX)];
    memchr::memchr_iter(b'[', start).find_map(|at| stamp::of_kernel(&text[at..]))
}

/// Takes off `[    T1]`, or a vendor's `[0:  swapper/0:  1]` or `<0>.(0)[1:swapper/0]` or `[20180812_18:09:33.385314]@1`.
fn without_caller(text: &str) -> &str {
    let text = text.trim_ascii_start();
    let is_caller = |caller: &str| {
        let first = caller.trim_start_matches(['[', '<', '(', '.', '-', ' ', 'T', 'C']);
        caller.len() < 48 && first.starts_with(|c: char| c.is_ascii_digit())
    };
    let split = text.starts_with(['[', '<', '(', '.', '-']).then(|| text.split_once(']')).flatten();
    let Some((_, rest)) = split.filter(|split| is_caller(split.0)) else {
        return text;
    };
    let after_cpu = rest.strip_prefix('@').map(|cpu| cpu.trim_start_matches(|c: char| c.is_ascii_digit()));
    after_cpu.unwrap_or(rest).trim_ascii_start()
}
