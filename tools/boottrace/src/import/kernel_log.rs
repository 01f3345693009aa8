//! Kernel logs, journals and console captures, in any spelling. This splits one into its boots.

use super::boot_log;
use super::clock::is_first;
use super::importer::{Error, Importer};
use super::line::{Line, Reader, Speaker};
use super::stamp::DAY;
use super::{journal_entries, journal_jobs};
use crate::trace::{Info, Nanos, SECOND, Trace};

/// Lines from several sources may be this much out of order. A greater step back is the next day.
const DISORDER_MAX: Nanos = 10 * 60 * SECOND;

pub struct KernelLog;

impl Importer for KernelLog {
    /// Each boot in `text` that has anything to show. If none has, the error says what the last one lacks.
    fn boots(&self, text: &str) -> Result<Vec<Trace>, Error> {
        let (mut splitter, mut reader) = (Splitter::default(), Reader::new(text));
        match journal_entries::lines(text) {
            Some(lines) => lines.for_each(|line| splitter.add(line)),
            None => text.lines().for_each(|line| splitter.add(reader.read(line))),
        }
        splitter.end_boot();
        let has_ended = |boot: &Trace| boot.info(Info::BootEnd).is_some();
        match splitter.refusal {
            _ if reader.has_lost_a_delta && !splitter.boots.iter().any(has_ended) => Err(Error::OnlyDeltas),
            Some(refusal) if splitter.boots.is_empty() => Err(refusal),
            _ => Ok(splitter.boots),
        }
    }
}

#[derive(Default)]
struct Splitter<'a> {
    boots: Vec<Trace>,
    refusal: Option<Error>,
    lines: Vec<Line<'a>>,
    /// Of the present boot.
    seen: Seen,
    /// The other clock's latest time, and what has been added to keep it from going back.
    outer: (Nanos, Nanos),
}

#[derive(Default)]
struct Seen {
    first_line: bool,
    dump: bool,
    latest: Option<Nanos>,
}

impl<'a> Splitter<'a> {
    fn add(&mut self, mut line: Line<'a>) {
        if let Some(stamp) = &mut line.outer {
            let (latest, added) = &mut self.outer;
            *added = added.saturating_add(match stamp.is_of_day {
                true if stamp.time + DISORDER_MAX < *latest => DAY,
                // grabserial starts again from 0 at a line that it was told to look for.
                false if stamp.time < *latest / 2 && line.speaker == Speaker::Unnamed => *latest,
                _ => 0,
            });
            (*latest, stamp.time) = (stamp.time, stamp.time.saturating_add(*added).min(1 << 62));
        }
        let Seen { first_line, dump, latest } = self.seen;
        let (is_first, is_dump) = (is_first(&line), line.text.contains("boottrace: shutdown table"));
        // The journal's lines are not quite in order, and nor are those of CPUs whose clocks differ.
        let time =
            line.time.filter(|_| !line.has_journals_time && (!line.is_relayed || line.speaker == Speaker::Kernel));
        let goes_back = time.zip(latest).is_some_and(|(time, latest)| time + SECOND < latest && time < latest / 4);
        let has_begun = first_line || latest.is_some();
        // The kernel has a line or two before the one with its version.
        let is_under_way = first_line || latest > line.time.map(|time| time + SECOND).or(Some(0));
        let starts_again = (is_first && is_under_way) || (has_begun && boot_log::is_loaders_banner(&line));
        if line.begins_boot || goes_back || starts_again || (is_dump && dump) {
            self.end_boot();
        }
        let seen = &mut self.seen;
        *seen =
            Seen { first_line: seen.first_line || is_first, dump: seen.dump || is_dump, latest: seen.latest.max(time) };
        // Of other programs' lines, only these say anything.
        if line.speaker != Speaker::Program
            || !line.is_relayed
            || journal_jobs::is_last_word(&line)
            || self.lines.len() < 4096
        {
            self.lines.push(line);
        }
    }

    fn end_boot(&mut self) {
        match boot_log::read(&self.lines) {
            Ok(boot) => self.boots.extend(boot),
            Err(refusal) => self.refusal = Some(refusal),
        }
        self.lines.clear();
        self.seen = Seen::default();
    }
}
