//! The buffers that grow, and what a thinning leaves in them.

mod common;
module_files!("../../..", std);

use proptest::prelude::*;
use record::cause::Cause;
use record::event::{Event, Inlined, Stored, RECORD_WORDS_MAX};
use record::kind::{self, Kind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use store::buffer::{Buffer, Priority, CAPACITY_MAX, CHUNK};
use store::{losses::Losses, sorting, thinning};
use sys::origin::Origin;

const SECOND: u64 = 1_000_000_000;

/// A buffer that is thinned whenever it is half full.
struct Thinned {
    buffer: Buffer,
    capacity: u64,
    losses: Losses,
}

impl thinning::Thinner for &Losses {
    fn pause(&mut self) {}

    fn wait(&mut self) -> bool {
        std::thread::yield_now();
        true
    }

    fn lost(&mut self, _: u8, event: &Event<'_>, length: u64) {
        self.add(event.origin.time, length);
    }
}

impl Thinned {
    fn new(chunks: u64) -> Self {
        let buffer = Buffer::new(chunks * CHUNK, RECORD_WORDS_MAX);
        buffer.extend(u64::MAX).unwrap();
        Self { buffer, capacity: chunks * CHUNK, losses: Losses::default() }
    }

    fn thin_if_due(&self) -> Option<()> {
        let held = self.buffer.held();
        (held.end - held.start < self.capacity / 2)
            .then_some(())
            .or_else(|| thinning::thin(&self.buffer, &mut &self.losses))
    }

    fn add(&self, event: Event<'_>) {
        assert!(push(&self.buffer, Priority::Long, event));
        self.thin_if_due().unwrap();
    }

    /// A thread that runs `path` from `start` to `end`, whose `inside` comes in between.
    fn process(&self, tid: u32, parent: u32, path: &str, [start, end]: [u64; 2], inside: impl FnOnce()) {
        self.add(Event::new(at(start, tid), kind::Fork { comm: b"sh", pid: tid, parent, kernel: false }));
        self.add(Event::new(at(start, tid), kind::Exec { path: path.as_bytes() }));
        inside();
        self.add(Event::new(at(end, tid), kind::Exit { status: 0, cpu_ns: 0, read_bytes: 0, written_bytes: 0 }));
    }
}

fn at(time: u64, tid: u32) -> Origin {
    Origin { time, cpu: 0, tid }
}

fn wait(time: u64, asleep_ns: u64) -> Event<'static> {
    Event::new(at(time, 1), kind::Wait { asleep_ns, uninterruptible: false, cause: Cause::Timer, by: 0, queued_ns: 0 })
}

fn push(buffer: &Buffer, priority: Priority, event: Event<'_>) -> bool {
    let record = Inlined(&event, event.kind);
    buffer.push(event.kind as u8, record.words(), priority, &record)
}

/// The kind, the time, the thread and the text of each.
fn contents(buffer: &Buffer) -> Vec<(Kind, u64, u32, String)> {
    let mut all = Vec::new();
    assert!(buffer.scan(buffer.held(), &mut || true, &mut |tag, record| {
        let event = Stored::decode(record).unwrap();
        assert_eq!(tag, event.kind as u8);
        all.push((event.kind, event.origin.time, event.origin.tid, String::from_utf8_lossy(event.parts.text).into()));
    }));
    all
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20, ..common::seeded() })]

    #[test]
    fn a_buffer_that_is_extended_at_each_alarm_keeps_everything_in_order(texts in prop::collection::vec("[a-z]{0,127}", 0..4000)) {
        let buffer = Buffer::new(CAPACITY_MAX, RECORD_WORDS_MAX);
        buffer.set_alarm(0);
        for (time, text) in (0..).zip(&texts) {
            if buffer.take_alarm() {
                buffer.extend(300).unwrap();
                buffer.set_alarm(buffer.room() - 100);
            }
            let event = Event::new(at(time, 1), kind::Exec { path: text.as_bytes() });
            prop_assert!(push(&buffer, Priority::Short, event));
        }
        prop_assert!(buffer.room() < buffer.held().end / 8 + 8 * CHUNK);
        prop_assert_eq!(contents(&buffer).into_iter().map(|record| record.3).collect::<Vec<_>>(), texts);
    }

    #[test]
    fn whatever_is_as_long_as_the_gap_says_is_still_there(bits in prop::collection::vec(0..40u32, 0..6000)) {
        let thinned = Thinned::new(16);
        let waits: Vec<_> = (0..).zip(bits).map(|(time, bits)| (time, (1u64 << bits) + time)).collect();
        waits.iter().for_each(|&(time, length)| thinned.add(wait(time, length)));
        let kept: std::collections::HashSet<_> = contents(&thinned.buffer).iter().map(|record| record.1).collect();
        prop_assert_eq!(kept.len() as u64 + thinned.losses.count(), waits.len() as u64);
        for (time, length) in waits.into_iter().filter(|wait| !kept.contains(&wait.0)) {
            let gap = thinned.losses.gap().unwrap();
            prop_assert!(length < gap.under_ns && (gap.from..=gap.to).contains(&time));
        }
    }

    #[test]
    fn the_sort_is_stable(keys in prop::collection::vec(prop_oneof![0..9u64, 0..1u64 << 40, any::<u64>()], 0..300)) {
        let mut items: Vec<_> = keys.into_iter().zip(0..).collect();
        let (mut spare, mut expected) = (items.clone(), items.clone());
        expected.sort();
        sorting::sort_by_key(&mut items, &mut spare, |item| item.0, || {});
        prop_assert_eq!(items, expected);
    }
}

#[test]
fn the_last_of_the_room_is_for_long_records() {
    let buffer = Thinned::new(64).buffer;
    let count = |priority| (0..).take_while(|&time| push(&buffer, priority, wait(time, 1))).count();
    let (short, long) = (count(Priority::Short), count(Priority::Long));
    assert!(short > 5000 && long > 100 && contents(&buffer).len() == short + long);
}

#[test]
fn a_long_process_stays_whole_with_its_ancestors_and_short_ones_go_whole() {
    let thinned = Thinned::new(32);
    let flood = |start: u64| {
        for index in 0..5000 {
            let start = start + index * 2000;
            thinned.process(100 + index as u32 % 300, 1, "/bin/true", [start, start + 1000], || {});
        }
    };
    // Their ids are used again by the flood.
    thinned.process(100, 1, "/early", [0, 3 * SECOND], || {});
    thinned.process(101, 1, "/starter", [4 * SECOND, 4 * SECOND + 9], || {
        thinned.process(102, 101, "/middle", [4 * SECOND + 1, 4 * SECOND + 8], || {
            thinned
                .add(Event::new(at(4 * SECOND + 2, 7), kind::Fork { comm: b"d", pid: 7, parent: 102, kernel: false }));
        });
    });
    flood(5 * SECOND);
    thinned.process(100, 1, "/late", [6 * SECOND, 9 * SECOND], || {});
    flood(10 * SECOND);

    let kept = contents(&thinned.buffer);
    let count = |kind| kept.iter().filter(|record| record.0 == kind).count();
    assert!(["/early", "/starter", "/middle", "/late"].iter().all(|path| kept.iter().any(|record| record.3 == *path)));
    assert_eq!([count(Kind::Exec), count(Kind::Exit)], [count(Kind::Fork) - 1; 2]);
    assert!(count(Kind::Exec) < 1000 && thinned.losses.gap().unwrap().under_ns == 1001);
}

#[test]
fn topics_go_in_pairs() {
    let thinned = Thinned::new(16);
    thinned.add(Event::new(at(0, 1), kind::Hold { topic: b"long" }));
    thinned.add(Event::new(at(SECOND, 2), kind::Release { topic: b"long" }));
    for time in (SECOND..).step_by(10).take(5000) {
        thinned.add(Event::new(at(time, 1), kind::Enter { name: b"short" }));
        thinned.add(Event::new(at(time + 5, 1), kind::Leave { name: b"short" }));
    }
    let kept = contents(&thinned.buffer);
    let count = |kind| kept.iter().filter(|record| record.0 == kind).count();
    assert_eq!([count(Kind::Hold), count(Kind::Release), count(Kind::Enter)], [1, 1, count(Kind::Leave)]);
    assert!(kept.len() < 2000);
}

#[test]
fn a_thinning_that_would_gain_nothing_loses_nothing() {
    let thinned = Thinned::new(16);
    let stall = |time| Event::new(at(time, 1), kind::Frame { function: b"f", depth: 0 });
    let count = (0..).take_while(|&time| push(&thinned.buffer, Priority::Long, stall(time))).count();
    assert_eq!((thinned.thin_if_due(), contents(&thinned.buffer).len()), (None, count));
}

#[test]
fn writers_that_race_with_thinnings_are_all_accounted_for() {
    let (thinned, over) = (Thinned::new(64), AtomicBool::new(false));
    let write = |writer: u64| {
        for time in (0..30_000).map(|index| index * 4 + writer) {
            while !push(&thinned.buffer, Priority::Long, wait(time, if time % 1000 < 4 { SECOND } else { 1 })) {
                std::thread::yield_now();
            }
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !over.load(Relaxed) {
                thinned.thin_if_due();
                std::thread::yield_now();
            }
        });
        [0, 1, 2, 3]
            .map(|writer| scope.spawn(move || write(writer)))
            .into_iter()
            .for_each(|writer| writer.join().unwrap());
        over.store(true, Relaxed);
    });
    let kept = contents(&thinned.buffer);
    assert_eq!(kept.len() as u64 + thinned.losses.count(), 120_000);
    assert_eq!(kept.iter().filter(|record| record.1 % 1000 < 4).count(), 480);
}
