//! Makes a timeline from a trace, and finds where its boot and its shutdown begin and end.

use super::deferred_work::DeferredWork;
use super::gaps;
use super::identity::Identity;
use super::job_facts::Facts;
use super::links;
use super::load::Load;
use super::losses::{self, Loss, Lost};
use super::model::{Error, Timeline, Window};
use super::polls::Polls;
use super::sleepers::Sleepers;
use super::span::End;
use super::threads::Threads;
use crate::trace::record::Stage;
use crate::trace::{Event, EventKind, Info, Kind, MILLISECOND, Nanos, Phase, Record, SECOND, Trace};

impl Timeline {
    pub fn new(trace: &Trace) -> Result<Self, Error> {
        Self::recorded_in(trace).map(|(timeline, facts)| timeline.with_derived(facts))
    }

    /// The same in less memory, since it frees the trace as soon as it can.
    pub fn consuming(trace: Trace) -> Result<Self, Error> {
        let (timeline, facts) = Self::recorded_in(&trace)?;
        drop(trace);
        Ok(timeline.with_derived(facts))
    }

    fn with_derived(mut self, facts: Facts) -> Self {
        self.add_jobs(facts);
        self.add_processes();
        self.add_units();
        self.add_deferrals();
        self.end_unseen_at_last_save();
        self.nest();
        self
    }

    /// The console does not tell when a process or a job ends, so one is known to have lasted only until the last save.
    fn end_unseen_at_last_save(&mut self) {
        let Some(saved) = self.identity.console_from else {
            return;
        };
        let is_unseen = |kind| matches!(kind, Kind::Process | Kind::Unit | Kind::Span);
        for span in self.spans.iter_mut().filter(|span| span.ending == End::Unfinished && is_unseen(span.kind)) {
            span.end = span.end.min(saved.max(span.start));
        }
    }

    fn recorded_in(trace: &Trace) -> Result<(Self, Facts), Error> {
        if let Some(reason) = &trace.nothing_recovered {
            return Err(Error::NothingRecovered(reason.clone()));
        }
        let Some(last) = trace.events().next_back() else {
            return Err(match (trace.cut, trace.tables.is_empty()) {
                (true, _) => Error::CutBeforeFirstEvent,
                (_, true) => Error::NotTraced,
                _ => Error::Disabled,
            });
        };
        let losses = losses::list(trace);
        let mut timeline = Self {
            identity: Identity::of(trace),
            now: if trace.cut && trace.source.is_none() {
                last.time
            } else {
                trace.info_number(Info::Now).max(last.time)
            },
            loaded: trace.of_kind(EventKind::Load).next().map(|event| event.time),
            threads: Threads::read(trace, losses.iter().any(Loss::is_of_processes)),
            losses,
            ..Self::default()
        };
        timeline.find_windows(trace);
        timeline.add_recorded(trace);
        timeline.end_boot_at_timeout();
        timeline.add_phases(trace);
        timeline.deferred = DeferredWork::read(trace, &mut timeline.threads);
        timeline.sleepers = Sleepers::read(trace, &mut timeline.threads);
        timeline.load = Load::read(trace, &mut timeline.threads);
        timeline.polls = Polls::read(trace, &timeline.threads, &timeline.sleepers);
        timeline.links = links::read(trace, &timeline.threads);
        timeline.mark_own_programs(trace);
        let facts = Facts::read(trace, &mut timeline.jobs, &timeline.threads);
        Ok((timeline, facts))
    }

    /// The module's phase stays `boot` after a timeout, but what follows is no part of the boot.
    fn end_boot_at_timeout(&mut self) {
        let Some(Window { end, timed_out: true, .. }) = self.boot else {
            return;
        };
        for span in self.spans.iter_mut().filter(|span| span.phase == Phase::Boot && span.end > end) {
            if span.start > end {
                span.phase = Phase::Run;
            } else {
                (span.end, span.ending) = (end, End::Unfinished);
            }
        }
        let late = self.markers.iter_mut().filter(|marker| marker.phase == Phase::Boot && marker.time > end);
        late.for_each(|marker| marker.phase = Phase::Run);
    }

    fn find_windows(&mut self, trace: &Trace) {
        let reached = |key| Some(trace.info_number(key)).filter(|time| (1..=self.now).contains(time));
        let (boot_end, shutdown_start) = (reached(Info::BootEnd), reached(Info::ShutdownStart));
        let has = |phase, kind| trace.of_kind(kind).any(|event| event.phase == phase);
        let changer = |from: Nanos| {
            trace
                .of_kind(EventKind::Phase)
                .find(|event| event.time >= from)
                .and_then(|event| self.threads.find(event.tid, event.time))
        };
        let reader = Some(trace.info_number(Info::Reader) as u32)
            .filter(|_| !trace.cut)
            .and_then(|tid| self.threads.find(tid, self.now));

        let is_of_boot = |event: Event<'_>| event.phase == Phase::Boot && !event.kind.is_from_systemd();
        if self.identity.covers.is_some() || trace.events().any(is_of_boot) {
            let ended = boot_end.or(shutdown_start);
            let timeout = self.losses.iter().find_map(|loss| match loss.what {
                Lost::TimedOut { time, .. } => Some(time),
                _ => None,
            });
            let end = timeout.or(ended).unwrap_or(self.now);
            self.boot = Some(Window {
                start: trace.info_number(Info::Origin).min(end),
                end,
                complete: boot_end.is_some() && timeout.is_none(),
                timed_out: timeout.is_some(),
                last_thread: ended.map_or(reader, changer).filter(|_| timeout.is_none()),
                traced_from: reached(Info::EarlyFrom).or(self.loaded).filter(|_| has(Phase::Boot, EventKind::Wait)),
                arming_from: None,
            });
        }
        let shutting_down = trace.info(Info::Phase).is_none_or(|phase| phase == Phase::Shutdown.label());
        let running_again = shutdown_start.filter(|_| !shutting_down).and_then(|began| {
            let restart =
                trace.of_kind(EventKind::InitExec).find(|exec| exec.phase == Phase::Shutdown && exec.time >= began)?;
            trace.of_kind(EventKind::Marker).find(|marker| marker.phase == Phase::Run && marker.time > restart.time)
        });
        self.soft_reboot = running_again.is_some();
        // A shutdown that was cancelled is not this boot's.
        if let Some(began) = shutdown_start.filter(|_| shutting_down || self.soft_reboot) {
            // A unit that tells the module takes a moment to start, and init does not wait for it.
            let told = changer(began)
                .filter(|&writer| self.threads[writer].tid != 1)
                .map(|writer| self.threads[writer].born)
                .filter(|&born| born + 5 * SECOND > began)
                .unwrap_or(began);
            let mut recorded = trace.events().filter(|event| !event.kind.is_from_systemd());
            let earliest =
                recorded.find(|event| event.phase == Phase::Shutdown && event.time + 500 * MILLISECOND >= told);
            let last_stage = trace.of_kind(EventKind::Stage).rfind(|event| event.time >= began);
            let last_stage = last_stage.filter(|&stage| is_last(stage)).or(running_again);
            self.shutdown = Some(Window {
                start: earliest.map_or(began, |event| event.time.min(began)),
                end: last_stage.map(|stage| stage.time).or(reached(Info::ShutdownEnd)).unwrap_or(self.now).max(began),
                complete: last_stage.is_some() || reached(Info::ShutdownEnd).is_some(),
                timed_out: false,
                last_thread: last_stage.map_or(reader, |stage| self.threads.find(stage.tid, stage.time)),
                arming_from: changer(began).filter(|&writer| self.threads[writer].tid == 1).map(|_| began),
                // The living tasks are listed as soon as the hooks are armed.
                traced_from: has(Phase::Shutdown, EventKind::Wait).then(|| {
                    trace.of_kind(EventKind::Task).find(|event| event.time >= began).map_or(began, |event| event.time)
                }),
            });
        }
        for (phase, window) in [(Phase::Boot, self.boot), (Phase::Shutdown, self.shutdown)] {
            if let Some(Window { traced_from: Some(start), end, .. }) = window {
                let gaps = |of_init| ((phase, of_init), gaps::list(trace, &self.losses, phase, of_init, start..end));
                self.wait_gaps.extend([false, true].map(gaps));
            }
        }
    }
}

fn is_last(stage: Event<'_>) -> bool {
    matches!(stage.record(), Record::Stage(stage) if Stage::parse(&stage.text).is_some_and(Stage::is_last))
}
