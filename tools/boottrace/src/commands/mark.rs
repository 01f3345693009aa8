//! `mark` and `run`. Scripts keep these in place on machines without the module, so its absence is no error.

use crate::child::{end_like, run_to_end};
use crate::live::{self, KNOBS};
use crate::text::harmless;
use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Write};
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
        let knob = [(self.run, "runtrace"), (self.shutdown, "shuttrace")].into_iter().find(|choice| choice.0);
        let knob = knob.map_or("boottrace", |choice| choice.1);
        match write_marker(knob, self.text.join(" ".as_ref()).as_encoded_bytes()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) if error.raw_os_error() == Some(rustix::io::Errno::NXIO.raw_os_error()) => {
                bail!("markers from user space are off; load the module with dotrace_user=1")
            }
            written => written.map_err(live::explain_denial).with_context(|| format!("{KNOBS}/{knob}")),
        }
    }
}

fn write_marker(knob: &str, text: &[u8]) -> io::Result<()> {
    // One write, since each is a marker of its own. An empty one would not reach the module.
    OpenOptions::new().write(true).open(Path::new(KNOBS).join(knob))?.write(&[text, b"\n"].concat()).map(drop)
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
        let name = harmless(&name);
        let tail = (name.len().saturating_sub(NAME_MAX)..).find_map(|start| name.get(start..)).unwrap_or_default();
        let mark = |edge: &str| write_marker("boottrace", format!("boottrace:{tail} {edge}").as_bytes());
        if mark("start").is_err() {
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
