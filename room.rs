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

    pub(crate) fn topics(self) -> Room {
        self.pick([Room::BootTopics, Room::RunTopics, Room::ShutdownTopics])
    }

    /// The room for a source that does not record in the run phase.
    #[inline(always)]
    pub(crate) fn either(self, boot: Room, shutdown: Room) -> Option<Room> {
        self.pick([Some(boot), None, Some(shutdown)])
    }

    #[inline(always)]
    fn pick<T>(self, [boot, run, shutdown]: [T; 3]) -> T {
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
    /// How many of its newest records the usual 4 MiB of reserved memory keep.
    pub(crate) reserved: usize,
}

macro_rules! rooms {
    ($($room:ident = $label:literal, $phase:ident, $capacity:literal x $words:expr, $when_full:ident, $reserved:literal;)*) => {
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
                        reserved: $reserved,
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
const TOPIC: usize = words(0, 0, 72);
const TASK: usize = words(4, 0, 0);
const PROGRAM: usize = words(0, 0, TEXT_MAX);
const ALIVE: usize = words(2, COMM, 112);
const WAIT: usize = words(2, 0, 0);
const DRIVER: usize = words(2, 24, 96);
const DEVICE: usize = words(2, 24, 56);
const FRAME: usize = words(1, 0, 72);
/// Any span fits.
pub(crate) const SPAN: usize = words(4, COMM, TEXT_MAX);

rooms! {
    Boot = "boot", Boot, 3000 x MARKER, KeepOldest, 3000;
    BootCalls = "boot_calls", Boot, 1000 x CALL, KeepOldest, 50;
    BootMilestones = "boot_milestones", Boot, 600 x MILESTONE, KeepOldest, 150;
    BootTasks = "boot_tasks", Boot, 21000 x TASK, KeepOldest, 600;
    BootPrograms = "boot_programs", Boot, 5200 x PROGRAM, KeepOldest, 400;
    BootAlive = "boot_alive", Boot, 300 x ALIVE, KeepOldest, 50;
    BootKernel = "boot_kernel", Boot, 3000 x DRIVER, KeepOldest, 300;
    BootSleeps = "boot_sleeps", Boot, 800 x DEVICE, KeepOldest, 50;
    BootTopics = "boot_topics", Boot, 1000 x TOPIC, KeepOldest, 50;
    BootWaits = "boot_waits", Boot, 30000 x WAIT, KeepOldest, 1000;
    BootStalls = "boot_stalls", Boot, 32 x SPAN, KeepOldest, 32;
    BootFrames = "boot_frames", Boot, 128 x FRAME, KeepOldest, 128;

    Run = "run", Run, 2000 x MARKER, Wrap, 2000;
    RunCalls = "run_calls", Run, 500 x CALL, Wrap, 50;
    RunMilestones = "run_milestones", Run, 200 x MILESTONE, Wrap, 20;
    RunTopics = "run_topics", Run, 200 x TOPIC, Wrap, 20;

    Shutdown = "shutdown", Shutdown, 1000 x MARKER, KeepOldest, 1000;
    ShutdownCalls = "shutdown_calls", Shutdown, 300 x CALL, KeepOldest, 50;
    ShutdownMilestones = "shutdown_milestones", Shutdown, 100 x MILESTONE, KeepOldest, 20;
    Stages = "shutdown_stages", Shutdown, 16 x MARKER, KeepOldest, 16;
    ShutdownTasks = "shutdown_tasks", Shutdown, 2000 x TASK, Wrap, 500;
    ShutdownPrograms = "shutdown_programs", Shutdown, 600 x PROGRAM, Wrap, 150;
    ShutdownAlive = "shutdown_alive", Shutdown, 800 x ALIVE, KeepOldest, 150;
    ShutdownThreads = "shutdown_threads", Shutdown, 2000 x TASK, KeepOldest, 300;
    ShutdownStops = "shutdown_stops", Shutdown, 1000 x SPAN, KeepOldest, 200;
    ShutdownFileSystems = "shutdown_file_systems", Shutdown, 300 x DRIVER, KeepOldest, 80;
    ShutdownDevices = "shutdown_devices", Shutdown, 2500 x DEVICE, KeepOldest, 400;
    ShutdownSlow = "shutdown_slow", Shutdown, 200 x SPAN, KeepOldest, 200;
    ShutdownTopics = "shutdown_topics", Shutdown, 200 x TOPIC, KeepOldest, 20;
    ShutdownWaits = "shutdown_waits", Shutdown, 6000 x WAIT, Wrap, 1200;
    ShutdownInitWaits = "shutdown_init_waits", Shutdown, 1500 x WAIT, Wrap, 600;
    ShutdownStalls = "shutdown_stalls", Shutdown, 32 x SPAN, KeepOldest, 32;
    ShutdownFrames = "shutdown_frames", Shutdown, 128 x FRAME, KeepOldest, 128;
}
