//! The open spans' protocol, under every interleaving and reordering that loom can find.

mod common;
module_files!("../../..", loom);

use loom::{sync::Arc, thread};
use record::event::{Event, RECORD_MAX};
use record::kind::{self, Kind};
use store::open_spans::{OpenSpans, Place};
use sys::origin::Origin;

/// A span whose start and text must agree.
fn span(text: &[u8; 1]) -> Event<'_> {
    Event::span(Origin { time: text[0].into(), cpu: 0, tid: 1 }, kind::Barrier { function: text })
}

/// Runs both on a table that holds a span, and checks what they returned.
fn race(theirs: fn(&OpenSpans, Place) -> bool, ours: fn(&OpenSpans, Place) -> bool, check: fn([bool; 2])) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(move || {
        let spans = Arc::new(OpenSpans::new());
        spans.extend(0).unwrap();
        let place = spans.open(&span(b"a"), |_| {}, || {}).unwrap();
        let shared = spans.clone();
        let other = thread::spawn(move || theirs(&shared, place));
        check([ours(&spans, place), other.join().unwrap()]);
    });
}

fn close(spans: &OpenSpans, place: Place) -> bool {
    let mut closed = false;
    spans.close(place, |_| closed = true);
    closed
}

#[test]
fn a_reader_never_mixes_a_span_with_the_next_in_its_slot() {
    let replace = |spans: &OpenSpans, place| close(spans, place) && spans.open(&span(b"z"), |_| {}, || {}).is_some();
    let is_whole = |spans: &OpenSpans, place| {
        let mut copy = [0; RECORD_MAX];
        let seen = spans.read(place, &mut copy);
        seen.is_none_or(|seen| (seen.kind, seen.origin.time, seen.parts.text) == (Kind::Barrier, b'a'.into(), b"a"))
    };
    race(replace, is_whole, |results| assert_eq!(results, [true; 2]));
}

#[test]
fn of_two_that_end_a_span_one_does() {
    race(close, close, |[ours, theirs]| assert!(ours != theirs));
}

#[test]
fn a_report_does_not_keep_a_span_from_ending() {
    race(OpenSpans::mark_reported, close, |[closed, _]| assert!(closed));
}
