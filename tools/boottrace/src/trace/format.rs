//! Reads and writes a trace's text.

use super::event::word;
use super::fields::{Fields, number};
use super::header::{NothingRecovered, Table};
use super::phase::Phase;
use super::record::EventKind;
use super::store::{Line, Trace};
use std::io::{self, Write};

pub const SIGNATURE: &str = "boottrace-events ";
const VERSION: u64 = 1;

#[derive(Debug)]
pub enum Error {
    NewerFormat { version: u64, newest_known: u64 },
    DamagedSignature,
}

impl Trace {
    /// Reads the trace whose signature is at `text[start..]`.
    pub fn parse(text: String, start: usize) -> Result<Self, Error> {
        let mut trace = Self { cut: true, ..Self::default() };
        let mut lines = text[start..].split_inclusive('\n');
        let first = lines.next().unwrap_or_default();
        match first.strip_prefix(SIGNATURE).and_then(|version| number(version.trim())) {
            Some(1..=VERSION) => {}
            Some(version @ 2..) => return Err(Error::NewerFormat { version, newest_known: VERSION }),
            _ => return Err(Error::DamagedSignature),
        }
        let mut end = start + first.len();
        for whole in lines {
            let line = whole.trim_ascii_end();
            let line_end = end + line.len();
            end += whole.len();
            if !line.contains('=') {
                trace.cut = line.split_ascii_whitespace().next_back() != Some("end");
                if !trace.cut || line.contains(SIGNATURE) {
                    break;
                }
            }
            // A terminal program may have put a few words of its own first.
            let starts = std::iter::once(0).chain(line.match_indices([' ', '\t', ']']).map(|found| found.0 + 1));
            let understood = whole.ends_with('\n')
                && starts.take(32).any(|start| trace.read_line(&line[start..], line_end).is_some());
            trace.unreadable_lines += usize::from(!understood && !line.is_empty() && whole.ends_with('\n'));
        }
        trace.text = text;
        trace.sort();
        Ok(trace)
    }

    fn read_line(&mut self, line: &str, line_end: usize) -> Option<()> {
        let (first, rest) = word(line)?;
        let fields = Fields(rest);
        match first {
            "info" => self.info.extend(fields.map(|(key, value)| (key.to_owned(), value.to_owned()))),
            "table" => {
                fields.raw("overwritten")?;
                let [used, size, dropped, overwritten] =
                    ["used", "size", "dropped", "overwritten"].map(|key| fields.number(key));
                self.tables.insert(fields.text("name"), Table { used, size, dropped, overwritten });
            }
            "missed" => _ = self.missed.insert(fields.text("hook"), fields.number("count")),
            "skipped" => self.skipped.push(fields.text("hook")),
            "nothing" => self.nothing_recovered = Some(NothingRecovered::parse(line)?),
            _ => {
                let time = number(first)?;
                let (phase, rest) = word(rest)?;
                let (cpu, rest) = word(rest)?;
                let (tid, rest) = word(rest)?;
                let (phase, cpu, tid) = (Phase::named(phase)?, cpu.parse().ok()?, tid.parse().ok()?);
                let kind = EventKind::named(word(rest)?.0);
                let text = is_whole(kind, rest).then(|| line_end - rest.len()..line_end)?;
                self.lines.push(Line { time, phase, cpu, tid, kind, text });
            }
        }
        Some(())
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{SIGNATURE}{VERSION}")?;
        for (key, value) in &self.info {
            writeln!(out, "info {key}=\"{value}\"")?;
        }
        for (name, Table { used, size, dropped, overwritten }) in &self.tables {
            writeln!(out, "table name={name} used={used} size={size} dropped={dropped} overwritten={overwritten}")?;
        }
        self.missed.iter().try_for_each(|(hook, count)| writeln!(out, "missed hook=\"{hook}\" count={count}"))?;
        self.skipped.iter().try_for_each(|hook| writeln!(out, "skipped hook=\"{hook}\""))?;
        self.events().try_for_each(|event| writeln!(out, "{event}"))?;
        if self.cut { Ok(()) } else { writeln!(out, "end") }
    }
}

/// Whether an event's line has been spared by whatever cuts lines, as far as that can be told.
fn is_whole(kind: EventKind, text: &str) -> bool {
    if kind == EventKind::Wait {
        return text.contains(" queued_ns=") && !text.ends_with('=');
    }
    let last_field = text.rsplit_once(' ').map_or("", |split| split.1);
    memchr::memchr_iter(b'"', text.as_bytes()).count() % 2 == 0
        && (text.ends_with('"') || last_field.trim_end_matches('=').contains('='))
}
