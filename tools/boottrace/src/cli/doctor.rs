//! `doctor`.

use super::output::keep_verdict;
use crate::render;
use crate::system::doctor::{Status, examine};
use crate::system::machine::Machine;
use anyhow::Result;
use std::io::Write;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(
    after_help = "It changes nothing. The exit status is 1 if a check failed; a note is about something optional."
)]
pub struct Doctor {
    /// Print an array of findings
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        let machine = Machine::at("/");
        let checks = examine(&machine);
        let rows = checks.each_ref().map(|check| render::doctor::row(&machine, check));
        keep_verdict(
            render::doctor::write(out, &rows, self.json),
            out,
            checks.iter().all(|check| check.status() != Status::Failed),
        )
    }
}
