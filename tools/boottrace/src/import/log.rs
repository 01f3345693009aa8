//! The text of boottrace(4): the module's `log`, and FreeBSD's.

use crate::text::{MILLISECOND, Nanos, quoted};
use crate::trace::{Phase, Table, Trace, fields::number};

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
        let is_stage = ["reboot", "halt", "poweroff", "kexec", "kernel stops", "emergency restart"]
            .contains(&self.event)
            || ["panic: ", "device_shutdown ", "syscore_shutdown "].iter().any(|start| self.event.starts_with(start));
        let rest = match (self.process, self.event.strip_prefix("exec ")) {
            ("kernel", Some(path)) => format!("init_exec path={}", quoted(path)),
            ("kernel", _) if self.event == "boottrace loaded" => "load process=kernel".to_owned(),
            ("kernel", _) if is_stage => format!("stage text={}", quoted(self.event)),
            _ => format!("marker process={} text={} pid={}", quoted(self.process), quoted(self.event), self.pid),
        };
        trace.push(self.time, phase, (self.cpu, self.pid), &rest);
        trace.set_info("now", self.time.max(trace.info_number("now")));
        trace.set_info("phase", phase.label());
        let beginning = ["origin", "boot_end", "shutdown_start"][phase as usize];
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

pub fn is_header(line: &str) -> bool {
    line.split_whitespace().skip_while(|word| !word.ends_with("CPU")).skip(1).take(2).eq(["msecs", "delta"])
}

/// Each log in `text`: up to three tables, whose times go forwards.
pub fn boots(text: &str) -> Vec<Trace> {
    const PHASES: [Phase; 3] = [Phase::Boot, Phase::Run, Phase::Shutdown];
    let mut boots: Vec<Trace> = Vec::new();
    let (mut headers, mut rows, mut open, mut first_time) = (0_usize, 0, false, 0);
    // Cut rows that came before their boot's first whole one.
    let mut cut_rows = 0;
    for line in text.lines() {
        if let Some(row) = Row::parse(line) {
            // The run table goes on after a cancelled shutdown, so only a time from before it tells.
            let earliest =
                if headers > 2 { first_time + 1 } else { boots.last().map_or(0, |trace| trace.info_number("now")) };
            if boots.is_empty() || headers > PHASES.len() || (rows == 0 && row.time < earliest) {
                boots.push(Trace::default());
                (headers, first_time) = (1, row.time);
            }
            let trace = boots.last_mut().expect("one was just pushed");
            row.add_to(trace, PHASES[headers - 1]);
            trace.unreadable_lines += std::mem::take(&mut cut_rows);
            (rows, open, trace.cut) = (rows + 1, true, true);
        } else if is_header(line) {
            (headers, rows, open) = (headers + 1, 0, true);
        } else if let Some(trace) = boots.last_mut() {
            if line.contains("Total measured time:") {
                (open, trace.cut) = (false, false);
            } else if !add_losses(line, trace, PHASES[headers.min(PHASES.len()) - 1]) && open && is_cut_row(line) {
                trace.unreadable_lines += 1;
            }
        } else if open && is_cut_row(line) {
            cut_rows += 1;
        }
    }
    for trace in &mut boots {
        trace.set_info("source", "a boottrace log");
        // FreeBSD's clock does not start with its kernel, and Linux's does.
        if trace.events().any(|event| event.kind == "load") {
            trace.set_info("origin", 0);
        }
        trace.sort();
    }
    boots
}
