//! What changed between two sets of boots.

use super::blame::write_more;
use super::caveats;
use super::text::{counted, titled};
use crate::analysis::compare::{Change, Comparison, Row};
use crate::analysis::findings::Finding;
use crate::analysis::findings::caveats::Caveat;
use crate::analysis::support::Defect;
use crate::trace::text::harmless;
use std::io::{self, Write};

const ROWS_SHOWN: usize = 20;

/// The caveats of a comparison, from those of its boots, each with the boot's name.
pub fn notes(comparison: &Comparison, boots: &[(String, Finding<Caveat>)]) -> Vec<String> {
    let mut notes = Vec::new();
    for (index, (name, caveat)) in boots.iter().enumerate() {
        match &caveat.what {
            Caveat::Lost(loss) => notes.push(format!("Lost in {}: {}.", harmless(name), caveats::loss(loss))),
            _ if boots[..index].iter().any(|(_, earlier)| earlier == caveat) => {}
            _ => notes.push(caveats::sentence(caveat)),
        }
    }
    if !comparison.can_judge() {
        notes.push(
            "With one boot on a side it cannot judge noise, so nothing is called a regression. Give five a side."
                .to_owned(),
        );
    }
    notes
}

/// Why the boot called `name` stops a pass.
pub fn objection(name: &str, defect: &Defect) -> String {
    let cause = match defect {
        Defect::Loss(loss) => caveats::loss(loss),
        Defect::BootNotEnded => caveats::BOOT_NOT_ENDED.to_owned(),
    };
    format!("FAIL: {} cannot support a verdict: {cause}.", harmless(name))
}

pub(super) fn side(mean: f64, spread: Option<f64>) -> String {
    format!("{mean:.0}{}", spread.map(|spread| format!(" ±{spread:.0}")).unwrap_or_default())
}

fn change(row: &Row) -> &'static str {
    match row.change {
        Change::Grew => "grew",
        Change::Shrank => "shrank",
        Change::Appeared => "appeared",
        Change::Vanished => "vanished",
    }
}

fn judgement(row: &Row) -> Option<&'static str> {
    if row.regressed { Some("REGRESSED") } else { (row.significant == Some(false)).then_some("noise") }
}

pub(super) fn verdict(row: &Row) -> &'static str {
    judgement(row).unwrap_or(change(row))
}

pub(super) fn title(row: &Row) -> String {
    let cause = row.explained_by.as_ref().map(|cause| format!("explained by {cause}"));
    let is_on_one_side = judgement(row).is_some() && (row.base_ms == 0.0 || row.new_ms == 0.0);
    let note = cause.or(is_on_one_side.then(|| change(row).to_owned()));
    titled(&row.name, row.unit.as_deref(), note.as_deref())
}

/// `supported` is whether the boots could show that nothing regressed.
pub fn write(out: &mut dyn Write, comparison: &Comparison, all: bool, supported: bool) -> io::Result<()> {
    let (rows, regressions) = (&comparison.rows, comparison.regressions());
    writeln!(
        out,
        "{:<9} {:>9} {:>12} {:>12}   {:<9} name (* is on the critical path)",
        "", "change", "base ms", "new ms", "kind"
    )?;
    let shown = if all { rows.len() } else { ROWS_SHOWN.max(regressions) };
    for row in rows.iter().take(shown) {
        let (base, new, mark) = (
            side(row.base_ms, row.base_spread_ms),
            side(row.new_ms, row.new_spread_ms),
            if row.critical { '*' } else { ' ' },
        );
        let (verdict, title) = (verdict(row), title(row));
        writeln!(out, "{verdict:<9} {:>+6.0} ms {base:>12} {new:>12} {mark} {:<9} {title}", row.ms, row.kind.label())?;
    }
    write_more(out, rows.len().saturating_sub(shown))?;
    if comparison.can_judge() && (supported || regressions > 0) {
        writeln!(
            out,
            "\n{} in {} against {}.",
            counted(regressions, "regression"),
            counted(comparison.new_boots, "boot"),
            comparison.base_boots
        )?;
    }
    Ok(())
}
