//! Shell completions and manual pages, made from the command line's own definition.

use anyhow::{Context, Result};
use clap::Command;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, mut command: Command, out: &mut dyn Write) -> Result<()> {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "boottrace", &mut script);
        Ok(out.write_all(&script)?)
    }
}

#[derive(clap::Args)]
pub struct ManualPages {
    directory: PathBuf,
}

impl ManualPages {
    pub fn run(self, command: Command) -> Result<()> {
        clap_mangen::generate_to(command, &self.directory).with_context(|| self.directory.display().to_string())
    }
}
