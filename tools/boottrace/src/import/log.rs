//! The text of boottrace(4): the module's `log`, and FreeBSD's.

use super::importer::{Error, Importer};
use super::row::{Row, add_losses, is_cut_row};
use crate::trace::{EventKind, Info, Phase, Source, Trace};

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
            }
            trace.sort();
        }
        Ok(boots)
    }
}

fn is_header(line: &str) -> bool {
    line.split_whitespace().skip_while(|word| !word.ends_with("CPU")).skip(1).take(2).eq(["msecs", "delta"])
}
