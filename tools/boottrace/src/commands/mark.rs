//! `mark` and `run`. Scripts keep these in place on machines without the module, so its absence is no error.

use crate::live::{self, KNOBS};
use crate::text::harmless;
use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, setrlimit};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;
use std::ffi::OsString;
use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitCode, ExitStatus};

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
            return Ok(could_not_start(&name, &Command::new(&self.command[0]).args(&self.command[1..]).exec()));
        }
        // The module may have been removed meanwhile, and the command's status still counts.
        around(&self.command, || mark("done").or(Ok(())))
    }
}

/// Runs a command, then `afterwards`, and ends as the command did.
pub fn around(command: &[OsString], afterwards: impl FnOnce() -> Result<()>) -> Result<ExitCode> {
    let ended = run_to_end(command);
    afterwards()?;
    Ok(ended.map_or_else(|error| could_not_start(&harmless(&command[0].to_string_lossy()), &error), end_like))
}

/// Runs a command as a shell would, and passes on the signals that are meant for it.
fn run_to_end(command: &[OsString]) -> io::Result<ExitStatus> {
    let child = Command::new(&command[0]).args(&command[1..]).spawn().or_else(|error| match error.raw_os_error() {
        // A script with no `#!` line.
        Some(code) if code == rustix::io::Errno::NOEXEC.raw_os_error() => {
            Command::new("/bin/sh").args(["-c", "exec \"$0\" \"$@\""]).args(command).spawn()
        }
        _ => Err(error),
    });
    wait_for(child?)
}

fn wait_for(mut child: Child) -> io::Result<ExitStatus> {
    // Only now, so that the command inherits the dispositions that we were given.
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    // A terminal sends its signals to the whole foreground group, the command included.
    let has_terminal = std::fs::File::open("/dev/tty").is_ok();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let for_the_command =
            |signal: &i32| *signal != SIGCHLD && !(has_terminal && [SIGINT, SIGQUIT].contains(signal));
        for signal in signals.wait().filter(for_the_command).filter_map(Signal::from_named_raw) {
            // It may have just ended.
            let _ = kill_process(Pid::from_child(&child), signal);
        }
    }
}

/// Ends this process the way that the command ended.
fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // Our core dump would take the place of the command's.
        let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        let _ = signal_hook::low_level::raise(signal);
    }
    ExitCode::from(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8)
}

fn could_not_start(name: &str, error: &io::Error) -> ExitCode {
    let _ = writeln!(io::stderr(), "boottrace: cannot run {name}: {error}");
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}
