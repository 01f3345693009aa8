//! Spans that went wrong, however short they were.

use super::finding::{Certainty, Evidence, Finding};
use crate::analysis::blame::Row;
use crate::analysis::causes::providers;
use crate::analysis::critical_path::{Awaited, CriticalPath, JobWait, State, Step};
use crate::timeline::Timeline;
use crate::timeline::poll_targets::{Arrival, Target};
use crate::timeline::span::{Detail, ENODEV, ENXIO, EPROBE_DEFER};
use crate::timeline::threads::Name;
use crate::trace::{Kind, MILLISECOND, Nanos, Phase};
use rustc_hash::{FxHashMap, FxHashSet};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS};

/// Scripts ask their questions with programs that fail at once.
const FAILURE_MIN: Nanos = 100 * MILLISECOND;
const FAILURE_SHARE: Nanos = 100;
const DEFERRAL_MIN: Nanos = 10 * MILLISECOND;
/// Those that a program gets for a fault of its own.
const CRASHES: [i32; 6] = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS];

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Trouble {
    ProbeDeferred,
    ProbeFailed,
    FirmwareMissing,
    RemountFailed,
    /// It failed, timed out, or could not start because another did.
    UnitFailed,
    /// It held the path up, and then ended badly.
    ProgramFailed,
}

pub struct Problem {
    pub trouble: Trouble,
    pub row: Row,
}

/// Tells what went wrong in one phase.
pub struct Judge<'a> {
    timeline: &'a Timeline,
    /// A program that was on the path for less is not said to have failed.
    failure_min: Nanos,
    /// The devices whose probes something was waiting for.
    awaited_probes: FxHashSet<Name>,
    /// Whether the phase waited in vain for something that could be a device.
    lacks_a_device: bool,
}

impl<'a> Judge<'a> {
    pub fn new(timeline: &'a Timeline, phase: Phase, path: &CriticalPath) -> Self {
        let spans = path.steps.places().iter().filter(|(place, _)| place.is_on_behalf(timeline));
        let spans = spans.flat_map(|(place, _)| timeline.lineage(place.span())).map(|id| &timeline.spans[id]);
        let probes = spans.filter(|span| span.kind == Kind::Probe && span.result != EPROBE_DEFER);
        let providers = path.steps.rows().iter().filter_map(|row| match &row.state {
            State::Waited(Awaited::Poll(poll)) => Some(providers::of(timeline, poll)?.probe),
            _ => None,
        });
        let is_in_vain = |row: &Step| match &row.state {
            State::Waited(Awaited::Job(_, JobWait::TimeOut | JobWait::Unit)) => {
                row.unit.as_ref().is_some_and(|unit| unit.ends_with(".device"))
            }
            State::Waited(Awaited::Poll(poll)) => matches!(poll.target, Target::File { arrival: Arrival::Never, .. }),
            State::Waited(awaited) => awaited.is_deferred_probe_time_out(),
            _ => false,
        };
        Self {
            timeline,
            failure_min: ((path.end - path.start) / FAILURE_SHARE).clamp(FAILURE_MIN, 10 * FAILURE_MIN),
            awaited_probes: probes.map(|span| span.name.clone()).chain(providers).collect(),
            lacks_a_device: timeline.is_under_way(phase) || path.steps.rows().iter().any(is_in_vain),
        }
    }

    pub fn trouble(&self, row: &Row) -> Option<Trouble> {
        match (row.kind, self.timeline.spans[row.span?].result) {
            (Kind::Deferred, _) => {
                let was_awaited = row.length >= DEFERRAL_MIN && self.awaited_probes.contains(&row.name);
                (was_awaited || (row.unfinished && self.lacks_a_device)).then_some(Trouble::ProbeDeferred)
            }
            (Kind::Unit, _) => {
                matches!(row.detail.as_deref(), Some(Detail::Troubled(_))).then_some(Trouble::UnitFailed)
            }
            (Kind::Process, _) => {
                let has_failed = match row.detail.as_deref() {
                    Some(&Detail::EndedBy { signal }) => row.on_path > 0 && CRASHES.contains(&(signal as i32)),
                    detail => {
                        matches!(detail, Some(Detail::Exited { .. }))
                            && row.on_path >= self.failure_min
                            && row.length.saturating_sub(self.time_queued(row)) >= self.failure_min
                    }
                };
                has_failed.then_some(Trouble::ProgramFailed)
            }
            (_, 0) | (Kind::Probe, EPROBE_DEFER | ENODEV | ENXIO) => None,
            (Kind::Probe, _) => Some(Trouble::ProbeFailed),
            (Kind::Firmware, _) => Some(Trouble::FirmwareMissing),
            (Kind::Remount, _) => Some(Trouble::RemountFailed),
            _ => None,
        }
    }

    fn time_queued(&self, row: &Row) -> Nanos {
        let thread = row.span.and_then(|id| self.timeline.spans[id].thread);
        thread.map_or(0, |thread| self.timeline.threads[thread].waits.iter().map(|wait| wait.end - wait.woken).sum())
    }

    /// The problems among `rows`, in their order. A failure that its child's or its unit's row tells is left out.
    pub fn find(&self, rows: &[Row]) -> Vec<Finding<Problem>> {
        let spans = &self.timeline.spans;
        let loaded = spans.iter().enumerate().filter(|(_, span)| span.kind == Kind::Firmware && span.result == 0);
        let firmware_of: FxHashMap<_, _> = loaded.filter_map(|(id, span)| Some((span.owner.as_ref()?, id))).collect();
        let failed = rows.iter().filter(|row| row.kind == Kind::Process).filter_map(|row| row.span);
        let parents: FxHashSet<_> = failed.filter_map(|id| spans[id].parent).collect();
        let units: FxHashSet<_> = rows.iter().filter(|row| row.kind == Kind::Unit).map(|row| &row.name).collect();
        let problem = |row: &Row| {
            let (id, trouble) = (row.span?, self.trouble(row)?);
            let device = spans[id].owner.as_ref().filter(|_| trouble == Trouble::FirmwareMissing);
            let other = device.and_then(|device| firmware_of.get(device)).map(|&id| Evidence::OtherFirmware(id));
            let evidence = [Evidence::Span(id)].into_iter().chain(other);
            let is_command = || spans[id].thread.is_some_and(|thread| self.timeline.threads.is_child_of_init(thread));
            let is_told = trouble == Trouble::ProgramFailed
                && (parents.contains(&id)
                    || (is_command() && row.unit.as_ref().is_some_and(|unit| units.contains(unit))));
            (!is_told).then(|| Finding::new(Problem { trouble, row: row.clone() }, Certainty::Recorded, evidence))
        };
        rows.iter().filter_map(problem).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::Boot;
    use crate::analysis::report::Section;
    use crate::trace::Phase;

    /// The problems of a boot that has these spans, each shorter than the one before.
    fn problems(spans: &[&str]) -> Vec<Finding<Problem>> {
        let mut boot = Boot::new();
        for (index, span) in (1..).zip(spans) {
            boot.span(1, [100 * index, 100 * index + 50 - index], span);
        }
        Section::new(&boot.end_boot(1000).timeline(), Phase::Boot).unwrap().problems
    }

    #[test]
    fn a_probe_is_a_problem_if_it_failed_and_not_if_the_device_is_another_drivers() {
        let found = problems(&["probe device=a result=-19", "probe device=b result=-5", "probe device=c result=-6"]);
        assert!(
            found.iter().map(|found| (&*found.what.row.name, found.what.trouble)).eq([("b", Trouble::ProbeFailed)])
        );
    }

    #[test]
    fn a_device_that_is_deferred_twice_is_one_problem_and_only_if_the_boot_waited_for_it() {
        let troubles = |is_awaited: bool| {
            let mut boot = Boot::new();
            boot.kthread(5, "kworker/0:1").wait(5, [100, 800, 800], "timer");
            boot.span(5, [810, 900], "probe device=a result=0");
            boot.span(1, [110, 120], "probe device=a result=-517").span(1, [130, 140], "probe device=a result=-517");
            boot.wait(1, [200, 900, 900], if is_awaited { "!5" } else { "io" });
            let problems = Section::new(&boot.end_boot(1000).timeline(), Phase::Boot).unwrap().problems;
            problems.iter().map(|found| found.what.trouble).collect::<Vec<_>>()
        };
        assert_eq!((troubles(true), troubles(false)), (vec![Trouble::ProbeDeferred], vec![]));
    }

    #[test]
    fn missing_firmware_cites_the_file_that_the_same_device_got() {
        let found = problems(&[
            "firmware device=\"a (1)\" file=new result=-2",
            "firmware device=\"b (1)\" file=new result=-2",
            "firmware device=\"a (1)\" file=old result=0",
        ]);
        assert_eq!(found[0].evidence, [Evidence::Span(0), Evidence::OtherFirmware(2)]);
        assert_eq!(found[1].evidence, [Evidence::Span(1)]);
    }
}
