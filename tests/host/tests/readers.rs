//! Every kind and cause that the module can print, through the command's readers.

mod common;
module_files!("../../..", std);

use boottrace::trace::{EventKind, Kind as SpanKind, Record, Trace};
use boottrace::{import, timeline::Timeline};
use output::{log, trace_line};
use record::event::Event;
use record::kind::{self, Kind, Parts};
use record::schema::Role;
use record::{cause::Cause, field::Numbers, text::Seconds};
use sys::origin::Origin;

const ORIGIN: Origin = Origin { time: 5_000_000_000, cpu: 1, tid: 77 };
const LENGTH: u64 = 1_250_000_000;

/// An event of a kind, with something in each of its fields.
fn sample(kind: Kind) -> Event<'static> {
    let (schema, mut numbers) = (kind.schema(), Numbers::default());
    for (field, value) in schema.fields.iter().zip(2..) {
        field.put(&mut numbers, if field.label == "of" { Kind::Probe as u64 } else { value });
    }
    let name: &[u8] = if schema.name.is_empty() { b"" } else { b"its_name" };
    let text: &[u8] = match kind {
        _ if schema.text.is_empty() => b"",
        // The console gives only the function, so only a real one tells a barrier from a sleep.
        Kind::Barrier => b"wait_for_device_probe",
        _ => b"its_text",
    };
    let event = Event::of(kind, ORIGIN, Parts { numbers, name, text });
    if is_span(&kind) {
        event.ended_at(ORIGIN.time + LENGTH, -5)
    } else {
        event
    }
}

fn is_span(kind: &Kind) -> bool {
    matches!(kind.schema().role, Role::Span(_))
}

fn spans() -> impl Iterator<Item = (Event<'static>, SpanKind)> {
    Kind::ALL.iter().copied().filter(is_span).map(|kind| {
        (sample(kind), SpanKind::of_record(kind.schema().label).unwrap_or_else(|| panic!("{kind:?} is unknown")))
    })
}

fn read(text: String) -> Trace {
    let trace = import::parse(text.clone(), None).unwrap_or_else(|error| panic!("{error:?}: {text}"));
    assert_eq!(trace.unreadable_lines, 0, "{text}");
    trace
}

fn as_trace(event: Event<'_>) -> Trace {
    let line = line_of(&event);
    read(format!("{}\ninfo phase=boot now=9000000000\n{line}\nend\n", trace_line::FORMAT_LINE))
}

fn on_the_console(line: String) -> Trace {
    let lines = ["shutdown table", log::HEADER, &log::Clock::default().row(sample(Kind::Stage)).to_string(), &line];
    read(lines.map(|line| format!("[    9.000000] boottrace: {line}\n")).concat())
}

#[test]
fn every_kind_is_read_with_all_of_its_fields() {
    let unfinished = spans().map(|(span, _)| span.unfinished_at(ORIGIN.time + LENGTH));
    for event in Kind::ALL.iter().copied().map(sample).chain(unfinished) {
        let (trace, printed) = (as_trace(event), line_of(&event));
        let read = trace.events().next().unwrap();
        assert_eq!((read.time, read.cpu, read.tid), (ORIGIN.time, ORIGIN.cpu, ORIGIN.tid));
        assert_eq!(read.unknown_parts(), [""; 0], "{printed}");
        // Any value may be quoted.
        let [understood, printed] = [read.record().to_string(), printed].map(|line| line.replace('"', ""));
        assert!(understood.split(' ').all(|part| printed.split(' ').any(|own| own == part)), "{understood}\n{printed}");
    }
}

#[test]
fn every_cause_is_read() {
    for &cause in Cause::ALL {
        let wait = kind::Wait { asleep_ns: 1, uninterruptible: false, cause, by: 2, queued_ns: 3 };
        let trace = as_trace(Event::new(ORIGIN, wait));
        let Some(Record::Wait(read)) = trace.events().next().map(|event| event.record()) else { panic!() };
        assert_eq!(read.cause.map(|cause| cause.label()), Some(cause.label()));
    }
}

#[test]
fn a_stall_of_every_span_is_read_from_a_trace_and_from_the_console() {
    for (span, expected) in spans() {
        let Parts { name, text, .. } = span.parts;
        let recorded = as_trace(Event::new(ORIGIN, kind::Stall { name, text, age_ns: LENGTH, of: span.kind }));
        let printed = on_the_console(format!("stall: {span} has taken {}, in task sh[77]", Seconds(LENGTH)));
        let [recorded, printed] = [recorded, printed].map(|trace| {
            Timeline::new(&trace)
                .unwrap()
                .stalls
                .iter()
                .map(|stall| (stall.kind, stall.name.clone()))
                .collect::<Vec<_>>()
        });
        assert_eq!(recorded.iter().map(|stall| stall.0).collect::<Vec<_>>(), [expected], "{span}");
        assert_eq!(printed, recorded, "{span}");
    }
}

#[test]
fn every_span_is_read_from_the_consoles_slowest() {
    for (span, expected) in spans() {
        // Some kinds are worded in another way when they lack a string.
        let bare = match span.kind {
            Kind::Sync => Parts { name: b"", ..span.parts },
            Kind::Stop | Kind::Command => Parts { text: b"", ..span.parts },
            _ => span.parts,
        };
        for (parts, note) in [(span.parts, ""), (bare, " (unfinished)")] {
            let span = Event::of(span.kind, ORIGIN, parts);
            let trace = on_the_console(format!("  {}  {span}{note}", Seconds(LENGTH)));
            let Some(Record::Summary(read)) = trace.events().last().map(|event| event.record()) else {
                panic!("{span}")
            };
            assert_eq!((read.of, read.ns, read.unfinished), (Some(expected), LENGTH, !note.is_empty()), "{span}");
            assert_eq!((read.name.as_bytes(), read.text.as_bytes()), (parts.name, parts.text), "{span}");
        }
    }
}

#[test]
fn every_row_is_read_from_the_log() {
    for &kind in Kind::ALL.iter().filter(|kind| kind.schema().role == Role::Row) {
        let mut clock = log::Clock::default();
        let row = clock.row(sample(kind)).to_string();
        let trace = read(format!("{}\n{row}\n{clock}\n", log::HEADER));
        let events: Vec<_> = trace.events().map(|event| (event.time, event.kind != EventKind::Unknown)).collect();
        assert_eq!(events, [(ORIGIN.time, true)], "{row}");
    }
}

#[test]
fn the_command_knows_which_reasons_for_an_empty_recovery_have_a_cure() {
    use boottrace::trace::Obstacle;
    use store::reserved::region::NothingRecovered::*;
    let unreadable = [Damaged, Superseded, NoBootId].map(|reason| (reason, Obstacle::Unreadable));
    let known = [
        (NoRegion, Obstacle::NotReserved),
        (TooSmall, Obstacle::TooSmall),
        (Blank, Obstacle::Blank),
        (Moved, Obstacle::Moved),
        (OtherLayout, Obstacle::OtherVersion),
    ];
    for (reason, expected) in known.into_iter().chain(unreadable) {
        let trace = read(format!("{}\nnothing recovered: {reason}\nend\n", trace_line::FORMAT_LINE));
        assert_eq!(trace.nothing_recovered.map(|nothing| nothing.obstacle), Some(expected), "{reason}");
    }
}
