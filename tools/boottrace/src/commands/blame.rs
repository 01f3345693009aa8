use super::{Input, caveats, titled, write_caveats, write_json};
use crate::blame::{self, Row};
use crate::critical_path::CriticalPath;
use crate::text::duration;
use crate::timeline::span::Kind;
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
    /// Show every span, and the daemons too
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
        let mut rows = blame::rows(&timeline, phase, &CriticalPath::of(&timeline, phase)?);
        rows.retain(|row| {
            let wanted = if self.kind.is_empty() { row.kind != Kind::Phase } else { self.kind.contains(&row.kind) };
            wanted && (row.critical || !self.critical) && (self.all || !row.daemon || row.length > 0)
        });
        if self.by_self {
            rows.sort_by_key(|row| std::cmp::Reverse(row.own));
        }
        let found = rows.len();
        rows.truncate(self.top.unwrap_or(if self.all || self.json { found } else { ROWS_SHOWN }));

        if self.json {
            write_json(out, &rows)?;
        } else {
            writeln!(out, "{:>10} {:>10}   {:<9} name (* is on the critical path)", "time", "self", "kind")?;
            for row in &rows {
                let mark = if row.critical { '*' } else { ' ' };
                writeln!(
                    out,
                    "{:>10} {:>10} {mark} {:<9} {}",
                    duration(row.length),
                    duration(row.own),
                    row.kind.label(),
                    title(row)
                )?;
            }
            if found > rows.len() {
                writeln!(out, "({} more; --all shows them)", found - rows.len())?;
            }
        }
        write_caveats(out, caveats(&timeline, phase), self.json)
    }
}

pub fn title(row: &Row) -> String {
    let note = match (row.unfinished, row.daemon) {
        (true, _) => " (unfinished)",
        (_, true) => " (keeps running; its time on the path)",
        _ => "",
    };
    titled(&row.name, row.unit.as_deref(), row.detail.as_deref()) + note
}
