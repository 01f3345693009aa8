//! The text of tracefs's `trace` files.

use crate::trace::{Nanos, SECOND, fields::number};
use std::str::FromStr;

pub struct Buffer<'a> {
    text: &'a str,
    pub overwritten: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Task,
    SoftInterrupt,
    HardInterrupt,
}

/// `TASK-TID [CPU] FLAGS SECONDS: EVENT: TEXT`
pub struct Line<'a> {
    pub tid: u32,
    pub cpu: u32,
    pub context: Context,
    pub time: Nanos,
    pub event: &'a str,
    pub text: &'a str,
}

impl<'a> Buffer<'a> {
    /// Those of a text that has one file after another.
    pub fn all(text: &'a str) -> impl Iterator<Item = Self> {
        text.split("# entries-in-buffer/entries-written: ").skip(1).map(|text| {
            let counts = text.split(' ').next().and_then(|counts| counts.split_once('/'));
            let lost = counts.and_then(|(kept, written)| number(written)?.checked_sub(number(kept)?));
            Self { text, overwritten: lost.unwrap_or(0) }
        })
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'a>> + use<'a> {
        self.text.lines().filter_map(Line::parse)
    }
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        // A task's name may hold anything, but the kernel pads it to this width.
        let mut words = line.get(16..)?.strip_prefix('-')?.splitn(2, ": ");
        let mut head = words.next()?.split_ascii_whitespace();
        let (event, text) = words.next()?.split_once(": ")?;
        let (tid, (seconds, micros)) = (head.next()?.parse().ok()?, head.next_back()?.split_once('.')?);
        let context = match head.next_back()?.as_bytes().get(2)? {
            b'.' => Context::Task,
            b's' => Context::SoftInterrupt,
            _ => Context::HardInterrupt,
        };
        let cpu = head.next_back()?.trim_matches(['[', ']']).parse().ok()?;
        let time = number(seconds)?.checked_mul(SECOND)?.checked_add(number(micros)?.checked_mul(1000)?)?;
        Some(Self { tid, cpu, context, time, event, text })
    }

    /// What follows the first `start`, up to the last `end`. It suits a name, which may have spaces.
    pub fn between(&self, start: &str, end: &str) -> Option<&'a str> {
        Some(self.text.split_once(start)?.1.rsplit_once(end)?.0)
    }

    /// The value of the last field of that name, which has no spaces.
    pub fn word(&self, key: &str) -> Option<&'a str> {
        self.text.rsplit(' ').find_map(|field| field.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Option<T> {
        self.word(key)?.parse().ok()
    }
}
