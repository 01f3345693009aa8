//! Joins two views of one boot: a saved one, and a later one from the module or from reserved memory.

use super::{Event, Phase, Table, Trace};
use rustc_hash::FxHashSet;

impl Trace {
    /// Every event of both, once. Where the two disagree, the later one is right.
    pub fn merged_with(self, other: Self) -> Self {
        let (mut earlier, later) =
            if other.info_number("now") >= self.info_number("now") { (self, other) } else { (other, self) };
        if later.info_number("shutdown_start") > earlier.info_number("shutdown_start") {
            earlier.retire_shutdown();
        }
        let mut merged = Self { cut: later.cut, info: earlier.info.clone(), ..Self::default() };
        // A module that was loaded again has forgotten when the boot ended.
        let kept = |key: &String| key == "date" || (key == "boot_end" && earlier.info_number(key) != 0);
        merged.info.remove("reader");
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
            merged.push(event.time, event.phase, (event.cpu, event.tid), &format!("{} {}", event.kind, event.fields.0));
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
    let is_span = event.kind != "return" && event.fields.raw("ns").is_some();
    (event.time, event.tid, event.kind, if is_span { "" } else { event.fields.0 })
}

/// The later view holds the newest records, so it makes up for what was pushed since the earlier one.
fn joined(earlier: Table, later: Table) -> Table {
    let pushes = |table: Table| table.used + table.dropped + table.overwritten;
    let all = pushes(earlier).max(pushes(later));
    let used = later.used.max(earlier.used + later.used.min(all - pushes(earlier)));
    let dropped = earlier.dropped.max(later.dropped).min(all - used);
    Table { used, size: earlier.size.max(later.size), dropped, overwritten: all - used - dropped }
}
