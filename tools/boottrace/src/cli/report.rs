//! `report`.

use super::input::Input;
use crate::analysis::{history, report};
use crate::{advice, render};
use anyhow::Result;
use std::io::Write;

#[derive(clap::Args)]
pub struct Report {
    /// Print one object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

impl Report {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let timeline = self.input.timeline()?;
        let is_over = !self.input.is_live()
            && (timeline.final_shutdown().is_some()
                || timeline.markers.iter().any(|marker| marker.is_stage)
                || timeline.identity.recovered
                || self.input.boot.is_some());
        let report = report::Report::new(&timeline, is_over);
        let last = if self.input.is_live() { history::last_boot() } else { Ok(None) };
        let write = if self.json { render::report::write_json } else { render::report::write };
        Ok(write(out, &report, &last, &self.input.failures(), &advice::best(&timeline))?)
    }
}
