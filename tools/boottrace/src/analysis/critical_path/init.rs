//! Crosses a service manager, which serves so many that who woke it says little.
//!
//! From a job's start, the walk goes to the last job that it was ordered after. Where no job says why init acted,
//! its waker or the latest job to end is a guess. `job.rs` has the steps within a job.

use super::segment::Activity;
use super::walk::{At, Position, Role, Walk};
use crate::timeline::jobs::JobId;
use crate::timeline::threads::{ThreadId, Wait};
use crate::trace::{MILLISECOND, Nanos};

/// Init runs a job as soon as it can. If it was idle for so long, the job was waiting for something else.
const IDLE_MIN: Nanos = 50 * MILLISECOND;

impl<'a> Walk<'a> {
    /// Goes to the thread that forked or signalled this one.
    pub(super) fn go_to_starter(&mut self, starter: ThreadId) {
        let jobs = &self.timeline.jobs;
        let unit = self.timeline.threads.unit(self.here.thread).filter(|_| Some(starter) == self.init);
        let job = unit.and_then(|unit| jobs.current(jobs.named(&unit)?, self.time));
        self.jump(starter);
        if let Some(job) = job.filter(|&job| jobs[job].phase == self.phase) {
            self.here.at = At::Job(job);
        }
    }

    /// Init's waits for something to do that were in progress after `since`, latest first.
    pub(super) fn idle_waits(&self, since: Nanos) -> impl Iterator<Item = Wait> + use<'a> {
        let threads = &self.timeline.threads;
        let waits = self.init.map_or(&[][..], |init| threads.waits_before(init, self.time));
        // It waits for its generators too, which are in no unit.
        let is_own_work =
            |waker| !threads[waker].is_kernel && threads.unit(waker).is_none() && threads.is_child_of_init(waker);
        let waits = waits.iter().rev().copied().take_while(move |wait| wait.woken > since);
        waits.filter(move |wait| wait.is_idle() && !wait.cause.waker().is_some_and(is_own_work))
    }

    pub(super) fn was_idle_since(&self, since: Nanos) -> bool {
        let mut total = 0;
        self.idle_waits(since).any(|wait| {
            total += wait.woken.min(self.time).saturating_sub(wait.start.max(since));
            total >= IDLE_MIN
        })
    }

    /// Accounts for init's own time back to `time`, and goes on from `then`.
    pub(super) fn through_init(&mut self, time: Nanos, then: Position<'a>) {
        self.detour(Role::Init, time, then);
        (self.here.at, self.here.is_guess, self.jumps) =
            (At::Thread, self.here.is_guess && then.is_guess, self.jumps + 1);
    }

    pub(super) fn step_in_job(&mut self, id: JobId) {
        self.here.thread = self.init.unwrap_or(self.here.thread);
        let is_on_detour = self.detours.iter().any(|detour| !matches!(detour.role, Role::Idle | Role::Stop));
        if !is_on_detour {
            self.here.keeps_owner = false;
            self.take_owner_of_job(id);
            self.chain.extend((self.chain.last() != Some(&id)).then_some(id));
        }
        if self.time > self.timeline.jobs[id].start {
            return self.within_job(id);
        }
        if !is_on_detour {
            self.here.owner = None;
        }
        if !self.follow_device(id) {
            self.before_job(id);
        }
    }

    fn before_job(&mut self, id: JobId) {
        let jobs = &self.timeline.jobs;
        let blocker = jobs.blocker(id);
        let ready = blocker.map_or(jobs.beginning_at(self.time), |blocker| jobs[blocker].end).min(self.time);
        // A unit whose order is not known may be what it waited for.
        let mut since =
            (jobs.ended_by(ready).end..jobs.ended_by(self.time).end.min(id)).map(|other| jobs.unit_of(other));
        let is_prompt = blocker.is_some() && self.time < ready + IDLE_MIN;
        let is_explained =
            is_prompt || (!self.was_idle_since(ready) && since.all(|unit| unit.has_order || unit.is_device()));
        match blocker.filter(|_| is_explained) {
            Some(blocker) => {
                let is_guess = self.here.is_guess && !self.detours.is_empty();
                self.through_init(ready, Position { at: At::Job(blocker), is_guess, ..self.here });
            }
            None if is_explained && ready > 0 => {
                self.through_init(ready, Position { at: At::Thread, is_guess: false, ..self.here });
            }
            None => {
                (self.here.at, self.jumps) = (At::Thread, self.jumps + 1);
                // It is not its own cause.
                self.emit(self.time.saturating_sub(1), Activity::Ran);
            }
        }
    }

    /// For init with no job in hand: moves to what ended just now, or else says when something last did.
    pub(super) fn leave_init(&mut self) -> Option<Nanos> {
        if self.time <= self.managed_from || self.role() == Some(Role::Init) {
            return Some(0);
        }
        let (jobs, threads) = (&self.timeline.jobs, &self.timeline.threads);
        let job =
            jobs.ended_by(self.time).next_back().filter(|&job| jobs[job].phase == self.phase && jobs[job].has_ended());
        let exit = self.exits[..self.exits.partition_point(|exit| exit.0 <= self.time)].last().copied();
        let latest = job.map(|job| jobs[job].end).max(exit.map(|exit| exit.0)).unwrap_or(0);
        if latest < self.time {
            return Some(latest);
        }
        let has_other_reason = match self.role() {
            // It answers at once, unless the request is for a job.
            Some(Role::Request(_)) => !self.was_idle_since(self.floor()),
            _ => {
                let waker = self.idle_waits(0).next().and_then(|wait| wait.cause.waker());
                job.is_none_or(|job| jobs[job].end < latest) && waker.is_some_and(|waker| self.is_command(waker))
            }
        };
        match (job.filter(|&job| jobs[job].end == latest), exit) {
            _ if has_other_reason => return Some(self.previous_end()),
            (Some(job), _) => (self.here.at, self.jumps) = (At::Job(job), self.jumps + 1),
            (None, Some((_, child))) if threads.is_known(child) => self.jump(child),
            _ => return Some(self.previous_end()),
        }
        self.here.is_guess = true;
        None
    }

    /// When a job or a command last ended before now.
    fn previous_end(&self) -> Nanos {
        let (jobs, before) = (&self.timeline.jobs, self.time - 1);
        let exit = self.exits[..self.exits.partition_point(|exit| exit.0 <= before)].last();
        jobs.ended_by(before).next_back().map(|job| jobs[job].end).max(exit.map(|exit| exit.0)).unwrap_or(0)
    }

    /// Whether a thread's process is one that init started, and is stopping or has not been up for long.
    fn is_command(&self, thread: ThreadId) -> bool {
        let threads = &self.timeline.threads;
        let process = threads[thread].leader;
        let is_of_phase = threads.is_child_of_init(process) && threads[process].forked_in == Some(self.phase);
        is_of_phase || self.kills.signalled(process).is_some_and(|time| time <= self.time)
    }

    /// Whether the phase has jobs, and none of them is `unit`'s now.
    fn is_between_jobs(&self, unit: &str) -> bool {
        let jobs = &self.timeline.jobs;
        let current = jobs.named(unit).and_then(|unit| jobs.current(unit, self.time));
        self.has_jobs && current.is_none_or(|job| jobs[job].start > self.time)
    }

    /// `start` is as far back as init's wait is to be followed.
    pub(super) fn follow_inits_waker(&mut self, waker: ThreadId, wait: Wait, start: Nanos) {
        let threads = &self.timeline.threads;
        let (unit, owner) = (threads.unit(waker), self.here.owner.map(|span| &self.timeline.spans[span].name));
        match self.role() {
            Some(Role::Init | Role::Request(_)) if unit.is_some() && unit.as_ref() != owner => {
                return self.emit(start, Activity::Waited(wait.cause));
            }
            Some(Role::Init) => self.detour(Role::Lent, start, self.here),
            Some(_) => {}
            // It may be any client, from which no way leads back to the jobs.
            None if unit.as_deref().is_some_and(|unit| self.is_between_jobs(unit)) => {
                self.detour(Role::Lent, start, self.here);
                self.here.is_guess = true;
            }
            None => {
                let has_ended = threads[threads[waker].leader].exit.is_some_and(|exit| exit.time <= self.time);
                let is_plain = unit.is_none() || (has_ended && !self.has_jobs);
                (self.here.is_guess, self.here.keeps_owner) = (!(is_plain && self.is_command(waker)), false);
            }
        }
        self.jump(waker);
    }
}
