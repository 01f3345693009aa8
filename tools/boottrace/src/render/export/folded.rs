//! A critical path as folded stacks, in microseconds.

use crate::analysis::critical_path::CriticalPath;
use crate::render::critical_path::{activity, stack};
use crate::timeline::Timeline;
use crate::trace::{Nanos, Phase};
use std::collections::BTreeMap;
use std::io::{self, Write};

pub fn write(out: &mut dyn Write, timeline: &Timeline, phase: Phase, path: &CriticalPath) -> io::Result<()> {
    let mut totals: BTreeMap<String, Nanos> = BTreeMap::new();
    for step in &path.steps {
        let frames = stack(timeline, step).into_iter().map(|name| name.to_string());
        // The last frame is always ours, so no name can end in what a reader would take for a second count.
        let activity = format!("[{}]", activity(step).as_deref().unwrap_or("untraced"));
        let frames =
            [phase.label().to_owned()].into_iter().chain(frames).chain([activity]).map(|frame| frame.replace(';', ","));
        *totals.entry(frames.collect::<Vec<_>>().join(";")).or_default() += step.length;
    }
    totals
        .into_iter()
        .filter(|total| total.1 >= 500)
        .try_for_each(|(stack, length)| writeln!(out, "{stack} {}", (length + 500) / 1000))
}
