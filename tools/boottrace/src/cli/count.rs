//! `count`.

use super::child::end_like;
use super::tracing::{NextBoot, Selection};
use crate::render::{self, errors::Refusal};
use crate::system::child::run_to_end;
use crate::system::{knobs, tracers};
use anyhow::{Result, ensure};
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

const FUNCTIONS_SHOWN: usize = 25;

#[derive(clap::Args)]
#[command(
    after_help = "EVENT is a function's entry or return (NAME, NAME:return), a marker (mark:TEXT), or a phase (boot, run, shutdown).\n\
    Without -a or -m it counts every function. With no options it shows the count so far."
)]
pub struct Count {
    /// Open the window at this event [default: at once]
    #[arg(long, value_name = "EVENT")]
    from: Option<String>,
    /// Close the window at this event [default: at --claim]
    #[arg(long, value_name = "EVENT")]
    to: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// Show the result and free its memory
    #[arg(long, conflicts_with_all = ["from", "to", "functions", "modules", "next_boot", "disarm"])]
    claim: bool,
    /// Show so many functions; 0 is all [default: 25; with --json, all]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,
    /// Print one object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    boot: NextBoot,
    /// Count while this command runs, on the whole system, and show the result
    #[arg(last = true, conflicts_with_all = ["claim", "next_boot", "disarm"])]
    command: Vec<OsString>,
}

impl Count {
    pub fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        ensure!(self.selection.adds() || self.selection.removed.is_empty(), Refusal::RemovalWithoutAddition);
        let [from, to] = [&self.from, &self.to].map(|edge| edge.clone().unwrap_or_default());
        let functions = self.selection.items().join(",");
        if self.boot.is_asked() {
            let parameters =
                [("count_functions", functions), ("count_from", from), ("count_to", to), ("count", "on".to_owned())];
            return self.boot.apply("count", &parameters, out);
        }
        if self.from.is_none() && self.to.is_none() && functions.is_empty() && self.command.is_empty() {
            return self.show(out, self.claim).map(|()| ExitCode::SUCCESS);
        }

        ensure!(knobs::read_knob("count")?.trim() == "off", Refusal::CountInUse);
        for (knob, text) in
            [("count_functions", &format!("clear {functions}")), ("count_from", &from), ("count_to", &to)]
        {
            knobs::write(knob, text)?;
        }
        knobs::unobserved(|| knobs::write("count", "on"))?;
        if self.command.is_empty() {
            writeln!(out, "{}", render::tracers::COUNT_ARMED)?;
            return Ok(ExitCode::SUCCESS);
        }
        let ended = run_to_end(&self.command);
        if self.to.is_none() {
            knobs::write("count", "halt")?;
        }
        self.show(out, true)?;
        end_like(&self.command, ended, out)
    }

    fn show(&self, out: &mut dyn Write, free: bool) -> Result<()> {
        let shown = match self.top {
            None if !self.json => FUNCTIONS_SHOWN,
            None | Some(0) => usize::MAX,
            Some(top) => top,
        };
        let write = if self.json { render::tracers::write_counts_json } else { render::tracers::write_counts };
        write(out, &tracers::counts()?, shown)?;
        if free {
            // The result is safely out before it is freed.
            out.flush()?;
            knobs::write("count", "free")?;
        }
        Ok(())
    }
}
