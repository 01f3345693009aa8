//! Chrome's JSON trace format, as Perfetto reads it.
//!
//! Perfetto drops a slice that partly overlaps another on its track, so such a span moves to a
//! further track of the same process. A wake-up is an arrow between two slices with no length.

use crate::analysis::critical_path::CriticalPath;
use crate::render::blame::detail;
use crate::render::critical_path::{activity, name};
use crate::timeline::Timeline;
use crate::timeline::span::{End, Span};
use crate::timeline::threads::{Cause, ThreadId};
use crate::trace::{Kind, Nanos, Phase};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::io::{Result, Write};

/// Ids above any that Linux gives, for tracks that are not real threads and for ids that were used twice.
const FIRST_SPARE_ID: u64 = 1 << 23;

/// A process id and a thread id.
type Track = (u64, u64);

struct Writer<'a> {
    timeline: &'a Timeline,
    out: &'a mut dyn Write,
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

pub fn write(out: &mut dyn Write, timeline: &Timeline) -> Result<()> {
    out.write_all(b"{\"displayTimeUnit\":\"ms\",\"traceEvents\":[")?;
    let (taken, threads, lanes, headings) = Default::default();
    let mut writer = Writer { timeline, out, separator: "\n", spare: FIRST_SPARE_ID, taken, threads, lanes, headings };
    writer.spans()?;
    writer.critical_paths()?;
    writer.instants()?;
    out.write_all(b"\n]}\n")
}

impl Writer<'_> {
    fn event(&mut self, (pid, tid): Track, mut event: Value) -> Result<()> {
        (event["pid"], event["tid"]) = (pid.into(), tid.into());
        write!(self.out, "{}{event}", std::mem::replace(&mut self.separator, ",\n"))
    }

    fn new_track(&mut self, pid: Option<u64>, wanted_id: Option<u64>, name: &str) -> Result<Track> {
        self.spare += 1;
        let tid = wanted_id.filter(|&id| id != 0 && id < FIRST_SPARE_ID && self.taken.insert(id)).unwrap_or(self.spare);
        let track = (pid.unwrap_or(tid), tid);
        for what in ["thread_name", "process_name"].into_iter().take(if pid.is_none() { 2 } else { 1 }) {
            self.event(track, json!({"ph": "M", "name": what, "args": {"name": name}}))?;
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
        spans.sort_by_key(|span| (micros(span.start), span.ending != End::Unfinished, Reverse(span.end)));
        for span in spans {
            let home = match span.thread {
                Some(thread) => self.thread(thread)?,
                None => self.heading(&format!("{}s", span.kind.label()))?,
            };
            let detail = span.detail.as_deref().map(detail).unwrap_or_default();
            let args = json!({"unit": span.unit.as_deref().unwrap_or_default(), "detail": detail});
            let mut event =
                json!({"ph": "B", "cat": span.kind, "name": span.name, "ts": micros(span.start), "args": args});
            if span.ending != End::Unfinished {
                (event["ph"], event["dur"]) = ("X".into(), (micros(span.end) - micros(span.start)).into());
            }
            let track = self.lane(home, span)?;
            self.event(track, event)?;
        }
        Ok(())
    }

    fn critical_paths(&mut self) -> Result<()> {
        for phase in [Phase::Boot, Phase::Shutdown] {
            for step in CriticalPath::of(self.timeline, phase).into_iter().flat_map(|path| path.steps) {
                let (start, end) = (micros(step.start), micros(step.start + step.length));
                let track = self.heading(&format!("critical path of the {}", phase.label()))?;
                if start < end {
                    let event = json!({
                        "ph": "X", "cat": "critical_path", "name": name(&step), "ts": start, "dur": end - start,
                        "args": {"activity": activity(&step).unwrap_or_default()},
                    });
                    self.event(track, event)?;
                }
            }
        }
        Ok(())
    }

    fn instants(&mut self) -> Result<()> {
        let timeline = self.timeline;
        for marker in &timeline.markers {
            let track = self.heading("marker events")?;
            let name = format!("{}:{}", marker.process, marker.text);
            self.event(track, json!({"ph": "i", "s": "t", "cat": "instant", "name": name, "ts": micros(marker.time)}))?;
        }
        let mut flow = 0;
        for (id, thread) in timeline.threads.all.iter().enumerate() {
            for (wait, waker) in thread
                .waits
                .iter()
                .filter_map(|wait| if let Cause::Thread(waker) = wait.cause { Some((wait, waker)) } else { None })
            {
                flow += 1;
                let ends = [
                    (waker, wait.woken, "wakes", "flow_out"),
                    (id, wait.end.max(wait.woken + 1000), "woken", "flow_in"),
                ];
                for (thread, time, name, direction) in ends {
                    let track = self.thread(thread)?;
                    let event = json!({
                        "ph": "X", "cat": "wakeup", "name": name, "ts": micros(time), "dur": 0,
                        "bind_id": flow, direction: true,
                    });
                    self.event(track, event)?;
                }
            }
        }
        Ok(())
    }
}
