//! The pauses between a log's lines, each named with the lines around it.

use crate::trace::record::{Span, Summary};
use crate::trace::{Kind, MILLISECOND, Nanos, Phase, Record, Trace};

pub const SILENCE_MIN: Nanos = 50 * MILLISECOND;
const NAME_MAX: usize = 100;

fn name(line: &str) -> String {
    // What follows may be secret.
    let line = line.find("ommand line:").map_or(line, |at| &line[..at + "ommand line".len()]);
    line.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(NAME_MAX).collect()
}

pub fn add(trace: &mut Trace, phase: Phase, (start, before): (Nanos, &str), (end, after): (Nanos, &str)) {
    let gap = Span::new(Kind::Gap, name(before).into(), name(after).into(), end.saturating_sub(start));
    trace.push(start, phase, (0, 1), Record::Span(gap));
}

/// One from before the kernel's clock, which has no place on that.
pub fn add_unplaced(trace: &mut Trace, ns: Nanos, before: &str, after: &str) {
    let summary =
        Summary { of: Some(Kind::Gap), name: name(before).into(), text: name(after).into(), ns, unfinished: false };
    trace.push(0, Phase::Boot, (0, 0), Record::Summary(summary));
}
