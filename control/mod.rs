// SPDX-License-Identifier: GPL-2.0

//! What the knobs and a reboot do.

pub(crate) mod knob;
pub(crate) mod ktrace_knobs;
mod readers;
pub(crate) mod reboot;
pub(crate) mod tracer;
