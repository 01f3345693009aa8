//! What a change takes out of a script.

use super::script::{Gate, Script, Step, overlap};
use crate::timeline::jobs::UnitId;
use crate::timeline::threads::ThreadId;
use crate::trace::Nanos;
use std::ops::Range;

#[derive(Clone, Debug)]
pub enum Removal {
    /// All that a thread did or waited for in that time.
    Time(ThreadId, Range<Nanos>),
    /// Its work alone.
    Work(ThreadId, Range<Nanos>),
    /// Its fixed delays alone.
    Delays(ThreadId, Range<Nanos>),
    /// So much of the work that it was doing at that time.
    Sample { thread: ThreadId, time: Nanos, length: Nanos },
    /// systemd's work and time-outs for a unit.
    Acts { unit: UnitId, is_device: bool },
    /// All that servers did for a unit, and every order against it.
    Presence(UnitId),
    /// That one unit waits for another.
    Order { unit: UnitId, after: UnitId },
}

/// What is left of a step.
#[derive(Clone, Copy)]
pub struct Rest {
    pub work: f64,
    pub delay: f64,
    pub needs_waker: bool,
    /// What it asked of the kernel is gone with it.
    is_gone: bool,
}

impl Script {
    pub(super) fn rests(&self, removals: &[Removal]) -> Vec<Rest> {
        let whole = |step: &Step| {
            let delay = self.fixed_wait(step);
            Rest {
                work: step.work,
                delay: (delay.end - delay.start) as f64,
                needs_waker: step.waker.is_some(),
                is_gone: false,
            }
        };
        let mut rests: Vec<_> = self.steps.iter().map(whole).collect();
        for removal in removals {
            match *removal {
                Removal::Time(thread, ref times)
                | Removal::Work(thread, ref times)
                | Removal::Delays(thread, ref times) => {
                    for id in self.steps_within(thread, times) {
                        self.shorten(&self.steps[id], &mut rests[id], removal, times);
                    }
                }
                Removal::Sample { thread, time, length } => {
                    // It stands for the time before it, which may be that of several steps.
                    let mut left = length as f64;
                    for id in self.steps_within(thread, &(time.saturating_sub(length.saturating_mul(4))..time)).rev() {
                        let taken = left.min(rests[id].work);
                        (rests[id].work, left) = (rests[id].work - taken, left - taken);
                    }
                }
                _ => self.remove_unit(&mut rests, removal),
            }
        }
        self.remove_help(&mut rests);
        rests
    }

    /// Takes out the work that the kernel did for steps that are gone, such as loading a module.
    fn remove_help(&self, rests: &mut [Rest]) {
        let mut is_idle = vec![false; rests.len()];
        for id in self.of_helpers.iter().map(|&id| id as usize) {
            let Step { is_request, waker, follows, .. } = self.steps[id];
            is_idle[id] = match (is_request, waker, follows) {
                (true, Some(waker), _) => rests[waker as usize].is_gone || is_idle[waker as usize],
                (false, _, Some(follows)) => is_idle[follows as usize],
                _ => false,
            };
            if is_idle[id] {
                rests[id].work = 0.0;
            }
        }
    }

    fn steps_within(&self, thread: ThreadId, times: &Range<Nanos>) -> Range<usize> {
        let own = self.of_thread[thread].clone();
        let steps = &self.steps[own.clone()];
        let first = steps.partition_point(|step| step.end < times.start);
        let last = (steps.partition_point(|step| step.start < times.end) + 1).min(steps.len());
        own.start + first..own.start + last.max(first)
    }

    fn shorten(&self, step: &Step, rest: &mut Rest, removal: &Removal, times: &Range<Nanos>) {
        if !matches!(removal, Removal::Delays(..)) {
            let share = overlap(&(step.start..step.end), times) as f64 / (step.end - step.start).max(1) as f64;
            rest.work = (rest.work - step.work * share).max(0.0);
        }
        if !matches!(removal, Removal::Work(..)) {
            rest.delay = (rest.delay - overlap(&self.fixed_wait(step), times) as f64).max(0.0);
        }
        rest.is_gone |= matches!(removal, Removal::Time(..)) && (times.start + 1..=times.end).contains(&step.end);
        // What sets it going is no wait of its own.
        let is_mostly_within = overlap(&(step.since..step.start), times) > (step.start - step.since) / 2;
        if matches!(removal, Removal::Time(..)) && is_mostly_within && !step.is_request {
            (rest.needs_waker, rest.delay) = (false, if step.gate == Gate::Waker { 0.0 } else { rest.delay });
        }
    }

    fn remove_unit(&self, rests: &mut [Rest], removal: &Removal) {
        for (step, rest) in self.steps.iter().zip(rests) {
            let is_act = |unit| step.is_for(unit) && Some(step.thread()) == self.init;
            let is_after = |unit| {
                step.gate == Gate::Order && step.waker.is_some_and(|waker| self.steps[waker as usize].is_for(unit))
            };
            match *removal {
                Removal::Acts { unit, is_device } if is_act(unit) => {
                    // A device is what it waits for.
                    rest.needs_waker &= step.gate != Gate::Join || !is_device;
                    (rest.work, rest.delay) = (0.0, 0.0);
                }
                Removal::Presence(unit) if step.is_for(unit) => (rest.work, rest.delay) = (0.0, 0.0),
                Removal::Presence(unit) if is_after(unit) => rest.needs_waker = false,
                Removal::Order { unit, after } if step.is_for(unit) && is_after(after) => rest.needs_waker = false,
                _ => {}
            }
        }
    }
}
