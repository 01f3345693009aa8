// SPDX-License-Identifier: GPL-2.0

//! The phases, and the tables of each.
//!
//! Every sort of event has a table of its own, its *room*, so that a flood of one sort costs no other.

use crate::event::{words, TEXT_MAX};
use crate::marker::PROCESS_MAX;
use crate::source::probe_list;
use crate::table::WhenFull::{self, KeepOldest, Wrap};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Boot,
    Run,
    Shutdown,
}

impl Phase {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Boot => "boot",
            Self::Run => "run",
            Self::Shutdown => "shutdown",
        }
    }

    /// The rooms whose events are rows of the phase's log.
    pub(crate) fn log_rooms(self) -> &'static [Room] {
        use Room::*;
        match self {
            Self::Boot => &[Boot, BootCalls, BootMilestones],
            Self::Run => &[Run, RunCalls, RunMilestones],
            Self::Shutdown => &[Shutdown, ShutdownCalls, ShutdownMilestones, Stages],
        }
    }

    #[inline(always)]
    pub(crate) fn markers(self) -> Room {
        self.pick([Room::Boot, Room::Run, Room::Shutdown])
    }

    #[inline(always)]
    pub(crate) fn calls(self) -> Room {
        self.pick([Room::BootCalls, Room::RunCalls, Room::ShutdownCalls])
    }

    pub(crate) fn milestones(self) -> Room {
        self.pick([Room::BootMilestones, Room::RunMilestones, Room::ShutdownMilestones])
    }

    #[inline(always)]
    fn pick(self, [boot, run, shutdown]: [Room; 3]) -> Room {
        match self {
            Self::Boot => boot,
            Self::Run => run,
            Self::Shutdown => shutdown,
        }
    }
}

pub(crate) struct Plan {
    pub(crate) label: &'static str,
    pub(crate) phase: Phase,
    pub(crate) capacity: usize,
    pub(crate) record_words: usize,
    pub(crate) when_full: WhenFull,
}

macro_rules! rooms {
    ($($room:ident = $label:literal, $phase:ident, $capacity:literal x $words:expr, $when_full:ident;)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Room {
            $($room,)*
        }

        impl Room {
            pub(crate) const ALL: &[Self] = &[$(Self::$room,)*];

            pub(crate) const fn plan(self) -> &'static Plan {
                match self {
                    $(Self::$room => &const { Plan {
                        label: $label,
                        phase: Phase::$phase,
                        capacity: $capacity,
                        record_words: $words,
                        when_full: $when_full,
                    } },)*
                }
            }
        }
    };
}

const COMM: usize = 16;
const MARKER: usize = words(4, PROCESS_MAX, TEXT_MAX);
const CALL: usize = words(6, COMM, probe_list::NAME_MAX);
const MILESTONE: usize = words(4, COMM, 80);

rooms! {
    Boot = "boot", Boot, 3000 x MARKER, KeepOldest;
    BootCalls = "boot_calls", Boot, 1500 x CALL, KeepOldest;
    BootMilestones = "boot_milestones", Boot, 600 x MILESTONE, KeepOldest;
    Run = "run", Run, 2000 x MARKER, Wrap;
    RunCalls = "run_calls", Run, 1000 x CALL, Wrap;
    RunMilestones = "run_milestones", Run, 200 x MILESTONE, Wrap;
    Shutdown = "shutdown", Shutdown, 1000 x MARKER, KeepOldest;
    ShutdownCalls = "shutdown_calls", Shutdown, 500 x CALL, KeepOldest;
    ShutdownMilestones = "shutdown_milestones", Shutdown, 100 x MILESTONE, KeepOldest;
    Stages = "shutdown_stages", Shutdown, 16 x MARKER, KeepOldest;
}
