// SPDX-License-Identifier: GPL-2.0

//! What the declaration of a kind says about it.

use super::{field::Field, field::Numbers, text::Shown};
use core::fmt::{self, Formatter};

/// Kinds that share their tables. store/tables.rs gives each group its table in each phase.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Group {
    Markers,
    Calls,
    Milestones,
    Stages,
    Topics,
    Tasks,
    Programs,
    Alive,
    Threads,
    Waits,
    InitWaits,
    Symbols,
    Sleepers,
    /// What the CPUs and the disks did.
    Load,
    /// What else explains a wait.
    Causes,
    /// What the kernel does for a boot, whenever it ends.
    Kernel,
    Sleeps,
    /// The boot's or the shutdown's, by when they began.
    Barriers,
    FileSystems,
    Devices,
    /// Spans of whole processes, in a shutdown.
    Stops,
    Stalls,
    Frames,
}

/// When a span that has been open for `stall_timeout` is reported.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stalls {
    Never,
    InShutdown,
    Always,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Something that happened at one moment.
    Fact,
    /// A row of the log. Its numbers start with [`USAGE`].
    Row,
    /// Something that lasts, from its record's time on. Its numbers start with its length and its result.
    Span(Stalls),
}

pub(crate) const USAGE: [&str; 4] = ["pid", "child_cpu_ns", "child_in", "child_out"];

impl Role {
    /// The words that come before the kind's own fields.
    pub(crate) const fn words(self) -> usize {
        match self {
            Self::Fact => 0,
            Self::Row => USAGE.len(),
            Self::Span(_) => 2,
        }
    }
}

/// Writes a record in words, given its name, its text, its thread and its numbers.
pub(crate) type Describe = fn(&mut Formatter<'_>, Shown<'_>, Shown<'_>, u32, &Numbers) -> fmt::Result;

pub(crate) struct Schema {
    pub(crate) label: &'static str,
    pub(crate) role: Role,
    /// Where it is stored: usually, and when its source sets it apart.
    pub(crate) groups: [Group; 2],
    /// The labels of its two strings. An empty one is not shown.
    pub(crate) name: &'static str,
    pub(crate) text: &'static str,
    pub(crate) fields: &'static [Field],
    /// The words of its numbers, its role's included.
    pub(crate) words: usize,
    /// How the log shows a row, and the console a span.
    pub(crate) describe: Option<Describe>,
}
