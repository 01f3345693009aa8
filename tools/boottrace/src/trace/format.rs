//! Reads and writes a trace's text.

use super::event::{Body, Event, word};
use super::fields::{Fields, leading_number, number};
use super::header::{Info, Source, Table, Thinning};
use super::phase::Phase;
use super::record::{EventKind, Wait};
use super::recovery::NothingRecovered;
use super::store::Trace;
use super::time::Nanos;
use std::io::{self, BufWriter, Write};

pub const SIGNATURE: &str = "boottrace-events ";
const VERSION: u64 = 1;
const WRITE_SIZE: usize = 64 << 10;

#[derive(Debug)]
pub enum Error {
    NewerFormat { version: u64, newest_known: u64 },
    DamagedSignature,
}

/// Makes a trace of its text, a piece at a time.
pub struct Reader(Trace);

impl Reader {
    /// Begins with the trace's first line.
    pub fn new(signature: &str) -> Result<Self, Error> {
        match signature.strip_prefix(SIGNATURE).and_then(|version| number(version.trim())) {
            Some(1..=VERSION) => Ok(Self(Trace { cut: true, ..Trace::default() })),
            Some(version @ 2..) => Err(Error::NewerFormat { version, newest_known: VERSION }),
            _ => Err(Error::DamagedSignature),
        }
    }

    /// Takes whole lines. One without its end was cut off, and what follows the last line is not the trace's.
    pub fn read(&mut self, lines: &str) {
        let trace = &mut self.0;
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', lines.as_bytes()).chain([lines.len()]) {
            if !trace.cut {
                return;
            }
            let (line, has_end) = (lines[start..end].trim_ascii_end(), end < lines.len());
            start = end + 1;
            if has_end && trace.read_line(line).is_some() {
                continue;
            }
            if line.split_ascii_whitespace().next_back() == Some("end") && !line.contains('=') {
                trace.cut = false;
            } else if has_end && !line.is_empty() {
                // A terminal program may have put a few words of its own first.
                let mut starts = line.match_indices([' ', '\t', ']']).map(|found| found.0 + 1).take(31);
                let understood = starts.any(|start| trace.read_line(&line[start..]).is_some());
                trace.unreadable_lines += usize::from(!understood);
            }
        }
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        self.0.size()
    }

    pub fn finish(mut self) -> Trace {
        self.0.source = self.0.info(Info::Source).and_then(|label| Source::named(&label));
        self.0.sort();
        self.0
    }
}

impl Trace {
    /// Reads the trace whose signature is at `text[start..]`.
    pub fn parse(text: String, start: usize) -> Result<Self, Error> {
        let (signature, lines) = text[start..].split_once('\n').unwrap_or((&text[start..], ""));
        let mut reader = Reader::new(signature)?;
        reader.read(lines);
        Ok(reader.finish())
    }

    fn read_line(&mut self, line: &str) -> Option<()> {
        if line.starts_with(|first: char| first.is_ascii_digit()) {
            return self.read_event(line);
        }
        let (first, rest) = word(line)?;
        let fields = Fields(rest);
        match first {
            "info" => self.info.extend(fields.map(|(key, value)| (key.to_owned(), value.to_owned()))),
            "table" => {
                fields.raw("overwritten")?;
                let [used, size, dropped, overwritten] =
                    ["used", "size", "dropped", "overwritten"].map(|key| fields.number(key));
                // If a cut took a part of these, the rest must assume the worst.
                let time = |key, worst| fields.raw(key).and_then(|time| time.parse().ok()).unwrap_or(worst);
                let thinning = fields.raw("lost_under_ns").map(|_| Thinning {
                    under: time("lost_under_ns", Nanos::MAX),
                    from: time("lost_from", 0),
                    to: time("lost_to", Nanos::MAX),
                });
                self.tables.insert(fields.text("name"), Table { used, size, dropped, overwritten, thinning });
            }
            "missed" => _ = self.missed.insert(fields.text("hook"), fields.number("count")),
            "skipped" => self.skipped.push(fields.text("hook")),
            "nothing" => self.nothing_recovered = Some(NothingRecovered::parse(line)?),
            _ => return None,
        }
        Some(())
    }

    fn read_event(&mut self, line: &str) -> Option<()> {
        let (time, rest) = number_word(line)?;
        let (phase, rest) = word(rest)?;
        let (cpu, rest) = number_word(rest)?;
        let (tid, text) = number_word(rest)?;
        let (phase, cpu, tid) = (Phase::named(phase)?, cpu.try_into().ok()?, tid.try_into().ok()?);
        if let Some(wait) = Wait::read_exactly(text) {
            self.push_event(Event { time, phase, cpu, tid, kind: EventKind::Wait, body: Body::Wait(&wait) });
            return Some(());
        }
        let kind = EventKind::named(word(text)?.0);
        is_whole(kind, text).then(|| self.push_event(Event { time, phase, cpu, tid, kind, body: Body::Text(text) }))
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{SIGNATURE}{VERSION}")?;
        for (key, value) in &self.info {
            writeln!(out, "info {key}=\"{value}\"")?;
        }
        if let Some(source) = self.source.filter(|_| self.info(Info::Source).is_none()) {
            writeln!(out, "info {}=\"{}\"", Info::Source.key(), source.label())?;
        }
        for (name, Table { used, size, dropped, overwritten, thinning }) in &self.tables {
            write!(out, "table name={name} used={used} size={size} dropped={dropped} overwritten={overwritten}")?;
            if let Some(Thinning { under, from, to }) = thinning {
                write!(out, " lost_under_ns={under} lost_from={from} lost_to={to}")?;
            }
            writeln!(out)?;
        }
        self.missed.iter().try_for_each(|(hook, count)| writeln!(out, "missed hook=\"{hook}\" count={count}"))?;
        self.skipped.iter().try_for_each(|hook| writeln!(out, "skipped hook=\"{hook}\""))?;
        let mut lines = String::new();
        for event in self.events() {
            event.write_to(&mut lines);
            lines.push('\n');
            if lines.len() >= WRITE_SIZE {
                out.write_all(lines.as_bytes())?;
                lines.clear();
            }
        }
        out.write_all(lines.as_bytes())?;
        if self.cut { Ok(()) } else { writeln!(out, "end") }
    }

    /// Writes it with zstd, at a level that is cheap enough for a shutdown.
    pub fn write_compressed(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut encoder = zstd::Encoder::new(out, 1)?;
        encoder.include_checksum(true)?;
        let mut text = BufWriter::new(encoder);
        self.write(&mut text)?;
        text.into_inner()?.finish().map(drop)
    }
}

/// The number that is the first word, and what follows the spaces after it.
fn number_word(text: &str) -> Option<(u64, &str)> {
    let (number, rest) = leading_number(text)?;
    rest.as_bytes().first()?.is_ascii_whitespace().then(|| (number, rest.trim_ascii_start()))
}

/// Whether an event's line has been spared by whatever cuts lines, as far as that can be told.
fn is_whole(kind: EventKind, text: &str) -> bool {
    if kind == EventKind::Wait {
        return text.contains(" queued_ns=") && !text.ends_with('=');
    }
    let last_field = || text.bytes().rev().take_while(|&byte| byte != b' ');
    memchr::memchr_iter(b'"', text.as_bytes()).count() % 2 == 0
        && (text.ends_with('"') || last_field().skip_while(|&byte| byte == b'=').any(|byte| byte == b'='))
}
