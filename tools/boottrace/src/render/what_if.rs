//! Changes and what they would gain.

use super::text::{counted, duration, listed};
use super::{json, screen};
use crate::analysis::what_if::{Bound, Changes, Prediction, Predictor};
use crate::timeline::jobs::UnitId;
use crate::timeline::threads::Name;
use crate::trace::{Kind, Phase, milliseconds};
use regex_lite::Regex;
use serde::Serialize;
use std::fmt::Write as _;
use std::io::{self, Write};

#[derive(Serialize)]
pub struct Advice {
    pub rule: &'static str,
    #[serde(skip)]
    pub is_partial: bool,
    pub action: &'static str,
    pub evidence: String,
    pub how: String,
    pub gives_up: String,
    pub source: &'static str,
}

pub struct Row {
    pub name: Name,
    pub kind: Kind,
    pub prediction: Prediction,
    pub advice: Option<Advice>,
    /// Its gain is on top of that of the rows before it, without which it has none.
    pub needs_others: bool,
}

pub enum Best {
    Found(Vec<(Phase, Row)>),
    /// The trace is too large for a report to wait for that.
    NotSought,
}

#[derive(Default)]
pub struct Advised {
    /// Best first, as are the costs.
    pub changes: Vec<Row>,
    pub together: Option<Prediction>,
    /// Things that there is no advice for.
    pub costs: Vec<Row>,
    /// How many more there was no time to try.
    pub untried: usize,
}

impl Row {
    pub(super) fn is_at_most(&self) -> bool {
        self.prediction.bound.is_some() || self.advice.as_ref().is_some_and(|advice| advice.is_partial)
    }

    pub(super) fn title(&self) -> String {
        self.advice.as_ref().map_or(self.name.to_string(), |advice| format!("{} {}", advice.action, self.name))
    }

    fn line(&self) -> String {
        format!(
            "{:>10}  {:<7}  {}",
            signed(self.prediction.gain),
            if self.is_at_most() { "at most" } else { "" },
            self.title()
        ) + if self.needs_others { ", once the above are made" } else { "" }
    }
}

fn signed(gain: i64) -> String {
    format!("{}{}", if gain <= -50_000 { "-" } else { "" }, duration(gain.unsigned_abs()))
}

pub(super) fn gain(is_at_most: bool, prediction: &Prediction) -> String {
    format!("{}{}", if is_at_most { "at most " } else { "" }, signed(prediction.gain))
}

fn why_bound(bound: &Bound) -> String {
    let on_path = "So a gain is only the time on the critical path: another chain may take over sooner, and a freed CPU is not counted.";
    match bound {
        Bound::Log => format!("This has no waits to replay. {on_path}"),
        Bound::LostRecords => format!("Records were lost, so it cannot be replayed. {on_path}"),
        Bound::Unfaithful => format!("A replay does not keep to the recorded times. {on_path}"),
        Bound::BeforeLoad => {
            "Before boottrace loaded there are no waits to replay, so time on the critical path counts in full."
                .to_owned()
        }
        Bound::Outside(name) => {
            format!("{name} waits for a device, a person or another machine, which may answer no sooner.")
        }
    }
}

fn heading(predictor: &Predictor<'_>) -> String {
    let phase = if predictor.changes.phase == Phase::Boot { "Boot" } else { "Shutdown" };
    let replayed = predictor.replayed().ok().zip(predictor.cpus());
    let replayed = replayed
        .map(|(length, cpus)| format!(" on {}; replayed as it was, {}", counted(cpus, "CPU"), duration(length)));
    format!("{phase}: {}{}\n", duration(predictor.changes.window.length()), replayed.unwrap_or_default())
}

/// What is left of the phase, and what then limits it.
fn outcome(predictor: &Predictor<'_>, prediction: &Prediction, is_at_most: bool) -> String {
    let left = predictor.changes.window.length().saturating_add_signed(-prediction.gain);
    let limits: Vec<_> =
        prediction.limits.iter().map(|limit| format!("{} {}", limit.name, duration(limit.length))).collect();
    let limits = if limits.is_empty() {
        String::new()
    } else {
        format!(" The longest on its path would be {}.", limits.join(", "))
    };
    format!("It would take {}{}.{limits}\n", if is_at_most { "at least " } else { "" }, duration(left))
}

pub fn write_stated(out: &mut dyn Write, predictor: &Predictor<'_>, row: &Row) -> io::Result<()> {
    let mut text =
        format!("{}{}\n{}", heading(predictor), row.line(), outcome(predictor, &row.prediction, row.is_at_most()));
    text.extend(row.prediction.bound.iter().map(why_bound).map(|note| note + "\n"));
    screen::write_wrapped(out, &text)
}

/// What else goes with a masked unit.
pub fn masking_notes(changes: &Changes<'_>, unit: UnitId) -> impl Iterator<Item = String> {
    let units = &changes.timeline.jobs.units;
    let brought: Vec<_> = changes.brought_by(unit)[1..].iter().map(|&id| &*units[id].name).collect();
    let (name, dependants) = (&units[unit].name, changes.dependants(unit));
    let goes = format!("Only {name} pulls in {}, which is left out with it.", listed(&brought));
    let fails = format!("{} would not start without {name}. The replay supposes otherwise.", listed(&dependants));
    [(!brought.is_empty()).then_some(goes), (!dependants.is_empty()).then_some(fails)].into_iter().flatten()
}

pub fn write_list(out: &mut dyn Write, predictor: &Predictor<'_>, advised: &Advised) -> io::Result<()> {
    let (mut text, indent) = (heading(predictor), " ".repeat(screen::ROW_INDENT));
    if advised.changes.is_empty() {
        text += "No rule found a change that would gain much.\n";
    }
    for (row, advice) in advised.changes.iter().filter_map(|row| Some((row, row.advice.as_ref()?))) {
        let Advice { evidence, how, gives_up, .. } = advice;
        let _ =
            write!(text, "\n{}\n{indent}{evidence}\n{indent}How: {how}\n{indent}You give up: {gives_up}\n", row.line());
    }
    if let Some(together) = &advised.together {
        let is_at_most = together.bound.is_some() || advised.changes.iter().any(Row::is_at_most);
        let _ = write!(
            text,
            "\nTogether they gain {}. {}",
            gain(is_at_most, together),
            outcome(predictor, together, is_at_most)
        );
    }
    if !advised.costs.is_empty() {
        text += "\nNot advice, but what other things cost. Each is the gain if it took no time:\n";
        text.extend(advised.costs.iter().map(|row| row.line() + "\n"));
    }
    let predictions = advised.changes.iter().chain(&advised.costs).map(|row| &row.prediction).chain(&advised.together);
    let mut notes: Vec<_> = predictions.filter_map(|prediction| prediction.bound.as_ref()).map(why_bound).collect();
    notes.sort();
    notes.dedup();
    if advised.untried > 0 {
        notes.push(format!(
            "{} of less recorded time were not tried. --instant tries any.",
            counted(advised.untried, "thing")
        ));
    }
    text.extend(
        notes.iter().enumerate().map(|(index, note)| format!("{}{note}\n", if index == 0 { "\n" } else { "" })),
    );
    screen::write_wrapped(out, &text)
}

/// The end of a report.
pub(super) fn write_best(out: &mut dyn Write, best: &Best, is_terse: bool) -> io::Result<()> {
    let rows = match best {
        Best::NotSought => return writeln!(out, "`boottrace what-if` lists the changes that would gain most."),
        Best::Found(rows) if rows.is_empty() => return Ok(()),
        Best::Found(rows) => rows,
    };
    let command = format!("`boottrace what-if{}`", if rows[0].0 == Phase::Boot { "" } else { " --shutdown" });
    let when = |phase: Phase| if phase == rows[0].0 { String::new() } else { format!(" in the {}", phase.label()) };
    if is_terse {
        let directories = Regex::new(r" /\S*/").map_err(io::Error::other)?;
        let title =
            |row: &Row| directories.replace(row.title().split(" [").next().unwrap_or_default(), " ").into_owned();
        let rows = rows.iter().map(|(phase, row)| {
            format!("{}{} ({})", title(row), when(*phase), gain(row.is_at_most(), &row.prediction))
        });
        return writeln!(out, "{command}: {}.", rows.collect::<Vec<_>>().join("; "));
    }
    writeln!(out, "\nWhat would gain most; {command} says how:")?;
    rows.iter().try_for_each(|(phase, row)| writeln!(out, "{}{}", row.line(), when(*phase)))
}

#[derive(Serialize)]
pub(super) struct BestJson<'a> {
    phase: &'static str,
    #[serde(flatten)]
    row: Json<'a>,
}

pub(super) fn best_json(best: &Best) -> Option<Vec<BestJson<'_>>> {
    let Best::Found(rows) = best else {
        return None;
    };
    Some(rows.iter().map(|(phase, row)| BestJson { phase: phase.label(), row: row_json(row) }).collect())
}

#[derive(Serialize)]
struct LimitJson<'a> {
    name: &'a str,
    kind: Kind,
    ms: f64,
}

#[derive(Serialize)]
struct Json<'a> {
    name: &'a str,
    kind: Kind,
    ms: f64,
    at_most: bool,
    why_at_most: Option<String>,
    needs_others: bool,
    limits: Vec<LimitJson<'a>>,
    advice: Option<&'a Advice>,
}

fn row_json(row: &Row) -> Json<'_> {
    let Prediction { gain, bound, limits } = &row.prediction;
    Json {
        name: &row.name,
        kind: row.kind,
        ms: milliseconds(gain.unsigned_abs()) * if *gain < -500 { -1.0 } else { 1.0 },
        at_most: row.is_at_most(),
        why_at_most: bound.as_ref().map(why_bound),
        needs_others: row.needs_others,
        limits: limits
            .iter()
            .map(|own| LimitJson { name: &own.name, kind: own.kind, ms: milliseconds(own.length) })
            .collect(),
        advice: row.advice.as_ref(),
    }
}

/// The changes, then all of them as one, and then the costs.
pub fn write_list_json(out: &mut dyn Write, Advised { changes, together, costs, .. }: Advised) -> io::Result<()> {
    let name = changes.iter().map(|row| &*row.name).collect::<Vec<_>>().join(" + ").into();
    let together =
        together.map(|prediction| Row { name, kind: Kind::Phase, prediction, advice: None, needs_others: false });
    let is_partial = changes.iter().any(Row::is_at_most);
    let together = together.iter().map(row_json).map(|row| Json { at_most: row.at_most || is_partial, ..row });
    json::write(
        out,
        &changes.iter().map(row_json).chain(together).chain(costs.iter().map(row_json)).collect::<Vec<_>>(),
    )
}

pub fn write_json<'a>(out: &mut dyn Write, rows: impl Iterator<Item = &'a Row>) -> io::Result<()> {
    json::write(out, &rows.map(row_json).collect::<Vec<_>>())
}
