//! Time that went on things that did not work.

use crate::advice::rule::{Case, Rule, journal, systemctl};
use crate::advice::units;
use crate::analysis::what_if::Changes;
use crate::render::text::{duration, signal_name};
use crate::timeline::jobs::{Action, Job, Unit, UnitId};
use crate::timeline::span::{Detail, Outcome, Stopping};
use crate::trace::{Kind, MILLISECOND, Nanos, Phase};
use rustc_hash::FxHashSet;

/// A SIGKILL that came sooner was no time-out.
const TIME_OUT_MIN: Nanos = 100 * MILLISECOND;

pub const DEVICE_TIME_OUT: Rule = Rule {
    id: "device-timeout",
    source: "systemd.mount(5), nofail",
    is_partial: false,
    find: |predictor| {
        let devices = timed_out(&predictor.changes).filter_map(|(id, unit, job)| Some((id, unit.device_path()?, job)));
        let case = |(id, name, job): (_, _, &Job)| Case {
            name,
            kind: Kind::Unit,
            length: job.end - job.start,
            change: predictor.changes.instant_unit(id),
            action: "stop waiting for",
            evidence: format!("It had not appeared after {}.", duration(job.end - job.start)),
            how:
                "Correct or remove the line that names it in /etc/fstab or /etc/crypttab, or `resume=` on the kernel's \
                command line. If it is only sometimes there, add `nofail` to that line's options."
                    .to_owned(),
            gives_up: "With `nofail`, services may start before it is mounted, or without it.".to_owned(),
        };
        devices.map(case).collect()
    },
};

pub const JOB_TIME_OUT: Rule = Rule {
    id: "job-timeout",
    source: "systemd.service(5), TimeoutStartSec= and TimeoutStopSec=",
    is_partial: true,
    find: |predictor| {
        let case = |(id, unit, job): (_, &Unit, &Job)| {
            let (verb, setting) = if job.action == Action::Stop { ("stop", "Stop") } else { ("start", "Start") };
            let setting = if unit.is_service() { setting } else { "" };
            Case {
                name: unit.name.clone(),
                kind: Kind::Unit,
                length: job.end - job.start,
                change: predictor.changes.instant_unit(id),
                action: "end the time-out of",
                evidence: format!("Its {verb} timed out after {}.", duration(job.end - job.start)),
                how: format!(
                    "Find what it hangs on, in `boottrace critical-path` and {}. Until then, lower Timeout{setting}Sec= with {}",
                    journal(&unit.name, if job.phase == Phase::Shutdown { " -1" } else { "" }),
                    systemctl("edit", &unit.name)
                ),
                gives_up: format!("With a lower time-out, a {verb} that is only slow is cut short."),
            }
        };
        timed_out(&predictor.changes).filter(|found| !found.1.is_device()).map(case).collect()
    },
};

pub const RESTART_LOOP: Rule = Rule {
    id: "restart-loop",
    source: "systemd.service(5), Restart=",
    is_partial: true,
    find: |predictor| {
        let changes = &predictor.changes;
        let case = |(id, unit): (UnitId, &Unit)| {
            let restarts: Vec<_> = unit.restarts.iter().filter(|time| changes.times().contains(time)).collect();
            let length = restarts.get(1..)?.last()?.saturating_sub(units::jobs(changes, unit).next()?.start);
            Some(Case {
                name: unit.name.clone(),
                kind: Kind::Unit,
                length,
                change: changes.instant_unit(id),
                action: "end the restarts of",
                evidence: format!("It was restarted {} times in {}.", restarts.len(), duration(length)),
                how: format!(
                    "{} says why it fails. If it only starts too soon, order it after what it needs, with {}",
                    journal(&unit.name, ""),
                    systemctl("edit", &unit.name)
                ),
                gives_up: "Nothing.".to_owned(),
            })
        };
        units::all(changes).filter_map(case).collect()
    },
};

pub const IGNORED_SIGNAL: Rule = Rule {
    id: "ignored-sigterm",
    source: "systemd.kill(5), KillSignal=",
    is_partial: false,
    find: |predictor| {
        let changes = &predictor.changes;
        let killed = changes.timeline.spans_in(changes.phase).filter_map(|(_, span)| match span.detail.as_deref()? {
            &Detail::Stopped(Stopping {
                signal, killed_after: Some(after @ TIME_OUT_MIN..), survived: false, ..
            }) => Some((span, signal_name(signal), after)),
            _ => None,
        });
        let (mut cases, mut seen) = (Vec::new(), FxHashSet::default());
        for (span, signal, after) in
            killed.filter(|killed| seen.insert(killed.0.unit.as_ref().unwrap_or(&killed.0.name)))
        {
            let unit = span.unit.as_ref().and_then(|unit| changes.unit_named(unit));
            let mut how = format!("Have {} exit on {signal}", span.name);
            if let Some(unit) = span.unit.as_ref().filter(|unit| unit.ends_with(".service")) {
                how += &format!(
                    ". Or set KillSignal= to a signal that it obeys, or lower TimeoutStopSec=, with {}",
                    systemctl("edit", unit)
                );
            }
            cases.push(Case {
                name: span.unit.clone().unwrap_or_else(|| span.name.clone()),
                kind: if span.unit.is_some() { Kind::Unit } else { Kind::Stop },
                length: after,
                change: unit.map_or_else(
                    || changes.instant(&span.name).map(|found| found.1).unwrap_or_default(),
                    |unit| changes.instant_unit(unit),
                ),
                action: "spare the SIGKILL for",
                evidence: format!("{} outlived {signal}, and was killed after {}.", span.name, duration(after)),
                how,
                gives_up: "If it is made to end sooner, it has less time to save its data.".to_owned(),
            });
        }
        cases
    },
};

fn timed_out<'a>(changes: &'a Changes<'_>) -> impl Iterator<Item = (UnitId, &'a Unit, &'a Job)> {
    let job = |unit| units::jobs(changes, unit).find(|job| job.outcome == Outcome::TimedOut);
    units::all(changes).filter_map(move |(id, unit)| Some((id, unit, job(unit)?)))
}
