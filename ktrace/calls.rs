// SPDX-License-Identifier: GPL-2.0

//! The function tracer, after HP-UX's ktracer: a list, trace points, a switch, and STOP functions.

use super::functions::{Addresses, FunctionList, Refusal};
use super::names::{current_name, function_of, Names};
use super::per_cpu::{RECORDS_MAX, SIZE_DEFAULT};
use super::rings::{Rings, Switch, HALTED, ON};
use super::stop_functions::STOPS_MAX;
use crate::record::text::{Escaped, Quotable};
use crate::sys::ftrace::{self, TraceableCheck, Tracer};
use crate::sys::memory::{reader_flags, Text};
use crate::sys::module::{Change, Module};
use crate::sys::{cpu, print::console, string::until_nul, symbol};
use core::fmt::{self, Write};
use kernel::{prelude::*, sync::Arc};

pub(crate) struct Calls {
    pub(crate) switch: Arc<Switch>,
    pub(crate) functions: FunctionList,
    /// `None` until they are first needed, when `panic` becomes one.
    stops: Option<FunctionList>,
    pub(crate) size: u32,
    installed: bool,
    /// Missing while the lists are empty, even when installed.
    tracer: Option<Tracer<Rings>>,
    pub(crate) rings: Option<Arc<Rings>>,
    names: Names,
}

impl Calls {
    pub(crate) fn new(switch: Arc<Switch>) -> Self {
        let (functions, names) = Default::default();
        Self { switch, functions, stops: None, size: SIZE_DEFAULT, installed: false, tracer: None, rings: None, names }
    }

    pub(crate) fn stops(&mut self) -> Result<&mut FunctionList> {
        if self.stops.is_none() {
            self.stops = Some(default_stops()?);
        }
        self.stops.as_mut().ok_or(ENOMEM)
    }

    pub(crate) fn change_functions<'a>(&mut self, requests: &'a [u8], at_boot: bool) -> Result<(), Refusal<'a>> {
        let changed = self.functions.changed(requests, at_boot)?;
        let before = core::mem::replace(&mut self.functions, changed);
        Ok(self.update_trace_points().inspect_err(|_| self.functions = before)?)
    }

    pub(crate) fn change_stops<'a>(&mut self, requests: &'a [u8], at_boot: bool) -> Result<(), Refusal<'a>> {
        // `default` goes back to `panic` alone, and other items may follow it.
        let rest =
            requests.strip_prefix(b"default").filter(|rest| rest.first().is_none_or(|next| b" ,\n".contains(next)));
        let changed = match rest {
            Some(rest) => default_stops()?.changed(rest, at_boot)?,
            None => self.stops()?.changed(requests, at_boot)?,
        };
        if changed.addresses().len() > STOPS_MAX {
            return Err(Refusal(ENOSPC, requests.trim_ascii(), "would make more than 32 STOP functions"));
        }
        let before = self.stops.replace(changed);
        Ok(self.update_trace_points().inspect_err(|_| self.stops = before)?)
    }

    fn update_trace_points(&mut self) -> Result {
        let Some(rings) = self.rings.clone().filter(|_| self.installed) else {
            self.tracer = None;
            return Ok(());
        };
        let mut addresses = Addresses::new();
        addresses.extend_from_slice(self.stops()?.addresses(), reader_flags())?;
        let stops = addresses.len();
        addresses.extend_from_slice(self.functions.addresses(), reader_flags())?;
        match &self.tracer {
            _ if addresses.is_empty() => self.tracer = None,
            Some(tracer) => tracer.change(&addresses)?,
            None => self.tracer = Some(Tracer::install(rings, Some(&addresses))?),
        }
        self.switch.stops.set(addresses.iter().take(stops).map(|&address| symbol::extent(address).unwrap_or(0..0)));
        Ok(())
    }

    /// Empties the buffers, and gives each this many records.
    pub(crate) fn resize(&mut self, size: u32) -> Result<(), Refusal<'static>> {
        if u64::from(size) * cpu::all().filter(|cpu| cpu.1).count() as u64 > RECORDS_MAX {
            return Err(Refusal(ERANGE, b"", "all CPUs together may have 4194304 records"));
        }
        if self.rings.is_some() {
            self.rings = Some(Rings::new(self.switch.clone(), size)?);
            (self.tracer, self.names) = (None, Names::default());
        }
        self.size = size;
        Ok(self.update_trace_points()?)
    }

    pub(crate) fn command<'a>(&mut self, command: &'a [u8]) -> Result<(), Refusal<'a>> {
        match command {
            b"install" => self.install()?,
            b"begin" if !self.installed => {
                return Err(Refusal(EINVAL, command, "needs the trace points: write install or on"))
            }
            b"begin" => self.switch.state.set(ON),
            b"on" | b"1" => self.install().map(|()| self.switch.state.set(ON))?,
            b"halt" => _ = self.switch.state.swap_if(ON, HALTED),
            b"uninstall" | b"off" | b"0" | b"free" => {
                self.switch.state.set(HALTED);
                (self.installed, self.tracer) = (false, None);
                if command == b"free" {
                    (self.rings, self.names) = (None, Names::default());
                }
            }
            _ => return Err(Refusal(EINVAL, command, "is not one of install, begin, on, halt, uninstall and free")),
        }
        Ok(())
    }

    fn install(&mut self) -> Result<(), Refusal<'static>> {
        if !self.functions.chosen && !self.stops()?.chosen {
            return Err(Refusal(EINVAL, b"", "the list is empty: add functions first"));
        }
        if self.rings.is_none() {
            self.rings = Some(Rings::new(self.switch.clone(), self.size)?);
        }
        let before = core::mem::replace(&mut self.installed, true);
        Ok(self.update_trace_points().inspect_err(|_| self.installed = before)?)
    }

    pub(crate) fn follow(&mut self, module: Module<'_>, change: Change) -> Result {
        let changed = [
            self.functions.follow(module, change),
            self.stops.as_mut().map_or(Ok(false), |stops| stops.follow(module, change)),
        ];
        // With no trace points at all, nothing that loads at the same address can be traced by mistake.
        if changed.contains(&Ok(true)) {
            self.update_trace_points().inspect_err(|_| (self.installed, self.tracer) = (false, None))?;
        }
        if let Some(rings) = self.rings.as_ref().filter(|_| change != Change::Coming) {
            self.names.keep(module, change, |visit| {
                rings.buffers.for_each(|_, [time, address, caller, ..]| {
                    [address, caller].into_iter().for_each(|address| visit(address, time))
                });
            })?;
        }
        changed.into_iter().try_for_each(|changed| changed.map(drop))
    }

    pub(crate) fn state(&self) -> &'static str {
        match self.switch.state.get() {
            _ if !self.installed => "uninstalled",
            ON => "on",
            HALTED => "halted",
            _ => "stopped",
        }
    }

    pub(crate) fn write_status(&self, out: &mut Text) -> fmt::Result {
        let tally = self.rings.as_ref().map(|rings| rings.buffers.for_each(|_, _| {})).unwrap_or_default();
        let counts = [
            ("on", (self.state() == "on").into()),
            ("installed", self.installed.into()),
            ("allocated", self.rings.is_some().into()),
            ("functions", self.functions.addresses().len() as u64),
            ("stop_functions", self.stops.as_ref().map_or(1, |stops| stops.addresses().len() as u64)),
            ("buffer_size", self.size.into()),
            ("pid", self.switch.processes()[0].into()),
            ("records", tally.used),
            ("overwritten", tally.overwritten),
            ("dropped", tally.dropped),
        ];
        writeln!(out, "state {}", self.state())?;
        counts.iter().try_for_each(|(name, count)| writeln!(out, "{name} {count}"))?;
        if self.switch.is_stopped() {
            writeln!(out, "stopped_by {}", Escaped(&function_of(&self.names.of(self.switch.state.get(), 0))))?;
        }
        Ok(())
    }

    /// `/proc/boottrace/calls`
    pub(crate) fn text(&self) -> Result<Text> {
        let (records, tally) = self.rings.as_ref().map(|rings| rings.buffers.merged()).transpose()?.unwrap_or_default();
        Text::written_by(|out| {
            writeln!(out, "calls state={} overwritten={} dropped={}", self.state(), tally.overwritten, tally.dropped)?;
            records.iter().try_for_each(|&((_, cpu, _), [time, address, caller, task, low, high, a, b, c, d, e, f])| {
                cpu::yield_now();
                let comm = (u128::from(high) << 64 | u128::from(low)).to_le_bytes();
                write!(
                    out,
                    "{time} cpu={cpu} pid={} tid={} comm=\"{}\"",
                    task >> 32,
                    task as u32,
                    Quotable(until_nul(&comm))
                )?;
                let (function, caller) = (function_of(&self.names.of(address, time)), self.names.of(caller, time));
                write!(out, " function=\"{}\" caller=\"{}\"", Quotable(&function), Quotable(&caller))?;
                writeln!(out, " arguments={a:#x},{b:#x},{c:#x},{d:#x},{e:#x},{f:#x}")
            })
        })
    }
}

fn default_stops() -> Result<FunctionList> {
    let mut stops = FunctionList::default();
    if TraceableCheck::new()?.can_trace(ftrace::panic_address())? {
        stops.add(&[ftrace::panic_address()])?;
    }
    Ok(stops)
}

/// Prints a heading and this CPU's last four calls, newest first.
pub(crate) fn print_last(rings: &Rings) {
    console(format_args!("last calls on CPU {}, newest first:", cpu::current()));
    rings.buffers.for_each_on(cpu::current(), 4, |[time, address, caller, task, _, _, first, second, ..]| {
        let (function, caller) = (function_of(&current_name(address)), current_name(caller));
        let (seconds, microseconds) = (time / 1_000_000_000, time / 1000 % 1_000_000);
        console(format_args!(
            "  {seconds}.{microseconds:06} [{}] {}({first:#x}, {second:#x}) <- {}",
            task as u32,
            Escaped(&function),
            Escaped(&caller)
        ));
    });
}
