//! Walks backwards from an event through runs, waits, wake-ups and forks.
//!
//! At a wait that another thread ended, the walk moves to that thread. Usually it stays there, since
//! what an event loop or a shell did before it went idle held nothing up. But a thread that blocked in
//! the middle of an operation, or waited for a kernel thread, was only lending its time: the walk
//! follows the other thread back to the start of that wait, and then returns. That is a *detour*.
//!
//! Where records were lost, the way back from a waker to the path may be among them. So a waker that
//! is unknown, or whose waits are thinned, is followed only on a detour.

use crate::timeline::span::SpanId;
use crate::timeline::threads::{Cause, ThreadId, Wait};
use crate::timeline::{Gap, Stop, Timeline, TopicWait};
use crate::trace::{MILLISECOND, Nanos, Phase};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A SIGKILL this long after the first signal was a time-out, and so was waited for.
const TIME_OUT_MIN: Nanos = 100 * MILLISECOND;
/// init kills the processes of a unit one after another.
const SAME_KILL: Nanos = 50 * MILLISECOND;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Activity {
    Ran,
    Queued,
    Waited(Cause),
    /// It was in vfork(2), until its child had started an exec.
    Spawning,
    /// It was signalled, and stayed until it was killed.
    Outlived(SpanId),
    /// The thread's waits are not in the trace.
    Unrecorded,
    /// It has no wait in the trace, but may have had some that were lost.
    Lost,
}

#[derive(Clone, Copy)]
pub struct Segment {
    pub start: Nanos,
    pub end: Nanos,
    pub thread: Option<ThreadId>,
    pub activity: Activity,
    /// The thread whose wait this is part of, on a detour.
    pub waiter: Option<ThreadId>,
}

struct Detour {
    waiter: ThreadId,
    back_at: Nanos,
    /// The wait was an idle one, so the detour ends by itself if it leads on to a process.
    optional: bool,
}

struct Walk<'a> {
    timeline: &'a Timeline,
    /// Those of the other threads, and those of PID 1.
    gaps: [&'a [Gap]; 2],
    start: Nanos,
    traced_from: Nanos,
    time: Nanos,
    thread: ThreadId,
    detours: Vec<Detour>,
    /// For each thread, how many waits had begun when the walk was last there. Time only goes back, so this only falls.
    waits_begun: Vec<usize>,
    /// Jumps since the time last moved. Real threads make few, and a damaged trace could circle.
    jumps: usize,
    stop_of: FxHashMap<ThreadId, &'a Stop>,
    /// The processes that each thread had to kill, by time.
    killed_by: FxHashMap<ThreadId, Vec<(Nanos, &'a Stop)>>,
    take: &'a mut dyn FnMut(Segment),
}

/// Gives `take` the segments from `start` to `end`, latest first. `thread` was at work at `end`, unless it was `stuck`.
pub fn walk(
    timeline: &Timeline,
    phase: Phase,
    (start, traced_from, end): (Nanos, Nanos, Nanos),
    thread: ThreadId,
    stuck: bool,
    take: &mut dyn FnMut(Segment),
) {
    let stops = || timeline.stops.iter().filter(|_| phase == Phase::Shutdown);
    let mut killed_by: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for stop in stops() {
        if let Some(killed) = stop.killed.filter(|&killed| killed >= timeline.spans[stop.span].start + TIME_OUT_MIN) {
            killed_by.entry(stop.sender).or_default().push((killed, stop));
        }
    }
    killed_by.values_mut().for_each(|kills| kills.sort_by_key(|kill| kill.0));
    let stop_of = stops().map(|stop| (stop.thread, stop)).collect();
    let mut walk = Walk {
        timeline,
        gaps: [false, true].map(|of_init| timeline.wait_gaps(phase, of_init)),
        start,
        traced_from,
        time: end,
        thread,
        detours: Vec::new(),
        waits_begun: timeline.threads.all.iter().map(|thread| thread.waits.len()).collect(),
        jumps: 0,
        stop_of,
        killed_by,
        take,
    };

    if stuck {
        // A wait is recorded only when it ends.
        let last_seen = timeline.threads[thread].waits.iter().rfind(|wait| wait.end <= end).map_or(0, |wait| wait.end);
        walk.emit(last_seen.max(walk.origin().0), Activity::Unrecorded);
    }
    while walk.time > start {
        walk.step();
    }
}

impl<'a> Walk<'a> {
    fn floor(&self) -> Nanos {
        self.detours.last().map_or(self.start, |detour| detour.back_at.max(self.start))
    }

    /// Accounts for the time back to `start`.
    fn emit(&mut self, start: Nanos, activity: Activity) {
        let start = start.max(self.floor());
        if start < self.time {
            let waiter = self.detours.last().map(|detour| detour.waiter);
            (self.take)(Segment { start, end: self.time, thread: Some(self.thread), activity, waiter });
            (self.time, self.jumps) = (start, 0);
        }
    }

    fn give_up(&mut self) {
        let (start, end) = (self.floor(), self.time);
        (self.take)(Segment { start, end, thread: None, activity: Activity::Unrecorded, waiter: None });
        (self.time, self.jumps) = (start, 0);
    }

    fn jump(&mut self, to: ThreadId) {
        (self.thread, self.jumps) = (to, self.jumps + 1);
        if !self.timeline.threads[to].is_kernel && self.detours.last().is_some_and(|detour| detour.optional) {
            self.detours.pop();
        }
    }

    /// When this thread was set going, by its fork or by a signal to stop, and by which thread.
    fn origin(&self) -> (Nanos, Option<ThreadId>) {
        let thread = &self.timeline.threads[self.thread];
        let signalled =
            self.stop_of.get(&self.thread).map(|stop| (self.timeline.spans[stop.span].start, Some(stop.sender)));
        signalled.filter(|signal| signal.0 < self.time).unwrap_or((thread.born, thread.parent))
    }

    /// The latest time-out that this thread enforced or suffered, up to now.
    fn time_out(&self) -> Option<(Nanos, &'a Stop)> {
        let own = self.stop_of.get(&self.thread).and_then(|stop| Some((stop.killed?, stop.sender)));
        let (sender, until) = match own {
            Some((killed, sender)) if killed <= self.time => (sender, killed),
            _ => (self.thread, self.time),
        };
        let kills = self.killed_by.get(&sender)?;
        let kills = &kills[..kills.partition_point(|kill| kill.0 <= until + SAME_KILL)];
        let latest = kills.last().filter(|kill| sender == self.thread || kill.0 + SAME_KILL >= until)?.0;
        // Of those killed together, the eldest is the service, and the rest are its children.
        let together = kills.iter().rev().take_while(|kill| kill.0 + SAME_KILL >= latest).take(64);
        let &(_, stop) = together.min_by_key(|kill| {
            (self.timeline.spans[kill.1.span].start / SAME_KILL, self.timeline.threads[kill.1.thread].born)
        })?;
        (self.timeline.spans[stop.span].start < self.time.min(latest)).then_some((latest, stop))
    }

    fn topic_wait(&self) -> Option<TopicWait> {
        let waits = self.timeline.topic_waits.get(&self.thread)?;
        waits[..waits.partition_point(|wait| wait.released <= self.time)]
            .last()
            .copied()
            .filter(|wait| wait.by != self.thread)
    }

    fn step(&mut self) {
        if self.time <= self.floor() {
            if let Some(detour) = self.detours.pop() {
                self.thread = detour.waiter;
            }
            return;
        }
        if self.jumps > 64 {
            return self.give_up();
        }

        let ((born, creator), time_out, topic) = (self.origin(), self.time_out(), self.topic_wait());
        if let Some((_, stop)) = time_out.filter(|time_out| time_out.0 >= self.time) {
            self.thread = stop.thread;
            self.emit(self.timeline.spans[stop.span].start, Activity::Outlived(stop.span));
            return self.jump(stop.sender);
        }
        if let Some(topic) = topic.filter(|topic| topic.released == self.time) {
            self.detours.push(Detour { waiter: self.thread, back_at: topic.start.max(self.floor()), optional: false });
            return self.jump(topic.by);
        }
        if born >= self.time {
            return match creator {
                Some(creator) => self.jump(creator),
                None => self.give_up(),
            };
        }

        let boundary = born.max(time_out.map_or(0, |time_out| time_out.0)).max(topic.map_or(0, |topic| topic.released));
        self.follow_thread(boundary);
        let signalled_now =
            self.stop_of.get(&self.thread).filter(|stop| self.timeline.spans[stop.span].start == self.time);
        if let Some(stop) = signalled_now.filter(|_| self.time > self.floor()) {
            self.jump(stop.sender);
        }
    }

    /// Accounts for this thread's latest run or wait, but not for the time before `boundary`.
    fn follow_thread(&mut self, boundary: Nanos) {
        let waits = &self.timeline.threads[self.thread].waits;
        let begun = &mut self.waits_begun[self.thread];
        *begun = waits[..*begun].iter().rposition(|wait| wait.start < self.time).map_or(0, |last| last + 1);
        let latest = waits[..*begun].last().copied();
        match latest {
            Some(wait) if self.time <= wait.woken => self.follow_wait(wait, boundary),
            Some(wait) if self.time <= wait.end => self.emit(wait.woken.max(boundary), Activity::Queued),
            _ => self.follow_run(latest.map_or(0, |wait| wait.end).max(boundary)),
        }
    }

    /// The latest part of `stretch` in which a wait of `thread` may be missing, and the gap that it is in.
    fn doubt(&self, thread: ThreadId, stretch: Range<Nanos>) -> Option<(Range<Nanos>, Gap)> {
        let gaps = self.gaps[usize::from(self.timeline.threads[thread].tid == 1)].iter();
        gaps.filter_map(|&gap| Some((gap.within(&stretch)?, gap))).max_by_key(|(part, _)| (part.end, !part.start))
    }

    /// Accounts for the latest part of a time in which this thread has no wait on record.
    fn follow_run(&mut self, since: Nanos) {
        let threads = &self.timeline.threads;
        if self.time <= self.traced_from {
            return self.emit(since, Activity::Unrecorded);
        }
        let since = since.max(self.traced_from);
        match self.doubt(self.thread, since..self.time) {
            Some((part, gap)) if part.end == self.time => {
                self.emit(part.start, if gap.is_thinned { Activity::Lost } else { Activity::Unrecorded })
            }
            // Without its fork, it may not even have existed yet.
            _ if threads.incomplete && !threads.is_known(self.thread) => self.emit(since, Activity::Lost),
            doubt => self.emit(doubt.map_or(since, |(part, _)| part.end), Activity::Ran),
        }
    }

    /// Whether following `waker` past the start of `wait` could lead away from the path for good.
    fn may_stray(&self, waker: ThreadId, wait: Wait) -> bool {
        let threads = &self.timeline.threads;
        let is_thinned = self.doubt(waker, threads[waker].born..wait.woken).is_some_and(|(_, gap)| gap.is_thinned);
        // What this process started or signalled, and then saw end, leads back to it.
        let is_its_job = || {
            let process = threads[waker].leader;
            let stop = self.stop_of.get(&process);
            let starter = stop.map(|stop| stop.sender).or(threads[process].parent);
            let end =
                threads[process].exit.map(|exit| exit.time).or(stop.map(|stop| self.timeline.spans[stop.span].end));
            starter.is_some_and(|starter| threads[starter].leader == threads[self.thread].leader)
                && end.is_some_and(|end| end <= wait.end)
        };
        !threads.is_known(waker) || (is_thinned && !is_its_job())
    }

    fn follow_wait(&mut self, wait: Wait, boundary: Nanos) {
        let threads = &self.timeline.threads;
        match wait.cause.waker() {
            // Starting a child is the parent's own work, whatever the child goes on to do.
            Some(child)
                if wait.uninterruptible
                    && threads[child].parent == Some(self.thread)
                    && threads[child].first_exec.is_some_and(|exec| exec >= wait.woken) =>
            {
                self.emit(wait.start.max(boundary), Activity::Spawning);
            }
            Some(waker) if wait.woken == self.time && waker != self.thread && self.jumps < 8 => {
                let optional = !wait.uninterruptible && !self.may_stray(waker, wait);
                if !optional || (threads[waker].is_kernel && !threads[self.thread].is_kernel) {
                    self.detours.push(Detour {
                        waiter: self.thread,
                        back_at: wait.start.max(boundary).max(self.floor()),
                        optional,
                    });
                }
                self.jump(waker);
            }
            _ => self.emit(wait.start.max(boundary), Activity::Waited(wait.cause)),
        }
    }
}
