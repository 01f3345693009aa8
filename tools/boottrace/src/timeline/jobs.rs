//! systemd's units and jobs, and the order between them.

use super::span::{Outcome, SpanId};
use super::threads::{Name, ThreadId};
use crate::trace::text::harmless;
use crate::trace::{Nanos, Phase};
use rustc_hash::FxHashMap;

pub type JobId = usize;
pub type UnitId = usize;

pub const DEVICE_MANAGER: &str = "systemd-udevd.service";

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Action {
    Start,
    Stop,
    Reload,
}

pub struct Job {
    pub unit: UnitId,
    pub action: Action,
    pub phase: Phase,
    /// systemd notes a start once it has forked the first command.
    pub start: Nanos,
    pub end: Nanos,
    pub outcome: Outcome,
    /// One that took no time, ran no program and went well has none.
    pub span: Option<SpanId>,
}

impl Job {
    pub fn has_ended(&self) -> bool {
        !matches!(self.outcome, Outcome::Running | Outcome::Waiting)
    }
}

#[derive(Default)]
pub struct Unit {
    pub name: Name,
    /// In time order, as are the other lists of times and threads.
    pub jobs: Vec<JobId>,
    pub after: Vec<UnitId>,
    pub before: Vec<UnitId>,
    /// Whether systemd was asked for those two.
    pub has_order: bool,
    /// Those that it brings into a boot. It does not start without the second.
    pub wants: Vec<UnitId>,
    pub needs: Vec<UnitId>,
    /// With systemd's word for how.
    pub failures: Vec<(Nanos, Name)>,
    /// When each pause before a restart ended.
    pub restarts: Vec<Nanos>,
    pub threads: Vec<ThreadId>,
    /// The processes that init forked for it.
    pub commands: Vec<ThreadId>,
    pub spans: Vec<SpanId>,
}

impl Unit {
    pub fn is_device(&self) -> bool {
        self.name.ends_with(".device")
    }

    /// The path that a device's name stands for.
    pub fn device_path(&self) -> Option<Name> {
        let escaped = self.name.strip_suffix(".device")?.replace('-', "/");
        let mut parts = escaped.split("\\x");
        let mut path = [b"/", parts.next()?.as_bytes()].concat();
        for part in parts {
            let (digits, rest) = part.split_at_checked(2)?;
            path.push(u8::from_str_radix(digits, 16).ok()?);
            path.extend(rest.bytes());
        }
        Some(harmless(&String::from_utf8_lossy(&path)).into())
    }

    pub fn is_service(&self) -> bool {
        self.name.ends_with(".service")
    }

    pub fn is_target(&self) -> bool {
        self.name.ends_with(".target")
    }
}

/// The units are known from cgroups too, so a trace may have them and no jobs.
#[derive(Default)]
pub struct Jobs {
    /// In the order of their ends.
    pub all: Vec<Job>,
    pub units: Vec<Unit>,
    pub(super) by_name: FxHashMap<Name, UnitId>,
    /// When each systemd was ready to run its first jobs: the initramfs's, the real one, and one after a soft reboot.
    pub beginnings: Vec<Nanos>,
}

impl std::ops::Index<JobId> for Jobs {
    type Output = Job;

    fn index(&self, id: JobId) -> &Job {
        &self.all[id]
    }
}

impl Jobs {
    pub fn id_of(&self, name: &str) -> Option<UnitId> {
        self.by_name.get(name).copied()
    }

    pub fn named(&self, name: &str) -> Option<&Unit> {
        self.id_of(name).map(|id| &self.units[id])
    }

    pub(super) fn unit_id(&mut self, name: &str) -> UnitId {
        self.by_name.get(name).copied().unwrap_or_else(|| {
            let name = Name::from(name);
            self.by_name.insert(name.clone(), self.units.len());
            self.units.push(Unit { name, ..Unit::default() });
            self.units.len() - 1
        })
    }

    pub fn unit_of(&self, job: JobId) -> &Unit {
        &self.units[self[job].unit]
    }

    pub fn has_any_in(&self, phase: Phase) -> bool {
        self.all.iter().any(|job| job.phase == phase)
    }

    /// When the systemd that was running at `time` began.
    pub fn beginning_at(&self, time: Nanos) -> Nanos {
        self.beginnings.iter().rev().copied().find(|&beginning| beginning <= time).unwrap_or(0)
    }

    /// The first job of `unit` that had not ended before `time`.
    pub fn current(&self, unit: &Unit, time: Nanos) -> Option<JobId> {
        unit.jobs.get(unit.jobs.partition_point(|&id| self[id].end < time)).copied()
    }

    /// The job of `unit` that had not ended when `phase` did.
    pub fn open_in(&self, unit: &Unit, phase: Phase) -> Option<JobId> {
        unit.jobs.iter().copied().rfind(|&id| self[id].phase == phase).filter(|&id| !self[id].has_ended())
    }

    /// The job of the same unit before `job`.
    pub fn previous(&self, job: JobId) -> Option<JobId> {
        let own = &self.unit_of(job).jobs;
        own[..own.partition_point(|&id| id < job)].last().copied()
    }

    /// The jobs that had ended by `time`.
    pub fn ended_by(&self, time: Nanos) -> std::ops::Range<JobId> {
        0..self.all.partition_point(|job| job.end <= time)
    }

    /// For each unit that is ordered against `job`'s, the job that `last_of` picks, if that has to end first.
    ///
    /// Starts go in order, stops go in reverse, and either way a stop goes before a start.
    pub fn ordered_before<'a>(
        &'a self,
        job: JobId,
        last_of: impl Fn(&Unit) -> Option<JobId> + 'a,
    ) -> impl Iterator<Item = JobId> + 'a {
        let (unit, stops) = (self.unit_of(job), self[job].action == Action::Stop);
        let neighbours = unit.after.iter().map(|&id| (id, true)).chain(unit.before.iter().map(|&id| (id, false)));
        neighbours.filter_map(move |(other, is_earlier)| {
            let other = last_of(&self.units[other])?;
            let goes_first =
                if self[other].action == Action::Stop { !(stops && is_earlier) } else { !stops && is_earlier };
            goes_first.then_some(other)
        })
    }

    /// The jobs that `job` had to wait for, under the same systemd and in the same phase.
    pub fn awaited(&self, job: JobId) -> impl Iterator<Item = JobId> {
        let Job { start, phase, .. } = self[job];
        let (ended, beginning) = (self.ended_by(start).end.min(job), self.beginning_at(start));
        let last_of = move |unit: &Unit| unit.jobs[..unit.jobs.partition_point(|&id| id < ended)].last().copied();
        let earlier = self.ordered_before(job, last_of).chain(self.previous(job));
        earlier.filter(move |&other| self[other].phase == phase && self[other].end >= beginning)
    }

    /// The last of them to end.
    pub fn blocker(&self, job: JobId) -> Option<JobId> {
        self.awaited(job).max()
    }

    /// `job`, or if that took no time, what it was waiting for.
    pub fn slow_source(&self, job: JobId) -> Option<JobId> {
        std::iter::successors(Some(job), |&job| self.blocker(job)).find(|&job| self[job].end > self[job].start)
    }
}
