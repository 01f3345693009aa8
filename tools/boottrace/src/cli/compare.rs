//! `compare`.

use super::input::Place;
use super::output::keep_verdict;
use crate::analysis::compare::compare;
use crate::analysis::findings::caveats;
use crate::analysis::profile::{Profile, profile};
use crate::analysis::support;
use crate::render;
use crate::system::files::replace_for_user;
use crate::trace::Phase;
use anyhow::{Context, Result};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(
    after_help = "It exits 1 if something got slower by more than the noise, or if a trace lacks what a pass needs. \
    Five boots a side are enough for most changes."
)]
pub struct Compare {
    /// Boots from before the change
    #[arg(long, value_name = "TRACE", num_args = 1.., required_unless_present = "boot")]
    base: Vec<PathBuf>,
    /// Boots from after it
    #[arg(long, value_name = "TRACE", num_args = 1.., required_unless_present_any = ["boot", "new_boot"])]
    new: Vec<PathBuf>,
    /// A saved boot from before the change; repeat it for several. Alone, -b -1 compares the last with this one
    #[arg(short, long, value_name = "N", allow_negative_numbers = true)]
    boot: Vec<isize>,
    /// A saved boot from after the change, 0 being this one; repeat it for several
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    new_boot: Vec<isize>,
    /// Take saved boots from here, and not from /var/lib/boottrace
    #[arg(short = 'D', long, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Compare the shutdowns, and not the boots
    #[arg(long)]
    shutdown: bool,
    /// Ignore changes under so many milliseconds
    #[arg(long, value_name = "MS", default_value_t = 10)]
    min_ms: u32,
    /// Show every change
    #[arg(short, long)]
    all: bool,
    /// Also write a page with the two sides beside each other
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
    /// Print an array of rows
    #[arg(long)]
    json: bool,
}

impl Compare {
    pub fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        let (mut found, mut phase) = (Vec::new(), self.shutdown.then_some(Phase::Shutdown));
        let (mut names, mut defects) = (Vec::new(), Vec::new());
        let mut profiles = |files, boots| -> Result<Vec<Profile>> {
            let profile = |place: Place<'_>| {
                let timeline = place.timeline()?;
                let phase = *phase.get_or_insert(timeline.default_phase(false));
                found.extend(caveats::find(&timeline, Some(phase)).into_iter().map(|caveat| (place.name(), caveat)));
                names.push(place.name());
                defects.push(support::defects(&timeline, phase));
                profile(&timeline, phase).with_context(|| place.name())
            };
            Place::several(files, boots, self.directory.as_deref()).into_iter().map(profile).collect()
        };
        let (base, new) = (profiles(&self.base, &self.boot)?, profiles(&self.new, &self.new_boot)?);
        let comparison = compare(&base, &new, f64::from(self.min_ms).max(0.001));
        let objections = support::objections(&defects, comparison.can_judge());

        let written = if self.json {
            render::json::write(out, &comparison.rows)
        } else {
            render::compare::write(out, &comparison, self.all, objections.is_empty())
        };
        let mut notes = render::compare::notes(&comparison, &found);
        notes.extend(objections.iter().map(|(boot, defect)| render::compare::objection(&names[*boot], defect)));
        if let Some(file) = &self.output {
            replace_for_user(file, |out| render::chart::comparison::write(out, &comparison, &notes))?;
        }
        keep_verdict(
            written.and_then(|()| render::caveats::write(out, notes, self.json)),
            out,
            comparison.regressions() == 0 && objections.is_empty(),
        )
    }
}
