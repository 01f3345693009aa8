//! Continues a saved trace with what the module printed on the console of the same boot.

use super::event::Event;
use super::header::Info;
use super::kind::Kind;
use super::phase::Phase;
use super::record::{EventKind, Record, Span, Stage, Stall};
use super::store::Trace;
use super::time::{MILLISECOND, Nanos};

impl Trace {
    /// Adds what `console` has from after this was saved.
    pub fn continued_by(self, console: &Self) -> Self {
        let saved_at = self.events().next_back().map_or(0, |last| last.time).max(self.info_number(Info::Now));
        let known: Vec<_> = stalls(console).filter(|(event, stall)| self.has_stall(event.tid, stall)).collect();
        // A stall's stack and holders have its time.
        let is_new = |event: &Event<'_>| match event.kind {
            EventKind::Summary => false,
            EventKind::Stall | EventKind::Frame | EventKind::Holder => {
                event.time > saved_at && known.iter().all(|known| known.0.time != event.time)
            }
            _ => event.time > saved_at,
        };
        let mut later = Self::default();
        console.events().filter(is_new).for_each(|event| later.push_event(event));
        let Some(now) = later.events().next_back().map(|last| last.time) else {
            return self;
        };

        let start = self.shutdown_start(&later);
        if let Some(start) = start {
            later.set_info(Info::ShutdownStart, start);
            later.set_info(Info::Phase, Phase::Shutdown.label());
        }
        self.add_spans(console, start.unwrap_or(now), &mut later);
        for info in [Info::BootId, Info::Partial] {
            console.info(info).into_iter().for_each(|value| later.set_info(info, value));
        }
        later.set_info(Info::Now, now);
        later.set_info(Info::Recovered, 1);
        later.set_info(Info::ConsoleFrom, saved_at);
        later.sort();
        self.merged_with(later)
    }

    fn has_stall(&self, tid: u32, printed: &Stall<'_>) -> bool {
        stalls(self)
            .any(|(event, own)| (event.tid, own.of) == (tid, printed.of) && is_printed_as(own.age_ns, printed.age_ns))
    }

    /// When the shutdown began, if this or `later` shows one.
    fn shutdown_start(&self, later: &Self) -> Option<Nanos> {
        if self.info(Info::Phase).is_some_and(|phase| phase == Phase::Shutdown.label()) {
            return Some(self.info_number(Info::ShutdownStart));
        }
        let began = |event: Event<'_>| match event.record() {
            Record::Stall(stall) => event.time.saturating_sub(stall.age_ns),
            _ => event.time,
        };
        let earliest = later.events().filter(|event| event.phase == Phase::Shutdown).map(began).min();
        earliest.map(|time| time.max(self.info_number(Info::Now)).max(1))
    }

    /// Adds to `later` the console's slowest things, and what was stalled when it fell silent.
    /// One whose start is unknown is listed at `unplaced`.
    fn add_spans(&self, console: &Self, unplaced: Nanos, later: &mut Self) {
        let listed = console.of_kind(EventKind::Summary).filter_map(|event| match event.record() {
            Record::Summary(slow) => Some((
                Some(event),
                Span { unfinished: slow.unfinished, ..Span::new(slow.of?, slow.name, slow.text, slow.ns) },
            )),
            _ => None,
        });
        let mut slow: Vec<_> = listed.collect();
        if slow.is_empty() {
            slow.extend(last_stalled(console).map(|span| (None, span)));
        }
        for (listed, span) in slow {
            let saved = || spans(self, span.kind);
            if saved().any(|(_, own)| !own.unfinished && is_printed_as(own.ns, span.ns)) {
                continue;
            }
            let is_it = |name: &str, text: &str| name == span.name && text.ends_with(&*span.text);
            let open = saved().filter(|(_, own)| own.unfinished && own.ns <= span.ns && is_it(&own.name, &own.text));
            let stalled = stalls(console).filter(|(_, stall)| {
                stall.of == Some(span.kind) && stall.age_ns <= span.ns && is_it(&stall.name, &stall.text)
            });
            // A command's span is made from its fork and its exit, and not from this record.
            if let Some((event, own)) = open.last().filter(|_| span.kind != Kind::Process) {
                let longer = Span { ns: span.ns, unfinished: span.unfinished, ..own };
                later.push(event.time, event.phase, (event.cpu, event.tid), Record::Span(longer));
            } else if let Some((event, stall)) = stalled.last() {
                later.push(event.time.saturating_sub(stall.age_ns), event.phase, (0, event.tid), Record::Span(span));
            } else if let Some(event) = listed {
                later.push_event(Event { time: unplaced, ..event });
            }
        }
    }
}

/// The console gives whole milliseconds.
fn is_printed_as(exact: Nanos, printed: Nanos) -> bool {
    exact / MILLISECOND == printed / MILLISECOND
}

fn stalls(trace: &Trace) -> impl Iterator<Item = (Event<'_>, Stall<'_>)> {
    let stall = |event| if let Record::Stall(stall) = Event::record(event) { Some((event, stall)) } else { None };
    trace.of_kind(EventKind::Stall).filter_map(stall)
}

fn spans(trace: &Trace, kind: Kind) -> impl Iterator<Item = (Event<'_>, Span<'_>)> {
    let span = |event| if let Record::Span(span) = Event::record(event) { Some((event, span)) } else { None };
    trace.of_kind(EventKind::Span(kind)).filter_map(span)
}

/// The span of the last stall, unless a row after it shows that the kernel got further.
fn last_stalled(console: &Trace) -> Option<Span<'_>> {
    let (event, Stall { name, text, age_ns, of }) = stalls(console).last()?;
    let mut since = console.of_kind(EventKind::Stage).filter(|stage| stage.time >= event.time);
    let got_further = since.any(|stage| match stage.record() {
        Record::Stage(stage) => !matches!(Stage::parse(&stage.text), Some(Stage::Panic(_) | Stage::EmergencyRestart)),
        _ => false,
    });
    // A job has no span of the module's.
    let kind = of.filter(|&kind| kind != Kind::Unit && !got_further)?;
    Some(Span { unfinished: true, ..Span::new(kind, name, text, age_ns) })
}
