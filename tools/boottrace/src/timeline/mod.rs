//! One boot as threads and spans on one clock.

mod derived;
pub mod losses;
mod recorded;
pub mod span;
pub mod threads;

use crate::text::{MILLISECOND, Nanos, SECOND, as_milliseconds};
use crate::trace::{Phase, Trace};
use anyhow::{Result, bail};
use losses::Loss;
pub use recorded::EPROBE_DEFER;
use rustc_hash::FxHashMap;
use serde::Serialize;
use span::{End, Kind, Span, SpanId};
use std::ops::Range;
use threads::{Name, ThreadId, Threads};

/// The extent of the boot or of the shutdown.
#[derive(Clone, Copy)]
pub struct Window {
    pub start: Nanos,
    pub end: Nanos,
    /// Whether it reached its proper end within the trace.
    pub complete: bool,
    /// The thread that was running at the end, if that is known.
    pub last_thread: Option<ThreadId>,
    /// When waits began to be recorded, if they were.
    pub traced_from: Option<Nanos>,
}

impl Window {
    fn ending(self) -> End {
        if self.complete { End::Finished } else { End::Unfinished }
    }

    pub fn length(self) -> Nanos {
        self.end - self.start
    }
}

pub struct Marker {
    pub time: Nanos,
    pub phase: Phase,
    pub thread: Option<ThreadId>,
    pub process: String,
    pub text: String,
    pub is_stage: bool,
}

#[derive(Serialize)]
pub struct Stall {
    #[serde(rename = "at_ms", serialize_with = "as_milliseconds")]
    pub time: Nanos,
    pub phase: Phase,
    pub tid: u32,
    pub kind: Kind,
    pub name: String,
    pub unit: Option<String>,
    #[serde(rename = "ms", serialize_with = "as_milliseconds")]
    pub age: Nanos,
    pub stack: Vec<String>,
}

/// A signalled process.
pub struct Stop {
    pub span: SpanId,
    pub thread: ThreadId,
    pub sender: ThreadId,
    /// When SIGKILL followed the first signal.
    pub killed: Option<Nanos>,
}

/// A wait for a topic that another thread held.
#[derive(Clone, Copy)]
pub struct TopicWait {
    pub start: Nanos,
    pub released: Nanos,
    pub by: ThreadId,
}

#[derive(Clone, Default, Serialize)]
pub struct Identity {
    pub boot_id: Option<String>,
    pub date: Option<String>,
    pub kernel: Option<String>,
    pub command_line: Option<String>,
    /// What it was imported from, if not from the module's own events.
    pub source: Option<String>,
    /// Whether it includes what the boot left in reserved memory.
    pub recovered: bool,
}

impl Identity {
    pub fn of(trace: &Trace) -> Self {
        // humantime can write years up to 9999.
        let date = Some(trace.info_number("date")).filter(|date| (1..250_000_000_000).contains(date));
        let date = date.map(|date| {
            humantime::format_rfc3339_seconds(std::time::UNIX_EPOCH + std::time::Duration::from_secs(date))
        });
        Self {
            boot_id: trace.info("boot_id"),
            date: date.map(|date| date.to_string().replace('T', " ").replace('Z', " UTC")),
            kernel: trace.info("kernel"),
            command_line: trace.info("command_line"),
            source: trace.info("source"),
            recovered: trace.info("recovered").is_some(),
        }
    }
}

#[derive(Default)]
pub struct Timeline {
    pub identity: Identity,
    pub now: Nanos,
    pub loaded: Option<Nanos>,
    pub boot: Option<Window>,
    pub shutdown: Option<Window>,
    /// Whether the shutdown led to a new init and not to a new kernel. Its window then includes that start-up.
    pub soft_reboot: bool,
    pub threads: Threads,
    pub spans: Vec<Span>,
    /// Spans whose length is known and whose start is not.
    pub unplaced: Vec<Span>,
    pub markers: Vec<Marker>,
    pub stalls: Vec<Stall>,
    pub stops: Vec<Stop>,
    pub topic_waits: FxHashMap<ThreadId, Vec<TopicWait>>,
    /// For each unit of the shutdown: how long it waited for its turn, and the unit that ended just before.
    pub queueing: FxHashMap<SpanId, (Nanos, Option<Name>)>,
    /// Each thread's operations and each process's programs, by start.
    pub operations: Vec<Vec<SpanId>>,
    programs: Vec<Vec<SpanId>>,
    stop_spans: FxHashMap<ThreadId, SpanId>,
    pub losses: Vec<Loss>,
    /// When waits were lost, by phase and by whether they were PID 1's.
    wait_gaps: FxHashMap<(Phase, bool), Range<Nanos>>,
}

impl Timeline {
    pub fn new(trace: &Trace) -> Result<Self> {
        if let Some(reason) = &trace.nothing_recovered {
            bail!("nothing recovered: {reason}");
        }
        let Some(last) = trace.events().next_back() else {
            bail!(match (trace.cut, trace.tables.is_empty()) {
                (true, _) => "the trace is cut off before its first event; copy it again",
                (_, true) => "that boot was not traced: boottrace.ko was not loaded",
                _ => "the trace has no events: the module ran with enabled=0",
            });
        };
        let mut timeline = Self {
            identity: Identity::of(trace),
            now: if trace.cut && trace.info("source").is_none() {
                last.time
            } else {
                trace.info_number("now").max(last.time)
            },
            loaded: trace.of_kind("load").next().map(|event| event.time),
            threads: Threads::read(trace),
            losses: losses::list(trace),
            ..Self::default()
        };
        timeline.find_windows(trace);
        timeline.add_recorded(trace);
        timeline.add_phases(trace);
        timeline.add_processes();
        timeline.add_units();
        timeline.add_deferrals();
        timeline.nest();
        Ok(timeline)
    }

    fn find_windows(&mut self, trace: &Trace) {
        let reached = |key| Some(trace.info_number(key)).filter(|time| (1..=self.now).contains(time));
        let (boot_end, shutdown_start) = (reached("boot_end"), reached("shutdown_start"));
        let has = |phase, kind: &str| trace.of_kind(kind).any(|event| event.phase == phase);
        let changer = |from: Nanos| {
            trace
                .of_kind("phase")
                .find(|event| event.time >= from)
                .and_then(|event| self.threads.find(event.tid, event.time))
        };
        let reader = Some(trace.info_number("reader") as u32)
            .filter(|_| !trace.cut)
            .and_then(|tid| self.threads.find(tid, self.now));

        if trace.events().any(|event| event.phase == Phase::Boot) {
            let ended = boot_end.or(shutdown_start);
            let end = ended.unwrap_or(self.now);
            self.boot = Some(Window {
                start: trace.info_number("origin").min(end),
                end,
                complete: boot_end.is_some(),
                last_thread: ended.map_or(reader, changer),
                traced_from: self.loaded.filter(|_| has(Phase::Boot, "wait")),
            });
        }
        let shutting_down = trace.info("phase").is_none_or(|phase| phase == "shutdown");
        let running_again = shutdown_start.filter(|_| !shutting_down).and_then(|began| {
            let restart =
                trace.of_kind("init_exec").find(|exec| exec.phase == Phase::Shutdown && exec.time >= began)?;
            trace.of_kind("marker").find(|marker| marker.phase == Phase::Run && marker.time > restart.time)
        });
        self.soft_reboot = running_again.is_some();
        // A shutdown that was cancelled is not this boot's.
        if let Some(began) = shutdown_start.filter(|_| shutting_down || self.soft_reboot) {
            // The unit that tells the module takes a moment to start, and init does not wait for it.
            let told = changer(began)
                .map(|writer| self.threads[writer].born)
                .filter(|&born| born + 5 * SECOND > began)
                .unwrap_or(began);
            let earliest =
                trace.events().find(|event| event.phase == Phase::Shutdown && event.time + 500 * MILLISECOND >= told);
            let last_stage = trace.of_kind("stage").rfind(|event| event.time >= began);
            let is_last = |text: String| {
                ["kernel stops", "emergency restart", "panic: "].iter().any(|start| text.starts_with(start))
            };
            let last_stage = last_stage.filter(|stage| is_last(stage.fields.text("text"))).or(running_again);
            self.shutdown = Some(Window {
                start: earliest.map_or(began, |event| event.time.min(began)),
                end: last_stage.map_or(self.now, |stage| stage.time),
                complete: last_stage.is_some(),
                last_thread: last_stage.map_or(reader, |stage| self.threads.find(stage.tid, stage.time)),
                // The living tasks are listed as soon as the hooks are armed.
                traced_from: has(Phase::Shutdown, "wait")
                    .then(|| trace.of_kind("task").find(|event| event.time >= began).map_or(began, |event| event.time)),
            });
        }
        for (phase, window) in [(Phase::Boot, self.boot), (Phase::Shutdown, self.shutdown)] {
            if let Some(Window { traced_from: Some(start), end, .. }) = window {
                self.wait_gaps.extend(
                    [false, true]
                        .map(|of_init| ((phase, of_init), losses::wait_gap(trace, phase, of_init, start..end))),
                );
            }
        }
    }

    fn phase_end(&self, phase: Phase) -> Nanos {
        let window = if phase == Phase::Boot { self.boot } else { self.shutdown.filter(|_| phase == Phase::Shutdown) };
        window.map_or(self.now, |window| window.end)
    }

    pub fn window(&self, phase: Phase) -> Result<Window> {
        match (phase, self.boot, self.shutdown) {
            (Phase::Shutdown, _, Some(window)) | (Phase::Boot | Phase::Run, Some(window), _) => Ok(window),
            (Phase::Shutdown, ..) => bail!("this trace has no shutdown; for the last one, add -b -1"),
            _ => bail!("this trace has only a shutdown; add --shutdown"),
        }
    }

    /// The shutdown that this boot ended in, or is in the middle of.
    pub fn final_shutdown(&self) -> Option<Window> {
        self.shutdown.filter(|_| !self.soft_reboot)
    }

    /// The phase to show when none is asked for.
    pub fn default_phase(&self, shutdown: bool) -> Phase {
        if shutdown || (self.boot.is_none() && self.shutdown.is_some()) { Phase::Shutdown } else { Phase::Boot }
    }

    /// The spans that belong to the boot or to the shutdown.
    pub fn spans_in(&self, phase: Phase) -> impl Iterator<Item = (SpanId, &Span)> {
        let start = self.shutdown.filter(|_| phase == Phase::Shutdown).map_or(0, |window| window.start);
        self.spans.iter().enumerate().filter(move |(_, span)| span.phase == phase && span.end >= start)
    }

    /// When a thread's waits are missing, so that it cannot be said to have run.
    pub fn wait_gap(&self, phase: Phase, thread: ThreadId) -> Range<Nanos> {
        self.wait_gaps.get(&(phase, self.threads[thread].tid == 1)).cloned().unwrap_or(0..Nanos::MAX)
    }

    /// A span and those around it, innermost first.
    pub fn lineage(&self, innermost: Option<SpanId>) -> impl Iterator<Item = SpanId> {
        // No real nesting is deeper, and a chain of forks need not be followed to its root.
        std::iter::successors(innermost, |&id| self.spans[id].parent).take(48)
    }

    /// What the trace's source cannot show, and how to see it.
    pub fn blind_spots(&self) -> Option<String> {
        let source = self.identity.source.as_ref()?;
        Some(format!(
            "This is {source}: it shows no processes and no waits. A copy of /proc/boottrace/events has them."
        ))
    }
}
