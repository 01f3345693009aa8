// SPDX-License-Identifier: GPL-2.0

//! Records why a boot or a shutdown was slow. Documentation/architecture.rst is the map.

#![deny(unsafe_code)]
#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod control;
mod ktrace;
mod output;
mod record;
mod sources;
mod store;
#[allow(unsafe_code)]
mod sys;
mod sysfs;
mod table;

use control::{ktrace_knobs, reboot::Reboot, tracer::Control};
use kernel::prelude::*;
use ktrace::tracers::Ktrace;
use store::recorder::Recorder;
use sys::{procfs::ProcDirectory, reboot::RebootHooks};

#[cfg(not(MODULE))]
sys::built_in::start_with!(Boottrace::start);

#[cfg(MODULE)]
module! {
    type: Boottrace,
    name: "boottrace",
    description: "Boot and shutdown tracing",
    license: "GPL",
}

/// The parts, in the order that they stop in. They start in the reverse order.
struct Boottrace {
    _ktrace_knobs: ktrace_knobs::Knobs,
    _knobs: sysfs::Knobs,
    _reports: ProcDirectory,
    _reboot: RebootHooks<Reboot>,
}

#[cfg(MODULE)]
impl kernel::Module for Boottrace {
    fn init(_: &'static ThisModule) -> Result<Self> {
        Self::start()
    }
}

impl Boottrace {
    fn start() -> Result<Self> {
        let recorder = Recorder::new()?;
        let control = Control::new(recorder.clone())?;
        let ktrace = Ktrace::new(recorder)?;
        let reboot = RebootHooks::new(Reboot::new(control.clone(), ktrace.clone())?)?;
        let mut reports = ProcDirectory::new(c"boottrace")?;
        reports.add(c"log", &control, Control::log)?;
        reports.add(c"events", &control, Control::events)?;
        reports.add(c"after_boot", &control, Control::after_boot)?;
        reports.add(c"previous", &control, Control::previous)?;
        reports.add_trigger(c"shutdown", &control, Control::opened_by_init)?;
        let knobs = sysfs::register(&control)?;
        let ktrace_knobs = ktrace_knobs::register(&ktrace, &knobs, &mut reports)?;
        ktrace_knobs::apply_parameters(&ktrace);
        Ok(Self { _ktrace_knobs: ktrace_knobs, _knobs: knobs, _reports: reports, _reboot: reboot })
    }
}
