//! The spans, the markers, the critical paths and the load, as one object.

use crate::analysis::blame::all_spans;
use crate::analysis::critical_path::CriticalPath;
use crate::analysis::findings::stuck::stalls;
use crate::analysis::usage::Usage;
use crate::render::blame::{Worded, worded};
use crate::render::caveats::{LossJson, loss_json};
use crate::render::critical_path::step_json;
use crate::render::stuck::{StallJson, stall_json};
use crate::render::{identity, json, usage};
use crate::timeline::Timeline;
use crate::trace::{Phase, milliseconds};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

#[derive(Serialize)]
struct Span<'a> {
    phase: Phase,
    #[serde(flatten)]
    row: Worded<'a>,
}

#[derive(Serialize)]
struct Marker<'a> {
    at_ms: f64,
    phase: Phase,
    process: &'a str,
    text: &'a str,
}

#[derive(Serialize)]
struct Everything<'a, Spans, Steps> {
    #[serde(flatten)]
    identity: identity::Json<'a>,
    spans: Spans,
    markers: Vec<Marker<'a>>,
    critical_path: BTreeMap<Phase, Steps>,
    load: BTreeMap<Phase, usage::Json<'a>>,
    stalls: Vec<StallJson<'a>>,
    losses: Vec<LossJson>,
}

pub fn write(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    let (spans, stalls) = (all_spans(timeline), stalls(timeline));
    let paths = [Phase::Boot, Phase::Shutdown].map(|phase| Some((phase, CriticalPath::of(timeline, phase).ok()?)));
    let usages = [Phase::Boot, Phase::Shutdown].map(|phase| Some((phase, Usage::of(timeline, phase)?)));
    let markers = timeline.markers.iter().map(|marker| Marker {
        at_ms: milliseconds(marker.time),
        phase: marker.phase,
        process: &marker.process,
        text: &marker.text,
    });
    let everything = Everything {
        identity: identity::json(&timeline.identity),
        spans: json::Array(spans.iter().map(|(phase, row)| Span { phase: *phase, row: worded(row) })),
        markers: markers.collect(),
        critical_path: paths
            .iter()
            .flatten()
            .map(|(phase, path)| (*phase, json::Array(path.steps.iter().map(|step| step_json(&step)))))
            .collect(),
        load: usages.iter().flatten().map(|(phase, own)| (*phase, usage::json(own))).collect(),
        stalls: stalls.iter().map(stall_json).collect(),
        losses: timeline.losses.iter().map(loss_json).collect(),
    };
    json::write(out, &everything)
}
