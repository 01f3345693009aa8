//! What a reader must know about a trace before trusting a view of it.

use super::finding::{Certainty, Finding};
use crate::system::command_line::CommandLine;
use crate::timeline::Timeline;
use crate::timeline::losses::Loss;
use crate::timeline::threads::Name;
use crate::trace::{Covers, KernelLines, Kind, Nanos, Phase, Source};

#[derive(PartialEq, Debug)]
pub enum Caveat {
    Lost(Loss),
    /// It is not the module's own, so it has no processes and no waits.
    Imported(Source),
    /// It has no initcalls from before the module loaded. If they were `logged`, the log has lost them.
    EarlyBootUnseen {
        loaded: Nanos,
        logged: bool,
    },
    /// These have systemd's units and not its jobs, so their paths cross systemd by wake-ups.
    NoJobs(Vec<Phase>),
    /// A log's line that tells of an oops or a hang.
    Fault(Nanos, Name),
    /// No line of a log says that init started.
    NoEnd,
    CoarseClock(Nanos),
    InCycles,
    KernelLines(KernelLines),
}

fn recorded(caveat: Caveat) -> Finding<Caveat> {
    Finding::new(caveat, Certainty::Recorded, [])
}

/// The losses that may be in `phase`, or in any for `None`, and then what the trace's source cannot show.
pub fn find(timeline: &Timeline, phase: Option<Phase>) -> Vec<Finding<Caveat>> {
    let losses = timeline.losses.iter().filter(|loss| phase.is_none_or(|phase| loss.is_in(phase)));
    let identity = &timeline.identity;
    let faults = timeline.faults.iter().map(|(time, line)| Caveat::Fault(*time, line.clone()));
    let has_no_end = identity.covers == Some(Covers::Kernel) && timeline.is_under_way(Phase::Boot);
    let of_log = [
        (has_no_end && timeline.faults.is_empty() && !timeline.markers.iter().any(|marker| marker.is_stage))
            .then_some(Caveat::NoEnd),
        (identity.clock_step > 0).then_some(Caveat::CoarseClock(identity.clock_step)),
        identity.is_in_cycles.then_some(Caveat::InCycles),
        identity.kernel_lines.filter(|_| phase != Some(Phase::Shutdown)).map(Caveat::KernelLines),
        identity.source.map(Caveat::Imported),
    ];
    faults.chain(losses.cloned().map(Caveat::Lost)).chain(of_log.into_iter().flatten()).map(recorded).collect()
}

pub fn early_boot(timeline: &Timeline) -> Option<Finding<Caveat>> {
    let loaded = timeline.loaded.filter(|_| !timeline.threads.saw_kernel_start())?;
    let is_seen = timeline.spans.iter().any(|span| span.kind == Kind::Initcall && span.end <= loaded);
    let logged = timeline.identity.command_line.as_ref().is_some_and(|line| CommandLine(line).logs_initcalls());
    (!is_seen).then(|| recorded(Caveat::EarlyBootUnseen { loaded, logged }))
}

pub fn no_jobs(timeline: &Timeline) -> Option<Finding<Caveat>> {
    let lacks_them = |&phase: &Phase| {
        let is_traced = timeline.window(phase).is_ok_and(|window| window.traced_from.is_some());
        is_traced
            && !timeline.jobs.has_any_in(phase)
            && timeline.spans_in(phase).any(|(_, span)| span.kind == Kind::Unit)
    };
    let phases: Vec<_> = [Phase::Boot, Phase::Shutdown].into_iter().filter(lacks_them).collect();
    (!phases.is_empty()).then(|| recorded(Caveat::NoJobs(phases)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::{Boot, timeline_of};

    #[test]
    fn a_loss_is_a_caveat_only_for_its_own_phase() {
        let timeline = timeline_of(Boot::new().end_boot(200).text().replacen("dropped=0", "dropped=5", 1));
        let count = |phase| find(&timeline, phase).len();
        assert_eq!([count(Some(Phase::Boot)), count(Some(Phase::Shutdown)), count(None)], [1, 0, 1]);
    }

    #[test]
    fn the_early_boot_is_unseen_until_it_has_an_initcall_whatever_was_asked() {
        let caveat = |boot: &Boot, line| {
            let text = boot.text().replacen("info ", &format!("info command_line=\"{line}\" "), 1);
            early_boot(&timeline_of(text)).map(|found| found.what)
        };
        let unseen = |logged| Some(Caveat::EarlyBootUnseen { loaded: 100_000_000, logged });
        assert_eq!(caveat(&Boot::new(), "initcall-debug"), unseen(true));
        assert_eq!(caveat(&Boot::new(), "boottrace.probes=initcall_debug"), unseen(false));
        assert_eq!(caveat(Boot::new().span(1, [10, 20], "initcall function=f"), ""), None);
    }
}
