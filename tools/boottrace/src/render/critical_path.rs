//! The steps of a critical path: as words, as a table, and as stacks of frames.

use super::json::{self, Array};
use super::text::{counted, duration, titled};
use super::waits::{awaited, waited};
use super::{
    screen::{ROW_INDENT, WIDTH},
    why,
};
use crate::analysis::critical_path::{State, Step, Subject};
use crate::timeline::Timeline;
use crate::timeline::threads::{Name, Who};
use crate::trace::text::base_name;
use crate::trace::{Kind, Nanos, SECOND, milliseconds};
use serde::Serialize;
use std::io::{self, Write};

/// Rows under this share of the path are summed into one.
const SMALL_SHARE: f64 = 0.005;
/// From this part of the path on, a step is shown as 2%.
const WHY_SHARE: Nanos = 67;
const LESSER_SHARE: Nanos = 4;

pub(super) fn name(step: &Step) -> Name {
    match &step.subject {
        Subject::Named(name) => name.clone(),
        Subject::BeforeLoad(part) => format!("{}, before boottrace loaded", part.name()).into(),
        Subject::OutsideInitcalls(part) => format!("{}, outside initcalls", part.name()).into(),
        Subject::Rest(part) => format!("{}, without detail", part.name()).into(),
        Subject::BetweenJobs(None) => "systemd, between jobs".into(),
        Subject::BetweenJobs(Some(next)) => format!("systemd, before {next}").into(),
        Subject::Unknown => "unexplained".into(),
    }
}

pub(super) const GUESS: &str = " (a guess)";
const NEVER_FINISHED: &str = "never finished";

/// `ran`, `waited for a timer`. There is none where the trace does not say.
pub(super) fn activity(step: &Step) -> Option<String> {
    if let Some(queued) = step.queued {
        return Some(format!("ran {}, queued {}", duration(step.length - queued), duration(queued)));
    }
    match &step.state {
        State::Ran => Some("ran".to_owned()),
        State::Queued => Some("queued for a CPU".to_owned()),
        State::Waited(on) => Some(waited(on)),
        State::Untraced { unfinished } => unfinished.then(|| NEVER_FINISHED.to_owned()),
        State::Unknown => Some("unknown, as records were lost".to_owned()),
        State::Unexplained => (step.subject != Subject::Unknown).then(|| "unexplained".to_owned()),
    }
}

pub(super) fn title(step: &Step) -> String {
    titled(&name(step), step.unit.as_deref(), activity(step).as_deref()) + if step.is_guess() { GUESS } else { "" }
}

#[derive(Serialize)]
pub(super) struct Json {
    name: Name,
    kind: Kind,
    ms: f64,
    start_ms: f64,
    state: &'static str,
    on: Option<String>,
    unit: Option<Name>,
    guess: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    queued_ms: Option<f64>,
    #[serde(flatten)]
    causes: Option<Causes>,
}

#[derive(Serialize)]
struct Causes {
    why: Vec<String>,
    user_ms: Option<f64>,
    kernel_ms: Option<f64>,
    behind: Vec<Rival>,
}

#[derive(Serialize)]
struct Rival {
    name: Name,
    unit: Option<Name>,
    ms: f64,
}

fn causes(step: &Step) -> Option<Causes> {
    let (why, ran) = step.why.as_deref().map(|why| (why, why.ran.as_ref()))?;
    let rivals = why.behind.iter().flat_map(|behind| &behind.rivals);
    let rival = |(who, time): &(Who, Nanos)| Rival {
        name: who.program.clone(),
        unit: who.unit.clone(),
        ms: milliseconds(*time),
    };
    Some(Causes {
        why: why::clauses(step, why::LISTED_MAX),
        user_ms: ran.map(|ran| milliseconds(ran.user)),
        kernel_ms: ran.map(|ran| milliseconds(ran.kernel)),
        behind: rivals.map(rival).collect(),
    })
}

pub(super) fn step_json(step: &Step) -> Json {
    let (state, on) = match &step.state {
        State::Ran => ("ran", None),
        State::Queued => ("queued", None),
        State::Waited(on) => ("waited", Some(awaited(on))),
        State::Untraced { unfinished } => ("untraced", unfinished.then(|| NEVER_FINISHED.to_owned())),
        State::Unknown => ("unknown", None),
        State::Unexplained => ("unexplained", None),
    };
    Json {
        name: name(step),
        kind: step.kind,
        ms: milliseconds(step.length),
        start_ms: milliseconds(step.start),
        state,
        on,
        unit: step.unit.clone(),
        guess: step.is_guess(),
        queued_ms: step.queued.map(milliseconds),
        causes: causes(step),
    }
}

pub fn write_json(out: &mut dyn Write, rows: impl Iterator<Item = Step> + Clone) -> io::Result<()> {
    json::write(out, &Array(rows.map(|row| step_json(&row))))
}

/// Writes the rows of a path of length `total`. Small ones are summed, unless `every_row` is asked for.
pub fn write(out: &mut dyn Write, rows: impl Iterator<Item = Step>, total: Nanos, every_row: bool) -> io::Result<()> {
    // A second is worth knowing of, however long the rest took.
    let least = ((total as f64 * SMALL_SHARE) as Nanos).min(SECOND);
    let is_shown = |row: &Step| every_row || row.subject == Subject::Unknown || row.length >= least;
    writeln!(out, "{:>10} {:>10} {:>4}  {:<9} name", "from", "time", "", "kind")?;
    let (mut small, mut length) = (0, 0);
    for row in rows {
        if is_shown(&row) {
            writeln!(out, "{:>10} {}", duration(row.start), line(&row, total))?;
            why_line(&row, total, false).iter().try_for_each(|why| writeln!(out, "{:11}{why}", ""))?;
        } else {
            (small, length) = (small + 1, length + row.length);
        }
    }
    if small > 0 {
        writeln!(
            out,
            "{:>21} {}  {:<9} {}",
            duration(length),
            share(length, total),
            "",
            counted(small, "smaller step")
        )?;
    }
    writeln!(out, "{:>21} total", duration(total))
}

pub(super) fn share(length: Nanos, total: Nanos) -> String {
    format!("{:>3.0}%", 100.0 * length as f64 / total.max(1) as f64)
}

pub(super) fn line(step: &Step, total: Nanos) -> String {
    let kind = if step.subject == Subject::Unknown { "" } else { step.kind.label() };
    format!("{:>10} {}  {kind:<9} {}", duration(step.length), share(step.length, total), title(step))
}

/// The same, but a program loses its directory if the line is otherwise too long for the screen.
pub(super) fn short_line(step: &Step, total: Nanos) -> String {
    match (&step.subject, line(step, total)) {
        (Subject::Named(path), whole) if whole.len() > WIDTH && step.kind == Kind::Process && path.starts_with('/') => {
            let name = base_name(path);
            // The name of its unit may say it all.
            let unit = step.unit.as_ref().filter(|unit| unit.strip_suffix(".service") == Some(name));
            let mut short = step.clone();
            short.subject = Subject::Named(unit.cloned().unwrap_or(name.into()));
            line(&short, total)
        }
        (_, whole) => whole,
    }
}

/// The line under that, for a step that is long enough. A lesser step names one rival for its CPU, if two do not fit.
/// If it `is_terse`, a lesser step on a CPU has only the causes that fit one line.
pub(super) fn why_line(step: &Step, total: Nanos, is_terse: bool) -> Option<String> {
    let (fits, is_lesser) = (|text: &str| ROW_INDENT + text.len() <= WIDTH, step.length < total / LESSER_SHARE);
    let is_wanted = step.why.is_some() && step.length >= (total / WHY_SHARE).min(SECOND);
    let mut clauses = is_wanted.then(|| why::clauses(step, why::LISTED_MAX))?;
    if is_lesser && !fits(&clauses.join("; ")) {
        clauses = why::clauses(step, 1);
    }
    let may_be_cut = is_terse && is_lesser && matches!(step.state, State::Ran | State::Queued);
    while may_be_cut && clauses.len() > 1 && !fits(&clauses.join("; ")) {
        clauses.pop();
    }
    (!clauses.is_empty()).then(|| format!("{:ROW_INDENT$}{}", "", clauses.join("; ")))
}

/// What a step is nested in, outermost first, and then the step itself.
///
/// As in TSLOG's charts, the thread that is waited for goes on top of the one that waits.
pub(super) fn stack(timeline: &Timeline, step: &Step) -> Vec<Name> {
    let names = |span| {
        // PID 1's first program is taken to be around its initcalls, although it began later.
        let spans = timeline.lineage(span).map(|id| &timeline.spans[id]);
        let spans = spans.filter(|span| span.kind != Kind::Process || span.start < step.start + step.length);
        let mut names: Vec<Name> =
            spans
                .map(|span| {
                    if span.kind == Kind::Sleep { format!("sleep in {}", span.name).into() } else { span.name.clone() }
                })
                .collect();
        names.reverse();
        names
    };
    let mut stack = step.waiter().map_or_else(Vec::new, |thread| match names(step.waiter_span()) {
        names if names.is_empty() => vec![timeline.threads.title(thread, step.start)],
        names => names,
    });
    let mut own = names(step.span());
    if let Some(thread) = step.thread().filter(|&thread| timeline.process_span(thread, step.start).is_none()) {
        own.insert(0, timeline.threads.title(thread, step.start));
    }
    // Two processes share their ancestors.
    let shared = stack.iter().zip(&own).take_while(|(waiter, own)| waiter == own).count();
    stack.extend(own.drain(shared.min(own.len().saturating_sub(1))..));
    let name = name(step);
    if !stack.contains(&name) {
        stack.push(name);
    }
    stack
}
