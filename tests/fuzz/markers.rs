//! A write to a knob, through a slot, and out as text.
#![no_main]

#[path = "../host/tests/common/sources.rs"]
mod host;
mod module;
module_sources!();
module_files!(marker = "../../marker.rs");

use event::{Event, Origin, Stored};
use table::{Record, SlotWriter};

libfuzzer_sys::fuzz_target!(|written: &[u8]| {
    for marker::Marker { process, event: text } in marker::parse(written) {
        let name = process.unwrap_or(b"comm");
        assert!((1..=marker::PROCESS_MAX).contains(&name.len()));
        let words = sys::word::zeroed(event::words(4, marker::PROCESS_MAX, event::TEXT_MAX));
        Event { origin: Origin::default(), kind: kind::Kind::Marker, numbers: &[0; 4], name, text }
            .encode(&mut SlotWriter::new(&words));
        let slot: Vec<_> = words.iter().flat_map(|word| word.get().to_le_bytes()).collect();
        let stored = Stored::decode(&slot).unwrap();
        assert!(text.starts_with(stored.text) && (text.len() > event::TEXT_MAX || text == stored.text));
        assert!(std::str::from_utf8(text).is_err() || std::str::from_utf8(stored.text).is_ok());
        check_rendering(stored);
    }
});
