//! What `systemd-analyze` prints: its total, `blame` and `critical-chain`, alone or one after another.

use super::importer::{Error, Importer};
use super::job_messages::{Startup, is_unit, length};
use super::startup;
use crate::trace::record::{Activation, Order, Summary};
use crate::trace::{Covers, Info, Kind, Nanos, Phase, Record, Source, Trace};

pub struct Analyze;

/// A unit of the chain. Its times count from the start of user space.
struct Link<'a> {
    depth: usize,
    unit: &'a str,
    start: Option<Nanos>,
    length: Nanos,
}

/// `1min 2.345s slow.service`
fn blamed(line: &str) -> Option<(&str, Nanos)> {
    let (time, unit) = line.trim().rsplit_once(' ').filter(|split| is_unit(split.1))?;
    Some((unit, length(time)?))
}

/// `└─slow.service @3s +20s`
fn link(line: &str) -> Option<Link<'_>> {
    let named = line.trim_start_matches([' ', '└', '├', '│', '─', '`', '|']);
    let named = if line.contains(['`', '|']) { named.strip_prefix('-')? } else { named };
    let (unit, times) = named.trim_end().split_once(' ').filter(|split| is_unit(split.0))?;
    let (start, taken) = times.split_once('+').map_or((times, Some(0)), |(start, taken)| (start, length(taken)));
    let start = if start.is_empty() { None } else { Some(length(start.strip_prefix('@')?)?) };
    Some(Link { depth: line[..line.len() - named.len()].chars().count(), unit, start, length: taken? })
}

impl Importer for Analyze {
    fn boots(&self, text: &str) -> Result<Vec<Trace>, Error> {
        let lines = || text.lines().filter(|line| line.len() < 400 && !line.starts_with('['));
        let account = lines().find_map(|line| Startup::parse(line.trim()));
        let (units, chain): (Vec<_>, Vec<_>) =
            (lines().filter_map(blamed).collect(), lines().filter_map(link).collect());
        if units.is_empty() && chain.is_empty() && account.is_none() {
            return Ok(Vec::new());
        }
        let mut trace = Trace::default();
        let zero = account.map_or(0, |account| account.kernel + account.initrd);
        let end = add_chain(&mut trace, &chain, zero);
        for (unit, ns) in
            units.into_iter().filter(|(unit, _)| !chain.iter().any(|link| link.unit == *unit && link.start.is_some()))
        {
            let summary = Summary { of: Some(Kind::Unit), name: unit.into(), text: "".into(), ns, unfinished: false };
            trace.push(0, Phase::Boot, (0, 0), Record::Summary(summary));
        }
        let covers = match (account, end) {
            (Some(_), _) => Covers::Boot,
            (None, Some(_)) => Covers::Userspace,
            (None, None) => Covers::Nothing,
        };
        trace.set_info(Info::BootEnd, end.unwrap_or(0).max(1));
        match account {
            Some(account) => startup::add(&mut trace, account),
            None => startup::add_exec(&mut trace, 0, startup::REAL_INIT),
        }
        trace.set_info(Info::Covers, covers.label());
        trace.set_info(Info::Now, trace.info_number(Info::BootEnd));
        trace.source = Some(Source::Analyze);
        trace.sort();
        Ok(vec![trace])
    }
}

/// Returns when its last unit was up.
fn add_chain(trace: &mut Trace, chain: &[Link<'_>], zero: Nanos) -> Option<Nanos> {
    let mut above: Vec<&Link<'_>> = Vec::new();
    for link in chain {
        above.truncate(above.partition_point(|later| later.depth < link.depth));
        let before = above.last().map_or("", |later| later.unit);
        trace.push(
            0,
            Phase::Boot,
            (0, 1),
            Record::Order(Order { unit: link.unit.into(), before: before.into(), ..Order::default() }),
        );
        if let Some(start) = link.start {
            let activation = Activation { unit: link.unit.into(), ns: link.length, state: "active".into() };
            trace.push(zero + start, Phase::Boot, (0, 1), Record::Activation(activation));
        }
        above.push(link);
    }
    chain.iter().filter_map(|link| Some(zero + link.start? + link.length)).max()
}
