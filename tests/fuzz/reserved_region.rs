//! Reserved memory that a real boot wrote and the input then damaged, and the input as a record.
#![no_main]

#[path = "../host/tests/common/sources.rs"]
mod host;
mod module;
module_sources!();

use record::event::{Event, Stored};
use region::{Boot, Expected};
use store::reserved::region;

const WORDS: usize = 512;
const EXPECTED: Expected = Expected { layout: 7, physical_address: 1 << 30 };

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // No fuzzer guesses a checksum, so what lies behind one is tried directly.
    Stored::decode(input).inspect(|&record| check_rendering(*record));

    let (memory, [section]) = (zeroed(WORDS), region::lay_out(WORDS / 2, [(40, 8, true)]));
    let boot = |id| Boot { id, date: 1, loaded: 1 };
    for id in [1, 2] {
        let half = region::half(&memory, region::place(&memory, EXPECTED, boot(id)).second_half);
        for ticket in 0..20 {
            let text = &[id as u8, ticket as u8];
            let event = Event::row(Default::default(), [0; 4], record::kind::Marker { process: b"p", text });
            half.write(id, section, ticket, Some(&event));
        }
    }
    for damage in input.chunks_exact(10) {
        let place = usize::from(u16::from_le_bytes([damage[0], damage[1]]));
        let value = u64::from_le_bytes(damage[2..].try_into().unwrap());
        // Either new bits, or a word from elsewhere in the region.
        memory[place % WORDS].set(if place < 1 << 15 { value } else { memory[value as usize % WORDS].get() });
    }
    let placement = region::place(&memory, EXPECTED, boot(3));
    if let Ok(previous) = placement.previous {
        assert_eq!(previous, boot(2), "an older boot passed for the last");
        region::half(&memory, !placement.second_half)
            .read(2, section, |ticket, record| assert_eq!(record.parts.text, [2, ticket as u8]));
    }
});
