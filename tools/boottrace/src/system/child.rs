//! Runs a user's command, and leaves its environment, input, output and status alone.

use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, setrlimit};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::sync::{Arc, atomic::Ordering::SeqCst};

/// Runs a command as a shell would, and passes on the signals that are meant for it.
pub fn run_to_end(command: &[OsString]) -> io::Result<ExitStatus> {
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
    // signal-hook's own iterator needs a socket, which a small kernel may not have.
    let (wakes, waker) = pipe_with(PipeFlags::CLOEXEC)?;
    let signals = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2].map(|signal| (signal, Arc::default()));
    // Only now, so that the command inherits the dispositions that we were given.
    for (signal, arrived) in &signals {
        signal_hook::flag::register(*signal, Arc::clone(arrived))?;
        signal_hook::low_level::pipe::register(*signal, waker.try_clone()?)?;
    }
    // A terminal sends its signals to the whole foreground group, the command included.
    let has_terminal = File::open("/dev/tty").is_ok();
    let for_the_command = |signal: &i32| *signal != SIGCHLD && !(has_terminal && [SIGINT, SIGQUIT].contains(signal));
    let mut wakes = File::from(wakes);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        wakes.read_exact(&mut [0])?;
        let arrived = signals.iter().filter(|(_, arrived)| arrived.swap(false, SeqCst)).map(|signal| signal.0);
        for signal in arrived.filter(for_the_command).filter_map(Signal::from_named_raw) {
            // It may have just ended.
            let _ = kill_process(Pid::from_child(&child), signal);
        }
    }
}

/// Ends this process by the signal that ended the command, or else returns the status to exit with.
pub fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // Our core dump would take the place of the command's.
        let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        let _ = signal_hook::low_level::raise(signal);
    }
    ExitCode::from(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8)
}
