// SPDX-License-Identifier: GPL-2.0

//! Where events are kept: the phases and their tables, the open spans, and the copy in reserved memory.

pub(crate) mod boot_id;
mod buffer;
pub(crate) mod holders;
pub(crate) mod losses;
pub(crate) mod open_spans;
pub(crate) mod phase;
pub(crate) mod recorder;
pub(crate) mod requests;
pub(crate) mod reserved;
mod room;
pub(crate) mod rows;
pub(crate) mod slots;
pub(crate) mod snapshot;
mod sorting;
pub(crate) mod spans;
pub(crate) mod tables;
mod thinning;
mod transitions;
