//! Spans that went wrong, however short they were.

use super::finding::{Certainty, Evidence, Finding};
use crate::analysis::blame::Row;
use crate::timeline::Timeline;
use crate::timeline::span::{Detail, EPROBE_DEFER};
use crate::trace::Kind;
use rustc_hash::FxHashMap;

const ENODEV: i64 = -19;
const ENXIO: i64 = -6;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Trouble {
    ProbeDeferred,
    ProbeFailed,
    FirmwareMissing,
    RemountFailed,
    /// It failed, timed out, or could not start because another did.
    UnitFailed,
}

pub struct Problem {
    pub trouble: Trouble,
    pub row: Row,
}

pub fn trouble(timeline: &Timeline, row: &Row) -> Option<Trouble> {
    match (row.kind, timeline.spans[row.span?].result) {
        (Kind::Deferred, _) => Some(Trouble::ProbeDeferred),
        (Kind::Unit, _) => matches!(row.detail.as_deref(), Some(Detail::Troubled(_))).then_some(Trouble::UnitFailed),
        // A driver answers ENODEV or ENXIO for a device that is not its own.
        (_, 0) | (Kind::Probe, EPROBE_DEFER | ENODEV | ENXIO) => None,
        (Kind::Probe, _) => Some(Trouble::ProbeFailed),
        (Kind::Firmware, _) => Some(Trouble::FirmwareMissing),
        (Kind::Remount, _) => Some(Trouble::RemountFailed),
        _ => None,
    }
}

/// The problems among `rows`, in their order.
pub fn find(timeline: &Timeline, rows: &[Row]) -> Vec<Finding<Problem>> {
    let loaded = timeline.spans.iter().enumerate().filter(|(_, span)| span.kind == Kind::Firmware && span.result == 0);
    let firmware_of: FxHashMap<_, _> = loaded.filter_map(|(id, span)| Some((span.owner.as_ref()?, id))).collect();
    let problem = |row: &Row| {
        let (id, trouble) = (row.span?, trouble(timeline, row)?);
        let device = timeline.spans[id].owner.as_ref().filter(|_| trouble == Trouble::FirmwareMissing);
        let other = device.and_then(|device| firmware_of.get(device)).map(|&id| Evidence::OtherFirmware(id));
        let evidence = [Evidence::Span(id)].into_iter().chain(other);
        Some(Finding::new(Problem { trouble, row: row.clone() }, Certainty::Recorded, evidence))
    };
    rows.iter().filter_map(problem).collect()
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
    fn a_device_that_is_deferred_twice_is_one_problem() {
        let found = problems(&["probe device=a result=-517", "probe device=a result=-517", "probe device=a result=0"]);
        assert!(found.iter().map(|found| found.what.trouble).eq([Trouble::ProbeDeferred]));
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
