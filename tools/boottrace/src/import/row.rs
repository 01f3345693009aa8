//! The lines of a boottrace(4) table, which the log and the console both have.

use crate::trace::record::{BootTimeout, Load, Marker, Path, Stage};
use crate::trace::{Info, MILLISECOND, Nanos, Phase, Record, Table, Trace, fields::number};

pub struct Row<'a> {
    cpu: u32,
    pub time: Nanos,
    process: &'a str,
    event: &'a str,
    pid: u32,
}

impl<'a> Row<'a> {
    /// Reads a row, whatever stands before it on its line.
    pub fn parse(line: &'a str) -> Option<Self> {
        let words: Vec<_> = line.split_whitespace().collect();
        let [front @ .., pid, cpu_time, blocks_in, blocks_out] = &words[..] else {
            return None;
        };
        let (seconds, hundredths) = cpu_time.split_once('.').filter(|split| split.1.len() == 2)?;
        [seconds, hundredths, blocks_in, blocks_out].into_iter().try_for_each(|word| number(word).map(drop))?;
        let (cpu, msecs, first) = front.windows(4).find_map(|words| {
            let (cpu, msecs, delta) = (words[0].parse().ok()?, number(words[1])?, number(words[2])?);
            (cpu < 8192 && delta <= msecs && msecs < 1 << 40).then_some((cpu, msecs, words[3]))
        })?;

        let offset = |word: &str| word.as_ptr() as usize - line.as_ptr() as usize;
        let middle = &line[offset(first)..offset(pid)];
        // The process's column is 24 bytes wide, unless the spaces have been squeezed.
        let in_columns =
            middle.split_at_checked(25).filter(|(process, event)| process.ends_with("  ") && !event.trim().is_empty());
        let (process, event) = in_columns.unwrap_or(middle.split_at(first.len()));
        Some(Self {
            cpu,
            time: msecs * MILLISECOND,
            process: process.trim(),
            event: event.trim(),
            pid: pid.parse().ok()?,
        })
    }

    /// Adds the event that the module would have shown as this row.
    pub fn add_to(&self, trace: &mut Trace, phase: Phase) {
        let timeout = || number(self.event.strip_prefix("no runtrace after ")?.strip_suffix(" s: boot hooks removed")?);
        let record = match (self.process, self.event.strip_prefix("exec ")) {
            ("kernel", Some(path)) => Record::InitExec(Path { path: path.into() }),
            ("kernel", _) if self.event == "boottrace loaded" => Record::Load(Load { process: self.process.into() }),
            ("kernel", _) if timeout().is_some() => {
                Record::BootTimeout(BootTimeout { seconds: timeout().unwrap_or(0) })
            }
            ("kernel", _) if Stage::parse(self.event).is_some() => {
                Record::Stage(Marker { text: self.event.into(), ..Marker::default() })
            }
            _ => Record::Marker(Marker { process: self.process.into(), text: self.event.into(), pid: self.pid }),
        };
        trace.push(self.time, phase, (self.cpu, self.pid), record);
        trace.set_info(Info::Now, self.time.max(trace.info_number(Info::Now)));
        trace.set_info(Info::Phase, phase.label());
        let beginning = [Info::Origin, Info::BootEnd, Info::ShutdownStart][phase as usize];
        if trace.info(beginning).is_none() {
            trace.set_info(beginning, self.time);
        }
    }
}

/// Reads `Lost events: 1 dropped, 2 overwritten, 3 missed`. Returns whether the line is one.
pub fn add_losses(line: &str, trace: &mut Trace, phase: Phase) -> bool {
    let Some((_, counts)) = line.split_once("Lost events: ") else {
        return false;
    };
    let mut counts = counts.split_whitespace().filter_map(number);
    let [dropped, overwritten, missed] = [(); 3].map(|()| counts.next().unwrap_or(0));
    trace.tables.insert(phase.label().to_owned(), Table { dropped, overwritten, ..Table::default() });
    trace.missed.insert("probes".to_owned(), missed);
    true
}

/// Whether a line that is no row began as one.
pub fn is_cut_row(line: &str) -> bool {
    let words: Vec<_> = line.split_whitespace().take(8).collect();
    words.windows(2).any(|pair| pair.iter().all(|word| number(word).is_some()))
}
