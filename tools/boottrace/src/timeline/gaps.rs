//! When waits are missing, so that a thread cannot be said to have run.

use super::losses::{self, Contents, Loss, Lost};
use crate::trace::{EventKind, Info, Nanos, Phase, Thinning, Trace};
use std::ops::Range;

/// Waits that ended in `from..=to` may be missing. Each was shorter than `under`.
#[derive(Clone, Copy)]
pub struct Gap {
    pub from: Nanos,
    pub to: Nanos,
    pub under: Nanos,
    /// Whether other waits of that time are there.
    pub is_thinned: bool,
}

impl Gap {
    fn thinned(Thinning { under, from, to }: Thinning) -> Self {
        Self { from, to, under, is_thinned: true }
    }

    /// Every wait after `times.start`, up to its end.
    fn empty(times: Range<Nanos>) -> Self {
        Self { from: times.start + 1, to: times.end, under: Nanos::MAX, is_thinned: false }
    }

    /// The part of `stretch` that a missing wait may cover, for a thread that was running at both ends of it.
    pub fn within(self, stretch: &Range<Nanos>) -> Option<Range<Nanos>> {
        let part = stretch.start.max(self.from.saturating_sub(self.under))..stretch.end.min(self.to);
        (self.from <= stretch.end && !part.is_empty()).then_some(part)
    }
}

/// The gaps of a phase whose waits were recorded during `traced`. Those of PID 1 have their own table in a shutdown.
pub(super) fn list(trace: &Trace, losses: &[Loss], phase: Phase, of_init: bool, traced: Range<Nanos>) -> Vec<Gap> {
    let separate = phase == Phase::Shutdown;
    let name = format!("{}_{}waits", phase.label(), if separate && of_init { "init_" } else { "" });
    let table = trace.tables.get(&name).copied().unwrap_or_default();
    let waits = trace
        .of_kind(EventKind::Wait)
        .filter(|event| event.phase == phase && (!separate || (event.tid == 1) == of_init));
    let times = std::iter::once(traced.start).chain(waits.map(|event| event.time));

    let stopped_early = trace.cut
        || (table.thinning.is_none() && (table.dropped > 0 || table.used == 0))
        || (phase == Phase::Boot && losses::gave_up(losses, &Contents::Waits));
    let last = if stopped_early { times.clone().next_back().unwrap_or_default() } else { traced.end };
    let last = trace.info(Info::ConsoleFrom).map_or(last, |_| last.min(trace.info_number(Info::ConsoleFrom)));
    let mut gaps = vec![Gap::empty(last.min(traced.end)..Nanos::MAX)];
    if table.overwritten > 0 && table.thinning.is_none() {
        let mut pauses = times.clone().zip(times.skip(1)).map(|(start, end)| start..end);
        let first = pauses.next().unwrap_or(traced);
        // A saved trace and a recovered one each have their own end of a table, with a pause between.
        let longest = pauses.chain([first.clone()]).max_by_key(|pause| pause.end.saturating_sub(pause.start));
        gaps.extend(longest.filter(|_| table.used != table.size).map(Gap::empty));
        gaps.extend((table.used >= table.size).then(|| Gap::empty(first)));
    }
    gaps.extend(table.thinning.map(Gap::thinned));
    let may_be_anywhere =
        |loss: &Loss| matches!(loss.what, Lost::MissedWaits(_) | Lost::DamagedLines(_) | Lost::DamagedRecords(_));
    if losses.iter().any(may_be_anywhere) {
        gaps.push(Gap::thinned(Thinning { under: Nanos::MAX, from: 0, to: Nanos::MAX }));
    }
    gaps
}
