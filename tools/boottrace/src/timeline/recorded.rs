//! The spans that the trace holds as records, or as pairs of them.

use super::model::{Marker, Stall, StallHolder, Stop, Timeline, TopicWait};
use super::silences;
use super::sleepers::On;
use super::span::{Detail, EPROBE_DEFER, End, Span, Stopping};
use super::threads::{Program, ThreadId, unit_of};
use crate::trace::record::{self, Edge, Text};
use crate::trace::{Event, EventKind, Kind, MILLISECOND, Nanos, Phase, Record, SECOND, Trace};
use rustc_hash::FxHashMap;
use std::num::NonZeroU64;

/// A process that is still there so long after a SIGKILL was not ended by it.
const DEATH_MAX: Nanos = 2 * SECOND;

/// What has begun and waits for its other half.
#[derive(Default)]
struct Pending {
    /// Spans by their kind and name, and the process or thread that began them.
    begun: FxHashMap<(Kind, String, u32), Vec<Span>>,
    /// The processes with a marker span of each name.
    markers: FxHashMap<String, Vec<u32>>,
    awaiting: FxHashMap<(u32, String), Nanos>,
    releases: FxHashMap<String, (Nanos, ThreadId)>,
    /// Each thread's latest probe and unmount.
    probes: FxHashMap<u32, usize>,
    unmounts: FxHashMap<u32, usize>,
}

impl Timeline {
    pub(super) fn add_recorded(&mut self, trace: &Trace) {
        let mount_points = mount_points(trace);
        let mut pending = Pending::default();
        // Most events are the threads', and reading them again would double the cost.
        let is_a_threads = |kind| {
            matches!(
                kind,
                EventKind::Wait
                    | EventKind::Work
                    | EventKind::Fork
                    | EventKind::Exec
                    | EventKind::Cgroup
                    | EventKind::Exit
                    | EventKind::Asleep
            )
        };
        for event in trace.of_kinds(|kind| !is_a_threads(kind) && !kind.is_from_systemd() && !kind.is_load()) {
            let Event { time, tid, .. } = event;
            match event.record() {
                Record::Marker(marker) => self.add_marker(event, Kind::Marker, marker, &mut pending),
                Record::Stage(stage) => self.add_marker(event, Kind::Stage, stage, &mut pending),
                Record::Return(call) => {
                    let span = self.span_of(event, Kind::Function, &call.function, 0);
                    let detail = Some(Detail::Returned(call.value).into());
                    self.spans.push(Span { start: time.saturating_sub(call.ns), detail, ..span });
                }
                Record::Enter(span) => self.begin(event, Kind::Span, &span.name, tid, &mut pending),
                Record::Leave(span) => _ = self.end(time, Kind::Span, &span.name, tid, &mut pending),
                Record::Await(wait) => _ = pending.awaiting.insert((tid, wait.topic.into()), time),
                Record::Release(hold) => {
                    _ = pending.releases.insert(hold.topic.into(), (time, self.threads.at(tid, time)))
                }
                Record::Unwait(wait) => self.add_topic_wait(event, wait.topic.into(), &mut pending),
                Record::Deferral(deferral) => {
                    let probe = pending.probes.get(&tid).map(|&id| &mut self.spans[id]);
                    if let Some(probe) = probe.filter(|probe| probe.end >= time) {
                        probe.detail = Some(Detail::Reason(deferral.reason.into()).into());
                    }
                }
                Record::Fault(fault) => self.faults.push((time, fault.text.into())),
                Record::Stall(stall) => self.add_stall(event, stall),
                Record::Summary(record::Summary { of: Some(kind), name, text, ns, unfinished }) => {
                    let span = self
                        .recorded_span(event, &record::Span { unfinished, ..record::Span::new(kind, name, text, ns) });
                    self.unplaced.push(span);
                }
                Record::Span(mut span) => {
                    // A sync has no path of its own.
                    if span.kind.format().text.is_empty() && event.kind.has_field("dev") {
                        span.text = mount_points.get(&span.dev).cloned().unwrap_or_default();
                    }
                    self.add_span(event, &span, &mut pending);
                }
                _ => {}
            }
        }
        self.add_stacks(trace);
        let mut unfinished: Vec<_> = pending.begun.into_values().flatten().collect();
        unfinished.sort_by(|a, b| (a.start, &a.name).cmp(&(b.start, &b.name)));
        for span in unfinished {
            self.spans.push(Span { end: self.phase_end(span.phase).max(span.start), ending: End::Unfinished, ..span });
        }
    }

    fn add_stall(&mut self, Event { time, phase, tid, .. }: Event<'_>, stall: record::Stall<'_>) {
        if let Some(kind) = stall.of {
            let name = kind.span_name(&stall.name, &stall.text).into();
            let unit = unit_of(&stall.text).filter(|_| kind == Kind::Stop).map(Into::into);
            self.stalls.push(Stall {
                time,
                phase,
                tid,
                kind,
                name,
                unit,
                age: stall.age_ns,
                stack: Vec::new(),
                holders: Vec::new(),
            });
        }
    }

    /// A stall and its frames all have one time, so they may come in any order.
    fn add_stacks(&mut self, trace: &Trace) {
        let frames = trace.of_kind(EventKind::Frame).filter_map(|event| match event.record() {
            Record::Frame(frame) => Some((event, frame)),
            _ => None,
        });
        let mut frames: Vec<_> = frames.collect();
        frames.sort_by_key(|(_, frame)| frame.depth);
        self.add_holders(trace);
        let mut stacks = FxHashMap::default();
        for Stall { time, tid, stack, holders, .. } in &mut self.stalls {
            stacks.extend(holders.iter_mut().map(|holder| ((*time, holder.tid), &mut holder.stack)));
            stacks.insert((*time, *tid), stack);
        }
        for (event, frame) in frames {
            if let Some(stack) = stacks.get_mut(&(event.time, event.tid)) {
                stack.push(frame.function.into());
            }
        }
    }

    fn add_holders(&mut self, trace: &Trace) {
        let mut by_waiter = FxHashMap::default();
        for event in trace.of_kind(EventKind::Holder) {
            if let Record::Holder(record::Holder { comm, waiter, on }) = event.record() {
                let holder =
                    StallHolder { tid: event.tid, comm: comm.into(), on: On::named(&on, ""), stack: Vec::new() };
                by_waiter.insert((event.time, waiter), holder);
            }
        }
        for stall in &mut self.stalls {
            while let Some(next) =
                by_waiter.remove(&(stall.time, stall.holders.last().map_or(stall.tid, |last| last.tid)))
            {
                stall.holders.push(next);
            }
        }
    }

    fn span_of(&mut self, event: Event<'_>, kind: Kind, name: &str, length: Nanos) -> Span {
        let mut span = Span::new(kind, self.threads.name(name), event.phase, event.time, event.time + length);
        // A command's span starts a moment before its fork is recorded.
        let alive_at = if kind == Kind::Process { span.end } else { span.start };
        span.thread = (event.tid != 0).then(|| self.threads.at(event.tid, alive_at));
        span.unit = span.thread.and_then(|thread| self.threads.unit(thread));
        span
    }

    fn begin(&mut self, event: Event<'_>, kind: Kind, name: &str, owner: u32, pending: &mut Pending) {
        let span = self.span_of(event, kind, name, 0);
        pending.begun.entry((kind, name.to_owned(), owner)).or_default().push(span);
    }

    fn end(&mut self, time: Nanos, kind: Kind, name: &str, owner: u32, pending: &mut Pending) -> Option<()> {
        let span = pending.begun.get_mut(&(kind, name.to_owned(), owner))?.pop()?;
        self.spans.push(Span { end: time, ..span });
        Some(())
    }

    fn add_marker(&mut self, event: Event<'_>, kind: Kind, marker: record::Marker<'_>, pending: &mut Pending) {
        match Edge::parse(&marker.text) {
            Some(Edge::Start(name)) => {
                self.begin(event, kind, name, marker.pid, pending);
                pending.markers.entry(name.to_owned()).or_default().push(marker.pid);
            }
            Some(Edge::Done(name)) => {
                // The same process usually writes both, but any may.
                let mut writer = Some(marker.pid);
                while writer.is_some_and(|pid| self.end(event.time, kind, name, pid, pending).is_none()) {
                    writer = pending.markers.get_mut(name).and_then(Vec::pop);
                }
            }
            None => {}
        }
        let thread = (event.tid != 0).then(|| self.threads.at(event.tid, event.time));
        self.markers.push(Marker {
            time: event.time,
            phase: event.phase,
            thread,
            process: marker.process.into(),
            text: marker.text.into(),
            is_stage: kind == Kind::Stage,
        });
    }

    fn add_topic_wait(&mut self, event: Event<'_>, topic: String, pending: &mut Pending) {
        let start = pending.awaiting.remove(&(event.tid, topic.clone()));
        if let Some((start, &(released, by))) =
            start.zip(pending.releases.get(&topic)).filter(|(start, release)| release.0 > *start)
        {
            let waiter = self.threads.at(event.tid, event.time);
            self.topic_waits.entry(waiter).or_default().push(TopicWait { start, released, by });
        }
    }

    fn recorded_span(&mut self, event: Event<'_>, record: &record::Span<'_>) -> Span {
        let kind = record.kind;
        let mut span = self.span_of(event, kind, &kind.span_name(&record.name, &record.text), record.ns);
        if record.unfinished {
            span.ending = End::Unfinished;
        }
        if matches!(kind, Kind::Stop | Kind::Process) {
            span.unit = unit_of(&record.text).map(|unit| self.threads.name(unit));
            self.name_process(&mut span);
        } else if kind == Kind::Gap {
            let known = silences::recognise(event.time, &record.name, &record.text);
            span.detail = known.map(|(cause, is_certain)| Detail::Silence(cause, is_certain).into());
        } else {
            span.owner = (!record.name.is_empty()).then(|| self.threads.name(&record.name));
            span.result = record.result.min(0);
            let failed = span.result != 0 && span.result != EPROBE_DEFER && kind.format().has_errno;
            span.detail = failed.then(|| Detail::Failed(span.result).into());
        }
        span
    }

    fn add_span(&mut self, event: Event<'_>, record: &record::Span<'_>, pending: &mut Pending) {
        let mut span = self.recorded_span(event, record);
        match span.kind {
            // The fork and the exec say more, if they were kept.
            Kind::Process
                if span.thread.is_some_and(|thread| self.threads[thread].forked_in == Some(Phase::Shutdown)) =>
            {
                return;
            }
            Kind::Stop => self.add_stop(&mut span, record),
            Kind::Probe => _ = pending.probes.insert(event.tid, self.spans.len()),
            // The slow part of an unmount follows the call that detaches it.
            Kind::Unmount => match pending.unmounts.get(&event.tid).map(|&id| &mut self.spans[id]) {
                Some(first)
                    if first.name == span.name && first.result == 0 && span.start < first.end + 100 * MILLISECOND =>
                {
                    (first.end, first.ending) = (first.end.max(span.end), span.ending);
                    return;
                }
                _ => _ = pending.unmounts.insert(event.tid, self.spans.len()),
            },
            _ => {}
        }
        self.spans.push(span);
    }

    /// Gives a signalled process or a stop command its path.
    fn name_process(&mut self, span: &mut Span) {
        let Some(thread) = span.thread else {
            return;
        };
        if self.threads[thread].programs.is_empty() {
            self.threads.all[thread].programs.push(Program::new(0, span.name.clone(), false));
        }
        span.name = self.threads.title(thread, span.end);
        self.threads.all[thread].unit = span.unit.clone();
    }

    /// `span` is about to be added.
    fn add_stop(&mut self, span: &mut Span, record: &record::Span<'_>) {
        let Some(thread) = span.thread else {
            return;
        };
        if span.ending == End::Finished {
            self.threads.all[thread].gone = NonZeroU64::new(span.end);
        }
        let killed = (record.killed > span.start).then_some(record.killed);
        let killed_after = killed.map(|killed| killed - span.start);
        let survived = killed.is_some_and(|killed| span.end >= killed + DEATH_MAX);
        span.detail = Some(
            Detail::Stopped(Stopping { signal: record.signal, ignored: record.ignored, killed_after, survived }).into(),
        );
        let sender = self.threads.at(record.sender, span.start);
        self.stops.push(Stop { span: self.spans.len(), thread, sender, killed });
    }
}

/// Where each file system was mounted, by its device number.
fn mount_points(trace: &Trace) -> FxHashMap<u64, Text<'_>> {
    let events = [Kind::Unmount, Kind::Remount].into_iter().flat_map(|kind| trace.of_kind(EventKind::Span(kind)));
    events
        .filter_map(|event| match event.record() {
            Record::Span(span) if !span.text.is_empty() => Some((span.dev, span.text)),
            _ => None,
        })
        .collect()
}
