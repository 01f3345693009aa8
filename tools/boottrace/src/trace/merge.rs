//! Joins two views of one boot: a saved one, and a later one from the module or from reserved memory.

use super::event::Event;
use super::header::{Info, Table};
use super::phase::Phase;
use super::record::EventKind;
use super::store::Trace;
use rustc_hash::FxHashSet;

impl Trace {
    /// Every event of both, once. Where the two disagree, the later one is right.
    pub fn merged_with(self, other: Self) -> Self {
        let (mut earlier, later) =
            if other.info_number(Info::Now) >= self.info_number(Info::Now) { (self, other) } else { (other, self) };
        if later.info_number(Info::ShutdownStart) > earlier.info_number(Info::ShutdownStart) {
            earlier.retire_shutdown();
        }
        let mut merged = Self {
            cut: later.cut,
            info: earlier.info.clone(),
            source: later.source.or(earlier.source),
            ..Self::default()
        };
        // A module that was loaded again has forgotten when the boot ended.
        let kept = |key: &str| {
            key == Info::Date.key() || (key == Info::BootEnd.key() && earlier.info_number(Info::BootEnd) != 0)
        };
        merged.info.remove(Info::Reader.key());
        for (key, value) in &later.info {
            if !(kept(key) && merged.info.contains_key(key)) {
                merged.info.insert(key.clone(), value.clone());
            }
        }
        for trace in [&earlier, &later] {
            for (name, &table) in &trace.tables {
                merged.tables.entry(name.clone()).and_modify(|old| *old = joined(*old, table)).or_insert(table);
            }
            for (hook, &count) in &trace.missed {
                merged.missed.entry(hook.clone()).and_modify(|old| *old = count.max(*old)).or_insert(count);
            }
            merged.skipped.extend(trace.skipped.iter().cloned());
        }
        merged.skipped.sort();
        merged.skipped.dedup();

        let known: FxHashSet<_> = later.events().map(identity).collect();
        for event in earlier.events().filter(|&event| !known.contains(&identity(event))).chain(later.events()) {
            merged.push_event(event);
        }
        merged.sort();
        merged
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
fn identity(event: Event<'_>) -> (u64, u32, &str, &str) {
    let (label, fields) = event.parts();
    // This holds for the kinds that are newer than this command too.
    let is_span = event.kind != EventKind::Return && fields.raw("ns").is_some();
    (event.time, event.tid, label, if is_span { "" } else { fields.0 })
}

/// The later view holds the newest records, so it makes up for what was pushed since the earlier one.
fn joined(earlier: Table, later: Table) -> Table {
    let pushes = |table: Table| table.used + table.dropped + table.overwritten;
    let all = pushes(earlier).max(pushes(later));
    let used = later.used.max(earlier.used + later.used.min(all - pushes(earlier)));
    let dropped = earlier.dropped.max(later.dropped).min(all - used);
    Table { used, size: earlier.size.max(later.size), dropped, overwritten: all - used - dropped }
}
