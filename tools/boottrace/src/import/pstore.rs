//! pstore's records: the end of a console, or of the kernel log as it was dumped, perhaps in parts.
//!
//! A record can be of any age, and its date is only as good as the clock. So it is taken to be of a boot only if
//! the module names that boot in it.

use super::{dump, stamp};
use crate::trace::record::{Marker, Stage};
use crate::trace::{self, EventKind, Info, Nanos, Phase, Trace};
use std::collections::BTreeMap;

/// By the boot's id.
pub type Consoles = BTreeMap<String, Trace>;

/// Firmware can take a second to write each part.
const EFI_SECONDS_BETWEEN_PARTS: u64 = 5;

/// The kernel adds `.enc.z` to the name of what it could not decompress.
pub fn is_log(name: &str) -> bool {
    (name.starts_with("dmesg-") || name.starts_with("console-")) && !name.ends_with(".enc.z")
}

pub struct Record {
    /// The file's name, less its id.
    store: String,
    id: u64,
    /// Which dump it is of, as in `Panic#1`, and which part of that. The first has the latest lines.
    part: Option<(String, u64)>,
    /// Only the module's, and the kernel's last words.
    lines: Vec<(Option<Nanos>, Line)>,
    /// Those of its first and last lines, whoever wrote them.
    times: Option<(Nanos, Nanos)>,
}

enum Line {
    /// The boot's id, and the time on its trace's clock.
    Boot(String, Nanos),
    Own(String),
    /// The stage that the module would have recorded.
    LastWords(String),
}

impl Line {
    fn parse(message: &str) -> Option<Self> {
        if let Some(own) = message.strip_prefix("boottrace: ") {
            return Some(
                dump::boot_named(own).map_or(Self::Own(own.to_owned()), |(id, now)| Self::Boot(id.into(), now)),
            );
        }
        if let Some(reason) = message.strip_prefix("Kernel panic - not syncing: ") {
            return Some(Self::LastWords(format!("panic: {reason}")));
        }
        let stops = ["reboot: Restarting system", "reboot: Power down", "reboot: System halted"];
        stops.iter().any(|words| message.starts_with(words)).then(|| Self::LastWords("kernel stops".to_owned()))
    }
}

fn timestamp(prefix: &str) -> Option<Nanos> {
    stamp::of_kernel(&prefix[prefix.find('[')?..]).map(|found| found.0)
}

/// Splits off the level, the time and the caller: `<3>[    1.234567][    T1] `.
fn split_prefix(line: &str) -> (&str, &str) {
    let mut rest = line.strip_prefix('<').and_then(|rest| rest.split_once('>')).map_or(line, |split| split.1);
    while let Some((_, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        rest = after;
    }
    (&line[..line.len() - rest.len()], rest.trim())
}

impl Record {
    pub fn new(name: &str, text: &str) -> Self {
        let (store, id) = name.rsplit_once('-').unwrap_or((name, ""));
        let heading =
            text.lines().next().and_then(|line| line.split_once(" Part")).filter(|_| name.starts_with("dmesg"));
        let part = heading.and_then(|(dump, part)| Some((dump.to_owned(), part.trim().parse().ok()?)));
        let (mut lines, mut times) = (Vec::new(), None);
        // A reset can cut the last line short.
        for (prefix, message) in text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(split_prefix) {
            let time = timestamp(prefix);
            times = time.map(|time| (times.map_or(time, |(first, _)| first), time)).or(times);
            lines.extend(Line::parse(message).map(|line| (time, line)));
        }
        Self { store: store.to_owned(), id: id.parse().unwrap_or(0), part, lines, times }
    }

    fn boots(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter_map(|(_, line)| if let Line::Boot(id, _) = line { Some(&**id) } else { None })
    }

    fn is_dump_for(&self, reason: &str) -> bool {
        self.part.as_ref().is_some_and(|(dump, _)| dump.split('#').next() == Some(reason))
    }

    /// Whether this is the part of `later`'s dump that has the lines before its own.
    fn precedes(&self, later: &Self) -> bool {
        let (Some((dump, part)), Some((later_dump, later_part))) = (&self.part, &later.part) else {
            return false;
        };
        // An EFI record's id is its date in seconds, then five digits. Other stores count their records.
        let was_written_next = match self.store.contains("efi") {
            true => (self.id / 100_000).checked_sub(later.id / 100_000).is_some_and(|s| s <= EFI_SECONDS_BETWEEN_PARTS),
            false => self.id.checked_sub(later.id) == Some(1),
        };
        (&self.store, dump, part.checked_sub(1)) == (&later.store, later_dump, Some(*later_part))
            && was_written_next
            && self.times.zip(later.times).is_none_or(|(own, later)| own.0 <= later.0)
    }
}

/// What the module printed in each of the boots that `is_wanted`, from the log that tells most of it.
pub fn consoles(records: &[Record], is_wanted: impl Fn(&str) -> bool) -> Consoles {
    let mut consoles = Consoles::new();
    // A kernel may go on after an oops, so that is no boot's end.
    let is_an_end =
        |record: &&Record| record.part.as_ref().is_none_or(|part| part.1 == 1) && !record.is_dump_for("Oops");
    // An archive can have years of dumps, which are not worth joining.
    for last in records.iter().filter(is_an_end).filter(|record| record.boots().all(&is_wanted)) {
        let parts = std::iter::successors(Some(last), |later| records.iter().find(|record| record.precedes(later)));
        let parts: Vec<_> = parts.collect();
        let lines: Vec<_> = parts.iter().rev().flat_map(|part| &part.lines).collect();
        let mut ids = parts.iter().flat_map(|part| part.boots());
        let Some(id) = ids.next().filter(|&id| is_wanted(id) && ids.all(|other| other == id)) else {
            continue;
        };
        let (trace, worth) = (read(&lines, last), |trace: &Trace| (has_ended(trace), trace.events().count()));
        if consoles.get(id).is_none_or(|known| worth(known) < worth(&trace)) {
            consoles.insert(id.to_owned(), trace);
        }
    }
    consoles
}

fn has_ended(trace: &Trace) -> bool {
    trace.of_kind(EventKind::Stage).any(|event| {
        matches!(event.record(), trace::Record::Stage(stage) if Stage::parse(&stage.text).is_some_and(Stage::is_last))
    })
}

/// One boot's `lines`, which end in the record `last`.
fn read(lines: &[&(Option<Nanos>, Line)], last: &Record) -> Trace {
    // The log's clock drifts from the trace's, so each time goes by the nearest line that has both.
    let clocks = lines.iter().filter_map(|(logged, line)| match line {
        Line::Boot(_, now) => Some(((*logged)?, *now)),
        _ => None,
    });
    let clocks: Vec<_> = clocks.collect();
    let converted = |time: Nanos| {
        clocks
            .iter()
            .min_by_key(|clock| clock.0.abs_diff(time))
            .map(|(logged, now)| (time + now).saturating_sub(*logged))
    };

    let (mut trace, mut last_words, mut has_heading) = (Trace::default(), None, false);
    for (time, line) in lines {
        match line {
            Line::Boot(id, _) => trace.set_info(Info::BootId, id),
            Line::Own(own) => {
                has_heading |= own.starts_with("shutdown table");
                dump::add_line(own, time.and_then(converted), &mut trace);
            }
            Line::LastWords(stage) => _ = last_words.get_or_insert((*time, &**stage)),
        }
    }
    if (!has_heading && trace.of_kind(EventKind::Stage).next().is_some()) || !trace.tables.is_empty() {
        trace.set_info(Info::Partial, 1);
    }
    // A pstore that is built in dumps the log before the module has its turn, and `loglevel=3` hides the table.
    let reasons = [("Emergency", "emergency restart"), ("Shutdown", "kernel stops")];
    let reason = reasons.into_iter().find(|reason| last.is_dump_for(reason.0));
    let last_words = last_words.or(reason.map(|reason| (last.times.map(|times| times.1), reason.1)));
    if let Some((time, stage)) = last_words.filter(|_| !has_ended(&trace)) {
        let time = time.and_then(converted).unwrap_or(0).max(trace.info_number(Info::Now));
        let stage = Marker { text: stage.into(), ..Marker::default() };
        trace.push(time, Phase::Shutdown, (0, 0), trace::Record::Stage(stage));
        trace.set_info(Info::Now, time);
    }
    trace.sort();
    trace
}
