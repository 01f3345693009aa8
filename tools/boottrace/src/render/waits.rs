//! What a thread or systemd waited for, in words.

use super::blame::stopping;
use super::text::counted;
use crate::analysis::critical_path::{Awaited, JobWait};
use crate::timeline::jobs::Action;
use crate::timeline::poll_targets::Target;
use crate::timeline::polls::Poll;
use crate::timeline::sleepers::{Blockage, On};

/// Sockets whose names say less than what is behind them.
const SERVICES: [(&str, &str); 8] = [
    ("udp 53", "a DNS server"),
    ("tcp 53", "a DNS server"),
    ("udp 67", "a DHCP server"),
    ("udp 123", "a time server"),
    ("packet", "the network"),
    ("unix /run/dbus/system_bus_socket", "the system bus"),
    ("unix /var/run/dbus/system_bus_socket", "the system bus"),
    ("unix /run/systemd/private", "systemd"),
];

pub(super) fn job(action: Action) -> &'static str {
    match action {
        Action::Start => "start",
        Action::Stop => "stop",
        Action::Reload => "reload",
    }
}

/// `the fifo /run/a`, `a child`.
pub(super) fn blockage(Blockage { on, object, site, uninterruptible }: &Blockage) -> String {
    if let Some((_, service)) = SERVICES.iter().find(|service| **object == *service.0) {
        return format!("{service} ({object})");
    }
    let noun = match on {
        On::Entropy => return "entropy".to_owned(),
        On::CoreDump => return "its core dump to be written".to_owned(),
        On::Work => return "a work item".to_owned(),
        On::Frozen if object.starts_with('/') => return format!("the frozen file system of {object}"),
        On::Frozen => return format!("the frozen file system {object}").trim_end().to_owned(),
        On::File if site.starts_with("request_wait_answer") || site.starts_with("fuse_") => {
            return format!("the FUSE daemon of {}", if object.is_empty() { "a file" } else { object });
        }
        On::File | On::Terminal if *uninterruptible && !object.is_empty() => return format!("{object}, in {site}"),
        On::Sleep => return "the end of a sleep".to_owned(),
        On::Terminal => return terminal(Some(object).filter(|object| !object.is_empty()).map(|object| &**object)),
        On::Events if !object.is_empty() => return format!("an event on {object}"),
        On::Events => return "an event".to_owned(),
        On::Mutex if !site.is_empty() => return format!("a kernel lock in {site}"),
        On::Other if !site.is_empty() => return format!("the kernel, in {site}"),
        On::Other => return "the kernel".to_owned(),
        On::Child => "child",
        On::Fifo => "fifo",
        On::Pipe => "pipe",
        On::Socket => "socket",
        On::File => "file",
        On::Lock if !object.is_empty() => "lock on",
        On::Lock => "lock",
        On::Futex => "futex",
        On::Signal => "signal",
        On::Mutex => "kernel lock",
    };
    if object.is_empty() { format!("a {noun}") } else { format!("the {noun} {object}") }
}

fn terminal(path: Option<&str>) -> String {
    let is_console = |path: &&str| ["/dev/console", "/dev/tty"].contains(&path.trim_end_matches(char::is_numeric));
    format!(
        "input on {}",
        path.filter(|path| !is_console(path)).map_or("the console".to_owned(), |path| format!("the terminal {path}"))
    )
}

/// The kernel does not show whether such a wait was a sleep or a time-out.
fn is_kernels_timer(found: &Blockage) -> bool {
    found.on == On::Other && !found.site.is_empty()
}

fn is_event_loop(found: &Blockage) -> bool {
    matches!(found.on, On::Events | On::Other) && found.object.is_empty()
}

pub(super) fn target(target: &Target) -> String {
    match target {
        Target::File { path, is_guess: true, .. } => format!("{path} (a guess)"),
        Target::File { path, .. } => path.to_string(),
        Target::Command { program, .. } => format!("{program} to succeed"),
        Target::Contents(path) => format!("a change in {path}"),
    }
}

pub(super) fn polled(poll: &Poll) -> String {
    format!("polled {} for {}", counted(poll.sleeps, "time"), target(&poll.target))
}

/// What follows "waited for".
pub(super) fn awaited(awaited: &Awaited) -> String {
    match awaited {
        _ if awaited.is_deferred_probe_time_out() => "the deferred-probe timeout".to_owned(),
        Awaited::Timer | Awaited::Nap => "a timer".to_owned(),
        Awaited::TimeOut(on) if is_kernels_timer(on) => format!("a timer in {}", on.site),
        Awaited::TimeOut(on) if is_event_loop(on) => "a timer in its event loop".to_owned(),
        Awaited::TimeOut(on) | Awaited::Arrival(on) => blockage(on),
        Awaited::Poll(poll) => target(&poll.target),
        Awaited::NamedTimer(function) => format!("the timer {function}"),
        Awaited::Sleep(function) => format!("a sleep in {function}"),
        Awaited::ChildStart => "a child to start".to_owned(),
        Awaited::Io => "I/O".to_owned(),
        Awaited::Network => "the network".to_owned(),
        Awaited::Rcu => "an RCU grace period".to_owned(),
        Awaited::Interrupt(handler) => format!("interrupt {handler}"),
        Awaited::Program(program) => program.to_string(),
        Awaited::Kill(how) => stopping(how),
        Awaited::Input(path) => terminal(path.as_deref()),
        Awaited::Still(on) => blockage(on),
        Awaited::Job(action, JobWait::TimeOut) => format!("its {} job, which timed out", job(*action)),
        Awaited::Job(_, JobWait::Restart) => "a restart after it failed".to_owned(),
        Awaited::Job(action, JobWait::Unit) => format!("its {} job", job(*action)),
    }
}

/// The same as a clause.
pub(super) fn waited(on: &Awaited) -> String {
    match on {
        Awaited::Kill(_) => awaited(on),
        Awaited::Nap => "slept".to_owned(),
        Awaited::TimeOut(found) if !is_kernels_timer(found) && !is_event_loop(found) => {
            format!("timed out waiting for {}", awaited(on))
        }
        Awaited::Poll(poll) => polled(poll),
        Awaited::Still(_) => format!("is still waiting for {}", awaited(on)),
        Awaited::Job(action, JobWait::TimeOut) => format!("its {} job timed out", job(*action)),
        Awaited::Job(_, JobWait::Restart) => "failed, and waited to be restarted".to_owned(),
        Awaited::Job(action, JobWait::Unit) => format!("systemd waited for it to {}", job(*action)),
        _ => format!("waited for {}", awaited(on)),
    }
}
