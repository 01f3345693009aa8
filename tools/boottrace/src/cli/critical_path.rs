//! `critical-path`.

use super::input::Input;
use crate::analysis::critical_path::CriticalPath;
use crate::render::errors::Refusal;
use crate::render::{caveats, critical_path, units};
use anyhow::Result;
use std::io::Write;

#[derive(clap::Args)]
pub struct Path {
    /// Follow the shutdown, and not the boot
    #[arg(long)]
    shutdown: bool,
    /// End at this marker, or at the end of this span or unit's job
    #[arg(long, value_name = "EVENT")]
    to: Option<String>,
    /// Show every step in time order, rather than a total for each thing
    #[arg(long)]
    steps: bool,
    /// Show one row for each systemd unit
    #[arg(long, conflicts_with = "steps")]
    units: bool,
    /// Print an array of rows
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

impl Path {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let timeline = self.input.timeline()?;
        let phase = timeline.default_phase(self.shutdown);
        let path = match &self.to {
            Some(event) => {
                CriticalPath::to_event(&timeline, phase, event)?.ok_or_else(|| Refusal::NoSuchEvent(event.clone()))?
            }
            None => CriticalPath::of(&timeline, phase)?,
        };
        let total = path.end - path.start;
        match (self.json, self.steps) {
            (true, _) if self.units => units::write_json(out, &path.by_unit(&timeline, phase))?,
            (false, _) if self.units => units::write(out, &path.by_unit(&timeline, phase), total)?,
            (true, true) => critical_path::write_json(out, path.steps.iter())?,
            (true, false) => critical_path::write_json(out, path.summary(&timeline).into_iter())?,
            (false, true) => critical_path::write(out, path.steps.iter(), total, true)?,
            (false, false) => critical_path::write(out, path.summary(&timeline).into_iter(), total, false)?,
        }
        Ok(caveats::write(out, caveats::sentences(&timeline, Some(phase)), self.json)?)
    }
}
