// SPDX-License-Identifier: GPL-2.0

//! The tables of each phase, and which group of kinds goes to which.
//!
//! The marker tables, and a few like them, have a fixed size. The others share buffers that grow.

use super::phase::Phase;
use crate::record::event::{words, COMM, LABEL_MAX, RECORD_WORDS_MAX, SPAN_WORDS as SPAN, TEXT_MAX};
use crate::record::kind::Kind;
use crate::record::marker::PROCESS_MAX;
use crate::record::schema::{Group, Role};
use crate::table::WhenFull::{self, KeepOldest, Wrap};
use Contents::{Load, Topics, Waits, Work};
use Storage::{Fixed, Grows};

/// Each has a buffer of its own, so that a flood of one costs no other.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contents {
    /// With the work items and timers that lead from one to another.
    Waits,
    /// Processes, and the spans of the kernel.
    Work,
    /// What other modules record.
    Topics,
    /// Samples, disk requests, and the causes of short waits.
    Load,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct BufferId {
    pub(crate) phase: Phase,
    pub(crate) contents: Contents,
}

impl BufferId {
    pub(crate) const ALL: [Self; 8] = [
        Self { phase: Phase::Boot, contents: Waits },
        Self { phase: Phase::Boot, contents: Work },
        Self { phase: Phase::Boot, contents: Topics },
        Self { phase: Phase::Boot, contents: Load },
        Self { phase: Phase::Shutdown, contents: Waits },
        Self { phase: Phase::Shutdown, contents: Work },
        Self { phase: Phase::Shutdown, contents: Topics },
        Self { phase: Phase::Shutdown, contents: Load },
    ];

    /// Its place in [`Self::ALL`].
    #[inline(always)]
    pub(crate) const fn index(self) -> usize {
        self.contents as usize + if matches!(self.phase, Phase::Boot) { 0 } else { Self::ALL.len() / 2 }
    }

    /// The words of its longest record.
    pub(crate) const fn longest(self) -> usize {
        match self.contents {
            Waits => WORK_ITEM,
            Work | Topics | Load => RECORD_WORDS_MAX,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Storage {
    /// With its capacity.
    Fixed(usize, WhenFull),
    Grows(Contents),
}

pub(crate) struct Plan {
    pub(crate) label: &'static str,
    pub(crate) phase: Phase,
    pub(crate) storage: Storage,
    /// The length of a slot, in a fixed table and in reserved memory.
    pub(crate) record_words: usize,
    /// How many of its newest records the usual 4 MiB of reserved memory keep.
    pub(crate) reserved: usize,
}

impl Plan {
    #[inline(always)]
    pub(crate) const fn buffer(&self) -> Option<BufferId> {
        match self.storage {
            Fixed(..) => None,
            Grows(contents) => Some(BufferId { phase: self.phase, contents }),
        }
    }
}

macro_rules! tables {
    ($($table:ident = $label:literal, $phase:ident, $storage:expr, $words:expr, $reserved:expr;)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum TableId {
            $($table,)*
        }

        impl TableId {
            pub(crate) const ALL: &[Self] = &[$(Self::$table,)*];

            #[inline(always)]
            #[expect(clippy::indexing_slicing, reason = "there is one for each variant")]
            pub(crate) const fn plan(self) -> &'static Plan {
                &PLANS[self as usize]
            }
        }

        const PLANS: &[Plan] = &[$(Plan {
            label: $label,
            phase: Phase::$phase,
            storage: $storage,
            record_words: $words,
            reserved: $reserved,
        },)*];
    };
}

const MARKER: usize = words(4, PROCESS_MAX, TEXT_MAX);
const CALL: usize = words(6, COMM, LABEL_MAX);
const MILESTONE: usize = words(4, COMM, 80);
const TOPIC: usize = words(0, 0, 72);
const TASK: usize = words(4, 0, 0);
const PROGRAM: usize = words(0, 0, TEXT_MAX);
const ALIVE: usize = words(2, COMM, 112);
const WAIT: usize = words(Kind::Wait.schema().words, 0, 0);
const WORK_ITEM: usize = words(Kind::Work.schema().words, 0, 0);
const SYMBOL: usize = words(1, 0, 40);
const SLEEPER: usize = words(1, 24, 72);
/// Without its function.
const SAMPLE: usize = words(3, 8, 0);
const DRIVER: usize = words(2, 24, 96);
const DEVICE: usize = words(2, 24, 56);
const FRAME: usize = words(1, 0, 72);

pub(crate) const SLEEPERS_RESERVED: usize = 64;

tables! {
    Boot = "boot", Boot, Fixed(3000, KeepOldest), MARKER, 3000;
    BootCalls = "boot_calls", Boot, Fixed(1000, KeepOldest), CALL, 40;
    BootMilestones = "boot_milestones", Boot, Grows(Work), MILESTONE, 120;
    BootTasks = "boot_tasks", Boot, Grows(Work), TASK, 600;
    BootPrograms = "boot_programs", Boot, Grows(Work), PROGRAM, 250;
    BootAlive = "boot_alive", Boot, Grows(Work), ALIVE, 50;
    BootKernel = "boot_kernel", Boot, Grows(Work), DRIVER, 230;
    BootSleeps = "boot_sleeps", Boot, Grows(Work), DEVICE, 50;
    BootTopics = "boot_topics", Boot, Grows(Topics), TOPIC, 50;
    BootWaits = "boot_waits", Boot, Grows(Waits), WORK_ITEM, 900;
    BootSymbols = "boot_symbols", Boot, Grows(Work), SYMBOL, 64;
    BootSleepers = "boot_sleepers", Boot, Grows(Work), SLEEPER, SLEEPERS_RESERVED;
    BootLoad = "boot_load", Boot, Grows(Load), SAMPLE, 10;
    BootCauses = "boot_causes", Boot, Grows(Load), SLEEPER, 10;
    BootStalls = "boot_stalls", Boot, Grows(Work), SPAN, 32;
    BootFrames = "boot_frames", Boot, Grows(Work), FRAME, 128;

    Run = "run", Run, Fixed(2000, Wrap), MARKER, 2000;
    RunCalls = "run_calls", Run, Fixed(500, Wrap), CALL, 40;
    RunMilestones = "run_milestones", Run, Fixed(200, Wrap), MILESTONE, 20;
    RunTopics = "run_topics", Run, Fixed(200, Wrap), TOPIC, 20;

    Shutdown = "shutdown", Shutdown, Fixed(1000, KeepOldest), MARKER, 1000;
    ShutdownCalls = "shutdown_calls", Shutdown, Fixed(300, KeepOldest), CALL, 40;
    ShutdownMilestones = "shutdown_milestones", Shutdown, Fixed(100, KeepOldest), MILESTONE, 20;
    Stages = "shutdown_stages", Shutdown, Fixed(16, KeepOldest), MARKER, 16;
    ShutdownTasks = "shutdown_tasks", Shutdown, Grows(Work), TASK, 500;
    ShutdownPrograms = "shutdown_programs", Shutdown, Grows(Work), PROGRAM, 150;
    ShutdownAlive = "shutdown_alive", Shutdown, Grows(Work), ALIVE, 140;
    ShutdownThreads = "shutdown_threads", Shutdown, Grows(Work), TASK, 300;
    ShutdownStops = "shutdown_stops", Shutdown, Grows(Work), SPAN, 170;
    ShutdownFileSystems = "shutdown_file_systems", Shutdown, Grows(Work), DRIVER, 80;
    ShutdownDevices = "shutdown_devices", Shutdown, Grows(Work), DEVICE, 400;
    ShutdownSlow = "shutdown_slow", Shutdown, Grows(Work), SPAN, 140;
    ShutdownTopics = "shutdown_topics", Shutdown, Grows(Topics), TOPIC, 20;
    ShutdownWaits = "shutdown_waits", Shutdown, Grows(Waits), WORK_ITEM, 1200;
    ShutdownInitWaits = "shutdown_init_waits", Shutdown, Grows(Waits), WAIT, 600;
    ShutdownSymbols = "shutdown_symbols", Shutdown, Grows(Work), SYMBOL, 48;
    ShutdownSleepers = "shutdown_sleepers", Shutdown, Grows(Work), SLEEPER, SLEEPERS_RESERVED;
    ShutdownLoad = "shutdown_load", Shutdown, Grows(Load), SAMPLE, 450;
    ShutdownCauses = "shutdown_causes", Shutdown, Grows(Load), SLEEPER, 60;
    ShutdownStalls = "shutdown_stalls", Shutdown, Grows(Work), SPAN, 32;
    ShutdownFrames = "shutdown_frames", Shutdown, Grows(Work), FRAME, 128;
}

impl TableId {
    /// These have no memory until there is a chosen probe.
    pub(crate) const OF_CALLS: [Self; 3] = [Self::BootCalls, Self::RunCalls, Self::ShutdownCalls];

    /// The table that a group's events go to in a phase. In the run phase, some have none.
    #[inline(always)]
    pub(crate) const fn of(group: Group, phase: Phase) -> Option<Self> {
        use TableId::*;
        let (boot, run, shutdown) = match group {
            Group::Markers => (Boot, Some(Run), Shutdown),
            Group::Calls => (BootCalls, Some(RunCalls), ShutdownCalls),
            Group::Milestones => (BootMilestones, Some(RunMilestones), ShutdownMilestones),
            Group::Stages => (Stages, Some(Stages), Stages),
            Group::Topics => (BootTopics, Some(RunTopics), ShutdownTopics),
            Group::Tasks => (BootTasks, None, ShutdownTasks),
            Group::Programs => (BootPrograms, None, ShutdownPrograms),
            Group::Alive => (BootAlive, None, ShutdownAlive),
            Group::Threads => (BootTasks, None, ShutdownThreads),
            Group::Waits => (BootWaits, None, ShutdownWaits),
            Group::InitWaits => (BootWaits, None, ShutdownInitWaits),
            Group::Symbols => (BootSymbols, None, ShutdownSymbols),
            Group::Sleepers => (BootSleepers, None, ShutdownSleepers),
            Group::Load => (BootLoad, None, ShutdownLoad),
            Group::Causes => (BootCauses, None, ShutdownCauses),
            Group::Kernel => (BootKernel, Some(BootKernel), BootKernel),
            Group::Sleeps => (BootSleeps, Some(BootSleeps), BootSleeps),
            Group::Barriers => (BootKernel, None, ShutdownFileSystems),
            Group::FileSystems => (ShutdownFileSystems, None, ShutdownFileSystems),
            Group::Devices => (ShutdownDevices, None, ShutdownDevices),
            Group::Stops => (ShutdownStops, None, ShutdownStops),
            Group::Stalls => (BootStalls, Some(BootStalls), ShutdownStalls),
            Group::Frames => (BootFrames, None, ShutdownFrames),
        };
        match phase {
            Phase::Boot => Some(boot),
            Phase::Run => run,
            Phase::Shutdown => Some(shutdown),
        }
    }

    /// That of the first of a kind's two groups.
    #[inline(always)]
    pub(crate) const fn usual(kind: Kind, phase: Phase) -> Option<Self> {
        let [group, _] = kind.schema().groups;
        Self::of(group, phase)
    }

    /// The tables whose events are rows of a phase's log.
    pub(crate) const fn of_log(phase: Phase) -> &'static [Self] {
        use TableId::*;
        match phase {
            Phase::Boot => &[Boot, BootCalls, BootMilestones],
            Phase::Run => &[Run, RunCalls, RunMilestones],
            Phase::Shutdown => &[Shutdown, ShutdownCalls, ShutdownMilestones, Stages],
        }
    }
}

/// Every slot fits a reader's buffer, and the numbers of every kind fit each slot that they may be put in.
#[expect(clippy::indexing_slicing, reason = "it runs at compile time")]
const _: () = {
    let mut index = 0;
    while index < TableId::ALL.len() {
        assert!(TableId::ALL[index].plan().record_words <= RECORD_WORDS_MAX, "a slot is too long");
        index += 1;
    }
    let mut case = 0;
    while case < Kind::ALL.len() * 2 * Phase::ALL.len() {
        let schema = Kind::ALL[case / 2 / Phase::ALL.len()].schema();
        if let Some(id) = TableId::of(schema.groups[case % 2], Phase::ALL[case / 2 % Phase::ALL.len()]) {
            assert!(words(schema.words, 0, 0) <= id.plan().record_words, "a kind's numbers do not fit its table");
        }
        let is_span = matches!(schema.role, Role::Span(_));
        assert!(!is_span || words(schema.words, COMM, TEXT_MAX) <= SPAN, "a span has too many numbers");
        case += 1;
    }
};
