// SPDX-License-Identifier: GPL-2.0

//! Module loads, initcalls, device probes and firmware requests.

use super::skipped::Skipped;
use crate::event::Event;
use crate::kind::Kind;
use crate::recorder::{tracing_kernel, Recorder};
use crate::room::Room;
use crate::sys::function::{self, FunctionHooks, Lookups, Note};
use crate::sys::module::{Change, Module, ModuleNotifier, ModuleWatcher};
use crate::sys::object::{Device, Driver, Format};
use crate::sys::symbol::{Symbol, SymbolBuffer};
use crate::sys::task::Here;
use crate::sys::tracepoint::{self, Tracepoints};
use kernel::{prelude::*, sync::Arc};

pub(super) const SPANS: &[Kind] = &[Kind::Module, Kind::Initcall, Kind::Probe, Kind::Firmware];

pub(super) struct Drivers {
    pub(super) functions: Option<FunctionHooks<Watcher>>,
    _initcalls: Tracepoints<Watcher>,
    _modules: ModuleNotifier<Watcher>,
}

impl Drivers {
    pub(super) fn arm(recorder: &Arc<Recorder>, skipped: &Skipped, lookups: &mut Lookups) -> Result<Self> {
        let hooks = [function::really_probe(), function::deferred_probe_reason(), function::request_firmware()];
        let watcher = Arc::new(Watcher(recorder.clone()), GFP_KERNEL)?;
        Ok(Self {
            functions: skipped.hook(Watcher(recorder.clone()), &hooks, lookups).ok(),
            _initcalls: skipped.attach(
                Tracepoints::new(watcher.clone()),
                &[tracepoint::initcall_finish(), tracepoint::initcall_start()],
            ),
            _modules: ModuleNotifier::new(watcher)?,
        })
    }
}

pub(super) struct Watcher(Arc<Recorder>);

impl ModuleWatcher for Watcher {
    fn changed(&self, module: Module<'_>, change: Change) {
        match change {
            Change::Coming => _ = self.0.begin(Kind::Module, b"", module.name(), None),
            Change::Live => self.0.end(Kind::Module as u64, 0),
            // The initcall has the errno.
            Change::Going => self.0.end(Kind::Module as u64, -1),
        }
    }
}

impl tracepoint::OnInitcall for Watcher {
    fn initcall_starts(&self, function: usize) {
        if let Some(symbol) = Symbol::at(function, &mut SymbolBuffer::new()) {
            self.0.begin(Kind::Initcall, symbol.module.unwrap_or_default(), symbol.name, None);
        }
    }
}

impl tracepoint::OnInitcallDone for Watcher {
    fn initcall_done(&self, result: i32) {
        self.0.end(Kind::Initcall as u64, result.into());
    }
}

impl function::OnProbe for Watcher {
    fn probe(&self, device: Device<'_>, driver: Driver<'_>) -> Note {
        self.0.begin(Kind::Probe, driver.name(), device.name(), None)
    }
}

impl function::OnDeferral for Watcher {
    fn deferral(&self, reason: Format<'_>) -> Note {
        if tracing_kernel() {
            let buffer = &mut [0; 256];
            let text = reason.text(buffer).trim_ascii();
            self.0.record(
                Room::BootKernel,
                &Event { origin: Here::now().origin, kind: Kind::Deferral, numbers: &[], name: b"", text },
            );
        }
        None
    }
}

impl function::OnFirmware for Watcher {
    fn firmware(&self, file: &[u8], device: Option<Device<'_>>) -> Note {
        self.0.begin(Kind::Firmware, device.map_or(b"", Device::name), file, None)
    }
}

impl function::OnReturn for Watcher {
    fn returned(&self, begun: u64, value: i32, _: usize) {
        // `really_probe` gives a driver's own errors as positive numbers.
        self.0.end(begun, -i64::from(value).abs());
    }
}
