//! A critical path by unit, as a table or as JSON.

use super::critical_path::{GUESS, activity, name, share};
use super::json::{self, Array};
use super::text::{duration, titled};
use crate::analysis::critical_path::{Owner, Subject, UnitRow};
use crate::timeline::span::Part;
use crate::trace::{Kind, Nanos, milliseconds};
use serde::Serialize;
use std::io::{self, Write};

const TIES_SHOWN: usize = 3;

fn name_and_kind(row: &UnitRow, has_units: bool) -> (String, Kind) {
    match &row.owner {
        Owner::Unit(name) => (name.to_string(), Kind::Unit),
        Owner::Part(part @ (Part::Userspace | Part::Shutdown)) if has_units => {
            (format!("{}, outside units", part.name()), Kind::Phase)
        }
        Owner::Part(part) => (part.name().to_owned(), Kind::Phase),
    }
}

fn has_units(rows: &[UnitRow]) -> bool {
    rows.iter().any(|row| matches!(row.owner, Owner::Unit(_)))
}

/// The longest step, unless it says no more than the row's name.
fn longest(row: &UnitRow) -> Option<String> {
    let step = row.longest.as_ref().filter(|step| matches!(step.subject, Subject::Named(_)))?;
    Some(titled(&name(step), None, activity(step).as_deref()))
}

fn is_guess(row: &UnitRow) -> bool {
    row.guessed > row.length / 2
}

pub fn write(out: &mut dyn Write, rows: &[UnitRow], total: Nanos) -> io::Result<()> {
    writeln!(out, "{:>10} {:>10} {:>4}  unit (its longest step)", "from", "time", "")?;
    let has_units = has_units(rows);
    for row in rows {
        let (start, length, share) = (duration(row.start), duration(row.length), share(row.length, total));
        let longest = longest(row).filter(|_| row.length >= total / 100).map(|step| format!(" ({step})"));
        let (name, guess) = (name_and_kind(row, has_units).0, if is_guess(row) { GUESS } else { "" });
        writeln!(out, "{start:>10} {length:>10} {share}  {name}{}{guess}", longest.unwrap_or_default())?;
        for (rival, lead) in row.ties.iter().take(TIES_SHOWN) {
            writeln!(out, "{:30}tied with {rival}, which ended {} sooner", "", duration(*lead))?;
        }
        if row.ties.len() > TIES_SHOWN {
            writeln!(out, "{:30}and with {} more, which --json lists", "", row.ties.len() - TIES_SHOWN)?;
        }
    }
    writeln!(out, "{:>21} total", duration(total))
}

#[derive(Serialize)]
struct Tie<'a> {
    name: &'a str,
    sooner_ms: f64,
}

#[derive(Serialize)]
struct Json<'a> {
    name: String,
    kind: Kind,
    ms: f64,
    start_ms: f64,
    unit: Option<&'a str>,
    detail: Option<String>,
    guess: bool,
    ties: Vec<Tie<'a>>,
}

pub fn write_json(out: &mut dyn Write, rows: &[UnitRow]) -> io::Result<()> {
    let has_units = has_units(rows);
    let rows = rows.iter().map(|row| {
        let (name, kind) = name_and_kind(row, has_units);
        Json {
            name,
            kind,
            ms: milliseconds(row.length),
            start_ms: milliseconds(row.start),
            unit: if let Owner::Unit(unit) = &row.owner { Some(unit) } else { None },
            detail: longest(row),
            guess: is_guess(row),
            ties: row.ties.iter().map(|(name, lead)| Tie { name, sooner_ms: milliseconds(*lead) }).collect(),
        }
    });
    json::write(out, &Array(rows))
}
