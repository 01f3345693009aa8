// SPDX-License-Identifier: GPL-2.0

//! The knobs in /sys/kernel/boottrace. Documentation/ABI/testing/ describes each.

use crate::control::knob::{self, line, Bound, Knob, Read, Written};
use crate::control::tracer::Control;
use crate::sources::stall_report;
use crate::store::{phase::Phase, recorder::TABLE_SIZE_MAX, tables::TableId};
use crate::sys::{params, params::Setting, sysfs::SysfsDirectory};
use kernel::{prelude::*, sync::Arc};

const UNIT_MAX: usize = 255;

pub(crate) type Knobs = SysfsDirectory<Bound<Control>>;

pub(crate) fn register(control: &Arc<Control>) -> Result<Knobs> {
    let mut directory = SysfsDirectory::new(c"boottrace")?;
    knob::add_all(&mut directory, KNOBS, control)?;
    Ok(directory)
}

/// A knob that user space records through.
macro_rules! input {
    ($name:literal, |$control:ident, $text:pat_param| $action:expr) => {
        Knob {
            name: $name,
            read: Read::Never,
            write: Some(|$control, written| {
                let $text = user_text(written)?;
                $action;
                Ok(())
            }),
        }
    };
}

/// A knob for the parameter of the same name.
macro_rules! setting {
    ($name:literal, $setting:ident, $range:expr) => {
        Knob {
            name: $name,
            read: Read::Public(|_| line(Setting::$setting.get())),
            write: Some(|_, written| written.number($range).map(|value| Setting::$setting.set(value))),
        }
    };
}

static KNOBS: &[Knob<Control>] = &[
    input!(c"boottrace", |control, text| control.recorder.mark(text)),
    input!(c"runtrace", |control, text| control.enter(Phase::Run, text)),
    input!(c"shuttrace", |control, text| control.enter(Phase::Shutdown, text)),
    input!(c"reset", |control, _| control.reset()),
    Knob { name: c"stall", read: Read::Never, write: Some(report_stall) },
    setting!(c"enabled", Enabled, 0..=1),
    setting!(c"shutdown_trace", ShutdownTrace, 0..=1),
    setting!(c"shutdown_trace_threshold", ShutdownTraceThreshold, 0..=u32::MAX),
    setting!(c"stall_timeout", StallTimeout, 0..=u32::MAX),
    Knob { name: c"log", read: Read::Private(Control::log), write: None },
    Knob { name: c"stats", read: Read::Private(Control::stats), write: None },
    Knob { name: c"phase", read: Read::Public(|control| line(control.recorder.phase().label())), write: None },
    Knob {
        name: c"probes",
        read: Read::Private(|control| control.sources().probes.list()),
        write: Some(|control, written| {
            control.sources().probes.change(written.bytes).map_err(|refused| written.refuse(refused.error(), refused))
        }),
    },
    Knob { name: c"table_size", read: Read::Public(|_| line(params::table_size())), write: None },
    Knob {
        name: c"run_table_size",
        read: Read::Public(|control| line(control.recorder.table(TableId::Run)?.capacity())),
        write: Some(resize_run_table),
    },
];

fn user_text(written: Written<'_>) -> Result<&[u8]> {
    if Setting::TraceUser.is_on() {
        Ok(written.bytes)
    } else {
        Err(written.refuse(ENXIO, "markers from user space are off (dotrace_user=0)"))
    }
}

fn report_stall(control: &Control, written: Written<'_>) -> Result {
    let mut words = user_text(written)?.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let [Some(tid), Some(age_ms), Some(unit), None] = core::array::from_fn(|_| words.next()) else {
        return Err(written.refuse(EINVAL, "write TID AGE_MS UNIT"));
    };
    let number = |bytes| written.part(bytes).number(0..=u32::MAX);
    let (tid, age_ms) = (number(tid)?, number(age_ms)?);
    if unit.len() > UNIT_MAX {
        return Err(written.refuse(EINVAL, "a unit's name has at most 255 bytes"));
    }
    stall_report::of_job(&control.recorder, unit, u64::from(age_ms) * 1_000_000, tid);
    Ok(())
}

fn resize_run_table(control: &Control, written: Written<'_>) -> Result {
    let size = written.number(1..=TABLE_SIZE_MAX)?;
    control
        .recorder
        .resize_run_table(size as usize)
        .map_err(|error| written.refuse(error, format_args!("no memory for {size} markers")))
}
