//! Makes changes of the things that people name.

use super::change::Change;
use crate::analysis::replay::Removal;
use crate::timeline::jobs::{DEVICE_MANAGER, UnitId};
use crate::timeline::span::{End, Span, SpanId};
use crate::timeline::threads::ThreadId;
use crate::timeline::{Timeline, Window};
use crate::trace::text::base_name;
use crate::trace::{Kind, Nanos, Phase};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

const COLDPLUG: &str = "systemd-udev-trigger.service";

pub struct Changes<'a> {
    pub timeline: &'a Timeline,
    pub phase: Phase,
    pub window: Window,
    children: FxHashMap<ThreadId, Vec<ThreadId>>,
    /// For each unit, those with a job in the boot that want or need it.
    pullers: FxHashMap<UnitId, Vec<UnitId>>,
}

impl<'a> Changes<'a> {
    pub(super) fn new(timeline: &'a Timeline, phase: Phase, window: Window) -> Self {
        let (mut children, mut pullers) = <(FxHashMap<_, Vec<_>>, FxHashMap<_, Vec<_>>)>::default();
        for (id, thread) in timeline.threads.all.iter().enumerate() {
            if let Some(parent) = thread.parent.or((thread.leader != id).then_some(thread.leader)) {
                children.entry(parent).or_default().push(id);
            }
        }
        for (id, unit) in timeline.jobs.units.iter().enumerate().filter(|(_, unit)| !unit.jobs.is_empty()) {
            unit.wants.iter().chain(&unit.needs).for_each(|&pulled| pullers.entry(pulled).or_default().push(id));
        }
        Self { timeline, phase, window, children, pullers }
    }

    pub fn times(&self) -> Range<Nanos> {
        self.window.start..self.window.end
    }

    /// The unit with this name, with or without `.service`, if the phase has anything of it.
    pub fn unit_named(&self, name: &str) -> Option<UnitId> {
        let (jobs, threads) = (&self.timeline.jobs, &self.timeline.threads);
        let by_path = || jobs.units.iter().position(|unit| unit.device_path().is_some_and(|path| &*path == name));
        let id = jobs.id_of(name).or_else(|| jobs.id_of(&format!("{name}.service"))).or_else(by_path)?;
        let is_there = |&thread: &ThreadId| {
            threads[thread].born < self.window.end && threads[thread].end().is_none_or(|end| end > self.window.start)
        };
        let unit = &jobs.units[id];
        let has_job = unit.jobs.iter().any(|&job| jobs[job].phase == self.phase);
        (has_job || unit.threads.iter().any(is_there) || self.unit_spans(id).next().is_some()).then_some(id)
    }

    pub fn pullers(&self, unit: UnitId) -> &[UnitId] {
        self.pullers.get(&unit).map_or(&[], Vec::as_slice)
    }

    /// The units that would not start without `unit`.
    pub fn dependants(&self, unit: UnitId) -> Vec<&str> {
        let pullers = self.pullers(unit).iter().map(|&id| &self.timeline.jobs.units[id]);
        pullers.filter(|puller| puller.needs.contains(&unit)).map(|puller| &*puller.name).collect()
    }

    /// The units that only `unit` brings into the boot, directly or not, after itself.
    pub fn brought_by(&self, unit: UnitId) -> Vec<UnitId> {
        let (units, mut brought) = (&self.timeline.jobs.units, vec![unit]);
        let (mut gone, mut next) = (FxHashSet::from_iter([unit]), 0);
        while let Some(own) = brought.get(next).map(|&id| &units[id]) {
            for &pulled in own.wants.iter().chain(&own.needs).filter(|&&id| !units[id].jobs.is_empty()) {
                // A mount is there for its own reasons, and a device comes by itself.
                let is_pulled = units[pulled].is_service() || units[pulled].is_target();
                if is_pulled && self.pullers(pulled).iter().all(|puller| gone.contains(puller)) && gone.insert(pulled) {
                    brought.push(pulled);
                }
            }
            next += 1;
        }
        brought
    }

    pub fn masking(&self, unit: UnitId) -> Change {
        let absent = |unit| self.instant_unit(unit).and([Removal::Presence(unit)].into_iter().collect());
        self.brought_by(unit).into_iter().map(absent).chain(self.coldplug(unit)).collect()
    }

    /// udev's work on the events that `unit` asked for. They are queued before udev runs, so no wake-up tells of that.
    fn coldplug(&self, unit: UnitId) -> Option<Change> {
        let jobs = &self.timeline.jobs;
        let udev =
            jobs.named(DEVICE_MANAGER).filter(|_| &*jobs.units[unit].name == COLDPLUG && self.phase == Phase::Boot)?;
        let workers = udev.threads.iter().filter(|thread| !udev.commands.contains(thread));
        Some(workers.map(|&thread| Removal::Work(thread, self.times())).collect())
    }

    fn unit_spans(&self, unit: UnitId) -> impl Iterator<Item = SpanId> {
        self.timeline.jobs.units[unit].spans.iter().copied().filter(|&id| self.timeline.spans[id].phase == self.phase)
    }

    pub fn instant_unit(&self, unit: UnitId) -> Change {
        let own = &self.timeline.jobs.units[unit];
        let threads = own.threads.iter().map(|&thread| Removal::Time(thread, self.times()));
        let acts = Removal::Acts { unit, is_device: own.is_device() };
        Change { spans: self.unit_spans(unit).collect(), ..threads.chain([acts]).collect() }
    }

    pub fn instant_span(&self, id: SpanId) -> Change {
        let Timeline { spans, threads, jobs, .. } = self.timeline;
        let Span { kind, start, end, thread, ending, ref name, .. } = spans[id];
        let time = |thread| Removal::Time(thread, start..end);
        let change = match (kind, thread) {
            (Kind::Unit, _) => jobs.id_of(name).map(|unit| self.instant_unit(unit)).unwrap_or_default(),
            (Kind::Phase, _) => (0..threads.all.len()).map(time).collect(),
            (_, None) => Change::default(),
            (_, Some(thread)) if kind.is_operation() => [time(thread)].into_iter().collect(),
            // Its waits are for everything else.
            (_, Some(thread)) if threads[thread].tid == 1 && ending == End::Daemon => {
                [Removal::Work(thread, start..end)].into_iter().collect()
            }
            (_, Some(thread)) => self.family(thread, start..end).into_iter().map(time).chain(self.kill(id)).collect(),
        };
        change.and(Change { spans: vec![id], ..Change::default() })
    }

    /// A process's threads, and those that it started in `times` and that were no daemons.
    fn family(&self, process: ThreadId, times: Range<Nanos>) -> Vec<ThreadId> {
        let (threads, mut family, mut next) = (&self.timeline.threads, vec![process], 0);
        while let Some(&parent) = family.get(next) {
            let is_part = |&child: &ThreadId| {
                let own = &threads[child];
                child > parent && (own.leader != child || (times.contains(&own.born) && !own.is_daemon))
            };
            family.extend(self.children.get(&parent).into_iter().flatten().copied().filter(is_part));
            next += 1;
        }
        family
    }

    /// The time-out that a stop ran into.
    fn kill(&self, span: SpanId) -> Option<Removal> {
        let Timeline { spans, stops, jobs, .. } = self.timeline;
        let stop = &stops[stops.binary_search_by_key(&span, |stop| stop.span).ok()?];
        let killed = stop.killed?;
        let unit = spans[span].unit.as_ref().and_then(|unit| jobs.id_of(unit));
        Some(match unit.filter(|&unit| jobs.current(&jobs.units[unit], killed).is_some()) {
            Some(unit) => Removal::Acts { unit, is_device: false },
            None => Removal::Delays(stop.sender, spans[span].start..killed),
        })
    }

    /// All that goes by `name`, with the kind of the first: a unit, or else spans, programs, drivers and kernel threads.
    pub fn instant(&self, name: &str) -> Option<(Kind, Change)> {
        let threads = &self.timeline.threads;
        let spans_that = |fits: &dyn Fn(&Span) -> bool| {
            let mut spans = self.timeline.spans_in(self.phase).filter(|(_, span)| fits(span)).peekable();
            Some((spans.peek()?.1.kind, spans.map(|(id, _)| self.instant_span(id)).collect()))
        };
        let is_program = |span: &Span| matches!(span.kind, Kind::Process | Kind::Stop) && base_name(&span.name) == name;
        let is_driver = |span: &Span| {
            let is_of_driver = matches!(span.kind, Kind::Probe | Kind::Device | Kind::Initcall);
            is_of_driver && span.owner.as_ref().is_some_and(|owner| owner.replace('-', "_") == name.replace('-', "_"))
        };
        let of_threads = || {
            let named = (0..threads.all.len()).filter(|&id| {
                threads.is_alive(id, self.window.end) && base_name(&threads.program(id, self.window.end)) == name
            });
            let mut named = named.peekable();
            let kind = if threads[*named.peek()?].is_kernel { Kind::Kthread } else { Kind::Process };
            Some((kind, named.map(|thread| Removal::Work(thread, self.times())).collect()))
        };
        let unplaced = || {
            let span = self.timeline.unplaced.iter().find(|span| span.phase == self.phase && &*span.name == name)?;
            Some((span.kind, Change { unplaced: span.length(), ..Change::default() }))
        };
        let unit = self.unit_named(name).map(|unit| (Kind::Unit, self.instant_unit(unit)));
        // A module, its initcall and its probes are one driver.
        let is_it = |span: &Span| &*span.name == name || is_driver(span);
        unit.or_else(|| spans_that(&is_it)).or_else(|| spans_that(&is_program)).or_else(of_threads).or_else(unplaced)
    }
}
