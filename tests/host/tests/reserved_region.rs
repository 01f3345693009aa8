//! Reserved memory across boots, and with its bytes corrupted.

mod common;
module_files!("../../..", std);

use proptest::{collection::vec, prelude::*};
use record::{event::Event, kind::Marker};
use region::{Boot, Expected, NothingRecovered, Placement, Section};
use store::reserved::region;
use sys::{origin::Origin, word::Word};

const WORDS: usize = 2000;
const HEADER: usize = 12;
const EXPECTED: Expected = Expected { layout: 7, physical_address: 0x3a00_0000 };

fn sections() -> [Section; 2] {
    region::lay_out(WORDS / 2, [(20, 25, false), (100, 8, true)])
}

fn boot(id: u128) -> Boot {
    Boot { id, date: 1_800_000_000, loaded: 5 }
}

/// A boot that writes `count` markers to each section.
fn live(memory: &[Word], id: u128, count: u32) -> Placement {
    let placement = region::place(memory, EXPECTED, boot(id));
    for (section, ticket) in sections().into_iter().flat_map(|section| (0..count).map(move |ticket| (section, ticket)))
    {
        let (origin, text) = (Origin { time: ticket.into(), cpu: 0, tid: 1 }, format!("{id}/{ticket}"));
        let event = Event::row(origin, [1, 2, 3, 4], Marker { process: b"p", text: text.as_bytes() });
        region::half(memory, placement.second_half).write(id, section, ticket, Some(&event));
    }
    placement
}

/// The section, ticket and bytes of each record that `placement` can recover.
fn recovered(memory: &[Word], placement: Placement) -> Vec<(usize, u32, Vec<u8>)> {
    let mut records = Vec::new();
    for (previous, (index, section)) in
        placement.previous.iter().flat_map(|boot| std::iter::repeat(boot).zip(sections().into_iter().enumerate()))
    {
        region::half(memory, !placement.second_half)
            .read(previous.id, section, |ticket, event| records.push((index, ticket, event.bytes.to_vec())));
    }
    records.sort();
    records
}

#[test]
fn each_boot_finds_the_newest_records_of_the_last_and_harms_none() {
    let memory = zeroed(WORDS);
    assert_eq!(live(&memory, 1, 30).previous, Err(NothingRecovered::Blank));
    for id in 2..7 {
        let placement = live(&memory, id, 30);
        assert_eq!(placement.previous, Ok(boot(id - 1)));
        let tickets: Vec<_> = recovered(&memory, placement).into_iter().map(|record| (record.0, record.1)).collect();
        assert!(tickets.into_iter().eq((10..30).map(|ticket| (0, ticket)).chain((0..30).map(|ticket| (1, ticket)))));
    }
}

#[test]
fn a_quiet_boot_inherits_no_records_from_two_boots_ago() {
    let memory = zeroed(WORDS);
    for (id, count) in [(1, 30), (2, 30), (3, 0)] {
        live(&memory, id, count);
    }
    assert_eq!(recovered(&memory, live(&memory, 4, 0)), []);
}

#[test]
fn a_reload_is_not_a_new_boot() {
    let memory = zeroed(WORDS);
    live(&memory, 1, 5);
    let first = live(&memory, 2, 5);
    let second = region::place(&memory, EXPECTED, Boot { loaded: 99, ..boot(2) });
    assert_eq!((second.resumed, second.second_half, second.previous), (true, first.second_half, Ok(boot(1))));
}

#[test]
fn another_layout_or_place_gives_nothing_and_the_reason() {
    let after = |expected, words| {
        let memory = zeroed(WORDS);
        live(&memory, 1, 5);
        region::place(&memory[..words], expected, boot(2)).previous
    };
    assert_eq!(after(Expected { layout: 8, ..EXPECTED }, WORDS), Err(NothingRecovered::OtherLayout));
    assert_eq!(after(Expected { physical_address: 0, ..EXPECTED }, WORDS), Err(NothingRecovered::Moved));
    assert_eq!(after(EXPECTED, WORDS / 2), Err(NothingRecovered::Moved));
}

#[test]
fn a_boot_that_learns_its_id_late_keeps_its_records() {
    let memory = zeroed(WORDS);
    let half = region::half(&memory, live(&memory, 1, 3).second_half);
    assert_eq!(half.true_id(boot(1)), 1);
    half.name_boot(1, u128::MAX - 7);
    let next = live(&memory, 2, 0);
    assert_eq!((half.true_id(next.previous.unwrap()), recovered(&memory, next).len()), (u128::MAX - 7, 6));
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn a_damaged_record_costs_only_itself(flips in vec((HEADER..WORDS / 2, 1..=u64::MAX), 0..20), copy in (HEADER..400, HEADER..400)) {
        let [sound, damaged] = [(); 2].map(|()| zeroed(WORDS));
        for memory in [&sound, &damaged] {
            live(memory, 1, 30);
        }
        flips.iter().for_each(|&(index, bits)| damaged[index].set(damaged[index].get() ^ bits));
        (0..26).for_each(|word| damaged[copy.1 + word].set(sound[copy.0 + word].get()));

        let [all, found] = [&sound, &damaged].map(|memory| recovered(memory, live(memory, 2, 0)));
        prop_assert!(found.iter().all(|record| all.contains(record)) && found.windows(2).all(|pair| pair[0] != pair[1]));
        prop_assert!(found.len() + flips.len() + 2 >= all.len());
    }

    #[test]
    fn garbage_is_never_a_boot(words in vec(any::<u64>(), WORDS), magic: bool) {
        let memory: Vec<_> = words.into_iter().map(Word::new).collect();
        if magic {
            memory[0].set(u64::from_le_bytes(*b"boottrac"));
        }
        prop_assert!(live(&memory, 1, 3).previous.is_err());
        prop_assert_eq!(live(&memory, 2, 3).previous, Ok(boot(1)));
    }

    #[test]
    fn an_older_boot_never_passes_for_the_last(boots in 2..6u128, damage in vec((any::<bool>(), 0..HEADER, prop_oneof![Just(0), any::<u64>()]), 1..6)) {
        let memory = zeroed(WORDS);
        (1..=boots).for_each(|id| _ = live(&memory, id, 3));
        damage.into_iter().for_each(|(second, index, word)| memory[usize::from(second) * WORDS / 2 + index].set(word));
        prop_assert!(live(&memory, 9, 0).previous.ok().is_none_or(|previous| previous == boot(boots)));
    }
}
