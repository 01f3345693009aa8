// SPDX-License-Identifier: GPL-2.0

//! What makes events: one file each, behind the trait in source.rs.

mod awaited;
mod chosen_functions;
mod delays;
mod devices;
mod disks;
mod drivers;
mod file_systems;
mod first_init;
mod hand_overs;
mod ids;
mod links;
mod long_ones;
mod milestones;
mod other_modules;
mod polls;
mod privacy;
pub(crate) mod probe_list;
pub(crate) mod probes;
mod processes;
mod samples;
pub(crate) mod set;
mod skipped;
mod sleepers;
mod source;
mod stages;
pub(crate) mod stall_report;
mod stalls;
mod stops;
pub(crate) mod symbols;
mod takeover;
mod threads;
mod waits;
mod wakers;

use crate::store::recorder::Recorder;
use kernel::{prelude::*, sync::Arc};
use set::{Slot, Sources};

/// Arms what a boot needs. Sources are always armed in this order.
pub(crate) fn start(recorder: &Arc<Recorder>) -> Result<Arc<Sources>> {
    Sources::start(
        recorder,
        [
            Slot::of::<milestones::Milestones>(),
            Slot::of::<stops::Stops>(),
            Slot::of::<waits::Waits>(),
            Slot::of::<processes::Processes>(),
            Slot::of::<drivers::Drivers>(),
            Slot::of::<delays::Delays>(),
            Slot::of::<links::Links>(),
            Slot::of::<file_systems::FileSystems>(),
            Slot::of::<stalls::Stalls>(),
            Slot::of::<stages::Stages>(),
            Slot::of::<devices::Devices>(),
            Slot::of::<chosen_functions::ChosenFunctions>(),
            Slot::of::<other_modules::OtherModules>(),
            Slot::of::<takeover::Takeover>(),
        ],
    )
}
