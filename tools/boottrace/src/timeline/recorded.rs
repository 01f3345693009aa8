//! The spans that the trace holds as records, or as pairs of them.

use super::span::{End, Kind, Span, describe};
use super::threads::{ThreadId, unit_of};
use super::{Marker, Stall, Stop, Timeline, TopicWait};
use crate::text::{MILLISECOND, Nanos, duration, errno, signal_name};
use crate::trace::{Event, Phase, Trace};
use rustc_hash::FxHashMap;

pub const EPROBE_DEFER: i64 = -517;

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
        let mount_points: FxHashMap<_, _> = trace
            .of_kind("unmount")
            .chain(trace.of_kind("remount"))
            .filter(|event| event.fields.raw("path") != Some(""))
            .map(|event| (event.fields.number("dev"), event.fields.text("path")))
            .collect();
        let mut pending = Pending::default();
        for event in trace.events() {
            let Event { time, phase, tid, fields, .. } = event;
            match event.kind {
                "wait" | "fork" | "exec" | "exit" => {}
                "marker" | "stage" => self.add_marker(event, &mut pending),
                "return" => {
                    let mut span = self.span_of(event, Kind::Function, &fields.text("function"));
                    (span.start, span.end) = (time.saturating_sub(fields.number("ns")), time);
                    span.detail = Some(format!("returned {}", fields.signed("value")).into());
                    self.spans.push(span);
                }
                "enter" => self.begin(event, Kind::Span, &fields.text("name"), tid, &mut pending),
                "leave" => _ = self.end(time, Kind::Span, &fields.text("name"), tid, &mut pending),
                "await" => _ = pending.awaiting.insert((tid, fields.text("topic")), time),
                "release" => _ = pending.releases.insert(fields.text("topic"), (time, self.threads.at(tid, time))),
                "unwait" => self.add_topic_wait(event, &mut pending),
                "deferral" => {
                    if let Some(probe) =
                        pending.probes.get(&tid).map(|&id| &mut self.spans[id]).filter(|probe| probe.end >= time)
                    {
                        probe.detail = Some(fields.text("reason").into());
                    }
                }
                "stall" => {
                    let (name, text) = (fields.text("name"), fields.text("text"));
                    if let Some((kind, name)) = describe(fields.raw("of").unwrap_or_default(), &name, &text) {
                        let unit = unit_of(&text).filter(|_| kind == Kind::Stop).map(str::to_owned);
                        self.stalls.push(Stall {
                            time,
                            phase,
                            tid,
                            kind,
                            name,
                            unit,
                            age: fields.number("age_ns"),
                            stack: Vec::new(),
                        });
                    }
                }
                _ => self.add_span_record(event, &mount_points, &mut pending),
            }
        }
        self.add_stacks(trace);
        let mut unfinished: Vec<_> = pending.begun.into_values().flatten().collect();
        unfinished.sort_by(|a, b| (a.start, &a.name).cmp(&(b.start, &b.name)));
        for span in unfinished {
            self.spans.push(Span { end: self.phase_end(span.phase).max(span.start), ending: End::Unfinished, ..span });
        }
    }

    /// A stall and its frames all have one time, so they may come in any order.
    fn add_stacks(&mut self, trace: &Trace) {
        let mut frames: Vec<_> = trace.of_kind("frame").collect();
        frames.sort_by_key(|frame| frame.fields.number("depth"));
        let mut stalls: FxHashMap<_, _> =
            self.stalls.iter_mut().map(|stall| ((stall.time, stall.tid), stall)).collect();
        for frame in frames {
            if let Some(stall) = stalls.get_mut(&(frame.time, frame.tid)) {
                stall.stack.push(frame.fields.text("function"));
            }
        }
    }

    fn span_of(&mut self, event: Event<'_>, kind: Kind, name: &str) -> Span {
        let mut span =
            Span::new(kind, self.threads.name(name), event.phase, event.time, event.time + event.fields.number("ns"));
        // A command's span starts a moment before its fork is recorded.
        let alive_at = if event.kind == "command" { span.end } else { span.start };
        span.thread = (event.tid != 0).then(|| self.threads.at(event.tid, alive_at));
        span.unit = span.thread.and_then(|thread| self.threads.unit(thread));
        span
    }

    fn begin(&mut self, event: Event<'_>, kind: Kind, name: &str, owner: u32, pending: &mut Pending) {
        let span = self.span_of(event, kind, name);
        pending.begun.entry((kind, name.to_owned(), owner)).or_default().push(span);
    }

    fn end(&mut self, time: Nanos, kind: Kind, name: &str, owner: u32, pending: &mut Pending) -> Option<()> {
        let span = pending.begun.get_mut(&(kind, name.to_owned(), owner))?.pop()?;
        self.spans.push(Span { end: time, ..span });
        Some(())
    }

    fn add_marker(&mut self, event: Event<'_>, pending: &mut Pending) {
        let (process, text, pid) =
            (event.fields.text("process"), event.fields.text("text"), event.fields.number("pid") as u32);
        let kind = if event.kind == "stage" { Kind::Stage } else { Kind::Marker };
        if let Some(name) = text.strip_suffix(" start") {
            self.begin(event, kind, name, pid, pending);
            pending.markers.entry(name.to_owned()).or_default().push(pid);
        } else if let Some(name) = text.strip_suffix(" done") {
            // The same process usually writes both, but any may.
            if self.end(event.time, kind, name, pid, pending).is_none() {
                while let Some(other) = pending.markers.get_mut(name).and_then(Vec::pop) {
                    if self.end(event.time, kind, name, other, pending).is_some() {
                        break;
                    }
                }
            }
        }
        let thread = (event.tid != 0).then(|| self.threads.at(event.tid, event.time));
        self.markers.push(Marker {
            time: event.time,
            phase: event.phase,
            thread,
            process,
            text,
            is_stage: kind == Kind::Stage,
        });
    }

    fn add_topic_wait(&mut self, event: Event<'_>, pending: &mut Pending) {
        let topic = event.fields.text("topic");
        let start = pending.awaiting.remove(&(event.tid, topic.clone()));
        if let Some((start, &(released, by))) =
            start.zip(pending.releases.get(&topic)).filter(|(start, release)| release.0 > *start)
        {
            let waiter = self.threads.at(event.tid, event.time);
            self.topic_waits.entry(waiter).or_default().push(TopicWait { start, released, by });
        }
    }

    fn add_span_record(&mut self, event: Event<'_>, mount_points: &FxHashMap<u64, String>, pending: &mut Pending) {
        let fields = event.fields;
        let first = |keys: &[&str]| {
            keys.iter().find(|key| fields.raw(key).is_some()).map(|key| fields.text(key)).unwrap_or_default()
        };
        let (label, name, text) = match event.kind {
            "summary" => (fields.raw("of").unwrap_or_default(), first(&["name"]), first(&["text"])),
            "module" => (event.kind, String::new(), first(&["module"])),
            "firmware" => (event.kind, first(&["device"]), first(&["file"])),
            "sync" => {
                (event.kind, first(&["source"]), mount_points.get(&fields.number("dev")).cloned().unwrap_or_default())
            }
            kind => (
                kind,
                first(&["driver", "module", "type", "source", "comm"]),
                first(&["device", "function", "caller", "path", "cgroup"]),
            ),
        };
        let Some((kind, name)) = describe(label, &name, &text) else {
            return;
        };
        let mut span = self.span_of(event, kind, &name);
        if fields.number("unfinished") == 1 {
            span.ending = End::Unfinished;
        }
        if matches!(kind, Kind::Stop | Kind::Process) {
            span.unit = unit_of(&text).map(|unit| self.threads.name(unit));
            self.name_process(&mut span, event);
        } else {
            span.result = fields.signed("result").min(0);
            span.detail = (span.result != 0 && span.result != EPROBE_DEFER && kind != Kind::Module)
                .then(|| errno(span.result).into());
        }
        if event.kind == "summary" {
            self.unplaced.push(span);
            return;
        }

        match kind {
            // The fork and the exec say more, if they were kept.
            Kind::Process
                if span.thread.is_some_and(|thread| self.threads[thread].forked_in == Some(Phase::Shutdown)) =>
            {
                return;
            }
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

    /// Gives a signalled process or a stop command its path, and says how it was stopped.
    fn name_process(&mut self, span: &mut Span, event: Event<'_>) {
        let Some(thread) = span.thread else {
            return;
        };
        if self.threads[thread].programs.is_empty() {
            self.threads.all[thread].programs.push(super::threads::Program {
                since: 0,
                name: span.name.clone(),
                executed: false,
            });
        }
        span.name = self.threads.title(thread, span.end);
        self.threads.all[thread].unit = span.unit.clone();
        if span.kind != Kind::Stop {
            return;
        }
        let (signal, killed) = (signal_name(event.fields.number("signal")), event.fields.number("killed"));
        let fate = if event.fields.number("ignored") == 1 { "ignored" } else { "outlived" };
        let killed = (killed > span.start).then_some(killed);
        span.detail = Some(match killed {
            Some(killed) => format!("{fate} {signal}, and was killed after {}", duration(killed - span.start)).into(),
            None if fate == "ignored" => format!("ignored {signal}").into(),
            None => format!("after {signal}").into(),
        });
        let sender = self.threads.at(event.fields.number("sender") as u32, span.start);
        self.stops.push(Stop { span: self.spans.len(), thread, sender, killed });
    }
}
