//! Gives a change its gain, from a replay or else as a bound.

use super::change::Change;
use super::changes::Changes;
use crate::analysis::causes::Tally;
use crate::analysis::critical_path::{CriticalPath, State};
use crate::analysis::replay::{Outcome, Script, count_cpus};
use crate::timeline::threads::Name;
use crate::timeline::{self, Timeline};
use crate::trace::{Kind, MILLISECOND, Nanos, Phase};
use rustc_hash::FxHashSet;

/// A replay that misses the recorded length by a larger part than this is not trusted.
const FIDELITY: Nanos = 100;
const QUICK_SIZE_MAX: usize = 100_000;
const LIMITS: usize = 3;
/// Less of a difference is the replay's rounding.
const NOTICEABLE: Nanos = 20 * MILLISECOND;

#[derive(Debug)]
pub enum Error {
    Timeline(timeline::Error),
    NotEnded(Phase),
    /// Not all that wanted a CPU is known.
    NoWaits,
}

/// Why a gain is only a bound.
#[derive(Clone, PartialEq, Debug)]
pub enum Bound {
    /// The trace has no waits. Neither this nor the next two have a replay.
    Log,
    LostRecords,
    /// The replay did not keep to the recorded times.
    Unfaithful,
    /// Some of it came before waits were recorded.
    BeforeLoad,
    /// This program's answer from outside would have to come sooner too.
    Outside(Name),
}

/// A unit, or a program outside one, with its time on the critical path.
pub struct Limit {
    pub name: Name,
    pub kind: Kind,
    pub length: Nanos,
}

pub struct Prediction {
    /// Negative for a loss.
    pub gain: i64,
    pub bound: Option<Bound>,
    /// The longest parts of the critical path after the change.
    pub limits: Vec<Limit>,
}

pub struct Predictor<'a> {
    pub changes: Changes<'a>,
    pub path: CriticalPath,
    /// With the end that it has when nothing is changed.
    replay: Result<(Script, Nanos), Bound>,
}

/// Whether a trace is small enough for a report or a chart to wait for predictions.
pub fn is_quick(timeline: &Timeline) -> bool {
    let waits: usize = timeline.threads.all.iter().map(|thread| thread.waits.len()).sum();
    waits.max(timeline.spans.len()) <= QUICK_SIZE_MAX
}

/// Without reserved memory, the last that is known of an orderly shutdown is its final save.
fn has_ended(timeline: &Timeline, phase: Phase) -> bool {
    let is_final_save = |thread| timeline.threads.unit(thread).is_some_and(|unit| Timeline::is_final_save(&unit));
    timeline.window(phase).is_ok_and(|window| window.complete || window.last_thread.is_some_and(is_final_save))
}

impl<'a> Predictor<'a> {
    pub fn new(timeline: &'a Timeline, phase: Phase) -> Result<Self, Error> {
        let window = timeline.window(phase).map_err(Error::Timeline)?;
        if !has_ended(timeline, phase) || window.length() == 0 {
            return Err(Error::NotEnded(phase));
        }
        let mut gaps = [false, true].into_iter().flat_map(|of_init| timeline.wait_gaps(phase, of_init));
        let has_gaps = gaps.any(|gap| gap.within(&(window.start..window.end)).is_some());
        let lacks_threads = timeline.losses.iter().any(|loss| loss.is_in(phase) && loss.is_of_processes());
        let replayed = || {
            let script = Script::new(timeline, phase)?;
            let end = script.play(&[], script.cpus)?.end;
            (end.abs_diff(window.end) <= window.length() / FIDELITY).then_some((script, end))
        };
        let replay = match window.traced_from {
            None => Err(Bound::Log),
            _ if has_gaps || lacks_threads => Err(Bound::LostRecords),
            _ => replayed().ok_or(Bound::Unfaithful),
        };
        let path = CriticalPath::of(timeline, phase).map_err(Error::Timeline)?;
        Ok(Self { changes: Changes::new(timeline, phase, window), path, replay })
    }

    /// The length of the replay with nothing changed.
    pub fn replayed(&self) -> Result<Nanos, Bound> {
        self.replay.as_ref().map(|replay| replay.1 - self.changes.window.start).map_err(Bound::clone)
    }

    pub fn cpus(&self) -> Option<usize> {
        let Changes { timeline, window, .. } = self.changes;
        let counted = || window.traced_from.map(|_| count_cpus(timeline, window.start..window.end));
        self.replay.as_ref().ok().map(|replay| replay.0.cpus).or_else(counted)
    }

    /// How many steps each prediction has to play.
    pub fn effort(&self) -> usize {
        self.replay.as_ref().map_or(self.path.steps.iter().len(), |replay| replay.0.size())
    }

    pub fn predict(&self, change: &Change) -> Result<Prediction, Error> {
        let played = self.replay.as_ref().map_err(Bound::clone).and_then(|(script, end)| {
            let outcome = script.play(&change.removals, change.cpus.unwrap_or(script.cpus));
            Ok((script.origin, *end, outcome.ok_or(Bound::Unfaithful)?))
        });
        let (origin, end, outcome) = match played {
            Ok(played) => played,
            // With more CPUs, the time that was queued is a bound. Fewer have none.
            Err(_) if change.cpus.is_some_and(|cpus| self.cpus().is_none_or(|recorded| cpus <= recorded)) => {
                return Err(Error::NoWaits);
            }
            Err(bound) => {
                let gain = self.time_on_path(change, Nanos::MAX).saturating_add(change.unplaced) as i64;
                return Ok(Prediction { gain, bound: Some(bound), limits: Vec::new() });
            }
        };
        let early = self.time_on_path(change, origin);
        let outside = outcome.path.iter().find(|held| held.outside.is_some_and(|sooner| sooner >= NOTICEABLE));
        let outside = outside.map(|held| Bound::Outside(self.changes.timeline.threads.title(held.thread, held.time)));
        let gain = (end + early) as i64 - outcome.end as i64;
        let is_mostly_replayed = early < NOTICEABLE.max(gain.unsigned_abs() / 10);
        Ok(Prediction {
            gain,
            bound: outside.or((!is_mostly_replayed).then_some(Bound::BeforeLoad)),
            limits: self.limits(&outcome, origin.saturating_sub(self.changes.window.start + early)),
        })
    }

    /// The time before `until` that the recorded path spent on what `change` shortens.
    fn time_on_path(&self, change: &Change, until: Nanos) -> Nanos {
        let (timeline, spans) = (self.changes.timeline, FxHashSet::from_iter(&change.spans));
        let steps = self.path.steps.iter().take_while(|step| step.start < until).filter(|step| {
            let around = timeline.lineage(step.span()).chain(timeline.lineage(step.waiter_span()));
            let is_queued = change.cpus.is_some() && step.state == State::Queued;
            is_queued || around.chain(step.owner()).any(|id| spans.contains(&id))
        });
        steps.map(|step| step.length.min(until - step.start)).sum()
    }

    fn limits(&self, outcome: &Outcome, untraced: Nanos) -> Vec<Limit> {
        let threads = &self.changes.timeline.threads;
        let owners = outcome.path.iter().map(|held| {
            let kind = if threads[held.thread].is_kernel { Kind::Kthread } else { Kind::Process };
            let unit = threads.unit(held.thread).map(|unit| (unit, Kind::Unit));
            (unit.unwrap_or_else(|| (threads.title(held.thread, held.time), kind)), held.length)
        });
        let kernel = (self.changes.phase == Phase::Boot).then(|| (("kernel".into(), Kind::Phase), untraced));
        let ranked = owners.chain(kernel).collect::<Tally<_>>().ranked().into_iter();
        let lasting = ranked.filter(|limit| limit.1 > 0).take(LIMITS);
        lasting.map(|((name, kind), length)| Limit { name, kind, length }).collect()
    }
}
