//! The command line.

use crate::commands;
use anyhow::Result;
use clap::{Parser, Subcommand};
use std::io::Write;
use std::process::ExitCode;

/// Explains why a Linux boot or shutdown was slow, or where it hung.
#[derive(Parser)]
#[command(name = "boottrace", version, args_conflicts_with_subcommands = true)]
#[command(
    after_help = "Exit status: 0, 1 for a finding (a regression, a broken budget, a failed check), 2 for an error."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    report: commands::report::Report,
}

#[derive(Subcommand)]
enum Command {
    /// Where the time went, on one screen (the default)
    Report(commands::report::Report),
    /// Spans by duration
    Blame(commands::blame::Blame),
    /// What the boot or the shutdown had to wait for, from start to end
    CriticalPath(commands::critical_path::Path),
    /// Record a marker
    Mark(commands::mark::Mark),
    /// Run a command between a `start` and a `done` marker
    Run(commands::mark::Run),
    /// Save this boot's trace
    Save(commands::history::Save),
    /// List the saved boots
    List(commands::history::List),
}

impl Cli {
    pub fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        match self.command.unwrap_or(Command::Report(self.report)) {
            Command::Report(command) => command.run(out)?,
            Command::Blame(command) => command.run(out)?,
            Command::CriticalPath(command) => command.run(out)?,
            Command::Mark(command) => command.run()?,
            Command::Run(command) => return command.run(),
            Command::Save(command) => command.run(out)?,
            Command::List(command) => command.run(out)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
