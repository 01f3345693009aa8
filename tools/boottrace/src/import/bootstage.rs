//! U-Boot's `bootstage report`.

use super::importer::{Error, Importer};
use super::silences;
use crate::trace::{Covers, Info, Nanos, Phase, Source, Trace, fields::number};

pub struct Bootstage;

/// `MARK ELAPSED STAGE`, in microseconds with commas. A row of accumulated time has no mark.
fn stage(line: &str) -> Option<(Nanos, &str)> {
    let micros = |word: &str| number(&word.replace(',', "")).filter(|&micros| micros < 1 << 45);
    let (mark, rest) = line.trim().split_once(' ')?;
    let (elapsed, name) = rest.trim_start().split_once(' ')?;
    micros(elapsed).and(micros(mark)).map(|mark| (mark * 1000, name.trim()))
}

impl Importer for Bootstage {
    fn boots(&self, text: &str) -> Result<Vec<Trace>, Error> {
        let report = |report: &str| {
            let rows = report.lines().skip(1).filter(|line| !line.trim().is_empty() && !line.contains("Elapsed"));
            // A capture may have put its own stamp before each.
            let stages: Vec<_> = rows.map_while(|line| stage(line.rsplit(']').next()?)).collect();
            let mut trace = Trace::default();
            for pair in stages.windows(2).filter(|pair| pair[0].0 < pair[1].0) {
                silences::add(&mut trace, Phase::Boot, pair[0], pair[1]);
            }
            trace.events().next()?;
            let end = stages.iter().map(|stage| stage.0).max()?;
            [Info::BootEnd, Info::Now].into_iter().for_each(|info| trace.set_info(info, end));
            trace.set_info(Info::Covers, Covers::Loader.label());
            trace.source = Some(Source::Bootstage);
            trace.sort();
            Some(trace)
        };
        Ok(text.split("Timer summary in microseconds").skip(1).filter_map(report).collect())
    }
}
