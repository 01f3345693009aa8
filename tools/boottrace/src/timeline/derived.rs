//! The spans that follow from others: phases, processes and deferred probes.

use super::model::Timeline;
use super::span::{Detail, EPROBE_DEFER, End, Outcome, Part, Span, SpanId};
use super::threads::{KERNEL_INIT, Name, ThreadId};
use crate::trace::text::base_name;
use crate::trace::{Covers, EventKind, Kind, MILLISECOND, Nanos, Phase, Record, SECOND, Trace};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// What PID 1 runs on its way from the initramfs to the real init.
const ROOT_SWITCHERS: [&str; 8] =
    ["run-init", "switch_root", "busybox", "sh", "chroot", "env", "exe", "systemd-shutdown"];

impl Timeline {
    pub(super) fn add_phases(&mut self, trace: &Trace) {
        if let Some(boot) = self.boot.filter(|_| self.identity.covers != Some(Covers::Nothing)) {
            let execs: Vec<_> = trace
                .of_kind(EventKind::InitExec)
                .filter(|event| event.time <= boot.end)
                .filter_map(|event| match event.record() {
                    Record::InitExec(exec) => Some((event.time, exec.path)),
                    _ => None,
                })
                .collect();
            let is_seen = |time| self.threads.saw_kernel_start() || self.loaded.is_none_or(|loaded| time < loaded);
            let first = execs.first().filter(|first| is_seen(first.0));
            let real = execs.iter().find(|(_, path)| path != "/init" && !ROOT_SWITCHERS.contains(&base_name(path)));
            let starts = match (first, real) {
                (Some(first), Some(real)) if first.0 == real.0 => {
                    vec![(Part::Kernel, boot.start), (Part::Userspace, real.0)]
                }
                (Some(first), Some(real)) => {
                    vec![(Part::Kernel, boot.start), (Part::Initramfs, first.0), (Part::Userspace, real.0)]
                }
                (Some(first), None) => vec![(Part::Kernel, boot.start), (Part::Initramfs, first.0)],
                (None, Some(real)) => vec![(Part::KernelAndInitramfs, boot.start), (Part::Userspace, real.0)],
                (None, None) => Vec::new(),
            };
            self.spans.push(Span::of_part(Part::Boot, boot.start, boot.end, boot.ending()));
            let ends = starts.iter().skip(1).map(|next| next.1).chain([boot.end]);
            for (&(part, start), end) in starts.iter().zip(ends).filter(|(part, end)| part.1 < *end) {
                let ending = if end == boot.end { boot.ending() } else { End::Finished };
                self.spans.push(Span::of_part(part, start, end, ending));
            }
        }
        if let Some(window) = self.shutdown {
            self.spans.push(Span::of_part(Part::Shutdown, window.start, window.end, window.ending()));
        }
    }

    /// One span for each program that a process ran.
    pub(super) fn add_processes(&mut self) {
        let mut daemons = vec![false; self.threads.all.len()];
        for (id, thread) in self.threads.all.iter().enumerate() {
            let phase = thread.forked_in.unwrap_or(Phase::Boot);
            let horizon = self.phase_end(phase);
            let exit = thread.exit.filter(|exit| exit.time <= horizon);
            let parent = thread.parent.map(|parent| self.threads[parent].leader);
            let orphaned = parent
                .and_then(|parent| self.threads[parent].exit)
                .zip(exit)
                .is_some_and(|(parent, own)| parent.time + 10 * MILLISECOND < own.time);
            let is_worker = parent.is_some_and(|parent| daemons[parent] && self.threads[parent].forked_in.is_some())
                && !thread.programs.iter().any(|program| program.executed);
            let in_job = exit.is_none() && self.is_held_by_job(id, phase);
            daemons[id] = thread.forked_in.is_none() || (exit.is_none() && !in_job) || orphaned || is_worker;
            let began = thread.born.max(thread.programs.first().map_or(Nanos::MAX, |first| first.since));
            if thread.leader != id || began > horizon || (thread.is_kernel && daemons[id]) {
                continue;
            }

            let programs = &thread.programs[..thread.programs.partition_point(|program| program.since <= horizon)];
            for (index, program) in programs.iter().enumerate() {
                let next = programs.get(index + 1).map(|next| next.since);
                let start = if index == 0 && thread.tid != 1 { thread.born } else { program.since };
                let kind =
                    if thread.is_kernel || &*program.name == KERNEL_INIT { Kind::Kthread } else { Kind::Process };
                let end = next.or(exit.map(|exit| exit.time)).unwrap_or(horizon);
                let mut span = Span::new(kind, self.threads.title(id, program.since), phase, start, end);
                (span.thread, span.unit) = (Some(id), thread.unit.clone());
                // In a final shutdown nothing is meant to keep running.
                if thread.tid == 1 || (next.is_none() && daemons[id] && (phase == Phase::Boot || self.soft_reboot)) {
                    span.ending = End::Daemon;
                } else if next.is_none() && exit.is_none() {
                    span.ending = End::Unfinished;
                }
                span.detail =
                    match exit.filter(|_| next.is_none()).map(|exit| (exit.status & 0x7f, (exit.status >> 8) & 0xff)) {
                        None | Some((0, 0)) => None,
                        Some((0, status)) => Some(Detail::Exited { status }.into()),
                        Some((signal, _)) => Some(Detail::EndedBy { signal }.into()),
                    };
                self.spans.push(span);
            }
        }
        self.threads.all.iter_mut().zip(daemons).for_each(|(thread, is_daemon)| thread.is_daemon = is_daemon);
    }

    /// Whether a thread's unit has a job that the phase was still waiting for.
    fn is_held_by_job(&self, thread: ThreadId, phase: Phase) -> bool {
        let unit = self.threads[thread].unit.as_ref().filter(|_| self.is_under_way(phase));
        unit.and_then(|unit| self.jobs.open_in(self.jobs.named(unit)?, phase))
            .is_some_and(|job| self.jobs[job].outcome == Outcome::Running)
    }

    /// From a device's first deferral to the probe that was not deferred.
    pub(super) fn add_deferrals(&mut self) {
        let mut waiting: FxHashMap<Name, SpanId> = FxHashMap::default();
        // The module follows probes for a while after the boot.
        let horizon = self.now.min(self.phase_end(Phase::Boot) + 30 * SECOND);
        for id in 0..self.spans.len() {
            if self.spans[id].kind != Kind::Probe {
                continue;
            }
            let probe = self.spans[id].clone();
            if probe.result != EPROBE_DEFER {
                if let Some(deferred) = waiting.remove(&probe.name).map(|id| &mut self.spans[id]) {
                    (deferred.end, deferred.ending) = (probe.start.max(deferred.start), End::Finished);
                }
                continue;
            }
            let deferred = *waiting.entry(probe.name.clone()).or_insert_with(|| {
                self.spans.push(Span {
                    ending: End::Unfinished,
                    ..Span::new(Kind::Deferred, probe.name, Phase::Boot, probe.end, horizon)
                });
                self.spans.len() - 1
            });
            let mut reason = None;
            if let Some(Detail::Reason(given)) = probe.detail.as_deref() {
                (reason, self.spans[deferred].detail) = (Some(given.clone()), probe.detail.clone());
            }
            self.spans[id].detail = Some(Rc::new(Detail::Deferred { reason }));
        }
    }
}
