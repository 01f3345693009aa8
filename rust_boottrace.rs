// SPDX-License-Identifier: GPL-2.0

//! Records why a boot or a shutdown was slow. Documentation/architecture.rst is the map.

#![deny(unsafe_code)]
#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod control;
mod dump;
mod event;
mod kind;
mod knob;
mod ktrace;
mod log;
mod marker;
mod open_spans;
mod readers;
mod recorder;
mod reserved;
mod room;
mod slowest;
mod snapshot;
mod source;
mod spans;
#[allow(unsafe_code)]
mod sys;
mod sysfs;
mod table;
mod text;
mod trace;
mod views;

use control::Control;
use dump::Dump;
use kernel::prelude::*;
use recorder::Recorder;
use sys::{exports::Exports, procfs::ProcDirectory, reboot::RebootHooks};

module! {
    type: Boottrace,
    name: "boottrace",
    description: "Boot and shutdown tracing",
    license: "GPL",
}

const NAME: &[u8] = b"boottrace";

/// The parts, in the order that they stop in. They start in the reverse order.
struct Boottrace {
    _ktrace_knobs: ktrace::knobs::Knobs,
    _knobs: sysfs::Knobs,
    _reports: ProcDirectory,
    _dump: RebootHooks<Dump>,
    _exports: Exports,
}

impl kernel::Module for Boottrace {
    fn init(_: &'static ThisModule) -> Result<Self> {
        let recorder = Recorder::new()?;
        let control = Control::new(recorder.clone())?;
        let ktrace = ktrace::Ktrace::new(recorder.clone())?;
        let exports = Exports::new(recorder);
        let dump = RebootHooks::new(Dump::new(control.clone(), ktrace.clone())?)?;
        let mut reports = ProcDirectory::new(c"boottrace")?;
        reports.add(c"log", &control, views::log)?;
        reports.add(c"events", &control, views::events)?;
        reports.add(c"previous", &control, reserved::previous::render)?;
        let knobs = sysfs::register(&control)?;
        let ktrace_knobs = ktrace::knobs::register(&ktrace, &knobs, &mut reports)?;
        ktrace::knobs::apply_parameters(&ktrace);
        Ok(Self { _ktrace_knobs: ktrace_knobs, _knobs: knobs, _reports: reports, _dump: dump, _exports: exports })
    }
}
