//! The command line.

use crate::commands;
use anyhow::Result;
use clap::{Parser, Subcommand};
use std::io::Write;
use std::process::ExitCode;

/// Explains why a Linux boot or shutdown was slow, or where it hung.
///
/// The kernel module boottrace.ko records every process, driver and wait of the boot and of the shutdown.
/// This command reads that record from the running system, from the boots saved in /var/lib/boottrace
/// (-b -1 is the last one), or from a file, and names what held things up. Start with `boottrace`, as root;
/// if it has nothing to show, `boottrace doctor` says why. The guides are in /usr/share/doc/boottrace.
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
    /// Draw the critical path and the timeline, as HTML or SVG
    Chart(commands::chart::Chart),
    /// Write a trace for another tool
    Export(commands::export::Export),
    /// Show what changed between two sets of boots, and fail if one got slower
    Compare(commands::compare::Compare),
    /// Hold boots to the limits in a budget
    Check(commands::check::Check),
    /// Trace kernel function calls
    Ktrace(commands::ktrace::Ktrace),
    /// Count kernel function calls between two events
    Count(commands::count::Count),
    /// Keep the hardware's latest branch records
    Branches(commands::branches::Branches),
    /// Check that this machine's boots can be traced, and give the cure for each lack
    Doctor(commands::doctor::Doctor),
    /// Print the completions for a shell
    Completions(commands::help::Completions),
    /// Write the manual pages into a directory
    #[command(hide = true)]
    ManualPages(commands::help::ManualPages),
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
            Command::Chart(command) => command.run(out)?,
            Command::Export(command) => command.run(out)?,
            Command::Compare(command) => return command.run(out),
            Command::Check(command) => return command.run(out),
            Command::Ktrace(command) => return command.run(out),
            Command::Count(command) => return command.run(out),
            Command::Branches(command) => return command.run(out),
            Command::Doctor(command) => return command.run(out),
            Command::Completions(command) => command.run(out)?,
            Command::ManualPages(command) => command.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
