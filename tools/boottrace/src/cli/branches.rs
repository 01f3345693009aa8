//! `branches`.

use super::child::end_like;
use super::tracing::{NextBoot, write_status};
use crate::render::{self, errors::Refusal};
use crate::system::child::run_to_end;
use crate::system::{knobs, tracers};
use anyhow::Result;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "With no options it begins if it has not, and shows the records.\n\
    It samples short runs of branches: it is not a full trace. It needs hardware that records them.")]
pub struct Branches {
    /// Begin recording
    #[arg(short = 'b', short_alias = 'B', long)]
    begin: bool,
    /// Record user-space branches too
    #[arg(long)]
    user: bool,
    /// Record only user-space branches
    #[arg(long)]
    user_only: bool,
    /// Give each CPU a buffer of N records; ktrace shares this setting [default: 2048]
    #[arg(short = 'A', long = "buffer-size", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    size: Option<u32>,
    /// Stop recording, and keep the records
    #[arg(long, conflicts_with = "begin")]
    halt: bool,
    /// Stop recording and free the buffers, after any --dump
    #[arg(long, conflicts_with = "begin")]
    free: bool,
    /// Show the state
    #[arg(long)]
    status: bool,
    /// Show the records of all CPUs in time order
    #[arg(long)]
    dump: bool,
    /// Print the status or the records as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    boot: NextBoot,
    /// Record only while this command runs, and show the records
    #[arg(last = true, conflicts_with_all = ["next_boot", "disarm"])]
    command: Vec<OsString>,
}

impl Branches {
    pub fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        let whose = [(self.user_only, "user"), (self.user, "all")]
            .into_iter()
            .find(|choice| choice.0)
            .map_or("kernel", |choice| choice.1);
        let size = self.size.map(|size| size.to_string()).unwrap_or_default();
        if self.boot.is_asked() {
            return self.boot.apply("branches", &[("ktrace_buffer_size", size), ("branches", whose.to_owned())], out);
        }
        if !size.is_empty() {
            knobs::write("buffer_size", &size)?;
        }
        let is_bare = !(self.begin || self.halt || self.free || self.status || self.dump);
        let is_off = || knobs::read_knob("branches").map(|state| state.trim() == "off");
        if self.begin || !self.command.is_empty() || (is_bare && (self.user || self.user_only || is_off()?)) {
            knobs::write("branches", whose)?;
        }
        if !self.command.is_empty() {
            let ended = run_to_end(&self.command);
            knobs::write("branches", "halt")?;
            self.write_records(out)?;
            return end_like(&self.command, ended, out);
        }
        if self.halt {
            knobs::write("branches", "halt")?;
        }
        if self.status {
            write_status(out, self.json)?;
        }
        if self.dump || is_bare {
            anyhow::ensure!(!is_off()?, Refusal::NoBranchRecords);
            self.write_records(out)?;
        }
        if self.free {
            knobs::write("branches", "free")?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn write_records(&self, out: &mut dyn Write) -> Result<()> {
        Ok(render::tracers::write_branches(out, &tracers::branches()?, self.json)?)
    }
}
