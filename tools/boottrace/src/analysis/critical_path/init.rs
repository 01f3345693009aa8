//! Crosses a service manager, which serves so many that who woke it says little.
//!
//! From a job, the walk goes to the last thing that the job's own processes did, and from its start to the last job
//! that it was ordered after. Where no job says why init acted, its waker or the latest job to end is a guess.

use super::walk::{Activity, At, JobWait, Position, Role, Walk};
use crate::analysis::holders;
use crate::timeline::jobs::{Action, JobId};
use crate::timeline::span::Outcome;
use crate::timeline::threads::{ThreadId, Wait};
use crate::trace::{MILLISECOND, Nanos};

/// Init runs a job as soon as it can. If it was idle for so long, the job was waiting for something else.
const IDLE_MIN: Nanos = 50 * MILLISECOND;
const DEVICE_MANAGER: &str = "systemd-udevd.service";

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
    fn idle_waits(&self, since: Nanos) -> impl Iterator<Item = Wait> + use<'a> {
        let threads = &self.timeline.threads;
        let waits = self.init.map_or(&[][..], |init| threads.waits_before(init, self.time));
        // It waits for its generators too, which are in no unit.
        let is_own_work =
            |waker| !threads[waker].is_kernel && threads.unit(waker).is_none() && threads.is_child_of_init(waker);
        let waits = waits.iter().rev().copied().take_while(move |wait| wait.woken > since);
        waits.filter(move |wait| wait.is_idle() && !wait.cause.waker().is_some_and(is_own_work))
    }

    fn was_idle_since(&self, since: Nanos) -> bool {
        let mut total = 0;
        self.idle_waits(since).any(|wait| {
            total += wait.woken.min(self.time).saturating_sub(wait.start.max(since));
            total >= IDLE_MIN
        })
    }

    /// Accounts for init's own time back to `time`, and goes on from `then`.
    fn through_init(&mut self, time: Nanos, then: Position<'a>) {
        self.detour(Role::Init, time, then);
        (self.here.at, self.here.is_guess, self.jumps) =
            (At::Thread, self.here.is_guess && then.is_guess, self.jumps + 1);
    }

    pub(super) fn step_in_job(&mut self, id: JobId) {
        let job = &self.timeline.jobs[id];
        self.here.thread = self.init.unwrap_or(self.here.thread);
        let is_on_detour = self.detours.iter().any(|detour| !matches!(detour.role, Role::Idle | Role::Stop));
        if !is_on_detour {
            self.here.keeps_owner = false;
            self.take_owner_of_job(id);
            self.chain.extend((self.chain.last() != Some(&id)).then_some(id));
        }
        if self.time > job.start {
            return self.within_job(id);
        }
        if !is_on_detour {
            self.here.owner = None;
        }
        let is_found = job.outcome == Outcome::Done && self.timeline.jobs.unit_of(id).is_device();
        if !(is_found && self.follow_device(id)) {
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

    fn within_job(&mut self, id: JobId) {
        let (jobs, threads) = (&self.timeline.jobs, &self.timeline.threads);
        let (job, unit) = (&jobs[id], jobs.unit_of(id));
        if !job.has_ended() && self.time >= job.end.min(self.timeline.phase_end(self.phase)) {
            if let Some(holder) = holders::of_job(self.timeline, id, self.time) {
                self.jump(holder);
                return self.here.at = At::Stuck;
            }
        }
        if let Some((holder, since)) = self.overdue(id) {
            self.emit_for(holder, since, Activity::Job(id, JobWait::TimeOut));
            return self.jumps += 1;
        }

        let exit = self.last_exit(id);
        let since = exit.map_or(job.start, |exit| exit.1.max(job.start));
        let restart = unit.restarts[..unit.restarts.partition_point(|&time| time <= self.time)].last();
        match restart.copied().filter(|&restart| restart > since) {
            Some(restart) if restart < self.time => return self.through_init(restart, self.here),
            Some(_) => {
                let failure = unit.failures[..unit.failures.partition_point(|failure| failure.0 < self.time)].last();
                return self.emit_for(
                    None,
                    failure.map_or(since, |failure| failure.0.max(since)),
                    Activity::Job(id, JobWait::Restart),
                );
            }
            None => {}
        }
        if unit.is_device() && job.outcome == Outcome::Done && self.follow_device(id) {
            return;
        }
        let has_said_ready =
            || self.last_sign(&unit.threads, since).filter(|_| job.action != Action::Stop && job.has_ended());
        let exit = exit.map(|(thread, time)| (thread, time, false));
        let last_act = match exit {
            Some(_) if !self.was_idle_since(since) => exit,
            _ => has_said_ready().or(exit.filter(|_| {
                self.idle_waits(since)
                    .next()
                    .is_some_and(|wait| wait.cause.waker().is_some_and(|waker| threads[waker].is_kernel))
            })),
        };
        match last_act {
            Some((thread, time, is_guess)) => {
                if job.action == Action::Stop && self.role() != Some(Role::Stop) {
                    self.detour(Role::Stop, job.start, self.here);
                }
                let is_guess = self.here.is_guess || is_guess;
                self.through_init(time, Position { at: At::Thread, thread, is_guess, ..self.here });
            }
            None if self.was_idle_since(since) || !job.has_ended() => {
                self.emit_for(None, since, Activity::Job(id, JobWait::Unit));
                self.jumps += 1;
            }
            None => self.through_init(since, self.here),
        }
    }

    /// The last command of a start if it has ended, or the last process of a stop to have ended, and when it had.
    fn last_exit(&self, id: JobId) -> Option<(ThreadId, Nanos)> {
        let (jobs, threads) = (&self.timeline.jobs, &self.timeline.threads);
        let (job, unit) = (&jobs[id], jobs.unit_of(id));
        let ended =
            |&process: &ThreadId| Some((threads[process].exit?.time, process)).filter(|exit| exit.0 < self.time);
        let (exit, process) = if job.action == Action::Stop {
            let is_awaited =
                |&&thread: &&ThreadId| threads.is_child_of_init(thread) || self.kills.stop(thread).is_some();
            unit.threads.iter().filter(is_awaited).filter_map(ended).max().filter(|exit| exit.0 > job.start)?
        } else {
            let forked = &unit.commands[..unit.commands.partition_point(|&command| threads[command].born < self.time)];
            ended(forked.last()?).filter(|exit| exit.0 > job.start)?
        };
        // Its exit is recorded before it frees its memory and its files, and tells init.
        let is_by_it =
            |wait: &Wait| wait.cause.waker().is_some_and(|waker| threads[waker].leader == threads[process].leader);
        let told = self.idle_waits(exit).find(|wait| is_by_it(wait) && wait.woken <= self.time);
        let last_seen = || (process, self.timeline.sleepers.last_awake(threads, process, self.time));
        Some(told.and_then(|wait| Some((wait.cause.waker()?, wait.woken))).unwrap_or_else(last_seen))
    }

    /// The one of `candidates` that told init something after `since`, when it did, and whether that is a guess.
    fn last_sign(&self, candidates: &[ThreadId], since: Nanos) -> Option<(ThreadId, Nanos, bool)> {
        let (threads, sleepers) = (&self.timeline.threads, &self.timeline.sleepers);
        let is_last_word = |&(waker, woken): &(ThreadId, Nanos)| {
            let later = threads.waits_before(waker, self.time).iter().rev().take_while(|wait| wait.start >= woken);
            candidates.contains(&waker)
                && !later
                    .clone()
                    .any(|wait| wait.is_idle() && wait.woken <= self.time && wait.cause.waker() != self.init)
        };
        let woke = self.idle_waits(since).next().and_then(|wait| Some((wait.cause.waker()?, wait.woken)));
        if let Some((waker, woken)) = woke.filter(|woke| woke.1 <= self.time && is_last_word(woke)) {
            return Some((waker, woken, false));
        }
        // Init was awake already, so the message left no record.
        let born = candidates.iter().copied().take_while(|&thread| threads[thread].born < self.time);
        let awake = born
            .map(|thread| (sleepers.last_awake(threads, thread, self.time), threads[thread].leader == thread, thread));
        let mut awake: Vec<_> = awake.filter(|awake| awake.0 > since).collect();
        awake.sort_unstable();
        let (time, _, thread) = awake.pop()?;
        let is_in_line = |elder: ThreadId, other: ThreadId| {
            std::iter::once(threads[other].leader).chain(threads.ancestors(other)).any(|id| id == threads[elder].leader)
        };
        let has_rival =
            awake.iter().any(|rival| rival.0 == time && !is_in_line(rival.2, thread) && !is_in_line(thread, rival.2));
        Some((thread, time, has_rival))
    }

    /// A device has no process, but one of udev's announced it. From there on it is a guess, since udev serves many.
    fn follow_device(&mut self, id: JobId) -> bool {
        let jobs = &self.timeline.jobs;
        let udev = jobs.named(DEVICE_MANAGER).filter(|_| self.time >= jobs[id].end);
        let Some((thread, time, _)) = udev.and_then(|udev| self.last_sign(&udev.threads, jobs.beginning_at(self.time)))
        else {
            return false;
        };
        let owner = if self.detours.is_empty() { jobs[id].span } else { self.here.owner };
        let then = Position { at: At::Thread, thread, owner, keeps_owner: owner.is_some(), is_guess: true };
        self.through_init(time, then);
        true
    }

    /// If systemd gave up on a job at about this time: the thread that was holding it, and since when.
    fn overdue(&self, id: JobId) -> Option<(Option<ThreadId>, Nanos)> {
        let (jobs, threads) = (&self.timeline.jobs, &self.timeline.threads);
        let (job, unit) = (&jobs[id], jobs.unit_of(id));
        if job.outcome != Outcome::TimedOut {
            return None;
        }
        let since = jobs.previous(id).map_or(0, |previous| jobs[previous].end);
        let is_command = |process: ThreadId| {
            threads[process].born >= since
                && threads[process].forked_in == Some(self.phase)
                && threads.is_child_of_init(process)
        };
        let held =
            unit.threads.iter().copied().filter(|&thread| threads[thread].leader == thread).filter_map(|process| {
                let signalled = self.kills.signalled(process);
                let from = Some(threads[process].born).filter(|_| is_command(process)).or(signalled)?;
                // One that outlived a signal has its own account of that.
                let until = signalled.filter(|&time| time > from).or(threads[process].exit.map(|exit| exit.time));
                Some((until.unwrap_or(job.end).min(job.end).saturating_sub(from), process, from, until))
            });
        let Some((_, process, from, until)) = held.max_by_key(|held| (held.0 / IDLE_MIN, !held.1)) else {
            return Some((None, job.start));
        };
        let was_killed = self.kills.signalled(process) == Some(from) && until.is_some();
        let went_on = until.is_some_and(|until| {
            let is_later = |time: Nanos| time > until + IDLE_MIN && time < self.time;
            let later_signal = self.kills.signalled(process) == Some(until)
                && threads[process].exit.is_some_and(|exit| is_later(exit.time));
            later_signal
                || unit
                    .commands
                    .iter()
                    .any(|&command| threads[command].born > until && threads[command].born < self.time)
        });
        // Its children may have died just before it did.
        let when = until.unwrap_or(self.time).min(self.time).saturating_sub(10 * IDLE_MIN).max(from + 1);
        (from < self.time && !was_killed && !went_on).then(|| (Some(holders::leaf(self.timeline, process, when)), from))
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
