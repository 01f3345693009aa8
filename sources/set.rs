// SPDX-License-Identifier: GPL-2.0

//! Arms and removes the sources as their plans say.

use super::source::{Arming, NotArmed, Period, Plan, Source};
use super::{probes::Probes, skipped::Skipped};
use crate::record::kind::BootTimeout;
use crate::store::{phase::Phase, recorder::Recorder, rows::KERNEL};
use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::{here, lookup::Lookups, params::Setting, word::Word, work::Job};
use crate::sys::{hook::Batch, FunctionHooks};
use core::fmt::{self, Display};
use kernel::{prelude::*, sync::Arc};

const SECOND: u64 = 1_000_000_000;
const SETTLING_NS: u64 = 30 * SECOND;
/// How often a boot looks at `boot_timeout`, which may change.
const POLL_MS: u32 = 5000;
const SOURCES_MAX: usize = 32;

type Armed = KBox<dyn Source>;

/// One source, armed or not.
pub(super) struct Slot {
    plan: Plan,
    arm: fn(&mut Arming<'_>) -> Result<Armed, NotArmed>,
    armed: Option<Armed>,
    /// It holds no hook of its own, and so is nothing without those on functions.
    is_only_functions: bool,
    /// Which of [`State::functions`] has its hooks on functions.
    batch: Option<usize>,
    /// The start of the last shutdown that it was armed for, or tried to be.
    shutdown_start: u64,
}

impl Slot {
    pub(super) fn of<S: Source>() -> Self {
        let arm = |arming: &mut Arming<'_>| Ok(KBox::new(S::arm(arming)?, GFP_KERNEL)? as Armed);
        Self {
            plan: S::plan(),
            arm,
            armed: None,
            is_only_functions: size_of::<S>() == 0,
            batch: None,
            shutdown_start: 0,
        }
    }

    fn is_wanted(&self, period: Period) -> bool {
        self.plan.periods.is_none_or(|periods| periods.contains(&period))
    }

    /// Lists the source as skipped if it fails.
    fn ensure_armed(&mut self, arming: &mut Arming<'_>, batch: usize) -> Result {
        if self.armed.is_none() {
            let hooks_before = arming.batch.names.len();
            self.armed = Some((self.arm)(arming).map_err(|NotArmed { error, listed }| {
                if !listed {
                    arming.skipped.add(self.plan.name);
                }
                error
            })?);
            self.batch = (arming.batch.names.len() > hooks_before).then_some(batch);
        }
        Ok(())
    }
}

/// Each is in use by a source, and no more are needed at once than there are periods.
const BATCHES: usize = 5;

#[derive(Default)]
struct State {
    slots: KVec<Slot>,
    functions: [Option<FunctionHooks>; BATCHES],
    lookups: Lookups,
    /// By the hooks that have been removed.
    missed_waits: u64,
    missed_calls: u64,
}

pub(crate) struct Sources {
    state: BoxedMutex<State>,
    pub(crate) probes: Arc<Probes>,
    skipped: Skipped,
    started: u64,
    timed_out: Word,
    recorder: Arc<Recorder>,
}

impl Sources {
    pub(super) fn start<const N: usize>(recorder: &Arc<Recorder>, slots: [Slot; N]) -> Result<Arc<Self>> {
        const { assert!(N <= SOURCES_MAX) };
        let (probes, skipped, mut state) = (Probes::new(recorder.clone())?, Skipped::new()?, State::default());
        state.slots.reserve(N, GFP_KERNEL)?;
        slots.into_iter().try_for_each(|slot| state.slots.push_within_capacity(slot))?;
        let (state, started, timed_out) = (boxed_mutex!(state)?, here::now(), Word::new(0));
        let sources = Self { state, probes, skipped, started, timed_out, recorder: recorder.clone() };
        let is_wanted = |slot: &mut Slot| {
            slot.plan.periods.is_none() || (slot.is_wanted(Period::Boot) && Setting::TraceKernel.is_on())
        };
        sources.arm(&mut sources.state.lock(), is_wanted, |_| {})?;
        Ok(Arc::new(sources, GFP_KERNEL)?)
    }

    /// Arms the sources that `is_wanted` picks, and passes each to `armed`. Fails only for one that is always needed.
    fn arm(&self, state: &mut State, mut is_wanted: impl FnMut(&mut Slot) -> bool, armed: fn(&Armed)) -> Result {
        let (Self { recorder, probes, skipped, .. }, State { slots, functions, lookups, .. }) = (self, state);
        let (batch, place) = functions.iter_mut().enumerate().find(|(_, place)| place.is_none()).ok_or(EBUSY)?;
        let mut arming = Arming { recorder, probes, skipped, lookups, batch: Batch::default() };
        for slot in slots.iter_mut() {
            if is_wanted(slot) {
                let is_needed = slot.plan.periods.is_none();
                slot.ensure_armed(&mut arming, batch).or_else(|error| if is_needed { Err(error) } else { Ok(()) })?;
                slot.armed.as_ref().inspect(|source| armed(source));
            }
        }
        *place = (!arming.batch.names.is_empty()).then(|| FunctionHooks::arm(&mut arming.batch).ok()).flatten();
        if place.is_none() {
            arming.batch.names.iter().for_each(|name| skipped.add(name.to_str().unwrap_or_default()));
            for slot in slots.iter_mut().filter(|slot| slot.batch == Some(batch)) {
                slot.batch = None;
                slot.armed.take_if(|_| slot.is_only_functions);
            }
        }
        Ok(())
    }

    fn period(&self) -> Period {
        let phases = &self.recorder.phases;
        match phases.current() {
            Phase::Boot if self.timed_out.get() == 0 => Period::Boot,
            Phase::Run if here::now() < phases.boot_end().saturating_add(SETTLING_NS) => Period::Settling,
            Phase::Boot | Phase::Run => Period::Run,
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
        let mut state = self.state.lock();
        let (Some(period), start) = (in_shutdown(), self.recorder.phases.shutdown_start()) else {
            return;
        };
        let is_due =
            |slot: &mut Slot| slot.is_wanted(period) && core::mem::replace(&mut slot.shutdown_start, start) != start;
        // Those that are always needed are armed already.
        let _ = self.arm(&mut state, is_due, |source| source.shutdown_begins());
    }

    /// Gives up on a boot whose time is over. Returns when the present period may next end by itself.
    fn look_at_the_time(&self) -> Option<u64> {
        let (seconds, now) = (Setting::BootTimeout.get(), here::now());
        let timeout = if seconds == 0 { u64::MAX } else { self.started + u64::from(seconds) * SECOND };
        match self.period() {
            Period::Boot if now >= timeout => {
                self.recorder.milestone(BootTimeout { process: KERNEL, seconds });
                self.timed_out.set(1);
                None
            }
            Period::Boot => Some(timeout),
            Period::Settling => Some(self.recorder.phases.boot_end() + SETTLING_NS),
            _ => None,
        }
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
        let armed = state.slots.iter().filter_map(|slot| slot.armed.as_ref());
        visit(&"waits", state.missed_waits + armed.map(|source| source.missed_waits()).sum::<u64>())?;
        visit(
            &"function_hooks",
            state.missed_calls + state.functions.iter().flatten().map(FunctionHooks::missed).sum::<u64>(),
        )?;
        visit(&"spans", self.recorder.unopened.get())
    }

    /// Visits each hook that could not be armed.
    pub(crate) fn for_each_skipped(&self, visit: impl FnMut(&str) -> fmt::Result) -> fmt::Result {
        self.skipped.for_each(visit)
    }
}

impl Job for Sources {
    const OUTER: bool = true;

    /// Removes sources. That takes several grace periods, and does not hold up the arming for a shutdown.
    fn run(&self) -> Option<u32> {
        self.recorder.learn_boot_id();
        let mut state = self.state.lock();
        let (next_change, period) = (self.look_at_the_time(), self.period());
        // Code is not patched while the devices shut down.
        if period == Period::Reboot {
            return None;
        }
        let State { slots, functions, lookups, missed_waits, missed_calls } = &mut *state;
        let mut removed = [const { None }; SOURCES_MAX];
        for (slot, removed) in slots.iter_mut().zip(&mut removed).filter(|(slot, _)| !slot.is_wanted(period)) {
            *missed_waits += slot.armed.as_ref().map_or(0, |source| source.missed_waits());
            (*removed, slot.batch) = (slot.armed.take().map(|source| (source, slot.plan.spans)), None);
        }
        let unused: [_; BATCHES] = core::array::from_fn(|batch| {
            functions.get_mut(batch)?.take_if(|_| slots.iter().all(|slot| slot.batch != Some(batch)))
        });
        *missed_calls += unused.iter().flatten().map(FunctionHooks::missed).sum::<u64>();
        let lookups = core::mem::take(lookups);
        let any_left = slots.iter().any(|slot| slot.plan.periods.is_some() && slot.armed.is_some());
        drop(state);

        drop(unused);
        for (source, spans) in removed.iter_mut().filter_map(Option::take) {
            drop(source);
            self.recorder.abandon(spans);
        }
        drop(lookups);
        if period == Period::Settling {
            // If there is no memory for the smaller one, the larger one stays.
            let _ = self.recorder.shrink_boot_table();
        }
        let wait_ms = next_change.filter(|_| any_left)?.saturating_sub(here::now()) / 1_000_000 + 1;
        Some(wait_ms.min(POLL_MS.into()) as u32)
    }
}
