//! Where the walk goes from a wait: to its waker, to whoever queued a work item or armed a timer, or nowhere.
//!
//! Where records were lost, the way back from a waker to the path may be among them. So a waker that
//! is unknown, or whose waits are thinned, is followed only on a detour.

use super::segment::Activity;
use super::walk::{At, Position, Role, Walk};
use crate::timeline::polls::Round;
use crate::timeline::sleepers::On;
use crate::timeline::threads::{Cause, ThreadId, Wait};
use crate::timeline::{Deferred, Timeline};
use crate::trace::{Nanos, Phase};

/// The work item that passes what a terminal received on to its reader.
const TERMINAL_INPUT: &str = "flush_to_ldisc";
/// A longer chain of work items that queue each other is a poll, which nobody asked for.
const CHAIN_MAX: usize = 8;

impl<'a> Walk<'a> {
    pub(super) fn follow_wait(&mut self, wait: Wait, boundary: Nanos) {
        let (threads, thread, start) = (&self.timeline.threads, self.here.thread, wait.start.max(boundary));
        let ends_here = wait.woken == self.time && self.jumps < 8;
        let timer = (wait.cause == Cause::Timer).then(|| self.timeline.deferred.timer_at(thread, wait.woken)).flatten();
        match (wait.cause.waker(), timer) {
            // Starting a child is the parent's own work, whatever the child goes on to do.
            (Some(child), _)
                if wait.uninterruptible
                    && threads[child].parent == Some(thread)
                    && threads[child].first_exec.is_some_and(|exec| exec >= wait.woken) =>
            {
                self.emit(start, Activity::Spawning);
            }
            (Some(waker), _) if self.is_typing(waker, wait.woken) => self.emit(start, Activity::Input),
            (Some(waker), _) if ends_here && waker != thread => self.follow_waker(waker, wait, start),
            (_, Some(timer)) => {
                let armer = timer
                    .asker
                    .waker()
                    .filter(|&armer| armer != thread && (start + 1..self.time).contains(&timer.asked));
                self.emit(armer.map_or(start, |_| timer.asked), Activity::Timer(timer));
                if let Some(armer) = armer.filter(|_| self.time > self.floor()) {
                    self.follow_waker(armer, wait, start);
                }
            }
            _ => match self.siblings.awaited(threads, thread, wait).filter(|_| ends_here) {
                Some((sibling, exit)) => {
                    self.emit(exit.max(boundary), Activity::Waited(wait.cause));
                    self.here.is_guess = true;
                    self.jump(sibling);
                }
                None => match self.timeline.polls.round(thread, wait) {
                    Some(round) => self.follow_poll(round, wait, start),
                    None => self.emit(start, Activity::Waited(wait.cause)),
                },
            },
        }
    }

    /// A quick check is a part of its poll, so the walk goes from each sleep to the one before.
    fn follow_poll(&mut self, round: &'a Round, sleep: Wait, start: Nanos) {
        let previous = round.previous.filter(|&(_, previous)| start == sleep.start && previous.woken >= self.floor());
        let back_to = previous.map_or(start, |(_, previous)| previous.woken);
        self.emit_for(Some(round.poll.poller), back_to, Activity::Polled(&round.poll));
        if let Some((sleeper, _)) = previous {
            self.jump(sleeper);
        }
    }

    fn is_typing(&self, waker: ThreadId, time: Nanos) -> bool {
        let threads = &self.timeline.threads;
        // On a pseudo-terminal, a process does the typing.
        let is_from_outside = |work: &Deferred| work.asker.waker().is_none_or(|asker| threads[asker].is_kernel);
        let work = threads[waker].is_kernel.then(|| self.timeline.deferred.work_at(waker, time)).flatten();
        work.is_some_and(|work| &*work.function == TERMINAL_INPUT && is_from_outside(work))
    }

    /// `start` is as far back as this wait is to be followed.
    fn follow_waker(&mut self, waker: ThreadId, wait: Wait, start: Nanos) {
        let (threads, thread) = (&self.timeline.threads, self.here.thread);
        // One of our saves may wait for another, which a timer started.
        let is_between_saves =
            threads.is_own(waker, self.time) && threads.is_own(thread, self.time) && !self.are_kin(waker, thread);
        let is_for_lock = || {
            self.timeline.sleepers.at(threads, thread, wait.woken).is_some_and(|asleep| asleep.blockage.on == On::Lock)
        };
        if wait.uninterruptible || is_for_lock() || is_between_saves || self.may_stray(waker, wait) {
            self.detour(Role::Lent, start, self.here);
        } else if threads[thread].is_kernel {
            // Without its work items, nothing says that a worker was woken for the one that it went on to.
            let is_worker = || threads.program(thread, self.time).starts_with("kworker/");
            self.here.is_guess |= !matches!(self.role(), Some(Role::Work(_))) && is_worker();
        } else if threads[waker].is_kernel {
            let role = if self.role() == Some(Role::Init) { Role::Lent } else { Role::Idle };
            let source = self.first_asked(waker).filter(|_| role == Role::Idle && Some(thread) != self.init);
            self.detour(role, source.map_or(start, |asked| asked.min(start)), self.here);
        } else if Some(thread) == self.init && self.time > self.managed_from {
            return self.follow_inits_waker(waker, wait, start);
        } else if !self.are_kin(waker, thread) {
            let is_server =
                self.is_server(waker, self.time) && (Some(waker) != self.init || self.may_have_asked_init(wait));
            match self.detours.last_mut().filter(|detour| detour.role == Role::Request(threads[thread].leader)) {
                // A server that passed the request on has its answer from another.
                Some(request) if is_server => (request.role, self.here.is_guess) = (Role::Lent, true),
                Some(request)
                    if request.waiter.is_some_and(|client| threads[client].leader != threads[waker].leader) =>
                {
                    // It is only the server's next client.
                    self.here.is_guess = true;
                    return self.emit(start, Activity::Waited(wait.cause));
                }
                None if is_server => self.detour(Role::Request(threads[waker].leader), start, self.here),
                _ => {}
            }
        }
        self.jump(waker);
    }

    fn are_kin(&self, first: ThreadId, second: ThreadId) -> bool {
        self.timeline.threads.are_kin(first, second, self.time > self.managed_from)
    }

    /// Whether a thread's process is there to answer others, and was not stopping at `time`.
    fn is_server(&self, thread: ThreadId, time: Nanos) -> bool {
        let threads = &self.timeline.threads;
        let process = threads[thread].leader;
        let is_from_before = self.phase == Phase::Shutdown && threads[process].forked_in != Some(Phase::Shutdown);
        (threads[process].is_daemon || is_from_before)
            && self.kills.signalled(process).is_none_or(|signal| signal > time)
    }

    /// Init also wakes threads that asked for nothing, as when it stops them. A request would have woken it at once.
    fn may_have_asked_init(&self, wait: Wait) -> bool {
        let Timeline { threads, sleepers, .. } = self.timeline;
        let was_awake = |init| sleepers.last_awake(threads, init, wait.start + 1) > wait.start;
        self.init.is_some_and(was_awake)
            && !(self.phase == Phase::Shutdown && self.is_server(self.here.thread, wait.start))
    }

    /// Whether following `waker` past the start of `wait` could lead away from the path for good.
    fn may_stray(&self, waker: ThreadId, wait: Wait) -> bool {
        let threads = &self.timeline.threads;
        let is_thinned = self.doubt(waker, threads[waker].born..wait.woken).is_some_and(|(_, gap)| gap.is_thinned);
        // What this process started or signalled, and then saw end, leads back to it.
        let is_its_job = || {
            let process = threads[waker].leader;
            let stop = self.kills.stop(process);
            let starter = stop.map(|stop| stop.sender).or(threads[process].parent);
            let end =
                threads[process].exit.map(|exit| exit.time).or(stop.map(|stop| self.timeline.spans[stop.span].end));
            starter.is_some_and(|starter| threads[starter].leader == threads[self.here.thread].leader)
                && end.is_some_and(|end| end <= wait.end)
        };
        !threads.is_known(waker) || (is_thinned && !is_its_job())
    }

    /// How far back the work that `worker` is in can be followed: to the process that set it going, or to its queueing.
    fn first_asked(&self, worker: ThreadId) -> Option<Nanos> {
        let (threads, deferred) = (&self.timeline.threads, &self.timeline.deferred);
        let work = deferred.work_at(worker, self.time)?;
        let mut chain =
            std::iter::successors(Some(work), |work| deferred.work_at(work.asker.waker()?, work.asked)).take(CHAIN_MAX);
        let first = chain.find(|work| work.asker.waker().is_some_and(|asker| !threads[asker].is_kernel));
        // The detour must outlast the step from the work to the process.
        Some(first.map_or(work.due, |first| first.asked.saturating_sub(1)))
    }

    /// Begins the detour through the work item that this kernel thread is in, and says how far back it is the same.
    pub(super) fn enter_work(&mut self) -> Nanos {
        let Some(work) = self.timeline.deferred.last_work(self.here.thread, self.time) else {
            return 0;
        };
        if work.end < self.time {
            return work.end;
        }
        if self.role() != Some(Role::Work(work.start)) {
            self.detour(Role::Work(work.start), work.due, Position { at: At::Queueing(work), ..self.here });
        }
        work.start
    }

    pub(super) fn follow_asker(&mut self, work: &'a Deferred) {
        if self.time > work.asked {
            return self.emit(work.asked, Activity::Delayed(work));
        }
        match (work.asker, self.detours.last().filter(|detour| matches!(detour.role, Role::Lent | Role::Idle))) {
            (Cause::Thread(asker), _) => self.jump(asker as ThreadId),
            (Cause::Unknown, _) | (_, None) => (self.here.at, self.jumps) = (At::Thread, self.jumps + 1),
            // The worker only passed an interrupt on.
            (cause, Some(detour)) => {
                let back_at = detour.back_at;
                self.end_detour();
                self.emit(back_at, if cause == Cause::Timer { Activity::Timer(work) } else { Activity::Waited(cause) });
            }
        }
    }
}
