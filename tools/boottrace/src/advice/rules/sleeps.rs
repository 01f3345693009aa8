//! Programs that sleep in place of waiting for something.

use crate::advice::rule::{Case, Rule};
use crate::advice::units;
use crate::analysis::replay::Removal;
use crate::analysis::what_if::{Change, Changes};
use crate::render::text::{counted, duration, titled};
use crate::timeline::Timeline;
use crate::timeline::poll_targets::{Arrival, Target};
use crate::timeline::polls::UNWATCHED_MAX;
use crate::timeline::threads::{Name, ThreadId, Wait};
use crate::trace::{Kind, Nanos};
use std::collections::BTreeMap;

/// The sleeps of one process, or of its `sleep` commands, in time order.
struct Sleeper {
    name: Name,
    sleeps: Vec<(ThreadId, Wait)>,
}

pub const POLL: Rule = Rule {
    id: "poll",
    source: "systemd.path(5), systemd.device(5), sd_notify(3)",
    is_partial: true,
    find: |predictor| {
        let changes = &predictor.changes;
        let case = |Sleeper { name, sleeps }: Sleeper| {
            let &(thread, last) = sleeps.get(1..)?.last()?;
            let poll = changes.timeline.polls.round(thread, last).map(|round| &round.poll.target);
            let rounds = format!(
                "It slept {}, the last of {}",
                counted(sleeps.len(), "time"),
                duration(last.woken - last.start)
            );
            let sooner = "Have it wait for the thing itself: order its unit after the one that provides it, or after \
                its .device unit, or have a daemon say when it is ready (Type=notify). Or have it look more often.";
            let (from, evidence, how) = match poll {
                Some(Target::File { path, arrival: Arrival::Made { time, lost, .. }, .. }) => {
                    (*time, format!("{rounds}, and saw {path} {} after it came.", duration(*lost)), sooner)
                }
                Some(Target::File { path, arrival: Arrival::Never, .. }) => {
                    (0, format!("{rounds}, and {path} never came."), "Provide that file, or take the loop out.")
                }
                Some(Target::Command { program, succeeded: false }) => {
                    (0, format!("{rounds}, and {program} never succeeded."), "Make that succeed, or take the loop out.")
                }
                // The module watches a loop of this length, and saw nothing fail in it.
                None if last.woken >= sleeps[0].1.start + UNWATCHED_MAX => {
                    (0, format!("{rounds}, and no look in between was seen to fail."), sooner)
                }
                _ => (last.start, format!("{rounds}. What it waited for came at some time in that."), sooner),
            };
            let (length, change) = without(changes, &sleeps, from);
            let (how, gives_up) = (how.to_owned(), "Nothing.".to_owned());
            Some(Case {
                name,
                kind: Kind::Process,
                length,
                change,
                action: "end the polling in",
                evidence,
                how,
                gives_up,
            })
        };
        sleepers(changes).filter_map(case).collect()
    },
};

pub const FIXED_SLEEP: Rule = Rule {
    id: "fixed-sleep",
    source: "systemd.unit(5), After=",
    is_partial: false,
    find: |predictor| {
        let case = |Sleeper { name, sleeps }: Sleeper| {
            let (length, change) = without(&predictor.changes, &sleeps, 0);
            Case {
                name,
                kind: Kind::Process,
                length,
                change,
                action: "take the sleep out of",
                evidence: format!("It slept for {}, whatever happened meanwhile.", duration(length)),
                how: "Remove the sleep. If it gives something time to get ready, wait for that instead.".to_owned(),
                gives_up: "The margin that the sleep gave.".to_owned(),
            }
        };
        sleepers(&predictor.changes).filter(|sleeper| sleeper.sleeps.len() == 1).map(case).collect()
    },
};

fn sleepers<'a>(changes: &'a Changes<'_>) -> impl Iterator<Item = Sleeper> + 'a {
    let Timeline { threads, sleepers, .. } = changes.timeline;
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for (thread, wait) in sleepers.sleeps(threads).filter(|sleep| changes.times().contains(&sleep.1.woken)) {
        let is_exempt = threads[thread].is_kernel || threads.is_own(thread, wait.start);
        if !is_exempt && !threads.unit(thread).is_some_and(|unit| units::is_guard(&unit)) {
            all.entry(threads.poller(thread, wait.start)).or_default().push((thread, wait));
        }
    }
    all.into_iter().map(|(poller, mut sleeps)| {
        sleeps.sort_by_key(|sleep| sleep.1.start);
        let (program, unit) = (threads.program(poller, sleeps[0].1.start), threads.unit(poller));
        Sleeper { name: titled(&program, unit.as_deref(), None).into(), sleeps }
    })
}

/// What there is of `sleeps` after `from`, and the change that takes that away.
fn without(changes: &Changes<'_>, sleeps: &[(ThreadId, Wait)], from: Nanos) -> (Nanos, Change) {
    let later = sleeps.iter().filter(|sleep| sleep.1.woken > from);
    let later = later.map(|&(thread, wait)| (thread, wait.start.max(from).max(changes.window.start)..wait.woken));
    let length = later.clone().map(|(_, times)| times.end - times.start).sum();
    (length, later.map(|(thread, times)| Removal::Delays(thread, times)).collect())
}
