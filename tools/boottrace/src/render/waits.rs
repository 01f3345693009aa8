//! What a thread or systemd waited for, in words.

use super::blame::stopping;
use crate::analysis::critical_path::{Awaited, JobWait};
use crate::timeline::jobs::Action;
use crate::timeline::sleepers::{Blockage, On};

pub(super) fn job(action: Action) -> &'static str {
    match action {
        Action::Start => "start",
        Action::Stop => "stop",
        Action::Reload => "reload",
    }
}

/// `the fifo /run/a`, `a child`.
pub(super) fn blockage(Blockage { on, object, site }: &Blockage) -> String {
    let noun = match on {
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

/// What follows "waited for".
pub(super) fn awaited(awaited: &Awaited) -> String {
    match awaited {
        Awaited::Timer => "a timer".to_owned(),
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
        Awaited::Still(_) => format!("is still waiting for {}", awaited(on)),
        Awaited::Job(action, JobWait::TimeOut) => format!("its {} job timed out", job(*action)),
        Awaited::Job(_, JobWait::Restart) => "failed, and waited to be restarted".to_owned(),
        Awaited::Job(action, JobWait::Unit) => format!("systemd waited for it to {}", job(*action)),
        _ => format!("waited for {}", awaited(on)),
    }
}
