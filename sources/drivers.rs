// SPDX-License-Identifier: GPL-2.0

//! Module loads, initcalls, device probes and firmware requests.

use super::privacy;
use super::source::{Arming, NotArmed, Period, Plan, Source};
use crate::record::event::Event;
use crate::record::kind::{self, Kind};
use crate::store::recorder::Recorder;
use crate::sys::hook::OnReturn;
use crate::sys::module::{Change, Module, ModuleNotifier, ModuleWatcher};
use crate::sys::object::{Device, Driver, Format};
use crate::sys::symbol::{Symbol, SymbolBuffer};
use crate::sys::tracepoint::{self, Tracepoints};
use crate::sys::{functions, here};
use kernel::{prelude::*, sync::Arc};

pub(super) struct Drivers {
    _initcalls: Tracepoints<Handler>,
    _modules: ModuleNotifier<Handler>,
}

impl Source for Drivers {
    fn plan() -> Plan {
        Plan {
            spans: &[Kind::Module, Kind::Initcall, Kind::Probe, Kind::Firmware],
            ..Plan::during("drivers", &[Period::Boot, Period::Settling])
        }
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let hooks = [functions::really_probe(), functions::deferred_probe_reason(), functions::request_firmware()];
        let points = [tracepoint::initcall_finish(), tracepoint::initcall_start()];
        let handler = Arc::new(Handler(arming.recorder.clone()), GFP_KERNEL)?;
        let armed =
            Self { _initcalls: arming.tracepoints(handler.clone(), &points), _modules: ModuleNotifier::new(handler)? };
        // The rest is worth having without these, which are then listed as skipped.
        let _ = arming.functions(Handler(arming.recorder.clone()), hooks);
        Ok(armed)
    }
}

struct Handler(Arc<Recorder>);

impl ModuleWatcher for Handler {
    fn changed(&self, module: Module<'_>, change: Change) {
        match change {
            Change::Coming => _ = self.0.begin(kind::Module { module: module.name() }),
            Change::Live => self.0.end(Kind::Module, 0),
            // The initcall has the errno.
            Change::Going => self.0.end(Kind::Module, -1),
        }
    }
}

impl tracepoint::OnInitcall for Handler {
    fn initcall_starts(&self, function: usize) {
        if let Some(symbol) = Symbol::at(function, &mut SymbolBuffer::new()) {
            self.0.begin(kind::Initcall { module: symbol.module.unwrap_or_default(), function: symbol.name });
        }
    }
}

impl tracepoint::OnInitcallDone for Handler {
    fn initcall_done(&self, result: i32) {
        self.0.end(Kind::Initcall, result.into());
    }
}

impl functions::OnProbe for Handler {
    fn probe(&self, device: Device<'_>, driver: Driver<'_>) -> Option<Kind> {
        self.0.begin(kind::Probe { driver: driver.name(), device: &privacy::name(device.name(&mut [0; 256])) })
    }
}

impl functions::OnDeferral for Handler {
    fn deferral(&self, reason: Format<'_>) -> Option<Kind> {
        let reason = &privacy::name(reason.text(&mut [0; 256]).trim_ascii());
        self.0.record(Event::new(here::origin(), kind::Deferral { reason }));
        None
    }
}

impl functions::OnFirmware for Handler {
    fn firmware(&self, file: &[u8], device: Option<Device<'_>>) -> Option<Kind> {
        let buffer = &mut [0; 256];
        let device = &privacy::name(device.map_or(b"", |device| device.name(buffer)));
        self.0.begin(kind::Firmware { device, file })
    }
}

impl OnReturn for Handler {
    type Note = Kind;

    fn returned(&self, kind: Kind, result: i32, _: usize) {
        // `really_probe` gives a driver's own errors as positive numbers.
        self.0.end(kind, -i64::from(result).abs());
    }
}
