//! `check`.

use super::input::Place;
use super::output::keep_verdict;
use crate::analysis::budget::{self, Verdict};
use crate::import::read_text;
use crate::render::{check, json};
use anyhow::{Context, Result};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Ktap,
    Junit,
    Json,
}

#[derive(clap::Args)]
#[command(
    after_help = "A budget:\n\n  [phases]\n  boot = \"8s\"    # also kernel, initramfs, userspace and shutdown\n\n  \
    [[span]]\n  name = \"/usr/bin/setup-*\"\n  max = \"300ms\"  # also kind, unit, and shutdown = true"
)]
pub struct Check {
    /// The limits, in TOML
    #[arg(long, value_name = "FILE")]
    budget: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Check a saved boot: 0 is this one, -1 the last; repeat it for several
    #[arg(short, long, value_name = "N", allow_negative_numbers = true, conflicts_with = "files")]
    boot: Vec<isize>,
    /// Take saved boots from here, and not from /var/lib/boottrace
    #[arg(short = 'D', long, value_name = "DIR", conflicts_with = "files")]
    directory: Option<PathBuf>,
    /// The boots, of which the median counts [default: the running system]
    #[arg(value_name = "TRACE")]
    files: Vec<PathBuf>,
}

impl Check {
    pub fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        let read = || -> Result<_> { Ok(budget::parse(&read_text(&self.budget)?)?) };
        let limits = read().with_context(|| self.budget.display().to_string())?;
        let places = Place::several(&self.files, &self.boot, self.directory.as_deref());
        let readings = places.iter().map(|place| Ok(budget::read(&limits, &place.timeline()?)));
        let verdicts = budget::judge(&limits, &readings.collect::<Result<Vec<_>>>()?);

        let names: Vec<_> = places.iter().map(Place::name).collect();
        let rows: Vec<_> = verdicts.iter().map(|verdict| check::row(verdict, &names)).collect();
        let written = match if self.json { Format::Json } else { self.format } {
            Format::Text => check::write_text(out, &rows),
            Format::Ktap => check::write_ktap(out, &rows),
            Format::Junit => check::write_junit(out, &rows),
            Format::Json => json::write(out, &rows),
        };
        keep_verdict(written, out, verdicts.iter().all(Verdict::passed))
    }
}
