//! The signals of a shutdown: who set each process stopping, and which had to be killed.

use crate::timeline::threads::ThreadId;
use crate::timeline::{Stop, Timeline};
use crate::trace::{MILLISECOND, Nanos, Phase};
use rustc_hash::FxHashMap;

/// A SIGKILL this long after the first signal was a time-out, and so was waited for.
const TIME_OUT_MIN: Nanos = 100 * MILLISECOND;
/// init kills the processes of a unit one after another.
const SAME_KILL: Nanos = 50 * MILLISECOND;

pub struct Kills<'a> {
    timeline: &'a Timeline,
    stop_of: FxHashMap<ThreadId, &'a Stop>,
    /// The processes that each thread had to kill, by time.
    killed_by: FxHashMap<ThreadId, Vec<(Nanos, &'a Stop)>>,
    has_jobs: bool,
}

impl<'a> Kills<'a> {
    pub fn of(timeline: &'a Timeline, phase: Phase) -> Self {
        let stops = || timeline.stops.iter().filter(|_| phase == Phase::Shutdown);
        let mut killed_by: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for stop in stops() {
            if let Some(killed) = stop.killed.filter(|&killed| killed >= timeline.spans[stop.span].start + TIME_OUT_MIN)
            {
                killed_by.entry(stop.sender).or_default().push((killed, stop));
            }
        }
        killed_by.values_mut().for_each(|kills| kills.sort_by_key(|kill| kill.0));
        let stop_of = stops().map(|stop| (stop.thread, stop)).collect();
        Self { timeline, stop_of, killed_by, has_jobs: timeline.jobs.has_any_in(phase) }
    }

    pub fn stop(&self, process: ThreadId) -> Option<&'a Stop> {
        self.stop_of.get(&process).copied()
    }

    /// When a process had its first signal.
    pub fn signalled(&self, process: ThreadId) -> Option<Nanos> {
        self.stop(process).map(|stop| self.timeline.spans[stop.span].start)
    }

    /// Who gave `thread` its first signal, if that was at `time`.
    pub fn signaller(&self, thread: ThreadId, time: Nanos) -> Option<ThreadId> {
        self.stop(thread).filter(|stop| self.timeline.spans[stop.span].start == time).map(|stop| stop.sender)
    }

    /// When `thread` was last set going before `time`, by its fork or by a signal to stop, and by which thread.
    pub fn origin(&self, thread: ThreadId, time: Nanos) -> (Nanos, Option<ThreadId>) {
        let own = &self.timeline.threads[thread];
        let signalled = self.stop(thread).map(|stop| (self.timeline.spans[stop.span].start, Some(stop.sender)));
        signalled.filter(|signal| signal.0 < time).unwrap_or((own.born, own.parent))
    }

    /// The latest time-out that `thread` enforced or suffered, up to `time`.
    pub fn time_out(&self, thread: ThreadId, time: Nanos) -> Option<(Nanos, &'a Stop)> {
        let Timeline { threads, spans, .. } = self.timeline;
        let own = self.stop(thread).and_then(|stop| Some((stop.killed?, stop.sender)));
        let (sender, until) = match own {
            Some((killed, sender)) if killed <= time => (sender, killed),
            _ => (thread, time),
        };
        let kills = self.killed_by.get(&sender)?;
        let kills = &kills[..kills.partition_point(|kill| kill.0 <= until + SAME_KILL)];
        let latest = kills.last().filter(|kill| sender == thread || kill.0 + SAME_KILL >= until)?.0;
        // Of those killed together, the eldest is the service, and the rest are its children.
        let together = kills.iter().rev().take_while(|kill| kill.0 + SAME_KILL >= latest).take(64);
        // The jobs have already told which of the units that timed out together was waited for.
        let is_of_same_unit = |stop: &Stop| threads[stop.thread].unit == threads[thread].unit;
        let together = together.filter(|kill| sender == thread || !self.has_jobs || is_of_same_unit(kill.1));
        let &(_, stop) =
            together.min_by_key(|kill| (spans[kill.1.span].start / SAME_KILL, threads[kill.1.thread].born))?;
        (spans[stop.span].start < time.min(latest)).then_some((latest, stop))
    }
}
