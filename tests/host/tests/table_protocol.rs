//! The table's protocol, under every interleaving and reordering that loom can find.

mod common;
module_files!("../../..", loom);
#[path = "common/twins.rs"]
mod twins;

use loom::{sync::Arc, thread};
use table::WhenFull::{self, KeepOldest, Wrap};
use twins::{contents, Table, Twins};

/// Runs a thread for each list of values against `meanwhile`, then checks that every push is counted.
fn race(capacity: usize, when_full: WhenFull, writers: &'static [&[u64]], meanwhile: fn(&Table), finally: fn(&Table)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(move || {
        let table = Arc::new(twins::table(capacity, when_full));
        let threads: Vec<_> = writers
            .iter()
            .map(|values| {
                let table = table.clone();
                thread::spawn(move || values.iter().for_each(|&value| _ = table.push(&Twins(value))))
            })
            .collect();
        meanwhile(&table);
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(contents(&table).1.pushes(), writers.concat().len() as u64);
        finally(&table);
    });
}

fn read(table: &Table) {
    contents(table);
}

#[test]
fn a_reader_never_sees_a_record_that_is_being_overwritten() {
    race(1, Wrap, &[&[1, 2]], read, |table| assert_eq!(contents(table).0, [2]));
}

#[test]
fn writers_that_lap_each_other_tear_nothing_and_leave_the_slot_usable() {
    race(1, Wrap, &[&[1], &[2]], read, |table| {
        table.push(&Twins(3));
        assert_eq!(contents(table).0, [3]);
    });
}

#[test]
fn three_writers_in_one_slot_are_all_counted() {
    race(1, Wrap, &[&[1], &[2], &[3]], |_| {}, read);
}

#[test]
fn a_table_that_keeps_the_oldest_fills_exactly() {
    race(2, KeepOldest, &[&[1, 2], &[3]], read, |table| {
        let (values, tally) = contents(table);
        assert!(values.contains(&1));
        assert_eq!((tally.used, tally.dropped), (2, 1));
    });
}

#[test]
fn clearing_during_writes_loses_no_count() {
    for when_full in [KeepOldest, Wrap] {
        race(1, when_full, &[&[1, 2], &[3]], Table::clear, read);
    }
}

/// A panic clears without the lock, perhaps while a writer of `shuttrace` is clearing too.
#[test]
fn two_clearings_at_once_count_each_loss_once() {
    loom::model(|| {
        let table = Arc::new(twins::table(1, KeepOldest));
        (1..=3).for_each(|value| _ = table.push(&Twins(value)));
        let other = table.clone();
        let other = thread::spawn(move || other.clear());
        table.clear();
        other.join().unwrap();
        assert_eq!(table.tally(), table::Tally { cleared: 3, ..Default::default() });
    });
}
