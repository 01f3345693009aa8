//! A critical path as folded stacks, in microseconds.

use crate::analysis::critical_path::CriticalPath;
use crate::render::critical_path::{activity, stack};
use crate::timeline::Timeline;
use crate::trace::{Nanos, Phase};
use rustc_hash::FxHashMap;
use std::io::{self, Write};

pub fn write(out: &mut dyn Write, timeline: &Timeline, phase: Phase, path: &CriticalPath) -> io::Result<()> {
    let mut totals: FxHashMap<String, Nanos> = FxHashMap::default();
    let mut line = String::new();
    for step in path.steps.rows_by_place() {
        line.replace_range(.., phase.label());
        // The last frame is always ours, so no name can end in what a reader would take for a second count.
        let activity = format!("[{}]", activity(&step).as_deref().unwrap_or("untraced"));
        for frame in stack(timeline, &step).iter().map(|name| &**name).chain([&*activity]) {
            line.push(';');
            if frame.contains(';') { line.push_str(&frame.replace(';', ",")) } else { line.push_str(frame) }
        }
        match totals.get_mut(&line) {
            Some(total) => *total += step.length,
            None => _ = totals.insert(line.clone(), step.length),
        }
    }
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_unstable();
    totals
        .into_iter()
        .filter(|total| total.1 >= 500)
        .try_for_each(|(stack, length)| writeln!(out, "{stack} {}", (length + 500) / 1000))
}
