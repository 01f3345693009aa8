//! The spans of units: one for each job, or for a unit without any, from its first process to its last.

use super::jobs::{Action, JobId, Unit};
use super::model::Timeline;
use super::span::{Detail, End, Outcome, Span, SpanId, UnitTrouble};
use super::threads::{Name, ThreadId};
use crate::trace::{Kind, Nanos, Phase};
use rustc_hash::FxHashMap;

impl Timeline {
    pub(super) fn add_units(&mut self) {
        let first_unit = self.spans.len();
        for unit in 0..self.jobs.units.len() {
            for phase in [Phase::Boot, Phase::Shutdown] {
                self.add_jobs_of(unit, phase);
            }
        }
        let first_without_job = self.spans.len();
        self.add_units_without_jobs(first_unit);
        let mut spans: Vec<_> = (first_unit..self.spans.len()).collect();
        spans.sort_by_key(|&id| (self.spans[id].phase, self.spans[id].end));
        for id in spans {
            let unit = self.jobs.unit_id(&self.spans[id].name);
            self.jobs.units[unit].spans.push(id);
        }
        self.note_queueing(first_unit, first_without_job);
    }

    fn add_jobs_of(&mut self, unit: usize, phase: Phase) {
        let own = &self.jobs.units[unit];
        let jobs: Vec<_> = own.jobs.iter().copied().filter(|&job| self.jobs[job].phase == phase).collect();
        let (name, mut trouble) = (own.name.clone(), self.trouble(own, &jobs));
        let has_programs = !own.threads.is_empty();
        for id in jobs {
            let job = &self.jobs[id];
            let trouble = trouble.take_if(|trouble| trouble.0 == id).map(|trouble| Detail::Troubled(trouble.1));
            let starts_programs = has_programs && job.action == Action::Start && job.outcome == Outcome::Done;
            if job.end == job.start && trouble.is_none() && !starts_programs {
                continue;
            }
            let is_stop_in_boot = phase == Phase::Boot && job.action == Action::Stop;
            let end = if job.has_ended() { job.end } else { job.end.min(self.phase_end(phase)) };
            self.spans.push(Span {
                unit: Some(name.clone()),
                ending: if job.has_ended() { End::Finished } else { End::Unfinished },
                detail: trouble.or(is_stop_in_boot.then_some(Detail::Stopping)).map(Into::into),
                is_job: true,
                ..Span::new(Kind::Unit, name.clone(), phase, job.start, end)
            });
            self.jobs.all[id].span = Some(self.spans.len() - 1);
        }
    }

    /// What went wrong in a unit's `jobs` of one phase or after them, and the last job that it bears on.
    fn trouble(&self, unit: &Unit, jobs: &[JobId]) -> Option<(JobId, UnitTrouble)> {
        let (first, last) = (&self.jobs[*jobs.first()?], &self.jobs[*jobs.last()?]);
        let times = first.start..=last.end.max(self.phase_end(last.phase));
        let failures: Vec<_> = unit.failures.iter().filter(|failure| times.contains(&failure.0)).collect();
        let went_wrong = |job: JobId| match self.jobs[job].outcome {
            Outcome::Failed | Outcome::TimedOut | Outcome::Dependency => true,
            _ => failures.last().is_some_and(|failure| self.jobs[job].start <= failure.0),
        };
        let job = jobs.iter().copied().rfind(|&job| went_wrong(job))?;
        let pause_before = |&restart: &Nanos| {
            Some(restart - failures[..failures.partition_point(|failure| failure.0 <= restart)].last()?.0)
        };
        let mut pauses: Vec<_> =
            unit.restarts.iter().filter(|time| times.contains(time)).filter_map(pause_before).collect();
        pauses.sort_unstable();
        let trouble = UnitTrouble {
            outcome: self.jobs[job].outcome,
            failures: failures.len(),
            how: failures.last().map(|failure| failure.1.clone()),
            pause: pauses.get(pauses.len() / 2).copied(),
        };
        Some((job, trouble))
    }

    fn add_units_without_jobs(&mut self, first_unit: SpanId) {
        let with_jobs = self.jobs.all.iter().map(|job| ((job.phase, self.jobs.units[job.unit].name.clone()), None));
        let mut units: FxHashMap<(Phase, Name), Option<SpanId>> = with_jobs.collect();
        for id in 0..first_unit {
            let Span { kind, phase, start, end, ending, thread, ref unit, .. } = self.spans[id];
            let Some(unit) = unit.clone().filter(|_| matches!(kind, Kind::Process | Kind::Stop)) else {
                continue;
            };
            // A service that is still up may go on forking until its turn to stop comes.
            let by_init =
                |thread: ThreadId| self.threads[thread].parent.is_none_or(|parent| self.threads[parent].tid == 1);
            if phase == Phase::Shutdown && kind == Kind::Process && !thread.is_none_or(by_init) {
                continue;
            }
            let id = *units.entry((phase, unit.clone())).or_insert_with(|| {
                self.spans.push(Span { unit: Some(unit.clone()), ..Span::new(Kind::Unit, unit, phase, start, end) });
                Some(self.spans.len() - 1)
            });
            if let Some(span) = id.map(|id| &mut self.spans[id]) {
                (span.start, span.end) = (span.start.min(start), span.end.max(end));
                if ending != End::Finished {
                    span.ending = ending;
                }
            }
        }
    }

    /// Notes what each unit waited for before it could stop. Without its job, that is taken to be the last to end.
    fn note_queueing(&mut self, first_unit: SpanId, first_without_job: SpanId) {
        let Some(shutdown) = self.shutdown else {
            return;
        };
        let units = (first_unit..self.spans.len()).filter(|&id| self.spans[id].phase == Phase::Shutdown);
        let mut ends: Vec<_> = units.map(|id| (self.spans[id].end, id)).collect();
        ends.sort_unstable();
        let job_of: FxHashMap<_, _> =
            self.jobs.all.iter().enumerate().filter_map(|(id, job)| Some((job.span?, id))).collect();
        for &(_, id) in &ends {
            let start = self.spans[id].start;
            let behind = if id < first_without_job {
                let blocker = self.jobs.blocker(job_of[&id]).and_then(|blocker| self.jobs.slow_source(blocker));
                blocker.map(|blocker| self.jobs.unit_of(blocker).name.clone())
            } else {
                let before = ends[..ends.partition_point(|&(end, _)| end < start)].last();
                before.map(|&(_, other)| self.spans[other].name.clone())
            };
            let queued = start.saturating_sub(shutdown.start);
            let detail = behind.clone().map(|behind| Detail::Queued { length: queued, behind }.into());
            self.spans[id].detail = self.spans[id].detail.take().or(detail);
            self.queueing.insert(id, (queued, behind));
        }
    }

    /// The span of `unit` that something of `phase` which began at `time` belongs to.
    pub fn unit_span(&self, unit: &str, phase: Phase, time: Nanos) -> Option<SpanId> {
        let spans = &self.jobs.named(unit)?.spans;
        let ended = spans.partition_point(|&id| (self.spans[id].phase, self.spans[id].end) < (phase, time));
        let around = spans.get(ended).into_iter().chain(spans[..ended].last());
        around.copied().find(|&id| self.spans[id].phase == phase)
    }
}
