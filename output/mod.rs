// SPDX-License-Identifier: GPL-2.0

//! The texts that the module makes of its records: the log, the trace, the counts and the console's dump.

pub(crate) mod dump;
mod log;
pub(crate) mod log_file;
mod slowest;
pub(crate) mod stats;
pub(crate) mod trace;
mod trace_line;
