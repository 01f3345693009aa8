// SPDX-License-Identifier: GPL-2.0

//! The tables of each phase, and which group of kinds goes to which.
//!
//! Every sort of event has a table of its own, so that a flood of one sort costs no other.

use super::phase::Phase;
use crate::record::event::{words, COMM, LABEL_MAX, RECORD_WORDS_MAX, SPAN_WORDS as SPAN, TEXT_MAX};
use crate::record::kind::Kind;
use crate::record::marker::PROCESS_MAX;
use crate::record::schema::{Group, Role};
use crate::table::WhenFull::{self, KeepOldest, Wrap};

pub(crate) struct Plan {
    pub(crate) label: &'static str,
    pub(crate) phase: Phase,
    pub(crate) capacity: usize,
    pub(crate) record_words: usize,
    pub(crate) when_full: WhenFull,
    /// How many of its newest records the usual 4 MiB of reserved memory keep.
    pub(crate) reserved: usize,
}

macro_rules! tables {
    ($($table:ident = $label:literal, $phase:ident, $capacity:literal x $words:expr, $when_full:ident, $reserved:literal;)*) => {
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
            capacity: $capacity,
            record_words: $words,
            when_full: $when_full,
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
const DRIVER: usize = words(2, 24, 96);
const DEVICE: usize = words(2, 24, 56);
const FRAME: usize = words(1, 0, 72);

tables! {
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

impl TableId {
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

    /// Whether a shutdown's spans may be in it.
    pub(crate) fn takes_shutdown_spans(self) -> bool {
        let mut spans = Kind::ALL.iter().filter(|kind| matches!(kind.schema().role, Role::Span(_)));
        self == Self::ShutdownSlow
            || (self.plan().phase == Phase::Shutdown
                && spans.any(|&kind| Self::usual(kind, Phase::Shutdown) == Some(self)))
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
