//! The causes behind a step, in words.

use super::text::{counted, duration, size, who};
use super::waits::blockage;
use crate::analysis::causes::cpu::{Behind, Errand, Ran};
use crate::analysis::causes::disks::Io;
use crate::analysis::causes::providers::Provider;
use crate::analysis::critical_path::why::Why;
use crate::analysis::critical_path::{Awaited, State, Step};
use crate::timeline::poll_targets::{Arrival, Target};
use crate::timeline::polls::Poll;
use crate::timeline::sleepers::{Blockage, On};
use crate::timeline::threads::Who;
use crate::trace::text::base_name;

pub(super) const LISTED_MAX: usize = 2;
/// A part of a step that is under this share of it goes unsaid.
const SMALL_PART: u64 = 10;

/// One clause for each cause, the chief one first. So many `rivals` for a CPU are named.
pub(super) fn clauses(step: &Step, rivals: usize) -> Vec<String> {
    let mut clauses = Vec::new();
    if let State::Waited(Awaited::Poll(poll)) = &step.state {
        clauses.push(outcome(poll, step.why.as_ref().and_then(|why| why.provider.as_ref())));
    }
    let Some(Why { ran, behind, io, blocked, child, busy_child, holder, waiter, no_carrier, sleeps, .. }) =
        step.why.as_deref()
    else {
        return clauses;
    };
    let matters = |time| time >= step.length / SMALL_PART;
    let queued =
        behind.as_ref().filter(|behind| matters(behind.idle + behind.rivals.iter().map(|rival| rival.1).sum::<u64>()));
    let mut on_cpu = [
        ran.as_ref().filter(|ran| matters(ran.user + ran.kernel)).map(self::ran),
        queued.map(|queued| self::behind(queued, rivals)),
    ];
    if step.state == State::Queued {
        on_cpu.reverse();
    }
    clauses.extend(on_cpu.into_iter().flatten());
    clauses.extend(io.as_ref().map(self::io));
    if *sleeps > 1 {
        clauses.push(format!("{} of {} on average", counted(*sleeps, "sleep"), duration(step.length / *sleeps as u64)));
    }
    clauses.extend(
        blocked.as_ref().filter(|_| child.is_none() && busy_child.is_none()).map(|on| format!("it was {}", doing(on))),
    );
    clauses.extend(child.as_ref().map(|(child, on)| format!("its child {} was {}", child.program, doing(on))));
    clauses.extend(
        busy_child.as_ref().map(|(child, own)| format!("its child {} was running: {}", child.program, self::ran(own))),
    );
    clauses.extend(holder.as_ref().map(|(holder, on)| match on {
        Some(on) => format!("{} had that, and was {}", who(holder), doing(on)),
        None => format!("{} had that", who(holder)),
    }));
    for (link, lost, until) in no_carrier.iter().take(LISTED_MAX) {
        clauses.push(match (lost.map(duration), until.map(duration)) {
            (None, None) => format!("{link} never had a carrier"),
            (None, Some(until)) => format!("{link} had no carrier until {until}"),
            (Some(lost), None) => format!("{link} lost its carrier at {lost}"),
            (Some(lost), Some(until)) => format!("{link} had no carrier from {lost} until {until}"),
        });
    }
    clauses.extend(waiter.as_ref().map(|(waiter, on)| format!("it held up {}, which was {}", who(waiter), doing(on))));
    clauses
}

/// `waiting for a pipe`, `in sync_inodes_sb`.
pub(super) fn doing(on: &Blockage) -> String {
    match on.on {
        On::Sleep => "asleep".to_owned(),
        On::Other if !on.site.is_empty() => format!("in {}", on.site),
        _ => format!("{} {}", if on.uninterruptible { "blocked on" } else { "waiting for" }, blockage(on)),
    }
}

fn outcome(Poll { interval, target, .. }: &Poll, provider: Option<&Provider>) -> String {
    let outcome = match target {
        Target::File { arrival: Arrival::Made { by, time, lost, .. }, .. } => {
            let by = match provider {
                Some(Provider { probe, is_after_time_out: false }) => format!("the probe of {probe}"),
                Some(Provider { probe, .. }) => format!("after the deferred-probe timeout, the probe of {probe}"),
                None => who(by),
            };
            format!("; {by} made it at {}, {} before the next poll", duration(*time), duration(*lost))
        }
        Target::File { arrival: Arrival::Found, .. } => "; it was there in the end".to_owned(),
        Target::File { arrival: Arrival::Never, .. } => "; it never came".to_owned(),
        Target::Command { succeeded: true, .. } => "; it did in the end".to_owned(),
        Target::Command { .. } => "; it never did".to_owned(),
        Target::File { .. } | Target::Contents(_) => String::new(),
    };
    format!("every {}{outcome}", duration(*interval))
}

fn errand(errand: &Errand) -> String {
    let word = match errand {
        Errand::Console => return "printing to the console".to_owned(),
        Errand::Decompression => return "decompressing".to_owned(),
        Errand::Entropy => "entropy",
        Errand::Function(function) => return format!("in {function}"),
        Errand::Word(word) => word,
    };
    let words = match word {
        "fault" => "in page faults",
        "module" => "loading modules",
        "exec" => "starting programs",
        "fork" => "forking",
        "exit" => "exiting",
        "mount" => "mounting",
        "filter" => "loading BPF and seccomp filters",
        "memory" => "mapping memory",
        "entropy" => "gathering entropy",
        "read" => "reading",
        "write" => "writing",
        "files" => "going through files",
        "close" => "closing files",
        "softirq" => "in soft interrupts",
        newer => newer,
    };
    words.to_owned()
}

fn ran(&Ran { user, kernel, ref mostly, ref directory }: &Ran) -> String {
    let matters = kernel >= (user + kernel) / 4;
    let mostly = mostly.as_ref().map(|(what, time)| format!(" ({} {})", duration(*time), errand(what)));
    let directory = directory.as_ref().map(|path| format!(", in {path}"));
    let more: String = [mostly, directory].into_iter().flatten().filter(|_| matters).collect();
    format!("user {}, kernel {}{more}", duration(user), duration(kernel))
}

/// A unit says more than its program, and is shorter than both.
fn brief(Who { program, unit }: &Who) -> &str {
    unit.as_deref().unwrap_or_else(|| if program.starts_with('/') { base_name(program) } else { program })
}

fn list(users: &[(Who, u64)], count: usize, amount: fn(u64) -> String) -> String {
    let least = users.iter().map(|user| user.1).sum::<u64>() / SMALL_PART;
    let shown = users.iter().take(count).enumerate().take_while(|(place, user)| *place == 0 || user.1 >= least);
    let parts: Vec<_> = shown.map(|(_, (user, used))| format!("{} {}", brief(user), amount(*used))).collect();
    let rest = users[parts.len()..].iter().map(|user| user.1).sum::<u64>();
    parts.join(", ") + &if rest > least { format!(" and {} more", users.len() - parts.len()) } else { String::new() }
}

fn behind(Behind { rivals, idle }: &Behind, count: usize) -> String {
    match idle {
        0 => format!("behind {}", list(rivals, count, duration)),
        _ => format!("held back for {} while its CPU was idle, as a CPU quota does", duration(*idle)),
    }
}

fn io(Io { disk, file_system, write, bytes, others }: &Io) -> String {
    let (verb, way) = if *write { ("writing", "to") } else { ("reading", "from") };
    let amount = if *bytes > 0 { format!(" {}", size(*bytes)) } else { String::new() };
    let file_system = file_system.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let is_shared = others.iter().map(|other| other.1).sum::<u64>() > bytes / SMALL_PART;
    let others = if is_shared { format!(", also used by {}", list(others, LISTED_MAX, size)) } else { String::new() };
    format!("{verb}{amount} {way} {disk}{file_system}{others}")
}
