// SPDX-License-Identifier: GPL-2.0

//! The phases of a machine's life, and when it entered them.

use crate::sys::word::Word;

/// A shutdown takes in the stops that began so long before it.
const PRELUDE_NS: u64 = 5_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Boot,
    Run,
    Shutdown,
}

impl Phase {
    pub(crate) const ALL: [Self; 3] = [Self::Boot, Self::Run, Self::Shutdown];

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Boot => "boot",
            Self::Run => "run",
            Self::Shutdown => "shutdown",
        }
    }

    pub(crate) fn from_label(label: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|phase| phase.label().as_bytes() == label)
    }
}

/// The values of [`Phases::state`] are those of [`Phase`], and this for a shutdown that cannot be cancelled.
pub(super) const FINAL: u64 = Phase::ALL.len() as u64;

#[derive(Default)]
pub(crate) struct Phases {
    pub(super) state: Word,
    /// Each of these is 0 until then.
    pub(super) boot_end: Word,
    pub(super) shutdown_start: Word,
    /// When the machine last came back from a shutdown, as in a soft reboot.
    pub(super) resumed: Word,
}

impl Phases {
    #[inline(always)]
    pub(crate) fn current(&self) -> Phase {
        match self.state.get() {
            state if state == Phase::Boot as u64 => Phase::Boot,
            state if state == Phase::Run as u64 => Phase::Run,
            _ => Phase::Shutdown,
        }
    }

    /// Whether reboot(2) has been called, or the kernel has panicked.
    pub(crate) fn is_final(&self) -> bool {
        self.state.get() == FINAL
    }

    /// 0 until then.
    pub(crate) fn boot_end(&self) -> u64 {
        self.boot_end.get()
    }

    /// That of the latest one, or 0.
    pub(crate) fn shutdown_start(&self) -> u64 {
        self.shutdown_start.get()
    }

    /// How far back a shutdown that begins at `start` reaches for its first stops. Never into the one before.
    pub(crate) fn prelude_of(&self, start: u64) -> u64 {
        start.saturating_sub(PRELUDE_NS).max(self.resumed.get())
    }
}
