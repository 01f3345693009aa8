//! What a trace lacks, and what that bears on.

use crate::trace::{Event, EventKind, Info, Kept, Kind, Nanos, Phase, Record, Table, Thinning, Trace};

#[derive(Clone, PartialEq, Debug)]
pub struct Loss {
    pub what: Lost,
    /// `None` if it may be in any.
    pub phase: Option<Phase>,
}

#[derive(Clone, PartialEq, Debug)]
pub enum Lost {
    /// The trace is cut off.
    End,
    /// A log lacks its lines up to then.
    Start(Nanos),
    DamagedLines(usize),
    /// The console showed only some of the shutdown table.
    ConsoleRows,
    /// From this time on there is only the console, as pstore kept it.
    AllButConsole(Nanos),
    Records {
        table: String,
        contents: Contents,
        count: u64,
        fate: Fate,
        /// How many it still holds.
        kept: u64,
    },
    /// No init ended the boot within `seconds`, so its hooks were removed at `time`.
    TimedOut {
        time: Nanos,
        seconds: u64,
    },
    /// One of the module's sources had no more room from `time` on.
    Source {
        name: String,
        contents: Contents,
        time: Nanos,
    },
    /// In reserved memory.
    DamagedRecords(u64),
    MissedWaits(u64),
    MissedOperations(u64),
    MissedCalls {
        hook: String,
        count: u64,
    },
    /// These could not be armed.
    Hooks(Vec<String>),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Fate {
    Dropped,
    Overwritten,
    /// The shortest were given up.
    Thinned(Thinning),
}

/// What one of the module's tables holds.
#[derive(Clone, PartialEq, Debug)]
pub enum Contents {
    Markers,
    Calls,
    Milestones,
    Processes,
    Spans(Kept),
    Sleeps,
    Topics,
    Waits,
    /// The names of work items' and timers' functions.
    Symbols,
    Sleepers,
    /// Samples of the CPUs, and the disks' requests.
    Load,
    Stalls,
    EarlierShutdowns,
    /// The kernel's own trace events, from before the module loaded.
    Early,
    EarlyProbes,
    /// Of a log.
    Lines,
    /// With the end of the table's name.
    Other(String),
}

impl Contents {
    fn of_table(name: &str) -> Self {
        match name.split_once('_').map_or("markers", |split| split.1) {
            "markers" => Self::Markers,
            "calls" => Self::Calls,
            "milestones" | "stages" => Self::Milestones,
            "tasks" | "programs" | "alive" | "threads" => Self::Processes,
            "kernel" => Self::Spans(Kept::Boot),
            "stops" => Self::Spans(Kept::Stops),
            "devices" => Self::Spans(Kept::Devices),
            "file_systems" => Self::Spans(Kept::FileSystems),
            "sleeps" => Self::Sleeps,
            "topics" => Self::Topics,
            "symbols" => Self::Symbols,
            "load" => Self::Load,
            "sleepers" | "causes" => Self::Sleepers,
            "waits" | "init_waits" => Self::Waits,
            "stalls" | "frames" => Self::Stalls,
            "earlier_shutdowns" => Self::EarlierShutdowns,
            "early" => Self::Early,
            "early_probes" => Self::EarlyProbes,
            other => Self::Other(other.to_owned()),
        }
    }

    fn of_source(name: &str) -> Self {
        match name {
            "waits" => Self::Waits,
            "processes" => Self::Processes,
            _ => Self::Spans(Kept::Boot),
        }
    }

    /// Whether spans of `kind` are made from it. `None` asks about any.
    fn makes(&self, kind: Option<Kind>) -> bool {
        let is = |kinds: &[Kind]| kind.is_none_or(|kind| kinds.contains(&kind));
        let holds = |kept| Kind::recorded().any(|(own, format)| format.kept == kept && is(&[own]));
        match self {
            Self::Markers => is(&[Kind::Marker]),
            Self::Calls => is(&[Kind::Function]),
            Self::Milestones => is(&[Kind::Phase, Kind::Stage]),
            Self::Processes => is(&[Kind::Process, Kind::Unit, Kind::Kthread]),
            Self::Spans(Kept::Boot) => holds(Kept::Boot) || is(&[Kind::Deferred]),
            // A stop command's process is made from its fork and its exec.
            Self::Spans(Kept::Stops) => (holds(Kept::Stops) && kind != Some(Kind::Process)) || is(&[Kind::Unit]),
            Self::Spans(kept) => holds(*kept),
            Self::Sleeps => is(&[Kind::Sleep]),
            Self::Early => is(&[Kind::Initcall]),
            Self::EarlyProbes => is(&[Kind::Probe]),
            Self::Lines => kind != Some(Kind::Phase),
            Self::Topics => is(&[Kind::Span]),
            Self::Waits | Self::Symbols | Self::Sleepers | Self::Load | Self::Stalls | Self::EarlierShutdowns => false,
            Self::Other(_) => true,
        }
    }
}

impl Loss {
    pub fn is_in(&self, phase: Phase) -> bool {
        self.phase.is_none_or(|own| own == phase)
    }

    /// What was lost, if it is known to be of one sort.
    fn contents(&self) -> Option<&Contents> {
        match &self.what {
            Lost::Records { contents, .. } | Lost::Source { contents, .. } => Some(contents),
            Lost::Start(_) => Some(&Contents::Lines),
            Lost::MissedWaits(_) => Some(&Contents::Waits),
            Lost::MissedCalls { .. } => Some(&Contents::Calls),
            _ => None,
        }
    }

    pub fn is_of_waits(&self) -> bool {
        self.contents() == Some(&Contents::Waits)
    }

    /// Whether it is only of waits, and left every long one.
    pub fn is_of_short_waits(&self) -> bool {
        self.is_of_waits()
            && matches!(self.what, Lost::Records { fate: Fate::Thinned(thinning), .. } if thinning.is_bounded())
    }

    pub fn is_of_load(&self) -> bool {
        self.contents() == Some(&Contents::Load)
    }

    pub fn is_of_processes(&self) -> bool {
        self.contents() == Some(&Contents::Processes)
    }

    /// Whether spans of `kind`, or of any kind for `None`, may be missing or wrong because of it.
    pub fn touches(&self, phase: Phase, kind: Option<Kind>) -> bool {
        self.is_in(phase) && self.contents().is_none_or(|contents| contents.makes(kind))
    }
}

fn given_up(event: Event<'_>) -> Option<Lost> {
    let Record::GaveUp(gave_up) = event.record() else {
        return None;
    };
    Some(Lost::Source { contents: Contents::of_source(&gave_up.source), name: gave_up.source.into(), time: event.time })
}

pub(super) fn list(trace: &Trace) -> Vec<Loss> {
    let mut losses = Vec::new();
    let mut add = |what, phase| losses.push(Loss { what, phase });
    if trace.cut {
        add(Lost::End, None);
    }
    if trace.info(Info::LogFrom).is_some() {
        add(Lost::Start(trace.info_number(Info::LogFrom)), Some(Phase::Boot));
    }
    if trace.unreadable_lines > 0 {
        add(Lost::DamagedLines(trace.unreadable_lines), None);
    }
    if trace.info(Info::Partial).is_some() {
        add(Lost::ConsoleRows, Some(Phase::Shutdown));
    }
    if trace.info(Info::ConsoleFrom).is_some() {
        let phase = (trace.info_number(Info::BootEnd) != 0).then_some(Phase::Shutdown);
        add(Lost::AllButConsole(trace.info_number(Info::ConsoleFrom)), phase);
    }
    for (name, &Table { used: kept, dropped, overwritten, thinning, .. }) in &trace.tables {
        let phase = Phase::ALL.into_iter().find(|phase| name.starts_with(phase.label()));
        for (count, fate) in
            [(dropped, thinning.map_or(Fate::Dropped, Fate::Thinned)), (overwritten, Fate::Overwritten)]
        {
            if count > 0 {
                add(
                    Lost::Records { table: name.clone(), contents: Contents::of_table(name), count, fate, kept },
                    phase,
                );
            }
        }
    }
    trace.of_kind(EventKind::GaveUp).filter_map(given_up).for_each(|source| add(source, Some(Phase::Boot)));
    if let Some(event) = trace.of_kind(EventKind::BootTimeout).next() {
        if let Record::BootTimeout(timeout) = event.record() {
            add(Lost::TimedOut { time: event.time, seconds: timeout.seconds }, Some(Phase::Boot));
        }
    }
    for (hook, &count) in trace.missed.iter().filter(|missed| *missed.1 > 0) {
        let missed = match hook.as_str() {
            "damaged_records" => Lost::DamagedRecords(count),
            "waits" => Lost::MissedWaits(count),
            "spans" | "function_hooks" => Lost::MissedOperations(count),
            _ => Lost::MissedCalls { hook: hook.clone(), count },
        };
        add(missed, None);
    }
    if !trace.skipped.is_empty() {
        add(Lost::Hooks(trace.skipped.clone()), None);
    }
    losses
}

/// Whether the source of `what` was removed for lack of room.
pub(super) fn gave_up(losses: &[Loss], what: &Contents) -> bool {
    losses.iter().any(|loss| matches!(&loss.what, Lost::Source { contents, .. } if contents == what))
}
