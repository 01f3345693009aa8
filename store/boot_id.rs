// SPDX-License-Identifier: GPL-2.0

//! The boot's id, by which the next boot knows whose records it has found.

use crate::record::text::Seconds;
use core::fmt::{self, Display};

#[derive(Clone, Copy)]
pub(crate) struct BootId(pub(crate) u128);

impl Display for BootId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // In halves, since `core` formats a `u128` with an index that could panic.
        write!(out, "{:016x}{:016x}", (self.0 >> 64) as u64, self.0 as u64)
    }
}

/// The console's line that tells pstore's reader which boot a log is of, and how its clock stands to the trace's.
pub(crate) struct Signature {
    pub(crate) boot: BootId,
    pub(crate) now: u64,
}

impl Display for Signature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "boot {} at {}", self.boot, Seconds(self.now))
    }
}
