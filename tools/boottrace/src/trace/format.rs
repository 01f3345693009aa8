//! Reads and writes a trace's text.

use super::event::{Event, word};
use super::fields::{Fields, number};
use super::header::{NothingRecovered, Table};
use super::phase::Phase;
use super::record::EventKind;
use super::store::Trace;
use std::io::{self, BufWriter, Write};

pub const SIGNATURE: &str = "boottrace-events ";
const VERSION: u64 = 1;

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
        for whole in lines.split_inclusive('\n') {
            if !trace.cut {
                return;
            }
            let line = whole.trim_ascii_end();
            if line.split_ascii_whitespace().next_back() == Some("end") && !line.contains('=') {
                trace.cut = false;
            } else if whole.ends_with('\n') && !line.is_empty() {
                // A terminal program may have put a few words of its own first.
                let starts = std::iter::once(0).chain(line.match_indices([' ', '\t', ']']).map(|found| found.0 + 1));
                let understood = starts.take(32).any(|start| trace.read_line(&line[start..]).is_some());
                trace.unreadable_lines += usize::from(!understood);
            }
        }
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        self.0.text.len() + size_of_val(&*self.0.lines)
    }

    pub fn finish(mut self) -> Trace {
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
                is_whole(kind, rest).then(|| self.push_event(Event { time, phase, cpu, tid, kind, text: rest }))?;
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

    /// Writes it with zstd, at a level that is cheap enough for a shutdown.
    pub fn write_compressed(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut encoder = zstd::Encoder::new(out, 1)?;
        encoder.include_checksum(true)?;
        let mut text = BufWriter::new(encoder);
        self.write(&mut text)?;
        text.into_inner()?.finish().map(drop)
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
