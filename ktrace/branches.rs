// SPDX-License-Identifier: GPL-2.0

//! The hardware's latest branch records on each CPU. Nothing here makes a record in software.

use super::functions::Refusal;
use super::names::{current_name, Names};
use super::per_cpu::PerCpu;
use super::rings::Switch;
use crate::record::text::{Escaped, Quotable};
use crate::sys::cpu::{self, CpuWatcher, OnHotplug};
use crate::sys::errno;
use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::module::{Change, Module};
use crate::sys::perf::{OnBranch, Privileges, Sampler};
use crate::sys::{here, memory::Text, print::console};
use core::fmt::{self, Write};
use kernel::{prelude::*, sync::Arc};

/// Cycles between samples. Each costs an interrupt, and gives the 16 to 64 branches before it.
const PERIOD: u64 = 200_000;

/// Records of a time, a source and a target.
pub(crate) struct Buffers {
    records: PerCpu<3>,
    switch: Arc<Switch>,
    whose: Privileges,
}

impl OnBranch for Buffers {
    fn branch(&self, from: u64, to: u64) {
        // Not all hardware can filter by privilege. A kernel address has its top bit set.
        let wanted = |address: u64| if address >> 63 == 1 { self.whose.kernel } else { self.whose.user };
        if self.switch.is_stopped() || !(wanted(from) || wanted(to)) {
            return;
        }
        let origin = here::origin();
        let [from, to] = [from, to].map(|address| if wanted(address) { address } else { 0 });
        self.records.ring(origin.cpu).inspect(|ring| _ = ring.table.push(&[origin.time, from, to]));
    }
}

struct Samplers {
    buffers: Arc<Buffers>,
    /// By CPU. One that is offline has `ENODEV`.
    each: BoxedMutex<KVec<Result<Sampler<Buffers>>>>,
}

impl OnHotplug for Samplers {
    const AT_BOTH_ENDS: bool = true;

    fn cpu_changed(&self, cpu: u32, online: bool) {
        if let Some(sampler) = self.each.lock().get_mut(cpu as usize) {
            *sampler =
                if online { Sampler::new(self.buffers.clone(), cpu, PERIOD, self.buffers.whose) } else { Err(ENODEV) };
        }
    }
}

#[derive(Default)]
pub(crate) struct Branches {
    samplers: Option<CpuWatcher<Samplers>>,
    pub(crate) buffers: Option<Arc<Buffers>>,
    names: Names,
}

impl Branches {
    pub(crate) fn state(&self) -> &'static str {
        match self.buffers.as_ref().map(|buffers| (buffers.whose.kernel, buffers.whose.user)) {
            None => "off",
            Some(_) if self.samplers.is_none() => "halted",
            Some((true, true)) => "all",
            Some((true, false)) => "kernel",
            Some((false, _)) => "user",
        }
    }

    pub(crate) fn command<'a>(
        &mut self,
        command: &'a [u8],
        switch: &Arc<Switch>,
        size: u32,
    ) -> Result<(), Refusal<'a>> {
        match command {
            b"kernel" | b"on" | b"1" => self.begin(true, false, switch, size)?,
            b"user" => self.begin(false, true, switch, size)?,
            b"all" => self.begin(true, true, switch, size)?,
            b"halt" => self.samplers = None,
            b"free" | b"off" | b"0" => *self = Self::default(),
            _ => return Err(Refusal(EINVAL, command, "is not one of kernel, user, all, halt and free")),
        }
        Ok(())
    }

    fn begin(&mut self, kernel: bool, user: bool, switch: &Arc<Switch>, size: u32) -> Result<(), Refusal<'static>> {
        let buffers =
            Buffers { records: PerCpu::new(size)?, switch: switch.clone(), whose: Privileges { kernel, user } };
        let buffers = Arc::new(buffers, GFP_KERNEL).map_err(Error::from)?;
        // The hardware serves one filter at a time.
        self.samplers = None;
        let samplers = start(&buffers)?;
        if sampling(&samplers) == 0 {
            return Err(Refusal(
                errno::unsupported(),
                b"",
                "this machine has no hardware branch records; ktrace gives callers and callees anywhere",
            ));
        }
        *self = Self { samplers: Some(samplers), buffers: Some(buffers), names: Names::default() };
        Ok(())
    }

    pub(crate) fn follow(&mut self, module: Module<'_>, change: Change) -> Result {
        let Some(buffers) = self.buffers.as_ref().filter(|_| change != Change::Coming) else {
            return Ok(());
        };
        self.names.keep(module, change, |visit| {
            buffers
                .records
                .for_each(|_, [time, from, to]| [from, to].into_iter().for_each(|address| visit(address, time)));
        })
    }

    pub(crate) fn write_status(&self, out: &mut Text) -> fmt::Result {
        writeln!(out, "branches {}\nbranches_cpus {}", self.state(), self.samplers.as_ref().map_or(0, sampling))
    }

    /// `/proc/boottrace/branches`
    pub(crate) fn text(&self) -> Result<Text> {
        let (records, tally) =
            self.buffers.as_ref().map(|buffers| buffers.records.merged()).transpose()?.unwrap_or_default();
        Text::written_by(|out| {
            writeln!(
                out,
                "branches state={} overwritten={} dropped={}",
                self.state(),
                tally.overwritten,
                tally.dropped
            )?;
            records.iter().try_for_each(|&((_, cpu, _), [time, from, to])| {
                cpu::yield_now();
                let [source, target] = [from, to].map(|address| self.names.of(address, time));
                write!(out, "{time} cpu={cpu} from={from:#018x} to={to:#018x}")?;
                writeln!(out, " from_symbol=\"{}\" to_symbol=\"{}\"", Quotable(&source), Quotable(&target))
            })
        })
    }
}

fn start(buffers: &Arc<Buffers>) -> Result<CpuWatcher<Samplers>> {
    let mut each = KVec::new();
    cpu::all().try_for_each(|_| each.push(Err(ENODEV), GFP_KERNEL))?;
    CpuWatcher::new(Arc::new(Samplers { buffers: buffers.clone(), each: boxed_mutex!(each)? }, GFP_KERNEL)?)
}

/// How many CPUs are being sampled.
fn sampling(samplers: &CpuWatcher<Samplers>) -> usize {
    samplers.handler().each.lock().iter().flatten().count()
}

/// Prints a heading and this CPU's last three branches, newest first.
pub(crate) fn print_last(buffers: &Buffers) {
    console(format_args!("last branches on CPU {}, newest first:", cpu::current()));
    buffers.records.for_each_on(cpu::current(), 3, |[_, from, to]| {
        // The console is not for kernel addresses.
        let [from, to] = [from, to].map(|address| match current_name(address) {
            name if name.is_empty() && address >> 63 == 0 => {
                super::names::Name::formatted(format_args!("{address:#018x}"))
            }
            name => name,
        });
        console(format_args!("  {} -> {}", Escaped(&from), Escaped(&to)));
    });
}
