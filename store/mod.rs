// SPDX-License-Identifier: GPL-2.0

//! Where events are kept: the phases and their tables, the open spans, and the copy in reserved memory.

pub(crate) mod open_spans;
pub(crate) mod phase;
pub(crate) mod recorder;
pub(crate) mod reserved;
pub(crate) mod rows;
pub(crate) mod snapshot;
pub(crate) mod spans;
pub(crate) mod tables;
mod transitions;
