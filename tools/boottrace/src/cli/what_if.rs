//! `what-if`.

use super::input::Input;
use crate::advice;
use crate::analysis::what_if::{Change, Predictor};
use crate::render::errors::Refusal;
use crate::render::what_if::{self, Row};
use crate::render::{caveats, text::counted};
use crate::trace::Kind;
use crate::trace::text::harmless;
use anyhow::Result;
use std::io::Write;

#[derive(clap::Args)]
pub struct WhatIf {
    /// Suppose that this unit, program, driver or other row of `blame` takes no time
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    instant: Vec<String>,
    /// Suppose that this unit is masked
    #[arg(long, value_name = "UNIT", allow_hyphen_values = true)]
    without: Vec<String>,
    /// Suppose that the machine has so many CPUs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=8192))]
    cpus: Option<u16>,
    /// Replay the shutdown, and not the boot
    #[arg(long)]
    shutdown: bool,
    /// Print an array of rows
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

impl WhatIf {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let timeline = self.input.timeline()?;
        let phase = timeline.default_phase(self.shutdown);
        let predictor = Predictor::new(&timeline, phase)?;
        let mut notes = Vec::new();
        match (self.stated(&predictor, &mut notes)?, self.json) {
            (Some(row), true) => what_if::write_json(out, [&row].into_iter())?,
            (Some(row), false) => what_if::write_stated(out, &predictor, &row)?,
            (None, true) => what_if::write_list_json(out, advice::list(&predictor))?,
            (None, false) => what_if::write_list(out, &predictor, &advice::list(&predictor))?,
        }
        notes.extend(caveats::sentences(&timeline, Some(phase)));
        Ok(caveats::write(out, notes, self.json)?)
    }

    /// All that the options suppose, as one change.
    fn stated(&self, predictor: &Predictor<'_>, notes: &mut Vec<String>) -> Result<Option<Row>> {
        let (changes, mut parts) = (&predictor.changes, Vec::new());
        let unknown =
            |name: &String, is_unit| Refusal::NoSuchThing { name: name.clone(), is_unit, phase: changes.phase };
        for name in &self.instant {
            let (kind, change) = changes.instant(name).ok_or_else(|| unknown(name, false))?;
            parts.push((name.clone(), kind, change));
        }
        for name in &self.without {
            let unit = changes.unit_named(name).ok_or_else(|| unknown(name, true))?;
            notes.extend(what_if::masking_notes(changes, unit));
            parts.push((name.clone(), Kind::Unit, changes.masking(unit)));
        }
        if let Some(cpus) = self.cpus.map(usize::from) {
            parts.push((counted(cpus, "CPU"), Kind::Phase, Change { cpus: Some(cpus), ..Change::default() }));
        }
        let Some(kind) = parts.first().map(|part| part.1) else {
            return Ok(None);
        };
        let (names, parts): (Vec<_>, Vec<_>) = parts.into_iter().map(|(name, _, change)| (name, change)).unzip();
        let prediction = predictor.predict(&Change::from_iter(parts))?;
        Ok(Some(Row { name: harmless(&names.join(" + ")).into(), kind, prediction, advice: None, needs_others: false }))
    }
}
