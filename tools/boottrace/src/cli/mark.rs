//! `mark` and `run`. Scripts keep these in place on machines without the module, so its absence is no error.

use super::child::end_like;
use crate::system::child::run_to_end;
use crate::system::module;
use crate::trace::Phase;
use crate::trace::text::harmless;
use anyhow::Result;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

/// The longest name that leaves room for ` start` in a marker.
const NAME_MAX: usize = 121;

#[derive(clap::Args)]
pub struct Mark {
    /// End the boot phase first
    #[arg(long, conflicts_with = "shutdown")]
    run: bool,
    /// Begin the shutdown phase first
    #[arg(long)]
    shutdown: bool,
    /// `process:event`, or just the event
    #[arg(required = true)]
    text: Vec<OsString>,
}

impl Mark {
    pub fn run(self) -> Result<()> {
        let entering = self.run.then_some(Phase::Run).or(self.shutdown.then_some(Phase::Shutdown));
        module::mark(entering, self.text.join(" ".as_ref()).as_encoded_bytes())?;
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Run {
    /// The command and its arguments. Only the command is recorded, since arguments hold secrets
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let name = self.command[0].to_string_lossy();
        // `TOKEN=x program` or a whole line in quotes is a mistake, and is marked before it fails.
        let is_file = Path::new(&self.command[0]).is_file();
        let name = harmless(name.split(|c| !is_file && matches!(c, '=' | ' ')).next().unwrap_or_default());
        let tail = (name.len().saturating_sub(NAME_MAX)..).find_map(|start| name.get(start..)).unwrap_or_default();
        let mark = |edge: &str| module::mark(None, format!("boottrace:{tail} {edge}").as_bytes());
        if !mark("start").unwrap_or(false) {
            return end_like(
                &self.command,
                Err(Command::new(&self.command[0]).args(&self.command[1..]).exec()),
                &mut io::sink(),
            );
        }
        let ended = run_to_end(&self.command);
        // The module may have been removed meanwhile, and the command's status still counts.
        let _ = mark("done");
        end_like(&self.command, ended, &mut io::sink())
    }
}
