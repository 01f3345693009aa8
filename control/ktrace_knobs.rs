// SPDX-License-Identifier: GPL-2.0

//! The knobs in /sys/kernel/boottrace/ktrace, the parameters that stand for them, and the files in /proc.

use super::knob::{self, line, Bound, Knob, Read, Written};
use super::tracer::Control;
use crate::ktrace::tracers::{Ktrace, Tracers};
use crate::ktrace::{functions::Refusal, per_cpu::SIZE_MAX, window::Edge};
use crate::record::text::{prefix, Escaped};
use crate::sys::sysfs::SysfsDirectory;
use crate::sys::{memory::Text, params, procfs::ProcDirectory, system::locked_down};
use core::fmt::Write;
use kernel::{prelude::*, sync::Arc};

pub(crate) type Knobs = SysfsDirectory<Bound<Ktrace>>;

pub(crate) fn register(
    ktrace: &Arc<Ktrace>,
    parent: &SysfsDirectory<Bound<Control>>,
    reports: &mut ProcDirectory,
) -> Result<Knobs> {
    reports.add(c"calls", ktrace, |ktrace| read(ktrace, |tracers| tracers.calls.text()))?;
    reports.add(c"counts", ktrace, |ktrace| read(ktrace, |tracers| tracers.counts.text()))?;
    reports.add(c"branches", ktrace, |ktrace| read(ktrace, |tracers| tracers.branches.text()))?;
    let mut directory = parent.subdirectory(c"ktrace")?;
    knob::add_all(&mut directory, KNOBS, ktrace)?;
    Ok(directory)
}

/// Writes each parameter to its knob. A bad one is reported, and only its own tracer stays off.
pub(crate) fn apply_parameters(ktrace: &Ktrace) {
    let mut failed: Option<&CStr> = None;
    for (tracer, name, value) in params::ktrace() {
        let write = KNOBS.iter().find(|knob| knob.name == name).and_then(|knob| knob.write);
        if let Some(write) = write.filter(|_| !value.is_empty() && failed != Some(tracer)) {
            if write(ktrace, Written::parameter(name, value)).is_err() {
                failed = Some(tracer);
            }
        }
    }
}

fn read(ktrace: &Ktrace, render: impl FnOnce(&mut Tracers) -> Result<Text>) -> Result<Text> {
    // Lockdown may have come since the records were made.
    if locked_down() {
        return Err(EPERM);
    }
    ktrace.read(render)
}

fn write<'a>(
    ktrace: &Ktrace,
    written: Written<'a>,
    change: impl FnOnce(&mut Tracers, &'a [u8]) -> Result<(), Refusal<'a>>,
) -> Result {
    let text = written.bytes.trim_ascii();
    let turns_off = [&b"halt"[..], b"uninstall", b"off", b"free"].contains(&text);
    if locked_down() && !turns_off {
        return Err(written.refuse(EPERM, "the kernel is locked down"));
    }
    ktrace.change(|tracers| change(tracers, text)).map_err(|Refusal(error, item, cause)| {
        written.refuse(
            error,
            format_args!("{}{}{cause}", Escaped(prefix(item, 127)), if item.is_empty() { "" } else { " " }),
        )
    })
}

macro_rules! knobs {
    ($($name:literal: |$tracers:ident| $read:expr, |$text:pat_param, $written:pat_param| $write:expr;)*) => {
        static KNOBS: &[Knob<Ktrace>] = &[
            $(Knob {
                name: $name,
                read: Read::Private(|ktrace| read(ktrace, |$tracers| $read)),
                write: Some(|ktrace, written| {
                    let $written = written;
                    write(ktrace, written, |$tracers, $text| $write)
                }),
            },)*
            Knob { name: c"status", read: Read::Private(|ktrace| read(ktrace, status)), write: None },
        ];
    };
}

knobs! {
    c"functions": |all| all.calls.functions.text(), |text, written| all.calls.change_functions(text, written.at_boot);
    c"stop": |all| all.calls.stops()?.text(), |text, written| all.calls.change_stops(text, written.at_boot);
    c"buffer_size": |all| line(all.calls.size), |text, _| all.calls.resize(number(text, 1..=SIZE_MAX, "is not a number from 1 to 1048576")?);
    c"pid": |all| line(all.calls.switch.processes()[0]), |text, _| set_process(all, text, |pid, [_, observer]| [pid, observer]);
    c"observer": |all| line(all.calls.switch.processes()[1]), |text, _| set_process(all, text, |pid, [only, _]| [only, pid]);
    c"state": |all| line(all.calls.state()), |text, _| all.calls.command(text);
    c"count_functions": |all| all.counts.functions.text(), |text, written| {
        all.counts.require_off()?;
        all.counts.functions.changed(text, written.at_boot).map(|changed| all.counts.functions = changed)
    };
    c"count_from": |all| line(Escaped(&all.counts.edges[0].0)), |text, _| edge(all, text).map(|edge| all.counts.edges[0] = edge);
    c"count_to": |all| line(Escaped(&all.counts.edges[1].0)), |text, _| edge(all, text).map(|edge| all.counts.edges[1] = edge);
    c"count": |all| line(all.counts.state()), |text, written| all.counts.command(text, written.at_boot, all.calls.switch.processes()[1]);
    c"branches": |all| line(all.branches.state()), |text, _| all.branches.command(text, &all.calls.switch, all.calls.size);
}

fn number<'a>(
    text: &'a [u8],
    range: core::ops::RangeInclusive<u32>,
    otherwise: &'static str,
) -> Result<u32, Refusal<'a>> {
    knob::parse_number(text, &range).map_err(|error| Refusal(error, text, otherwise))
}

fn set_process<'a>(tracers: &Tracers, text: &'a [u8], place: fn(u32, [u32; 2]) -> [u32; 2]) -> Result<(), Refusal<'a>> {
    let switch = &tracers.calls.switch;
    number(text, 0..=1 << 22, "is not a process id, or 0")
        .map(|pid| switch.set_processes(place(pid, switch.processes())))
}

fn edge<'a>(tracers: &Tracers, text: &'a [u8]) -> Result<Edge, Refusal<'a>> {
    tracers.counts.require_off()?;
    Edge::new(text).ok_or(Refusal(EINVAL, text, "is not NAME, NAME:return, mark:TEXT or a phase"))
}

fn status(tracers: &mut Tracers) -> Result<Text> {
    Text::written_by(|out| {
        tracers.calls.write_status(out)?;
        writeln!(out, "count {}", tracers.counts.state())?;
        tracers.branches.write_status(out)
    })
}
