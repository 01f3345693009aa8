//! Reserved memory that a real boot wrote and the input then damaged, and the input as a record.
#![no_main]

#[path = "../host/tests/common/sources.rs"]
mod host;
mod module;
module_sources!();
module_files!(region = "../../reserved/region.rs");

use event::{Event, Origin, Stored};
use region::{Boot, Expected};

const WORDS: usize = 512;
const EXPECTED: Expected = Expected { layout: 7, physical_address: 1 << 30 };

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // No fuzzer guesses a checksum, so what lies behind one is tried directly.
    Stored::decode(input).inspect(|&record| check_rendering(record));

    let (memory, [lane]) = (sys::word::zeroed(WORDS), region::lay_out(WORDS / 2, [(40, 8, true)]));
    let boot = |id| Boot { id, date: 1, loaded: 1 };
    for id in [1, 2] {
        let half = region::half(&memory, region::move_in(&memory, EXPECTED, boot(id)).second_half);
        for ticket in 0..20 {
            let (origin, text) = (Origin::default(), &[id as u8, ticket as u8]);
            let event = Event { origin, kind: kind::Kind::Marker, numbers: &[0; 4], name: b"p", text };
            half.write(id, lane, ticket, Some(&event));
        }
    }
    for damage in input.chunks_exact(10) {
        let place = usize::from(u16::from_le_bytes([damage[0], damage[1]]));
        let value = u64::from_le_bytes(damage[2..].try_into().unwrap());
        // Either new bits, or a word from elsewhere in the region.
        memory[place % WORDS].set(if place < 1 << 15 { value } else { memory[value as usize % WORDS].get() });
    }
    let tenancy = region::move_in(&memory, EXPECTED, boot(3));
    if let Ok(previous) = tenancy.previous {
        assert_eq!(previous, boot(2), "an older boot passed for the last");
        region::half(&memory, !tenancy.second_half)
            .read(2, lane, |ticket, record| assert_eq!(record.text, [2, ticket as u8]));
    }
});
