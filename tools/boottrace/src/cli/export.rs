//! `export`.

use super::input::Input;
use super::output::write_to;
use crate::analysis::critical_path::CriticalPath;
use crate::render::caveats;
use crate::render::export::{csv, folded, json, perfetto};
use anyhow::Result;
use std::io::Write;
use std::path::PathBuf;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Chrome's JSON, for ui.perfetto.dev
    Perfetto,
    /// The critical path as folded stacks, in microseconds, for flame graph tools
    Folded,
    /// One row for each span
    Csv,
    /// The spans, the markers and the critical paths
    Json,
}

#[derive(clap::Args)]
pub struct Export {
    #[arg(short, long, value_enum)]
    format: Format,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Fold the shutdown's critical path, and not the boot's; the other formats have both
    #[arg(long)]
    shutdown: bool,
    #[command(flatten)]
    input: Input,
}

impl Export {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let timeline = self.input.timeline()?;
        let file = self.output.as_deref();
        match self.format {
            Format::Perfetto => write_to(file, out, |out| perfetto::write(out, &timeline))?,
            Format::Csv => write_to(file, out, |out| csv::write(out, &timeline))?,
            Format::Json => write_to(file, out, |out| json::write(out, &timeline))?,
            Format::Folded => {
                let phase = timeline.default_phase(self.shutdown);
                let path = CriticalPath::of(&timeline, phase)?;
                write_to(file, out, |out| folded::write(out, &timeline, phase, &path))?;
            }
        }
        let mut notes = caveats::sentences(&timeline, None);
        notes.sort();
        notes.dedup();
        Ok(caveats::write(out, notes, true)?)
    }
}
