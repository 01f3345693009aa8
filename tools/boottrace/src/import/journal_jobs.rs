//! The jobs of one boot's start-up and shutdown, from systemd's lines in the journal or in syslog.

use super::job_messages;
use super::line::{Line, Speaker};
use crate::trace::{Info, Nanos, Phase, Record, SECOND, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

/// In a shutdown, systemd is never silent for longer unless a job is running.
const PAUSE_MAX: Nanos = 5 * SECOND;
/// Those that a boot goes to, by name and by description.
const GOALS: [&str; 4] = ["multi-user.target", "graphical.target", "Multi-User System", "Graphical Interface"];
const LAST_TARGETS: [&str; 4] = ["shutdown.target", "final.target", "Shutdown", "System Shutdown"];

type Fact<'a> = (Nanos, Record<'a>);

/// `time` puts a line on the kernel's clock.
pub fn facts<'a>(lines: &'a [Line<'_>], time: impl Fn(&Line<'_>) -> Option<Nanos>) -> Vec<Fact<'a>> {
    let own = || lines.iter().filter(|line| line.speaker == Speaker::Manager && line.is_relayed);
    // Before journald is up, systemd's lines go through the kernel's log, and lose their fields.
    let fact = |line: &'a Line<'_>| line.fact.as_deref().cloned().or_else(|| job_messages::fact(&line.text));
    // Old versions also say `Starting TARGET.`, with one stop, of what takes no time and even after it is done.
    let may_take_time = |line: &Line<'_>| line.fact.is_some() || line.text.ends_with("...");
    let mut facts: Vec<_> = own().filter_map(|line| Some(((time(line)?, fact(line)?), may_take_time(line)))).collect();
    facts.sort_by_key(|fact| fact.0.0);
    let (mut facts, may_take_time): (Vec<_>, Vec<_>) = facts.into_iter().unzip();
    name_descriptions(&mut facts);
    let mut is_kept =
        have_ends(&facts).into_iter().zip(may_take_time).map(|(has_end, may_take_time)| has_end || may_take_time);
    facts.retain(|_| is_kept.next().unwrap_or_default());
    facts
}

/// For each fact, false if it is the start of a job whose end is not among them.
fn have_ends(facts: &[Fact<'_>]) -> Vec<bool> {
    let mut next_ends = FxHashMap::default();
    let mut ends = vec![true; facts.len()];
    for (has_end, (_, record)) in ends.iter_mut().zip(facts).rev() {
        match record {
            Record::JobStart(job) => *has_end = next_ends.remove(&job.unit) == Some(&job.action),
            Record::JobEnd(job) => _ = next_ends.insert(&job.unit, &job.action),
            _ => {}
        }
    }
    ends
}

/// A failure names its unit, and an old systemd's end of the job, just after, has only the description.
fn name_descriptions(facts: &mut [Fact<'_>]) {
    let mut names = FxHashMap::default();
    for pair in facts.windows(2) {
        if let [(failed_at, Record::UnitFailed(failed)), (ended_at, Record::JobEnd(end))] = pair {
            let is_its_end = end.action == "stop" || end.result == "failed";
            if is_its_end && end.unit.contains(' ') && ended_at - failed_at <= SECOND {
                names.insert(end.unit.to_string(), failed.unit.to_string());
            }
        }
    }
    for (_, record) in facts.iter_mut().filter(|_| !names.is_empty()) {
        let unit = match record {
            Record::JobStart(job) => &mut job.unit,
            Record::JobEnd(job) => &mut job.unit,
            _ => continue,
        };
        if let Some(name) = names.get(&**unit) {
            *unit = name.clone().into();
        }
    }
}

/// When the boot reached its target, for a log that lacks systemd's last word on it.
pub fn goal_reached(facts: &[Fact<'_>]) -> Option<Nanos> {
    let is_goal = |record: &Record<'_>| matches!(record, Record::JobEnd(end) if end.action == "start" && end.result == "done" && GOALS.contains(&&*end.unit));
    let mut times = facts.iter().filter(|fact| is_goal(&fact.1)).map(|fact| fact.0);
    times.next().map(|first| times.next().unwrap_or(first))
}

/// Where the facts of the final shutdown begin: with the last unbroken run of jobs, if the machine went down in that.
pub fn shutdown_from(facts: &[Fact<'_>], went_down: bool) -> Option<usize> {
    let (mut first, mut open, mut is_shutdown) = (None, FxHashSet::default(), false);
    for (index, (time, record)) in facts.iter().enumerate() {
        if open.is_empty() && !is_shutdown && *time > facts[index.saturating_sub(1)].0 + PAUSE_MAX {
            first = None;
        }
        match record {
            Record::JobStart(job) if job.action == "stop" => _ = (first.get_or_insert(index), open.insert(&job.unit)),
            Record::JobEnd(job) if job.action == "stop" => {
                _ = (first.get_or_insert(index), open.remove(&job.unit));
                is_shutdown |= GOALS.contains(&&*job.unit);
            }
            Record::JobEnd(job) if GOALS.contains(&&*job.unit) => (first, is_shutdown) = (None, false),
            Record::JobEnd(job) => is_shutdown |= first.is_some() && LAST_TARGETS.contains(&&*job.unit),
            _ => {}
        }
    }
    first.filter(|_| is_shutdown || went_down)
}

/// `journalctl -k` has only systemd's lines from before journald was up, and so lacks the ends of the jobs.
pub fn is_only_the_kernels(lines: &[Line<'_>]) -> bool {
    let is_early =
        |line: &Line<'_>| line.speaker != Speaker::Program || !line.is_relayed || line.text.starts_with("systemd-");
    lines.iter().any(|line| line.speaker == Speaker::Kernel) && lines.iter().all(is_early)
}

/// Whether the line is one that only the end of a shutdown has.
pub fn is_last_word(line: &Line<'_>) -> bool {
    line.text.starts_with("systemd-shutdown[") || (line.speaker == Speaker::Manager && line.text == "Shutting down.")
}

/// Of a phase that `is_over`, a job without an end has only lost that line.
pub fn add(trace: &mut Trace, phase: Phase, facts: &[Fact<'_>], is_over: bool) {
    let mut timed_out = FxHashSet::default();
    for ((time, record), _) in facts.iter().zip(have_ends(facts)).filter(|&(_, has_end)| has_end || !is_over) {
        // Each signal's time-out has a line, and then the failure has its own.
        match record {
            Record::UnitFailed(failed) if failed.result == "timeout" && !timed_out.insert(&*failed.unit) => continue,
            Record::JobStart(job) => _ = timed_out.remove(&*job.unit),
            _ => {}
        }
        trace.push(*time, phase, (0, 1), record.clone());
    }
    if let Some((start, _)) = facts.first().filter(|_| phase == Phase::Shutdown) {
        trace.set_info(Info::ShutdownStart, start.max(&1));
    }
}
