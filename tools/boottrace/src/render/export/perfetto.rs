//! Chrome's JSON trace format, as Perfetto reads it.
//!
//! Perfetto drops a slice that partly overlaps another on its track, so such a span moves to a
//! further track of the same process. A wake-up is an arrow between two slices with no length.

use crate::analysis::critical_path::CriticalPath;
use crate::analysis::usage::{Usage, unit_cpu_times};
use crate::render::blame::detail;
use crate::render::critical_path::{activity, name};
use crate::timeline::Timeline;
use crate::timeline::span::{End, Span};
use crate::timeline::threads::ThreadId;
use crate::trace::{Kind, Nanos, Phase, SECOND, milliseconds};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::cmp::Reverse;
use std::io::{BufWriter, Result, Write};

/// Ids above any that Linux gives, for tracks that are not real threads and for ids that were used twice.
const FIRST_SPARE_ID: u64 = 1 << 23;

/// A process id and a thread id.
type Track = (u64, u64);

/// Chrome's names for the fields of an event.
#[derive(Default, Serialize)]
struct Event<'a> {
    ph: &'a str,
    name: &'a str,
    pid: u64,
    tid: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cat: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ts: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<u64>,
    #[serde(flatten)]
    more: Option<More<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum More<'a> {
    Arguments { args: Arguments<'a> },
    Scope { s: &'a str },
    FlowOut { bind_id: u64, flow_out: bool },
    FlowIn { bind_id: u64, flow_in: bool },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Arguments<'a> {
    Track { name: &'a str },
    Span { unit: &'a str, detail: &'a str },
    Step { activity: &'a str },
    Unit { unit: &'a str, detail: &'a str, cpu_ms: f64 },
    Counter { value: f64 },
}

impl<'a> Event<'a> {
    /// A slice with no `end` never finished.
    fn slice(category: &'a str, name: &'a str, start: Nanos, end: Option<Nanos>, more: More<'a>) -> Self {
        let (ph, dur) = end.map_or(("B", None), |end| ("X", Some(micros(end) - micros(start))));
        Self { ph, name, cat: Some(category), ts: Some(micros(start)), dur, more: Some(more), ..Self::default() }
    }
}

struct Writer<'a> {
    timeline: &'a Timeline,
    out: BufWriter<&'a mut dyn Write>,
    separator: &'static str,
    spare: u64,
    taken: FxHashSet<u64>,
    threads: FxHashMap<ThreadId, Track>,
    /// The tracks that serve one thread or one heading, each with the ends of its open slices.
    lanes: FxHashMap<Track, Vec<(Track, Vec<Nanos>)>>,
    headings: FxHashMap<String, Track>,
}

/// Microseconds. Whole ones, so that rounding cannot make nested slices overlap.
fn micros(time: Nanos) -> u64 {
    time / 1000
}

pub fn write<'a>(out: &'a mut dyn Write, timeline: &'a Timeline) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    out.write_all(b"{\"displayTimeUnit\":\"ms\",\"traceEvents\":[")?;
    let (taken, threads, lanes, headings) = Default::default();
    let mut writer = Writer { timeline, out, separator: "\n", spare: FIRST_SPARE_ID, taken, threads, lanes, headings };
    writer.spans()?;
    writer.critical_paths()?;
    writer.load()?;
    writer.instants()?;
    writer.out.write_all(b"\n]}\n")?;
    writer.out.flush()
}

impl Writer<'_> {
    fn event(&mut self, (pid, tid): Track, event: Event<'_>) -> Result<()> {
        self.out.write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut self.out, &Event { pid, tid, ..event })?)
    }

    fn new_track(&mut self, pid: Option<u64>, wanted_id: Option<u64>, name: &str) -> Result<Track> {
        self.spare += 1;
        let tid = wanted_id.filter(|&id| id != 0 && id < FIRST_SPARE_ID && self.taken.insert(id)).unwrap_or(self.spare);
        let track = (pid.unwrap_or(tid), tid);
        for what in ["thread_name", "process_name"].into_iter().take(if pid.is_none() { 2 } else { 1 }) {
            let more = Some(More::Arguments { args: Arguments::Track { name } });
            self.event(track, Event { ph: "M", name: what, more, ..Event::default() })?;
        }
        Ok(track)
    }

    fn thread(&mut self, id: ThreadId) -> Result<Track> {
        if let Some(&track) = self.threads.get(&id) {
            return Ok(track);
        }
        let threads = &self.timeline.threads;
        let pid = (threads[id].leader != id).then(|| self.thread(threads[id].leader)).transpose()?.map(|track| track.0);
        let track = self.new_track(pid, Some(threads[id].tid.into()), &threads.title(id, Nanos::MAX))?;
        self.threads.insert(id, track);
        Ok(track)
    }

    fn heading(&mut self, name: &str) -> Result<Track> {
        if !self.headings.contains_key(name) {
            let track = self.new_track(None, None, name)?;
            self.headings.insert(name.to_owned(), track);
        }
        Ok(self.headings[name])
    }

    /// The first of `home`'s lanes where the span nests. An unfinished one never ends.
    fn lane(&mut self, home: Track, span: &Span) -> Result<Track> {
        let (start, end) =
            (micros(span.start), if span.ending == End::Unfinished { Nanos::MAX } else { micros(span.end) });
        let mut lanes = self.lanes.remove(&home).unwrap_or_else(|| vec![(home, Vec::new())]);
        let is_heading = span.thread.is_none() && span.kind != Kind::Phase;
        let recent = lanes.len().saturating_sub(256);
        let free = lanes[recent..].iter_mut().position(|(_, open)| {
            open.truncate(open.partition_point(|&open_end| open_end > start));
            open.last().is_none_or(|&outer| end <= outer && !is_heading && open.len() < 200)
        });
        if free.is_none() {
            lanes.push((self.new_track(Some(home.0), None, "overlapping")?, Vec::new()));
        }
        let index = free.map_or(lanes.len() - 1, |free| recent + free);
        lanes[index].1.push(end);
        let track = lanes[index].0;
        self.lanes.insert(home, lanes);
        Ok(track)
    }

    fn spans(&mut self) -> Result<()> {
        let timeline = self.timeline;
        let mut spans: Vec<_> =
            Phase::ALL.into_iter().flat_map(|phase| timeline.spans_in(phase)).map(|(_, span)| span).collect();
        spans.sort_by_cached_key(|span| (micros(span.start), span.ending != End::Unfinished, Reverse(span.end)));
        let cpu_times = Phase::ALL.into_iter().flat_map(|phase| {
            unit_cpu_times(timeline, phase).ranked().into_iter().map(move |(unit, time)| ((phase, unit), time))
        });
        let mut cpu_times: FxHashMap<_, _> = cpu_times.collect();
        for span in spans {
            let home = match span.thread {
                Some(thread) => self.thread(thread)?,
                None => self.heading(&format!("{}s", span.kind.label()))?,
            };
            let detail = span.detail.as_deref().map(detail).unwrap_or_default();
            let (unit, detail) = (span.unit.as_deref().unwrap_or_default(), &*detail);
            let args =
                match (span.kind == Kind::Unit).then(|| cpu_times.remove(&(span.phase, span.name.clone()))).flatten() {
                    Some(time) => Arguments::Unit { unit, detail, cpu_ms: milliseconds(time) },
                    None => Arguments::Span { unit, detail },
                };
            let end = (span.ending != End::Unfinished).then_some(span.end);
            let track = self.lane(home, span)?;
            self.event(track, Event::slice(span.kind.label(), &span.name, span.start, end, More::Arguments { args }))?;
        }
        Ok(())
    }

    fn critical_paths(&mut self) -> Result<()> {
        for phase in [Phase::Boot, Phase::Shutdown] {
            let Ok(path) = CriticalPath::of(self.timeline, phase) else {
                continue;
            };
            let track = self.heading(&format!("critical path of the {}", phase.label()))?;
            for step in path.steps.iter().filter(|step| micros(step.start) < micros(step.start + step.length)) {
                let activity = activity(&step).unwrap_or_default();
                let (end, more) =
                    (step.start + step.length, More::Arguments { args: Arguments::Step { activity: &activity } });
                self.event(track, Event::slice("critical_path", &name(&step), step.start, Some(end), more))?;
            }
        }
        Ok(())
    }

    fn load(&mut self) -> Result<()> {
        for usage in [Phase::Boot, Phase::Shutdown].into_iter().filter_map(|phase| Usage::of(self.timeline, phase)) {
            let (time, seconds) = (usage.interval as f64, usage.interval as f64 / SECOND as f64);
            self.counter(&usage, "CPUs in user space", &usage.user, time)?;
            self.counter(&usage, "CPUs in the kernel", &usage.kernel, time)?;
            for disk in &usage.disks {
                self.counter(&usage, &format!("{} read, bytes/s", disk.name), &disk.read, seconds)?;
                self.counter(&usage, &format!("{} written, bytes/s", disk.name), &disk.written, seconds)?;
                if let Some(busy) = &disk.busy {
                    self.counter(&usage, &format!("{} busy, %", disk.name), busy, time / 100.0)?;
                }
            }
        }
        Ok(())
    }

    /// Ends at 0, so that the last value does not last until the next phase.
    fn counter(&mut self, usage: &Usage, name: &str, sums: &[u64], unit: f64) -> Result<()> {
        let track = self.heading("load")?;
        for (index, &sum) in (0..).zip(sums.iter().chain([&0])) {
            let more = More::Arguments { args: Arguments::Counter { value: sum as f64 / unit } };
            self.event(
                track,
                Event { ph: "C", ..Event::slice("load", name, usage.start + index * usage.interval, None, more) },
            )?;
        }
        Ok(())
    }

    fn instants(&mut self) -> Result<()> {
        let timeline = self.timeline;
        for marker in &timeline.markers {
            let track = self.heading("marker events")?;
            let name = format!("{}:{}", marker.process, marker.text);
            self.event(
                track,
                Event { ph: "i", ..Event::slice("instant", &name, marker.time, None, More::Scope { s: "t" }) },
            )?;
        }
        let mut bind_id = 0;
        for (id, thread) in timeline.threads.all.iter().enumerate() {
            for (wait, waker) in thread.waits.iter().filter_map(|wait| Some((wait, wait.cause.waker()?))) {
                bind_id += 1;
                let ends = [
                    (waker, wait.woken, "wakes", More::FlowOut { bind_id, flow_out: true }),
                    (id, wait.end.max(wait.woken + 1000), "woken", More::FlowIn { bind_id, flow_in: true }),
                ];
                for (thread, time, name, flow) in ends {
                    let track = self.thread(thread)?;
                    self.event(track, Event::slice("wakeup", name, time, Some(time), flow))?;
                }
            }
        }
        Ok(())
    }
}
