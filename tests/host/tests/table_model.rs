//! The table against a plain model of it, and under real threads.

mod common;
module_files!("../../..", std);
#[path = "common/twins.rs"]
mod twins;

use proptest::{collection::vec, option::weighted, prelude::*};
use table::{Divisor, Tally, WhenFull};
use twins::{contents, Twins};

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn it_keeps_and_counts_what_the_model_does(
        capacity in 1..12usize,
        wraps: bool,
        steps in vec(weighted(0.93, any::<u64>()), 0..80),
    ) {
        let table = twins::table(capacity, if wraps { WhenFull::Wrap } else { WhenFull::KeepOldest });
        let (mut pushed, mut cleared) = (Vec::new(), 0);
        for step in steps {
            if let Some(value) = step {
                prop_assert_eq!(table.push(&Twins(value)), wraps || pushed.len() < capacity);
                pushed.push(value);
            } else {
                table.clear();
                cleared += std::mem::take(&mut pushed).len() as u64;
            }
            let used = pushed.len().min(capacity);
            let lost = pushed.len() - used;
            let (kept, dropped, overwritten) = if wraps { (&pushed[lost..], 0, lost) } else { (&pushed[..used], lost, 0) };
            let tally = Tally { used: used as u64, dropped: dropped as u64, overwritten: overwritten as u64, cleared };
            prop_assert_eq!(contents(&table), (kept.to_vec(), tally));
        }
    }

    #[test]
    fn a_ticket_selects_its_remainder(capacity in 1..=1u32 << 24, ticket in 0..1u64 << 40) {
        prop_assert_eq!(u64::from(Divisor::new(capacity).remainder(ticket)), ticket % u64::from(capacity));
    }

    #[test]
    fn later_tickets_skip_one_slot_at_most(capacity in 3..=1u32 << 24, ticket in 0..1u64 << 62) {
        let [first, lap] = [ticket, ticket + u64::from(capacity)].map(|ticket| Divisor::new(capacity).remainder(ticket));
        prop_assert!(lap == first || lap == (first + 1) % capacity);
    }
}

#[test]
fn a_reader_that_is_overtaken_gets_an_unbroken_run() {
    let table = twins::table(64, WhenFull::Wrap);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (0..2_000_000).for_each(|value| _ = table.push(&Twins(value))));
        while !writer.is_finished() {
            assert!(contents(&table).0.windows(2).all(|pair| pair[0] + 1 == pair[1]));
        }
    });
    assert_eq!(table.tally().pushes(), 2_000_000);
}
