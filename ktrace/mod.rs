// SPDX-License-Identifier: GPL-2.0

//! Three looks inside the kernel: function calls, call counts and branches. Each is off, and has no
//! memory, until it is asked for.

mod branches;
mod calls;
mod counters;
mod counts;
pub(crate) mod functions;
mod names;
mod pattern;
pub(crate) mod per_cpu;
mod rings;
mod stop_functions;
pub(crate) mod tracers;
pub(crate) mod window;
