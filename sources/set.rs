// SPDX-License-Identifier: GPL-2.0

//! Arms and removes the sources as their plans say.

use super::source::{Arming, Miss, NotArmed, Period, Plan, Source};
use super::{probes::Probes, skipped::Skipped};
use crate::record::kind::GaveUp;
use crate::store::{phase::Phase, recorder::Recorder, rows::KERNEL};
use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::{fprobe::Lookups, here, params::Setting, work::Job};
use core::fmt::{self, Display};
use kernel::{prelude::*, sync::Arc};

const SETTLING_NS: u64 = 30_000_000_000;
/// How often the tables are checked. The hooks that fill them cannot safely wake anyone.
const POLL_MS: u32 = 1000;
const SOURCES_MAX: usize = 32;

type Armed = KBox<dyn Source>;

/// One source, armed or not.
pub(super) struct Slot {
    plan: Plan,
    arm: fn(&mut Arming<'_>) -> Result<Armed, NotArmed>,
    armed: Option<Armed>,
    /// The start of the last shutdown that it was armed for, or tried to be.
    shutdown_start: u64,
}

impl Slot {
    pub(super) fn of<S: Source>() -> Self {
        let arm = |arming: &mut Arming<'_>| Ok(KBox::new(S::arm(arming)?, GFP_KERNEL)? as Armed);
        Self { plan: S::plan(), arm, armed: None, shutdown_start: 0 }
    }

    fn is_wanted(&self, period: Period) -> bool {
        self.plan.periods.is_none_or(|periods| periods.contains(&period))
    }

    /// Lists the source as skipped if it fails.
    fn ensure_armed(&mut self, arming: &mut Arming<'_>) -> Result {
        if self.armed.is_none() {
            self.armed = Some((self.arm)(arming).map_err(|NotArmed { error, listed }| {
                if !listed {
                    arming.skipped.add(self.plan.name);
                }
                error
            })?);
        }
        Ok(())
    }
}

#[derive(Default)]
struct State {
    slots: KVec<Slot>,
    lookups: Lookups,
    missed_by_removed: [u64; Miss::ALL.len()],
}

pub(crate) struct Sources {
    state: BoxedMutex<State>,
    pub(crate) probes: Arc<Probes>,
    skipped: Skipped,
    recorder: Arc<Recorder>,
}

impl Sources {
    pub(super) fn start<const N: usize>(recorder: &Arc<Recorder>, slots: [Slot; N]) -> Result<Arc<Self>> {
        const { assert!(N <= SOURCES_MAX) };
        let (probes, skipped, mut state) = (Probes::new(recorder.clone())?, Skipped::new()?, State::default());
        state.slots.reserve(N, GFP_KERNEL)?;
        for mut slot in slots {
            let arming = &mut Arming { recorder, probes: &probes, skipped: &skipped, lookups: &mut state.lookups };
            if slot.plan.periods.is_none() {
                slot.ensure_armed(arming)?;
            } else if slot.is_wanted(Period::Boot) && Setting::TraceKernel.is_on() {
                let _ = slot.ensure_armed(arming);
            }
            state.slots.push(slot, GFP_KERNEL)?;
        }
        Ok(Arc::new(Self { state: boxed_mutex!(state)?, probes, skipped, recorder: recorder.clone() }, GFP_KERNEL)?)
    }

    fn period(&self) -> Period {
        let phases = &self.recorder.phases;
        match phases.current() {
            Phase::Boot => Period::Boot,
            Phase::Run if here::now() < phases.boot_end().saturating_add(SETTLING_NS) => Period::Settling,
            Phase::Run => Period::Run,
            Phase::Shutdown if phases.is_final() => Period::Reboot,
            Phase::Shutdown => Period::Shutdown,
        }
    }

    /// Arms what a shutdown needs, if one has begun. It sleeps.
    pub(crate) fn arm_for_shutdown(&self) {
        // Twice, since outside a shutdown the caller should not wait for the lock.
        let in_shutdown = || Some(self.period()).filter(|period| [Period::Shutdown, Period::Reboot].contains(period));
        if in_shutdown().is_none() || !Setting::TraceKernel.is_on() {
            return;
        }
        let Self { recorder, probes, skipped, .. } = self;
        let State { slots, lookups, .. } = &mut *self.state.lock();
        let (Some(period), start) = (in_shutdown(), recorder.phases.shutdown_start()) else {
            return;
        };
        for slot in slots.iter_mut().filter(|slot| slot.is_wanted(period) && slot.shutdown_start != start) {
            slot.shutdown_start = start;
            let _ = slot.ensure_armed(&mut Arming { recorder, probes, skipped, lookups });
            slot.armed.as_ref().inspect(|source| source.shutdown_begins());
        }
    }

    /// Takes out a source that the period does not need, or that has no room left.
    fn take_if_unwanted(&self, slot: &mut Slot, period: Period) -> Option<Armed> {
        if !slot.is_wanted(period) {
            return slot.armed.take();
        }
        let is_full = period != Period::Shutdown && slot.plan.needs.iter().any(|&id| self.recorder.is_full(id));
        let source = slot.armed.take_if(|_| is_full)?;
        self.recorder.milestone(GaveUp { process: KERNEL, source: slot.plan.what.as_bytes() });
        Some(source)
    }

    /// Visits each source that comes and goes, and says whether it is armed.
    pub(crate) fn for_each_source(&self, mut visit: impl FnMut(&str, bool) -> fmt::Result) -> fmt::Result {
        let state = self.state.lock();
        let mut slots = state.slots.iter().filter(|slot| slot.plan.periods.is_some());
        slots.try_for_each(|slot| visit(slot.plan.name, slot.armed.is_some()))
    }

    /// Visits each hook that can miss events, with the number that it has missed.
    pub(crate) fn for_each_miss(&self, mut visit: impl FnMut(&dyn Display, u64) -> fmt::Result) -> fmt::Result {
        self.probes.for_each_miss(&mut visit)?;
        let state = self.state.lock();
        let mut missed = state.missed_by_removed;
        state.slots.iter().filter_map(|slot| slot.armed.as_ref()).for_each(|source| add_misses(&mut missed, source));
        Miss::ALL.iter().zip(missed).try_for_each(|((_, name), count)| visit(name, count))?;
        visit(&"spans", self.recorder.unopened.get())
    }

    /// Visits each hook that could not be armed.
    pub(crate) fn for_each_skipped(&self, visit: impl FnMut(&str) -> fmt::Result) -> fmt::Result {
        self.skipped.for_each(visit)
    }
}

fn add_misses(totals: &mut [u64], source: &Armed) {
    if let Some((miss, count)) = source.missed() {
        totals.get_mut(miss as usize).into_iter().for_each(|total| *total = total.saturating_add(count));
    }
}

impl Job for Sources {
    /// Removes sources. That takes several grace periods, and does not hold up the arming for a shutdown.
    fn run(&self) -> Option<u32> {
        let mut state = self.state.lock();
        let period = self.period();
        // Code is not patched while the devices shut down.
        if period == Period::Reboot {
            return None;
        }
        let State { slots, lookups, missed_by_removed } = &mut *state;
        let mut removed = [const { None }; SOURCES_MAX];
        for (slot, removed) in slots.iter_mut().zip(&mut removed) {
            *removed = self.take_if_unwanted(slot, period).map(|source| (source, slot.plan.spans));
            removed.as_ref().inspect(|(source, _)| add_misses(missed_by_removed, source));
        }
        let lookups = core::mem::take(lookups);
        let any_left = slots.iter().any(|slot| slot.plan.periods.is_some() && slot.armed.is_some());
        drop(state);

        for (source, spans) in removed.iter_mut().filter_map(Option::take) {
            drop(source);
            self.recorder.abandon(spans);
        }
        drop(lookups);
        (any_left && period != Period::Shutdown).then_some(POLL_MS)
    }
}
