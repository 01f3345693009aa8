//! Services that wait for another with no sign of needing it.

use crate::advice::rule::{Case, Rule, systemctl};
use crate::advice::units;
use crate::analysis::replay::Removal;
use crate::analysis::what_if::Changes;
use crate::render::text::duration;
use crate::timeline::jobs::{JobId, Unit};
use crate::trace::{Kind, Phase};

pub const ORDER: Rule = Rule {
    id: "ordering",
    source: "systemd.unit(5), After=",
    is_partial: false,
    find: |predictor| {
        let changes = &predictor.changes;
        let jobs = &changes.timeline.jobs;
        // Without these, nothing says that the one does not need the other.
        let is_known = predictor.replayed().is_ok() && jobs.units.iter().any(|unit| !unit.wants.is_empty());
        let candidates = (0..jobs.all.len()).filter(|&job| is_known && jobs[job].phase == Phase::Boot);
        candidates.filter(|_| changes.phase == Phase::Boot).filter_map(|job| case(changes, job)).collect()
    },
};

fn case(changes: &Changes<'_>, job: JobId) -> Option<Case> {
    let jobs = &changes.timeline.jobs;
    let blocker = jobs.blocker(job).filter(|&blocker| jobs[blocker].unit != jobs[job].unit)?;
    let (unit, other, after) = (jobs.unit_of(job), jobs.unit_of(blocker), jobs[blocker].unit);
    let pulls = |puller: &Unit, pulled| puller.wants.contains(&pulled) || puller.needs.contains(&pulled);
    let are_tied = pulls(unit, after)
        || pulls(other, jobs[job].unit)
        || wakes(changes, other, unit)
        || wakes(changes, unit, other);
    // A command that has ended did all that it was for before the other began, so no trace can show the need.
    let is_daemon = other.threads.iter().any(|&thread| changes.timeline.threads.is_alive(thread, changes.window.end));
    let free = jobs.awaited(job).filter(|&id| id != blocker).map(|id| jobs[id].end).max();
    let length = jobs[blocker].end.saturating_sub(free.unwrap_or(jobs[blocker].start));
    (units::is_ordinary(unit) && units::is_ordinary(other) && is_daemon && !are_tied).then(|| Case {
        name: format!("{} after {}", unit.name, other.name).into(),
        kind: Kind::Unit,
        length,
        change: [Removal::Order { unit: jobs[job].unit, after }].into_iter().collect(),
        action: "stop ordering",
        evidence: format!("It waited {} for that alone. Neither pulls the other in, nor woke it in this boot.", duration(length)),
        how: format!(
            "Take the name out of After= with {}, or out of the other's Before=. A drop-in cannot remove an order.",
            systemctl("edit --full", &unit.name)
        ),
        gives_up: "If it does use the other, through files or over TCP, it may now come too soon. The two also stop in any order.".to_owned(),
    })
}

fn wakes(changes: &Changes<'_>, waker: &Unit, woken: &Unit) -> bool {
    let threads = &changes.timeline.threads;
    let mut wakers =
        woken.threads.iter().flat_map(|&thread| &threads[thread].waits).filter_map(|wait| wait.cause.waker());
    wakers.any(|thread| threads[threads[thread].leader].unit.as_ref() == Some(&waker.name))
}
