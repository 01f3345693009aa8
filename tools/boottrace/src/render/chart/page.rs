//! All that a chart shows.

use super::bar::{Group, Texts};
use super::facts::Facts;
use super::flame;
use super::groups::{self, Spans};
use super::load::{self, Graph};
use crate::analysis::blame::{self, Row};
use crate::analysis::critical_path::{CriticalPath, Step};
use crate::analysis::findings::ending;
use crate::analysis::what_if::{self, Predictor};
use crate::render::blame::worded;
use crate::render::critical_path::title;
use crate::render::ending::ended_in;
use crate::render::text::duration;
use crate::render::what_if::{self as advised, Advised};
use crate::render::{before_kernel, caveats, identity, why};
use crate::timeline::{Error, Timeline};
use crate::trace::{Kind, Phase, milliseconds};
use serde::Serialize;

const FINDINGS: usize = 5;
const CHANGES: usize = 3;

/// One of the longest things, or one of the best changes.
#[derive(Serialize)]
pub struct Highlight {
    pub time: String,
    pub text: String,
    /// Each a heading and its text.
    more: Vec<(&'static str, String)>,
    /// Of a change: what its bars are called.
    name: Option<String>,
}

/// The boot or the shutdown. Times are in milliseconds.
#[derive(Serialize)]
pub struct View {
    pub name: &'static str,
    pub heading: String,
    pub start: f64,
    pub end: f64,
    pub findings: Vec<Highlight>,
    pub changes: Vec<Highlight>,
    pub notes: Vec<String>,
    /// What is not drawn as it was recorded.
    pub merged: Vec<String>,
    pub graphs: Vec<Graph>,
    pub groups: Vec<Group>,
}

#[derive(Serialize)]
pub struct Page {
    pub subtitle: String,
    /// The first is the one to open on.
    pub views: Vec<View>,
    pub texts: Texts,
    #[serde(skip)]
    pub only_first: bool,
}

impl Page {
    pub fn new(timeline: &Timeline, shutdown: bool, advise: fn(&Predictor<'_>) -> Advised) -> Result<Self, Error> {
        let subtitle = [identity::kernel(&timeline.identity), identity::date(&timeline.identity)];
        let mut subtitle = subtitle.into_iter().flatten().collect::<Vec<_>>().join(", ");
        if let Some(time) = timeline.identity.before_kernel {
            subtitle = format!("{subtitle}. {}", before_kernel::line(time));
        }
        let mut page = Self { subtitle, views: Vec::new(), texts: Texts::default(), only_first: shutdown };
        let hung = timeline.shutdown.is_some() && !ending::find(timeline).what.in_progress.is_empty();
        let first = timeline.default_phase(shutdown || hung);
        timeline.window(first)?;
        for phase in [first, if first == Phase::Boot { Phase::Shutdown } else { Phase::Boot }] {
            let predictor = what_if::is_quick(timeline).then(|| Predictor::new(timeline, phase).ok()).flatten();
            if let Ok(mut view) = View::new(&mut page.texts, timeline, phase, predictor.as_ref()) {
                let changes = predictor.iter().flat_map(|predictor| advise(predictor).changes);
                view.changes = changes.take(CHANGES).map(change).collect();
                page.views.push(view);
            }
        }
        Ok(page)
    }
}

impl View {
    fn new(
        texts: &mut Texts,
        timeline: &Timeline,
        phase: Phase,
        predictor: Option<&Predictor<'_>>,
    ) -> Result<Self, Error> {
        let (window, path) = (timeline.window(phase)?, CriticalPath::of(timeline, phase)?);
        let (rows, mut notes) = (blame::rows(timeline, phase, &path), caveats::sentences(timeline, Some(phase)));
        notes.extend(
            (!what_if::is_quick(timeline))
                .then(|| "For a trace of this size, ask `boottrace what-if` for gains.".to_owned()),
        );
        let steps = window.traced_from.map(|_| path.longest(timeline, FINDINGS)).unwrap_or_default();
        let is_of_phase = |row: &&Row| {
            let span = row.span.map(|id| &timeline.spans[id]);
            row.kind != Kind::Phase
                && row.length > 0
                && span.is_none_or(|span| !timeline.is_own(span) && span.start <= window.end)
        };
        let slowest: Vec<_> =
            rows.iter().filter(is_of_phase).take(if steps.is_empty() { FINDINGS } else { 0 }).collect();
        let findings = Vec::from_iter(slowest.iter().map(|row| row.span.unwrap_or(usize::MAX)));

        let before = timeline.identity.before_kernel.filter(|_| phase == Phase::Boot);
        let before = before.and_then(|time| groups::before_kernel(texts, time));
        let start = before.as_ref().map_or(milliseconds(path.start), |before| before.rows[0][0].start);
        let mut merged = Vec::new();
        let mut groups = Vec::from_iter(before.into_iter().chain(flame::by_unit(texts, timeline, &path)));
        groups.push(flame::flame(texts, timeline, &path, &steps, &mut merged));
        let spans = Spans { timeline, phase, window, rows: &rows, findings: &findings };
        groups.extend(spans.groups(texts, &Facts::new(timeline, &path, &rows, predictor), &mut merged));
        groups.retain(|group| !group.rows.is_empty());

        let whole = rows.iter().find(|row| row.part.is_some_and(|part| part.is_whole()));
        let verb = if whole.is_some_and(|row| row.unfinished) { "was traced for" } else { "took" };
        let ended = (phase == Phase::Shutdown).then(|| ended_in(&ending::find(timeline).what.how)).flatten();
        let ended = ended.map(|event| format!(" It ended in {event}.")).unwrap_or_default();
        Ok(Self {
            name: phase.label(),
            heading: format!("The {} {verb} {}.{ended}", phase.label(), duration(path.end - path.start)),
            start,
            end: milliseconds(path.end.max(path.start + 1000)),
            findings: steps.iter().map(step).chain(slowest.into_iter().map(span)).collect(),
            changes: Vec::new(),
            notes,
            merged,
            graphs: load::graphs(timeline, phase, window),
            groups,
        })
    }
}

fn step(row: &Step) -> Highlight {
    let why = Some(why::clauses(row, FINDINGS).join("\n")).filter(|why| !why.is_empty());
    Highlight {
        time: duration(row.length),
        text: title(row),
        more: Vec::from_iter(why.map(|why| ("Why", why))),
        name: None,
    }
}

fn span(row: &Row) -> Highlight {
    Highlight { time: duration(row.length), text: worded(row).title(), more: Vec::new(), name: None }
}

fn change(row: advised::Row) -> Highlight {
    let (time, text) = (advised::gain(row.is_at_most(), &row.prediction), row.title());
    let more = row
        .advice
        .map(|advice| vec![("Evidence", advice.evidence), ("How", advice.how), ("You give up", advice.gives_up)]);
    Highlight { time, text, more: more.unwrap_or_default(), name: Some(row.name.to_string()) }
}
