//! The spans that have begun and not ended.

mod common;
module_files!("../../..", std);

use record::event::{Event, RECORD_MAX};
use record::kind::{self, Kind};
use store::open_spans::{OpenSpans, Place};
use sys::origin::Origin;

fn spans() -> OpenSpans {
    let spans = OpenSpans::new();
    spans.extend(0).unwrap();
    spans
}

fn all(spans: &OpenSpans) -> Vec<Place> {
    let mut all = Vec::new();
    spans.for_each(&mut |place| all.push(place));
    all
}

fn probe(tid: u32, time: u64, device: &str) -> Event<'_> {
    Event::span(Origin { time, cpu: 0, tid }, kind::Probe { driver: b"driver", device: device.as_bytes() })
}

fn command(tid: u32) -> Event<'static> {
    Event::span(Origin { time: 1, cpu: 0, tid }, kind::Command { comm: b"sh", cgroup: b"/" })
}

fn open(spans: &OpenSpans, span: Event<'_>) -> Option<Place> {
    spans.open(&span, |_| {}, || {})
}

fn text_at(spans: &OpenSpans, place: Place) -> Option<String> {
    spans.read(place, &mut [0; RECORD_MAX]).map(|span| String::from_utf8(span.parts.text.to_vec()).unwrap())
}

fn close(spans: &OpenSpans, place: Place) -> bool {
    let mut closed = false;
    spans.close(place, |_| closed = true);
    closed
}

#[test]
fn a_threads_innermost_span_ends_first() {
    let spans = spans();
    let first = open(&spans, probe(7, 10, "first")).unwrap();
    open(&spans, probe(7, 20, "outer"));
    // So that the inner one lies before the outer one.
    close(&spans, first);
    open(&spans, probe(7, 30, "inner"));
    for expected in ["inner", "outer"] {
        let place = spans.find(7, Kind::Probe).unwrap();
        assert_eq!(text_at(&spans, place).unwrap(), expected);
        assert!(close(&spans, place));
    }
    assert_eq!(all(&spans).len(), 0);
}

#[test]
fn a_span_is_found_only_by_its_own_thread_and_kind() {
    let (spans, largest_tid) = (spans(), (1 << 22) - 1);
    let place = open(&spans, probe(largest_tid, u64::MAX, "device"));
    for &kind in Kind::ALL {
        assert_eq!(spans.find(largest_tid, kind), place.filter(|_| kind == Kind::Probe));
    }
    assert!((0..22).all(|bit| spans.find(largest_tid ^ (1 << bit), Kind::Probe).is_none()));
}

#[test]
fn a_crowd_of_processes_costs_no_device_its_place() {
    let spans = spans();
    assert!((1..10_000).filter_map(|tid| open(&spans, command(tid))).count() < 1000);
    assert!(open(&spans, probe(1, 1, "device")).is_some());
}

#[test]
fn the_processes_that_were_allowed_for_all_fit_at_once() {
    let spans = spans();
    let mut random = 1u32;
    for crowd in [50, 300, 800, 5000, 40_000] {
        spans.extend(crowd).unwrap();
        let mut scattered = || {
            random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            random >> 10
        };
        let scattered: Vec<_> = (0..crowd).map(|_| scattered()).collect();
        let spaced = |step| (1..=crowd as u32).map(|index| index * step).collect();
        for tids in [scattered, spaced(1), spaced(64)] {
            let places: Vec<_> = tids.iter().map(|&tid| open(&spans, command(tid)).unwrap()).collect();
            assert!(tids.iter().all(|&tid| spans.find(tid, Kind::Command).is_some()));
            assert!(places.into_iter().all(|place| close(&spans, place)));
        }
    }
}

#[test]
fn more_slots_are_asked_for_well_before_any_span_finds_none() {
    let (spans, mut asked_at) = (spans(), None);
    for tid in 1..50_000 {
        assert!(spans.open(&probe(tid * 7, 1, "device"), |_| {}, || asked_at = Some(tid)).is_some(), "{tid}");
        if asked_at.take_if(|asked_at| tid > *asked_at + *asked_at / 8).is_some() {
            spans.extend(0).unwrap();
        }
    }
    assert_eq!(all(&spans).len(), 49_999);
}

#[test]
fn a_place_that_was_freed_and_taken_again_is_not_the_old_span() {
    let spans = spans();
    let old = open(&spans, probe(7, 10, "old")).unwrap();
    assert!(close(&spans, old));
    let new = open(&spans, probe(7, 20, "new")).unwrap();
    assert_eq!(new.index, old.index);

    spans.amend(old, &probe(7, 10, "amended"), |_| {});
    assert_eq!((text_at(&spans, old), close(&spans, old), spans.mark_reported(old)), (None, false, false));
    assert_eq!(text_at(&spans, new).unwrap(), "new");
}

#[test]
fn a_span_is_reported_once_and_can_still_be_changed_and_ended() {
    let spans = spans();
    let place = open(&spans, probe(7, 10, "before")).unwrap();
    assert_eq!([spans.mark_reported(place), spans.mark_reported(place)], [true, false]);
    spans.amend(place, &probe(7, 10, "after"), |_| {});
    let found = spans.find(7, Kind::Probe).unwrap();
    assert!(found.reported());
    assert_eq!(text_at(&spans, found).unwrap(), "after");
    assert!(close(&spans, place));
}

#[test]
fn nobody_sees_a_span_before_its_opener_lets_go() {
    let spans = spans();
    spans.open(
        &probe(7, 10, "device"),
        |_| {
            assert_eq!(spans.find(7, Kind::Probe), None);
            assert_eq!(
                all(&spans).into_iter().map(|place| (text_at(&spans, place), close(&spans, place))).collect::<Vec<_>>(),
                [(None, false)]
            );
        },
        || {},
    );
    assert!(spans.find(7, Kind::Probe).is_some());
}
