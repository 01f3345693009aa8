//! Joins two views of one boot: a saved one, and a later one from the module or from reserved memory.

use super::event::{Body, Event, parts};
use super::header::{Info, Table, Thinning};
use super::phase::Phase;
use super::record::EventKind;
use super::store::Trace;
use super::time::Nanos;
use rustc_hash::FxHashSet;

impl Trace {
    /// Every event of both, once. Where the two disagree, the later one is right.
    pub fn merged_with(self, other: Self) -> Self {
        let (mut earlier, later) =
            if other.info_number(Info::Now) >= self.info_number(Info::Now) { (self, other) } else { (other, self) };
        if later.info_number(Info::ShutdownStart) > earlier.info_number(Info::ShutdownStart) {
            earlier.retire_shutdown();
        }
        earlier.drop_events_of(&later);
        // Only the smaller one's events are copied. Of two with the same time, the earlier view's comes first.
        let later_is_larger = later.lines.len() > earlier.lines.len();
        let header = earlier.header_with(&later);
        let (mut merged, smaller) = if later_is_larger { (later, earlier) } else { (earlier, later) };
        smaller.events().for_each(|event| merged.push_event(event));
        if later_is_larger {
            merged.lines.rotate_right(smaller.lines.len());
        }
        drop(smaller);
        merged.sort();
        header.with_events_of(merged)
    }

    /// Adds those of `other`'s events that it lacks.
    pub fn add_events_of(&mut self, mut other: Self) {
        other.drop_events_of(self);
        other.events().for_each(|event| self.push_event(event));
        self.sort();
    }

    /// What the two say of themselves, with no events.
    fn header_with(&self, later: &Self) -> Self {
        let mut merged = Self { info: self.info.clone(), source: later.source.or(self.source), ..Self::default() };
        // A view of only some tables does not make up for damage to the others.
        let is_partial = self.tables.keys().any(|name| !later.tables.contains_key(name));
        merged.cut = later.cut || (self.cut && is_partial);
        merged.unreadable_lines = later.unreadable_lines + if is_partial { self.unreadable_lines } else { 0 };
        // A module that was loaded again has forgotten when the boot ended.
        let kept =
            |key: &str| key == Info::Date.key() || (key == Info::BootEnd.key() && self.info_number(Info::BootEnd) != 0);
        merged.info.remove(Info::Reader.key());
        for (key, value) in &later.info {
            if !(kept(key) && merged.info.contains_key(key)) {
                merged.info.insert(key.clone(), value.clone());
            }
        }
        let read = self.info_number(Info::Now);
        for trace in [self, later] {
            for (name, &table) in &trace.tables {
                merged.tables.entry(name.clone()).and_modify(|old| *old = joined(*old, read, table)).or_insert(table);
            }
            for (hook, &count) in &trace.missed {
                merged.missed.entry(hook.clone()).and_modify(|old| *old = count.max(*old)).or_insert(count);
            }
            merged.skipped.extend(trace.skipped.iter().cloned());
        }
        merged.skipped.sort();
        merged.skipped.dedup();
        merged
    }

    /// Leaves only the events that `other` lacks.
    fn drop_events_of(&mut self, other: &Self) {
        let mut lines = std::mem::take(&mut self.lines);
        let mut others = other.events().peekable();
        let (mut time, mut known) = (None, FxHashSet::default());
        lines.retain(|line| {
            if time.replace(line.time) != Some(line.time) {
                // Clearing a set takes as long as the set has ever been large.
                known.clear();
                known.shrink_to(8);
                while let Some(event) = others.next_if(|event| event.time <= line.time) {
                    known.extend((event.time == line.time).then(|| identity(event)));
                }
            }
            known.is_empty() || !known.contains(&identity(self.event(line)))
        });
        self.lines = lines;
    }

    /// Makes a shutdown that the machine came back from a part of the run phase, so that it stays out of the next one.
    fn retire_shutdown(&mut self) {
        self.lines.iter_mut().filter(|line| line.phase == Phase::Shutdown).for_each(|line| line.phase = Phase::Run);
        for (name, table) in std::mem::take(&mut self.tables) {
            if !name.starts_with("shutdown") {
                self.tables.insert(name, table);
            } else if table.used > 0 {
                let all = self.tables.entry("run_earlier_shutdowns".to_owned()).or_default();
                all.used = all.used.saturating_add(table.used);
                all.dropped = all.dropped.saturating_add(table.dropped);
                all.overwritten = all.overwritten.saturating_add(table.overwritten);
            }
        }
    }
}

/// A span is the same span whether it has ended or not.
fn identity(event: Event<'_>) -> (u32, &str, Body<'_>) {
    let Body::Text(text) = event.body else {
        return (event.tid, "", event.body);
    };
    let (label, fields) = parts(text);
    // This holds for the kinds that are newer than this command too.
    let is_span = event.kind != EventKind::Return && fields.raw("ns").is_some();
    (event.tid, label, Body::Text(if is_span { fields.raw("unit").unwrap_or_default() } else { fields.0 }))
}

/// `earlier` was read at `read`.
fn joined(earlier: Table, read: Nanos, mut later: Table) -> Table {
    // Reserved memory overwrites its oldest records, and the earlier view has those up to when it was read.
    let is_ring = later.overwritten > 0;
    later.thinning.iter_mut().filter(|_| is_ring).for_each(|lost| lost.from = lost.from.max(read));
    let (size, dropped) = (earlier.size.max(later.size), earlier.dropped.max(later.dropped));
    let thinning = match (earlier.thinning, later.thinning) {
        (Some(a), Some(b)) => {
            Some(Thinning { under: a.under.max(b.under), from: a.from.min(b.from), to: a.to.max(b.to) })
        }
        // The later view lost more, and does not say what.
        (Some(known), None) if later.dropped > earlier.dropped => {
            Some(Thinning { under: Nanos::MAX, to: Nanos::MAX, ..known })
        }
        (earlier, later) => earlier.or(later),
    };
    if later.thinning.is_some() && !is_ring {
        // The earlier view may have some of what was given up, but nothing says how many.
        return Table { size, dropped, thinning, ..later };
    }
    // The later view holds the newest records, so it makes up for what was pushed since the earlier one.
    let pushes = |table: Table| table.used + table.dropped + table.overwritten;
    let all = pushes(earlier).max(pushes(later));
    let used = later.used.max(earlier.used + later.used.min(all - pushes(earlier)));
    let dropped = dropped.min(all - used);
    let overwritten = all - used - dropped;
    let thinning = match overwritten {
        0 if is_ring => earlier.thinning,
        0 => thinning.filter(|_| dropped > 0),
        _ => thinning,
    };
    Table { used, size, dropped, overwritten, thinning }
}
