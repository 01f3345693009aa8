//! The text of boottrace(4): the module's `log`, and FreeBSD's.

use super::importer::{Error, Importer};
use super::row::{Row, add_losses, is_cut_row};
use super::silences;
use crate::trace::{Event, EventKind, Info, Phase, Record, Source, Trace};

pub struct Log;

impl Importer for Log {
    /// Each log in `text`: up to three tables, whose times go forwards.
    fn boots(&self, text: &str) -> Result<Vec<Trace>, Error> {
        let mut boots: Vec<Trace> = Vec::new();
        let (mut headers, mut rows, mut open, mut first_time) = (0_usize, 0, false, 0);
        // Cut rows that came before their boot's first whole one.
        let mut cut_rows = 0;
        for line in text.lines() {
            if let Some(row) = Row::parse(line) {
                // The run table goes on after a cancelled shutdown, so only a time from before it tells.
                let earliest = if headers > 2 {
                    first_time + 1
                } else {
                    boots.last().map_or(0, |trace| trace.info_number(Info::Now))
                };
                if boots.is_empty() || headers > Phase::ALL.len() || (rows == 0 && row.time < earliest) {
                    boots.push(Trace::default());
                    (headers, first_time) = (1, row.time);
                }
                let trace = boots.last_mut().expect("one was just pushed");
                row.add_to(trace, Phase::ALL[headers - 1]);
                trace.unreadable_lines += std::mem::take(&mut cut_rows);
                (rows, open, trace.cut) = (rows + 1, true, true);
            } else if is_header(line) {
                (headers, rows, open) = (headers + 1, 0, true);
            } else if let Some(trace) = boots.last_mut() {
                if line.contains("Total measured time:") {
                    (open, trace.cut) = (false, false);
                } else if !add_losses(line, trace, Phase::ALL[headers.min(Phase::ALL.len()) - 1])
                    && open
                    && is_cut_row(line)
                {
                    trace.unreadable_lines += 1;
                }
            } else if open && is_cut_row(line) {
                cut_rows += 1;
            }
        }
        for trace in &mut boots {
            trace.source = Some(Source::BoottraceLog);
            // FreeBSD's clock does not start with its kernel, and Linux's does.
            if trace.events().any(|event| event.kind == EventKind::Load) {
                trace.set_info(Info::Origin, 0);
            } else {
                read_as_freebsds(trace);
            }
            trace.sort();
        }
        Ok(boots)
    }
}

/// FreeBSD's tables have nothing but their deltas, and on its console there is only that of the shutdown.
fn read_as_freebsds(trace: &mut Trace) {
    let text = |event: Event<'_>| {
        if let Record::Marker(marker) = event.record() { marker.text.into_owned() } else { String::new() }
    };
    let rows: Vec<_> = trace.events().map(|event| (event.time, event.phase, text(event))).collect();
    let has = |words: &[&str]| rows.iter().any(|row| words.iter().any(|words| row.2.starts_with(words)));
    let is_dump = has(&[
        "shutdown ",
        "single-user from",
        "kernel shutdown",
        "system rebooting",
        "system halting",
        "system powering",
    ]) && !has(&["sysinit "])
        && rows.iter().all(|row| row.1 == Phase::Boot);
    if !is_dump && !has(&["sysinit ", "/etc/rc "]) {
        return;
    }
    let (first, last) = (rows[0].0, &rows[rows.len() - 1]);
    if is_dump {
        let mut dump = Trace::default();
        trace.events().for_each(|event| dump.push(event.time, Phase::Shutdown, (event.cpu, event.tid), event.record()));
        trace.replace_events(dump);
        trace.set_info(Info::Phase, Phase::Shutdown.label());
        trace.set_info(Info::ShutdownStart, first.max(1));
        (!trace.cut).then(|| trace.set_info(Info::ShutdownEnd, last.0));
    } else if last.1 == Phase::Boot && last.2.starts_with("/etc/rc finished") {
        trace.set_info(Info::BootEnd, last.0);
    }
    for pair in rows.windows(2).filter(|pair| pair[0].1 != Phase::Run && pair[0].0 < pair[1].0) {
        let phase = if is_dump { Phase::Shutdown } else { pair[0].1 };
        silences::add(trace, phase, (pair[0].0, &pair[0].2), (pair[1].0, &pair[1].2));
    }
}

fn is_header(line: &str) -> bool {
    line.split_whitespace().skip_while(|word| !word.ends_with("CPU")).skip(1).take(2).eq(["msecs", "delta"])
}
