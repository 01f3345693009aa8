//! A write to a knob, through a slot, and out as text.
#![no_main]

#[path = "../host/tests/common/sources.rs"]
mod host;
mod module;
module_sources!();

use record::event::{self, Event, Stored};
use record::{kind, marker};

libfuzzer_sys::fuzz_target!(|written: &[u8]| {
    for marker::Marker { process, event: text } in marker::parse(written) {
        let name = process.unwrap_or(b"comm");
        assert!((1..=marker::PROCESS_MAX).contains(&name.len()));
        let event = Event::row(Default::default(), [0; 4], kind::Marker { process: name, text });
        let slot = slot_with(&event, event::words(4, marker::PROCESS_MAX, event::TEXT_MAX));
        let stored = Stored::decode(&slot).unwrap();
        assert!(text.starts_with(stored.parts.text) && (text.len() > event::TEXT_MAX || text == stored.parts.text));
        assert!(std::str::from_utf8(text).is_err() || std::str::from_utf8(stored.parts.text).is_ok());
        check_rendering(*stored);
    }
});
