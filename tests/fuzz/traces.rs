//! Trace files, alone and merged as a saved boot is with a recovered one.
#![no_main]

mod command;

use boottrace::{import, timeline::Timeline};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let trace = |body: &[u8]| [b"boottrace-events 1\n", body].concat();
    command::explain(&trace(body));

    let parse = |body| import::parse(String::from_utf8_lossy(&trace(body)).into_owned(), None);
    let (first, second) = body.split_at(body.len() / 2);
    if let (Ok(first), Ok(second)) = (parse(first), parse(second)) {
        let _ = Timeline::new(&first.merged_with(second));
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, limit: usize, seed: u32| {
    command::mutate(data, size, limit, seed)
});
