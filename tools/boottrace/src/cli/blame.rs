//! `blame`.

use super::input::Input;
use crate::analysis::blame;
use crate::analysis::critical_path::CriticalPath;
use crate::render::{self, caveats};
use crate::trace::Kind;
use anyhow::Result;
use std::io::Write;

const ROWS_SHOWN: usize = 30;

#[derive(clap::Args)]
pub struct Blame {
    /// Show the shutdown, and not the boot
    #[arg(long)]
    shutdown: bool,
    /// Show only these kinds of span
    #[arg(short, long, value_delimiter = ',')]
    kind: Vec<Kind>,
    /// Show only what is on the critical path
    #[arg(long)]
    critical: bool,
    /// Sort by self time: a span's time less that of the spans within it
    #[arg(long = "self")]
    by_self: bool,
    /// Show every span: the daemons too, and a unit beside its only process
    #[arg(short, long)]
    all: bool,
    /// Show so many rows [default: 30; with --json, all]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,
    /// Print an array of rows
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

impl Blame {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let timeline = self.input.timeline()?;
        let phase = timeline.default_phase(self.shutdown);
        let rows = blame::unsorted_rows(&timeline, phase, &CriticalPath::of(&timeline, phase)?);
        let is_wanted = |kind| if self.kind.is_empty() { kind != Kind::Phase } else { self.kind.contains(&kind) };
        let mut rows: Vec<_> = rows.filter(|row| is_wanted(row.kind)).collect();
        if self.kind.is_empty() && !self.all {
            blame::join_units_and_only_processes(&mut rows);
            // In a log that has nothing else of their time, they would crowd out what held the boot up.
            rows.retain(|row| row.kind != Kind::Deferred || timeline.identity.source.is_none());
        }
        rows.retain(|row| (row.critical || !self.critical) && (self.all || !row.daemon || row.length > 0));
        let mut rows = blame::longest_first(rows);
        if self.by_self {
            rows.sort_by_cached_key(|row| std::cmp::Reverse(row.own));
        }
        let found = rows.len();
        rows.truncate(self.top.unwrap_or(if self.all || self.json { found } else { ROWS_SHOWN }));

        if self.json {
            render::blame::write_json(out, &rows)?;
        } else {
            render::blame::write(out, &rows, found - rows.len())?;
        }
        Ok(caveats::write(out, caveats::sentences(&timeline, Some(phase)), self.json)?)
    }
}
