//! FreeBSD's `sysctl debug.tslog`, whose clock is the CPU's count of cycles.

use super::importer::{Error, Importer};
use crate::trace::record::Named;
use crate::trace::{Covers, Info, Nanos, Phase, Record, SECOND, Source, Trace};
use rustc_hash::FxHashMap;

/// The boot goes on in the thread that becomes init.
const MAIN_FUNCTIONS: [&str; 4] = ["hammer_time", "initarm", "mi_startup", "start_init"];

pub struct Tslog;

/// `THREAD CYCLES ENTER|EXIT FUNCTION [DETAIL]`
fn record(line: &str) -> Option<(&str, u64, bool, &str)> {
    let line = line.trim().trim_start_matches("debug.tslog: ");
    let mut words = line.starts_with("0x").then(|| line.splitn(4, ' '))?;
    let (thread, cycles) = (words.next()?, words.next()?.parse().ok()?);
    let enters = [("ENTER", true), ("EXIT", false)]
        .into_iter()
        .zip([words.next()?; 2])
        .find(|(known, word)| known.0 == *word)?
        .0
        .1;
    Some((thread, cycles, enters, words.next()?))
}

/// From `sysctl machdep.tsc_freq`, if that was saved with it.
fn frequency(text: &str) -> Option<u64> {
    text.split_once("machdep.tsc_freq: ")?.1.split_whitespace().next()?.parse().ok().filter(|&hertz| hertz >= 1_000_000)
}

impl Importer for Tslog {
    fn boots(&self, text: &str) -> Result<Vec<Trace>, Error> {
        let records: Vec<_> = text.lines().filter_map(record).collect();
        let Some(first) = records.iter().map(|record| record.1).min() else {
            return Ok(Vec::new());
        };
        let (mut trace, hertz) = (Trace::default(), frequency(text));
        let time = |cycles: u64| {
            (u128::from(cycles - first) * u128::from(SECOND) / u128::from(hertz.unwrap_or(SECOND))).min(1 << 60)
                as Nanos
        };
        let main = records.iter().filter(|record| MAIN_FUNCTIONS.contains(&record.3));
        let mut tids: FxHashMap<_, _> = main.clone().chain(&records[..1]).map(|record| (record.0, 1)).collect();
        let end = time(
            main.map(|record| record.1)
                .max()
                .filter(|&end| end > first)
                .or(records.iter().map(|record| record.1).max())
                .unwrap_or(first),
        );
        for &(thread, cycles, enters, name) in records.iter().filter(|record| time(record.1) <= end) {
            let (next, name) = (tids.len() as u32 + 2, Named { name: name.into() });
            let record = if enters { Record::Enter(name) } else { Record::Leave(name) };
            trace.push(time(cycles), Phase::Boot, (0, *tids.entry(thread).or_insert(next)), record);
        }
        [Info::BootEnd, Info::Now].into_iter().for_each(|info| trace.set_info(info, end.max(1)));
        trace.set_info(Info::Covers, Covers::Kernel.label());
        hertz.is_none().then(|| trace.set_info(Info::InCycles, 1));
        trace.source = Some(Source::Tslog);
        trace.sort();
        Ok(vec![trace])
    }
}
