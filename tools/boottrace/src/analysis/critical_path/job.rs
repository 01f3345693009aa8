//! Within one of systemd's jobs: from each thing that init did for it, back to what the unit had done last.

use super::segment::{Activity, JobWait};
use super::time_outs;
use super::walk::{At, Position, Role, Walk};
use crate::analysis::holders;
use crate::timeline::jobs::{Action, DEVICE_MANAGER, JobId, Unit};
use crate::timeline::span::Outcome;
use crate::timeline::threads::{ThreadId, Wait};
use crate::trace::Nanos;

/// An exit or a message, which init then acted on.
#[derive(Clone, Copy)]
struct Act {
    thread: ThreadId,
    time: Nanos,
    is_guess: bool,
}

impl Act {
    fn certain((thread, time): (ThreadId, Nanos)) -> Self {
        Self { thread, time, is_guess: false }
    }
}

fn waking(wait: Wait) -> Option<(ThreadId, Nanos)> {
    Some((wait.cause.waker()?, wait.woken))
}

impl Walk<'_> {
    pub(super) fn within_job(&mut self, id: JobId) {
        let (job, unit) = (&self.timeline.jobs[id], self.timeline.jobs.unit_of(id));
        let is_outstanding = !job.has_ended() && self.time >= job.end.min(self.timeline.phase_end(self.phase));
        if let Some(holder) = is_outstanding.then(|| holders::of_job(self.timeline, id, self.time)).flatten() {
            self.jump(holder);
            self.here.at = At::Stuck;
            return;
        }
        if let Some((holder, since)) = time_outs::overdue(self.timeline, &self.kills, id, self.time) {
            return self.wait_for_job(id, holder, since, JobWait::TimeOut);
        }
        let exit = self.last_exit(id);
        let since = exit.map_or(job.start, |exit| exit.time.max(job.start));
        if self.follow_restart(id, since) || self.follow_device(id) {
            return;
        }

        let was_idle = self.was_idle_since(since);
        let said_ready = || self.last_message(unit, since).filter(|_| job.action != Action::Stop && job.has_ended());
        // The kernel tells init when a cgroup has become empty, which may take a while.
        let waker = self.idle_waits(since).next().and_then(waking);
        let is_from_kernel = waker.is_some_and(|(waker, _)| self.timeline.threads[waker].is_kernel);
        match exit.filter(|_| !was_idle).or_else(said_ready).or(exit.filter(|_| is_from_kernel)) {
            Some(Act { thread, time, is_guess }) => {
                if job.action == Action::Stop && self.role() != Some(Role::Stop) {
                    self.detour(Role::Stop, job.start, self.here);
                }
                let is_guess = self.here.is_guess || is_guess;
                self.through_init(time, Position { at: At::Thread, thread, is_guess, ..self.here });
            }
            None if was_idle || !job.has_ended() => self.wait_for_job(id, None, since, JobWait::Unit),
            None => self.through_init(since, self.here),
        }
    }

    fn wait_for_job(&mut self, id: JobId, holder: Option<ThreadId>, since: Nanos, wait: JobWait) {
        self.jumps += 1;
        self.emit_for(holder, since, Activity::Job(id, wait));
    }

    /// Accounts for the time back through a pause before a restart, if one has ended after `since`.
    fn follow_restart(&mut self, id: JobId, since: Nanos) -> bool {
        let Unit { restarts, failures, .. } = self.timeline.jobs.unit_of(id);
        match restarts[..restarts.partition_point(|&time| time <= self.time)].last().filter(|&&time| time > since) {
            Some(&restart) if restart < self.time => self.through_init(restart, self.here),
            Some(_) => {
                let failure = failures[..failures.partition_point(|failure| failure.0 < self.time)].last();
                self.wait_for_job(id, None, failure.map_or(since, |failure| failure.0.max(since)), JobWait::Restart);
            }
            None => return false,
        }
        true
    }

    /// A device has no process, but one of udev's announced it. From there on it is a guess, since udev serves many.
    pub(super) fn follow_device(&mut self, id: JobId) -> bool {
        let jobs = &self.timeline.jobs;
        let was_found = jobs.unit_of(id).is_device() && jobs[id].outcome == Outcome::Done && self.time >= jobs[id].end;
        let udev = was_found.then(|| jobs.named(DEVICE_MANAGER)).flatten();
        let Some(Act { thread, time, .. }) =
            udev.and_then(|udev| self.last_message(udev, jobs.beginning_at(self.time)))
        else {
            return false;
        };
        let owner = if self.detours.is_empty() { jobs[id].span } else { self.here.owner };
        self.through_init(
            time,
            Position { at: At::Thread, thread, owner, keeps_owner: owner.is_some(), is_guess: true },
        );
        true
    }

    /// The end of a start's last command if that has ended, or that of the last process of a stop to have ended.
    fn last_exit(&self, id: JobId) -> Option<Act> {
        let (jobs, threads) = (&self.timeline.jobs, &self.timeline.threads);
        let (job, unit) = (&jobs[id], jobs.unit_of(id));
        let ended = |&process: &ThreadId| {
            Some((threads[process].exit?.time, process)).filter(|exit| (job.start + 1..self.time).contains(&exit.0))
        };
        let (exit, process) = if job.action == Action::Stop {
            let is_awaited =
                |&&thread: &&ThreadId| threads.is_child_of_init(thread) || self.kills.stop(thread).is_some();
            unit.threads.iter().filter(is_awaited).filter_map(ended).max()?
        } else {
            ended(unit.commands[..unit.commands.partition_point(|&command| threads[command].born < self.time)].last()?)?
        };
        // Its exit is recorded before it frees its memory and its files, and tells init.
        let mut wakings = self.idle_waits(exit).filter_map(waking);
        let told = wakings.find(|&(waker, time)| threads[waker].leader == threads[process].leader && time <= self.time);
        Some(Act::certain(
            told.unwrap_or_else(|| (process, self.timeline.sleepers.last_awake(threads, process, self.time))),
        ))
    }

    /// The last time after `since` that one of `unit`'s threads told init something.
    fn last_message(&self, unit: &Unit, since: Nanos) -> Option<Act> {
        let (threads, sleepers) = (&self.timeline.threads, &self.timeline.sleepers);
        let is_last_word = |&(waker, woken): &(ThreadId, Nanos)| {
            let mut later = threads.waits_before(waker, self.time).iter().rev().take_while(|wait| wait.start >= woken);
            let went_on = |wait: &Wait| wait.is_idle() && wait.woken <= self.time && wait.cause.waker() != self.init;
            woken <= self.time && unit.threads.contains(&waker) && !later.any(went_on)
        };
        if let Some(waking) = self.idle_waits(since).next().and_then(waking).filter(is_last_word) {
            return Some(Act::certain(waking));
        }

        // Init was awake already, so the message left no record.
        let born = unit.threads.iter().copied().take_while(|&thread| threads[thread].born < self.time);
        let awake = born.map(|thread| (sleepers.last_awake(threads, thread, self.time), thread));
        let awake = awake.filter(|&(time, _)| time > since);
        let (time, thread) = awake.clone().max_by_key(|&(time, thread)| (time, threads[thread].leader == thread))?;
        let mut rivals = awake.filter(|rival| rival.0 == time);
        Some(Act { thread, time, is_guess: rivals.any(|(_, rival)| !threads.are_in_line(rival, thread)) })
    }
}
