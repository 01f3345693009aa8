//! The command line: one file for each subcommand, which reads its options and joins an analysis to a view.

mod allocator;
mod blame;
mod branches;
mod chart;
mod check;
mod child;
mod compare;
mod count;
mod critical_path;
mod doctor;
mod export;
mod help;
mod history;
mod input;
mod ktrace;
mod mark;
mod output;
mod report;
mod stalls;
mod tracing;
mod what_if;

pub use allocator::Allocator;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use output::is_broken_pipe;
use std::io::{self, BufWriter, Write};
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
    report: report::Report,
}

#[derive(Subcommand)]
enum Command {
    /// Where the time went, on one screen (the default)
    Report(report::Report),
    /// Spans by duration
    Blame(blame::Blame),
    /// What the boot or the shutdown had to wait for, from start to end
    CriticalPath(critical_path::Path),
    /// What a change would gain, or the changes that gain most
    WhatIf(what_if::WhatIf),
    /// Record a marker
    Mark(mark::Mark),
    /// Run a command between a `start` and a `done` marker
    Run(mark::Run),
    /// Save a boot's trace, and print the name of its file
    Save(history::Save),
    /// List the saved boots
    List(history::List),
    /// Draw the critical path and the timeline, as HTML or SVG
    Chart(chart::Chart),
    /// Write a trace for another tool
    Export(export::Export),
    /// Show what changed between two sets of boots, and fail if one got slower
    Compare(compare::Compare),
    /// Hold boots to the limits in a budget
    Check(check::Check),
    /// Trace kernel function calls
    Ktrace(ktrace::Ktrace),
    /// Count kernel function calls between two events
    Count(count::Count),
    /// Keep the hardware's latest branch records
    Branches(branches::Branches),
    /// Check that this machine's boots can be traced, and give the cure for each lack
    Doctor(doctor::Doctor),
    /// Print the completions for a shell
    Completions(help::Completions),
    /// Write the manual pages into a directory
    #[command(hide = true)]
    ManualPages(help::ManualPages),
    /// Have the module report each of systemd's jobs that has blocked the boot for stall_timeout
    #[command(hide = true)]
    ReportStalls,
}

impl Cli {
    pub fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        match self.command.unwrap_or(Command::Report(self.report)) {
            Command::Report(command) => command.run(out)?,
            Command::Blame(command) => command.run(out)?,
            Command::CriticalPath(command) => command.run(out)?,
            Command::WhatIf(command) => command.run(out)?,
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
            Command::Completions(command) => command.run(Self::command(), out)?,
            Command::ManualPages(command) => command.run(Self::command())?,
            Command::ReportStalls => stalls::run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Runs the command line. The status is 0, 1 for a finding, or 2 for an error.
pub fn main() -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    let flushed = |status, out: &mut dyn Write| match out.flush() {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(status),
    };
    let result = Cli::parse().run(&mut out).and_then(|status| flushed(status, &mut out));
    result.unwrap_or_else(|error| {
        if is_broken_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        output::complain(&*error);
        ExitCode::from(2)
    })
}
