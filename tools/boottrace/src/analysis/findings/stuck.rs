//! What took too long to end, or never did.

use super::finding::{Certainty, Evidence, Finding};
use crate::timeline::span::End;
use crate::timeline::threads::Name;
use crate::timeline::{Stall, Timeline};
use crate::trace::{Kind, Nanos, Phase, SECOND};
use rustc_hash::FxHashMap;

pub struct Stuck {
    pub name: Name,
    pub kind: Kind,
    pub unit: Option<Name>,
    /// How long it had lasted when it was last seen.
    pub length: Nanos,
}

/// Something that the module reported as overdue, at `time`.
pub struct Stalled {
    pub stuck: Stuck,
    pub time: Nanos,
    pub phase: Phase,
    pub tid: u32,
}

fn stuck_in(stall: &Stall) -> Stuck {
    Stuck { name: stall.name.clone(), kind: stall.kind, unit: stall.unit.clone(), length: stall.age }
}

pub fn stalls(timeline: &Timeline) -> Vec<Finding<Stalled>> {
    let finding = |stall: &Stall| {
        let stalled = Stalled { stuck: stuck_in(stall), time: stall.time, phase: stall.phase, tid: stall.tid };
        Finding::new(stalled, Certainty::Recorded, [Evidence::Stack(stall.stack.clone())])
    };
    timeline.stalls.iter().map(finding).collect()
}

/// What was open when the trace ends, with the likeliest culprit first. Only a stall makes it more than a suspect.
pub fn in_progress(timeline: &Timeline) -> Vec<Finding<Stuck>> {
    let last_phase = if timeline.final_shutdown().is_some() { Phase::Shutdown } else { Phase::Boot };
    let placed = timeline.spans.iter().enumerate().map(|(id, span)| (Some(id), span));
    let open = placed.chain(timeline.unplaced.iter().map(|span| (None, span))).filter(|(_, span)| {
        let is_a_thing = span.kind.is_operation()
            || (span.phase == last_phase && matches!(span.kind, Kind::Stop | Kind::Process | Kind::Marker));
        span.ending == End::Unfinished && is_a_thing && (span.end + SECOND >= timeline.now || span.thread.is_none())
    });
    let latest_stalls: FxHashMap<_, _> = timeline.stalls.iter().map(|stall| ((stall.tid, stall.kind), stall)).collect();
    let ranked = open.map(|(id, span)| {
        let tid = span.thread.map(|thread| timeline.threads[thread].tid);
        let stall = tid.and_then(|tid| latest_stalls.get(&(tid, span.kind))).filter(|stall| stall.time >= span.start);
        let rank = (stall.is_none(), !span.kind.is_operation() || span.kind == Kind::Stage, span.start);
        let stuck = Stuck { name: span.name.clone(), kind: span.kind, unit: span.unit.clone(), length: span.length() };
        let certainty = if stall.is_some() { Certainty::Recorded } else { Certainty::Inferred };
        let evidence =
            id.map(Evidence::Span).into_iter().chain(stall.map(|stall| Evidence::Stack(stall.stack.clone())));
        (rank, Finding::new(stuck, certainty, evidence))
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by_key(|found| found.0);
    // A console capture has the stall, and not its span.
    let last_words =
        timeline.stalls.last().filter(|stall| timeline.identity.source.is_some() && stall.time == timeline.now);
    let last_words = last_words
        .map(|stall| Finding::new(stuck_in(stall), Certainty::Recorded, [Evidence::Stack(stall.stack.clone())]));
    last_words.into_iter().chain(ranked.into_iter().map(|found| found.1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::Boot;

    #[test]
    fn what_stalled_comes_before_what_is_older_and_has_its_stack_in_order() {
        let mut boot = Boot::new();
        boot.span(7, [200, 9000], "mount path=/old unfinished=1").span(8, [300, 9000], "probe device=d unfinished=1");
        boot.span(9, [400, 500], "mount path=/done").at(9000, 8, "stall text=d age_ns=5 of=probe");
        boot.at(9000, 8, "frame function=outer depth=1").at(9000, 8, "frame function=inner depth=0");
        let found = in_progress(&boot.timeline());
        assert!(
            found
                .iter()
                .map(|found| (&*found.what.name, found.certainty))
                .eq([("d", Certainty::Recorded), ("/old", Certainty::Inferred)])
        );
        assert_eq!(found[0].stack(), ["inner", "outer"]);
    }

    #[test]
    fn a_stall_of_a_stop_is_named_for_its_process_and_its_unit() {
        let timeline =
            Boot::new().shut_down(200).at(900, 8, "stall name=mule text=/a.service age_ns=5 of=stop").timeline();
        let Stuck { name, unit, length, .. } = stalls(&timeline).remove(0).what.stuck;
        assert_eq!((&*name, unit.as_deref(), length), ("mule", Some("a.service"), 5));
    }
}
