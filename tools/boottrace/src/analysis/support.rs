//! Whether the boots of a comparison can support its verdict.

use crate::timeline::Timeline;
use crate::timeline::losses::{Loss, Lost};
use crate::trace::Phase;

/// What a boot lacks.
#[derive(Clone, PartialEq, Debug)]
pub enum Defect {
    Loss(Loss),
    BootNotEnded,
}

/// Those that bear on the totals of `phase`.
pub fn defects(timeline: &Timeline, phase: Phase) -> Vec<Defect> {
    let bears = |loss: &&Loss| {
        loss.touches(phase, None) || (loss.is_in(phase) && loss.is_of_waits() && !loss.is_of_short_waits())
    };
    let not_ended = (phase == Phase::Boot && timeline.is_under_way(Phase::Boot)).then_some(Defect::BootNotEnded);
    timeline.losses.iter().filter(bears).cloned().map(Defect::Loss).chain(not_ended).collect()
}

/// For each boot that stops a pass, its index and the first reason. `judged` is whether noise can be told from change.
pub fn objections(boots: &[Vec<Defect>], judged: bool) -> Vec<(usize, Defect)> {
    let stops_a_pass = |defect: &&Defect| match defect {
        // What no boot could record is simply not compared.
        Defect::Loss(Loss { what: Lost::Hooks(_), .. }) => !boots.iter().all(|defects| defects.contains(defect)),
        // Waits bear only on the times of daemons.
        Defect::Loss(loss) if loss.is_of_waits() => judged,
        _ => true,
    };
    let first = |(index, defects): (usize, &Vec<Defect>)| Some((index, defects.iter().find(stops_a_pass)?.clone()));
    boots.iter().enumerate().filter_map(first).collect()
}
