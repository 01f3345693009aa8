//! The rules. Where two find the same thing, the first has its say.

mod barriers;
mod cpu;
mod drivers;
mod early;
mod failures;
mod optional;
mod order;
mod sleeps;

use super::rule::{Found, Rule};
use super::units;
use crate::analysis::critical_path::{Step, Subject};
use crate::analysis::usage::unit_cpu_times;
use crate::analysis::what_if::Predictor;
use crate::timeline::Timeline;
use crate::trace::Kind;
use rustc_hash::FxHashMap;

const OUTSIDE_UNITS: usize = 8;

const RULES: [Rule; 19] = [
    barriers::WAIT_ONLINE,
    barriers::UDEV_SETTLE,
    failures::RESTART_LOOP,
    failures::DEVICE_TIME_OUT,
    failures::IGNORED_SIGNAL,
    failures::JOB_TIME_OUT,
    optional::OPTIONAL_SERVICE,
    sleeps::POLL,
    sleeps::FIXED_SLEEP,
    cpu::HOG,
    cpu::CONSOLE,
    order::ORDER,
    drivers::MISSING_FIRMWARE,
    drivers::NO_DEVICE,
    drivers::SLOW_PROBE,
    drivers::DEFERRED_PROBE,
    early::SELF_TESTS,
    early::INITRAMFS,
    early::GENERATOR,
];

pub fn cases(predictor: &Predictor<'_>) -> Vec<Found> {
    let cases = RULES.iter().flat_map(|rule| rule.found(predictor));
    cases.filter(|case| !units::is_guard(&case.name) || &*case.name == early::TESTER).collect()
}

/// Every unit, and the longest programs and drivers outside units, with no advice.
pub fn costs(predictor: &Predictor<'_>) -> Vec<Found> {
    let changes = &predictor.changes;
    let cpu_times = FxHashMap::from_iter(unit_cpu_times(changes.timeline, changes.phase).ranked());
    let own = units::all(changes).filter(|(_, unit)| !Timeline::is_own_unit(&unit.name) && !unit.is_device());
    let costs = own.map(|(id, unit)| {
        let length = units::time_in_jobs(changes, unit).max(cpu_times.get(&unit.name).copied().unwrap_or(0));
        Found { name: unit.name.clone(), kind: Kind::Unit, length, change: changes.instant_unit(id), advice: None }
    });
    let steps = predictor.path.longest(changes.timeline, OUTSIDE_UNITS).into_iter();
    let is_init = |step: &Step| {
        step.kind == Kind::Process && step.thread().is_some_and(|id| changes.timeline.threads[id].tid == 1)
    };
    let others = steps.filter(|step| step.unit.is_none() && !is_init(step)).filter_map(|step| {
        let Subject::Named(name) = step.subject else {
            return None;
        };
        let (kind, change) = changes.instant(&name)?;
        Some(Found { name, kind, length: step.length, change, advice: None })
    });
    costs.chain(others).collect()
}
