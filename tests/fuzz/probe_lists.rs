//! The lists of probes and of functions to trace.
#![no_main]

#[path = "../host/tests/common/sources.rs"]
mod host;
module_files!("../..", std);

use probe_list::Request::{Add, Remove};
use {ktrace::pattern, sources::probe_list};

libfuzzer_sys::fuzz_target!(|list: &[u8]| {
    for (_, request) in probe_list::parse(list) {
        if let Some(Add(name) | Remove(name)) = request {
            // What the knob lists must be what it takes back.
            let written = format!("+{name}");
            let again: Vec<_> = probe_list::parse(written.as_bytes()).map(|item| item.1).collect();
            assert!(matches!(again[..], [Some(Add(same))] if same.to_string() == name.to_string()));
            assert!(written.len() <= 1 + probe_list::NAME_MAX);
        }
    }
    for (item, request) in pattern::parse(list) {
        assert!(request.is_none() || (item.len() <= 1 + pattern::ITEM_MAX && item.iter().all(u8::is_ascii_graphic)));
    }
});
