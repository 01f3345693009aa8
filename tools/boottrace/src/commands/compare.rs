use super::{timeline_of, titled, write_caveats, write_json};
use crate::compare::{self, Profile, Row};
use crate::text::{counted, harmless};
use crate::trace::Phase;
use anyhow::{Context, Result};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

const ROWS_SHOWN: usize = 20;

#[derive(clap::Args)]
#[command(
    after_help = "It exits 1 if something got slower by more than the noise. Five boots a side are enough for most changes."
)]
pub struct Compare {
    /// Boots from before the change
    #[arg(long, value_name = "TRACE", num_args = 1.., required = true)]
    base: Vec<PathBuf>,
    /// Boots from after it
    #[arg(long, value_name = "TRACE", num_args = 1.., required = true)]
    new: Vec<PathBuf>,
    /// Compare the shutdowns, and not the boots
    #[arg(long)]
    shutdown: bool,
    /// Ignore changes under so many milliseconds
    #[arg(long, value_name = "MS", default_value_t = 10)]
    min_ms: u32,
    /// Show every change
    #[arg(short, long)]
    all: bool,
    /// Print an array of rows
    #[arg(long)]
    json: bool,
}

impl Compare {
    pub fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        let (mut caveats, mut phase) = (Vec::new(), self.shutdown.then_some(Phase::Shutdown));
        let mut profiles = |files: &[PathBuf]| -> Result<Vec<Profile>> {
            let profile = |file: &PathBuf| {
                let (timeline, name) = (timeline_of(file)?, harmless(&file.display().to_string()).into_owned());
                let phase = *phase.get_or_insert(timeline.default_phase(false));
                let losses = timeline.losses.iter().filter(|loss| loss.is_in(phase));
                caveats.extend(losses.map(|loss| format!("Lost in {name}: {}.", loss.what)));
                caveats.extend(timeline.blind_spots().filter(|note| !caveats.contains(note)));
                compare::profile(&timeline, phase).context(name)
            };
            files.iter().map(profile).collect()
        };
        let (base, new) = (profiles(&self.base)?, profiles(&self.new)?);
        let rows = compare::compare(&base, &new, f64::from(self.min_ms).max(0.001));
        let regressions = rows.iter().filter(|row| row.regressed).count();
        let can_judge = base.len() > 1 && new.len() > 1;
        if !can_judge {
            caveats.push(
                "With one boot on a side it cannot judge noise, so nothing is called a regression. Give five a side."
                    .to_owned(),
            );
        }

        let status = if regressions > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        let written =
            if self.json { write_json(out, &rows) } else { self.write(out, &rows, can_judge.then_some(regressions)) };
        super::keep_verdict(written.and_then(|()| write_caveats(out, caveats, self.json)), out, status)
    }

    fn write(&self, out: &mut dyn Write, rows: &[Row], regressions: Option<usize>) -> Result<()> {
        let side = |mean: f64, spread: Option<f64>| {
            format!("{mean:.0}{}", spread.map(|spread| format!(" ±{spread:.0}")).unwrap_or_default())
        };
        writeln!(
            out,
            "{:<9} {:>9} {:>12} {:>12}   {:<9} name (* is on the critical path)",
            "", "change", "base ms", "new ms", "kind"
        )?;
        let shown = if self.all { rows.len() } else { ROWS_SHOWN.max(regressions.unwrap_or(0)) };
        for row in rows.iter().take(shown) {
            let change = format!("{:?}", row.change).to_lowercase();
            let verdict = match row.significant {
                _ if row.regressed => "REGRESSED",
                Some(false) => "noise",
                _ => &change,
            };
            let cause = row.explained_by.as_ref().map(|cause| format!("explained by {cause}"));
            let note =
                cause.or((verdict != change && (row.base_ms == 0.0 || row.new_ms == 0.0)).then(|| change.clone()));
            let (base, new, mark) = (
                side(row.base_ms, row.base_spread_ms),
                side(row.new_ms, row.new_spread_ms),
                if row.critical { '*' } else { ' ' },
            );
            let title = titled(&row.name, row.unit.as_deref(), note.as_deref());
            writeln!(
                out,
                "{verdict:<9} {:>+6.0} ms {base:>12} {new:>12} {mark} {:<9} {title}",
                row.ms,
                row.kind.label()
            )?;
        }
        if rows.len() > shown {
            writeln!(out, "({} more; --all shows them)", rows.len() - shown)?;
        }
        if let Some(regressions) = regressions {
            writeln!(
                out,
                "\n{} in {} against {}.",
                counted(regressions, "regression"),
                counted(self.new.len(), "boot"),
                self.base.len()
            )?;
        }
        Ok(())
    }
}
