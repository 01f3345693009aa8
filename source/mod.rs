// SPDX-License-Identifier: GPL-2.0

//! What produces events in the kernel, and when each source is armed.

mod delays;
mod devices;
mod drivers;
mod file_systems;
mod first_init;
mod milestones;
mod namesakes;
pub(crate) mod probe_list;
pub(crate) mod probes;
mod processes;
mod skipped;
mod stages;
mod stalls;
mod stops;
mod waits;

use crate::kind::Kind;
use crate::recorder::Recorder;
use crate::room::{Phase, Room};
use crate::sys::function::{FunctionHooks, Lookups};
use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::{module::ModuleNotifier, params::Setting, task::Here};
use crate::sys::{tick::Tickers, tracepoint::Tracepoints, work::Job};
use core::fmt::{self, Display};
use kernel::{prelude::*, sync::Arc};
use probes::Probes;
use skipped::Skipped;

/// How long drivers are followed after the boot, since udev is still at work.
const LINGER_NS: u64 = 30_000_000_000;
/// How often the rooms are checked. The hooks that fill them cannot safely wake anyone.
const POLL_MS: u32 = 1000;

/// The sources that come and go.
#[derive(Default)]
struct Hooks {
    processes: Option<Tracepoints<processes::Processes>>,
    waits: Option<Tracepoints<waits::Waits>>,
    delays: Option<FunctionHooks<delays::Delays>>,
    drivers: Option<drivers::Drivers>,
    stalls: Option<Tickers<stalls::Stalls>>,
    stages: Option<stages::Stages>,
    file_systems: Option<FunctionHooks<file_systems::FileSystems>>,
    devices: Option<FunctionHooks<devices::Devices>>,
    lookups: Lookups,
}

impl Hooks {
    fn armed(&self) -> [(&'static str, bool); 8] {
        [
            ("processes", self.processes.is_some()),
            ("waits", self.waits.is_some()),
            ("delays", self.delays.is_some()),
            ("drivers", self.drivers.is_some()),
            ("stalls", self.stalls.is_some()),
            ("stages", self.stages.is_some()),
            ("file_systems", self.file_systems.is_some()),
            ("devices", self.devices.is_some()),
        ]
    }

    /// What the waits and the function hooks have missed.
    fn missed(&self) -> [u64; 2] {
        let functions = [
            self.delays.as_ref().map(FunctionHooks::missed),
            self.drivers.as_ref().and_then(|drivers| drivers.functions.as_ref()).map(FunctionHooks::missed),
            self.file_systems.as_ref().map(FunctionHooks::missed),
            self.devices.as_ref().map(FunctionHooks::missed),
        ];
        [self.waits.as_ref().map_or(0, |waits| waits.handler().missed.get()), functions.into_iter().flatten().sum()]
    }
}

#[derive(Default)]
struct State {
    hooks: Hooks,
    /// The start of the shutdown that the hooks were last armed for.
    shutdown_start: u64,
    missed_by_removed: [u64; 2],
}

pub(crate) struct Sources {
    state: BoxedMutex<State>,
    probes: ModuleNotifier<Probes>,
    stops: Tracepoints<stops::Stops>,
    _milestones: milestones::Milestones,
    pub(crate) skipped: Skipped,
    recorder: Arc<Recorder>,
}

impl Sources {
    pub(crate) fn start(recorder: &Arc<Recorder>) -> Result<Arc<Self>> {
        let skipped = Skipped::new()?;
        let milestones = milestones::Milestones::start(recorder, &skipped)?;
        let mut state = State::default();
        if Setting::TraceKernel.is_on() {
            let hooks = &mut state.hooks;
            hooks.waits = Some(waits::arm(recorder, &skipped)?);
            hooks.processes = Some(processes::arm(recorder, &skipped)?);
            processes::take_census(recorder);
            hooks.drivers = Some(drivers::Drivers::arm(recorder, &skipped, &mut hooks.lookups)?);
            hooks.delays = delays::arm(recorder, &skipped, &mut hooks.lookups).ok();
            hooks.stalls = Some(stalls::arm(recorder)?);
        }
        let sources = Self {
            state: boxed_mutex!(state)?,
            probes: ModuleNotifier::new(Probes::new(recorder.clone())?)?,
            stops: stops::arm(recorder, &skipped)?,
            _milestones: milestones,
            skipped,
            recorder: recorder.clone(),
        };
        sources.probes().add_from_parameter();
        Ok(Arc::new(sources, GFP_KERNEL)?)
    }

    pub(crate) fn probes(&self) -> &Probes {
        self.probes.watcher()
    }

    /// Arms what a shutdown needs. Whatever cannot be armed is listed as skipped. It sleeps.
    pub(crate) fn arm(&self) {
        let Self { recorder, skipped, .. } = self;
        let State { hooks, shutdown_start, .. } = &mut *self.state.lock();
        if recorder.phase() != Phase::Shutdown || !Setting::TraceKernel.is_on() {
            return;
        }
        if core::mem::replace(shutdown_start, recorder.shutdown_start.get()) != *shutdown_start {
            fill(&mut hooks.waits, || skipped.unless("waits", waits::arm(recorder, skipped)));
            fill(&mut hooks.processes, || skipped.unless("processes", processes::arm(recorder, skipped)));
            self.stops.handler().shutdown_begins();
            processes::take_census(recorder);
            fill(&mut hooks.file_systems, || file_systems::arm(recorder, skipped, &mut hooks.lookups).ok());
            fill(&mut hooks.stalls, || skipped.unless("stalls", stalls::arm(recorder)));
            fill(&mut hooks.stages, || Some(stages::Stages::arm(recorder, skipped)));
        }
        if recorder.is_final() {
            fill(&mut hooks.devices, || devices::arm(recorder, skipped, &mut hooks.lookups).ok());
        }
    }

    /// Takes out the hooks that the phase no longer needs, or that have no room left.
    fn take_unwanted(&self, hooks: &mut Hooks) -> Hooks {
        let recorder = &self.recorder;
        let phase = recorder.phase();
        let no_room = |source: &str, armed: bool, rooms: &[Room]| {
            let full = phase != Phase::Shutdown && armed && rooms.iter().any(|&room| recorder.is_full(room));
            if full {
                recorder.milestone(Kind::GaveUp, source.as_bytes());
            }
            full
        };
        let lingering = Here::now().origin.time < recorder.boot_end.get().saturating_add(LINGER_NS);
        let drivers_done = phase == Phase::Shutdown || (phase == Phase::Run && !lingering);
        let (booting, running) = (phase == Phase::Boot, phase == Phase::Run);
        let task_rooms = [Room::BootTasks, Room::BootPrograms];

        // A wait means nothing without its process, so waits are never the last to go.
        let waits =
            running || no_room("waits", hooks.waits.is_some(), &[Room::BootWaits, Room::BootTasks, Room::BootPrograms]);
        let processes = running || no_room("processes", hooks.processes.is_some(), &task_rooms);
        let delays = !booting || no_room("mounts and sleeps", hooks.delays.is_some(), &[Room::BootKernel]);
        let drivers = drivers_done || no_room("modules and probes", hooks.drivers.is_some(), &[Room::BootKernel]);
        Hooks {
            processes: hooks.processes.take_if(|_| processes),
            waits: hooks.waits.take_if(|_| waits),
            delays: hooks.delays.take_if(|_| delays),
            drivers: hooks.drivers.take_if(|_| drivers),
            stalls: hooks.stalls.take_if(|_| running && drivers_done),
            stages: hooks.stages.take_if(|_| running),
            file_systems: hooks.file_systems.take_if(|_| running),
            devices: None,
            lookups: core::mem::take(&mut hooks.lookups),
        }
    }

    pub(crate) fn for_each_source(&self, mut visit: impl FnMut(&str, bool) -> fmt::Result) -> fmt::Result {
        let armed = self.state.lock().hooks.armed();
        armed.into_iter().try_for_each(|(source, armed)| visit(source, armed))
    }

    pub(crate) fn for_each_miss(&self, mut visit: impl FnMut(&dyn Display, u64) -> fmt::Result) -> fmt::Result {
        let state = self.state.lock();
        let [waits, functions] = add(state.hooks.missed(), state.missed_by_removed);
        visit(&"waits", waits)?;
        visit(&"function_hooks", functions)?;
        visit(&"spans", self.recorder.unopened.get())
    }
}

fn fill<T>(slot: &mut Option<T>, make: impl FnOnce() -> Option<T>) {
    if slot.is_none() {
        *slot = make();
    }
}

fn add([a, b]: [u64; 2], [c, d]: [u64; 2]) -> [u64; 2] {
    [a.saturating_add(c), b.saturating_add(d)]
}

impl Job for Sources {
    /// Disarms. That takes several grace periods, and does not hold up the arming for a shutdown.
    fn run(&self) -> Option<u32> {
        // Code is not patched while the devices shut down.
        if self.recorder.is_final() {
            return None;
        }
        let mut state = self.state.lock();
        let unwanted = self.take_unwanted(&mut state.hooks);
        state.missed_by_removed = add(state.missed_by_removed, unwanted.missed());
        let again = self.recorder.phase() != Phase::Shutdown && state.hooks.armed().iter().any(|source| source.1);
        drop(state);

        let cut_short = [
            (unwanted.delays.is_some(), delays::SPANS),
            (unwanted.drivers.is_some(), drivers::SPANS),
            (unwanted.file_systems.is_some(), file_systems::SPANS),
        ];
        drop(unwanted);
        cut_short.into_iter().filter(|source| source.0).for_each(|(_, kinds)| self.recorder.abandon(kinds));
        again.then_some(POLL_MS)
    }
}
