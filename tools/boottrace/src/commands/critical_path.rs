use super::{Input, caveats, titled, write_caveats, write_json};
use crate::critical_path::{CriticalPath, State, Step};
use crate::text::{Nanos, counted, duration};
use anyhow::Result;
use std::io::Write;

/// Rows under this share of the path are summed into one.
const SMALL_SHARE: f64 = 0.005;

#[derive(clap::Args)]
pub struct Path {
    /// Follow the shutdown, and not the boot
    #[arg(long)]
    shutdown: bool,
    /// End at this marker, or at the end of this span
    #[arg(long, value_name = "EVENT")]
    to: Option<String>,
    /// Show every step in time order, rather than a total for each thing
    #[arg(long)]
    steps: bool,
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
            Some(event) => CriticalPath::to_event(&timeline, phase, event)?,
            None => CriticalPath::of(&timeline, phase)?,
        };
        let total = path.end - path.start;
        let rows = if self.steps { path.steps } else { path.summary() };
        if self.json {
            write_json(out, &rows)?;
        } else {
            let is_shown = |row: &&Step| {
                self.steps || row.state == State::Unexplained || row.length as f64 >= total as f64 * SMALL_SHARE
            };
            let (shown, small): (Vec<_>, Vec<_>) = rows.iter().partition(is_shown);
            writeln!(out, "{:>10} {:>10} {:>4}  {:<9} name", "from", "time", "", "kind")?;
            for row in shown {
                writeln!(out, "{:>10} {}", duration(row.start), line(row, total))?;
            }
            if !small.is_empty() {
                let length = small.iter().map(|row| row.length).sum();
                writeln!(
                    out,
                    "{:>21} {}  {:<9} {}",
                    duration(length),
                    share(length, total),
                    "",
                    counted(small.len(), "smaller step")
                )?;
            }
            writeln!(out, "{:>21} total", duration(total))?;
        }
        write_caveats(out, caveats(&timeline, phase), self.json)
    }
}

fn share(length: Nanos, total: Nanos) -> String {
    format!("{:>3.0}%", 100.0 * length as f64 / total.max(1) as f64)
}

pub fn line(step: &Step, total: Nanos) -> String {
    let kind = if step.state == State::Unexplained { String::new() } else { step.kind.label() };
    let title = titled(&step.name, step.unit.as_deref(), Some(&step.activity()));
    format!("{:>10} {}  {kind:<9} {title}", duration(step.length), share(step.length, total))
}
