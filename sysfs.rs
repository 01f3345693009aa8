// SPDX-License-Identifier: GPL-2.0

//! The knobs in /sys/kernel/boottrace. Documentation/ABI/testing/ describes each.

use crate::control::knob::{self, line, Bound, Knob, Read, Written};
use crate::control::tracer::Control;
use crate::store::{phase::Phase, recorder::TABLE_SIZE_MAX, tables::TableId};
use crate::sys::{params, params::Setting, sysfs::SysfsDirectory};
use kernel::{prelude::*, sync::Arc};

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

fn resize_run_table(control: &Control, written: Written<'_>) -> Result {
    let size = written.number(1..=TABLE_SIZE_MAX)?;
    control
        .recorder
        .resize_run_table(size as usize)
        .map_err(|error| written.refuse(error, format_args!("no memory for {size} markers")))
}
