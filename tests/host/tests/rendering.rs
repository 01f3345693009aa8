//! Events through a slot and out as text.

mod common;
module_files!("../../..", std);

use output::log;
use proptest::{collection::vec, prelude::*};
use record::event::{self, Author, Event, Label, Labelled, Stored};
use record::{cause::Cause, kind};
use std::ffi::{CStr, CString};
use sys::origin::Origin;

fn marker_slot(origin: Origin, usage: [u64; 4], process: &[u8], text: &[u8]) -> Vec<u8> {
    slot_with(&Event::row(origin, usage, kind::Marker { process, text }), event::words(4, 23, 127))
}

/// The C library's rendering, to compare ours with.
macro_rules! printf {
    ($($argument:expr),+) => {{
        let mut buffer = [0u8; 512];
        unsafe { libc::snprintf(buffer.as_mut_ptr().cast(), buffer.len(), $($argument),+) };
        CStr::from_bytes_until_nul(&buffer).unwrap().to_str().unwrap().to_owned()
    }};
}

#[test]
fn the_header_is_freebsds() {
    let [a, b, c, d, e, f, g, h, i] =
        [c"CPU", c"msecs", c"delta", c"process", c"event", c"PID", c"CPUtime", c"IBlks", c"OBlks"].map(CStr::as_ptr);
    assert_eq!(log::HEADER, printf!(c"%3s %10s %10s %-24s %-40s %5s %6s %5s %5s".as_ptr(), a, b, c, d, e, f, g, h, i));
}

#[derive(Clone, Copy)]
struct Writer(Origin, [u64; 4], [u8; 16]);

impl Author for Writer {
    fn origin(&self) -> Origin {
        self.0
    }

    fn usage(&self) -> [u64; 4] {
        self.1
    }

    fn comm(&self) -> [u8; 16] {
        self.2
    }
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn a_row_is_what_freebsds_printf_gives(
        (cpu, pid, centiseconds) in (0..2000u32, 0..400_000u32, 0..2_000_000u32),
        (first, delta) in (0..10_000_000_000u64, 0..100_000u64),
        blocks in [0..200_000u32, 0..200_000u32],
        (process, text) in ("[ -~é]{0,11}", "[ -~é]{0,60}"),
    ) {
        let numbers = [pid.into(), u64::from(centiseconds) * 10_000_000 + 9_999_999, blocks[0].into(), blocks[1].into()];
        let mut clock = log::Clock::default();
        for (msecs, delta) in [(first, 0), (first + delta, delta)] {
            let origin = Origin { time: msecs * 1_000_000 + 999_999, cpu, tid: pid };
            let slot = marker_slot(origin, numbers, process.as_bytes(), text.as_bytes());
            let (process, text) = (CString::new(&*process).unwrap(), CString::new(&*text).unwrap());
            let expected = printf!(
                c"%3u %10llu %10llu %-24s %-40s %5d %4d.%02d %5u %5u".as_ptr(),
                cpu, msecs, delta, process.as_ptr(), text.as_ptr(), pid, centiseconds / 100, centiseconds % 100, blocks[0], blocks[1]
            );
            prop_assert_eq!(clock.row(*Stored::decode(&slot).unwrap()).to_string(), expected);
        }
        prop_assert_eq!(clock.to_string(), format!("Total measured time: {delta} msecs"));
    }

    #[test]
    fn the_quick_way_writes_the_same_record(usage: [u64; 4], ns: u64, value: i64, comm: [u8; 16], text in vec(any::<u8>(), 0..=80)) {
        let (origin, words) = (Origin { time: 1, cpu: 2, tid: 3 }, event::words(6, 16, 80));
        let row = |process, function| Event::row(origin, usage, kind::Return { process, function, ns, value });
        let (plain, label) = (slot_with(&row(&comm, &text), words), Label::new(&text));
        let (author, row) = (Writer(origin, usage, comm), kind::Return { process: b"", function: b"", ns, value });
        let quick = Labelled { author, row, label: &label };
        let record = |slot: &[u8]| Stored::decode(slot).unwrap().bytes.to_vec();
        prop_assert_eq!(record(&slot_with(&quick, words)), record(&plain));
        quick.with_event(|event| assert_eq!(slot_with(&event, words), plain));
    }

    #[test]
    fn a_number_too_large_for_its_field_spoils_no_other(asleep_ns: u64, uninterruptible: bool, cause in prop::sample::select(Cause::ALL), by: u32, queued_ns: u64) {
        let slot = slot_with(&Event::new(Origin::default(), kind::Wait { asleep_ns, uninterruptible, cause, by, queued_ns }), 4);
        let wait: kind::Wait = Stored::decode(&slot).unwrap().fields().unwrap();
        prop_assert_eq!(
            (wait.asleep_ns, wait.uninterruptible, wait.cause, wait.by, wait.queued_ns),
            (asleep_ns.min((1 << 48) - 1), uninterruptible, cause, by.min((1 << 24) - 1), queued_ns.min((1 << 40) - 1))
        );
    }

    #[test]
    fn a_long_text_is_cut_between_characters(text in "[aé€😀]{0,100}") {
        let slot = marker_slot(Origin::default(), [0; 4], &[b'p'; 23], text.as_bytes());
        let stored = Stored::decode(&slot).unwrap();
        let kept = std::str::from_utf8(stored.parts.text).unwrap();
        if text.len() <= 127 {
            prop_assert_eq!((kept, stored.ellipsis()), (&*text, ""));
        } else {
            prop_assert!(text.starts_with(kept) && (121..=124).contains(&kept.len()) && stored.ellipsis() == "...");
        }
    }

    #[test]
    fn no_text_can_forge_a_line_or_drive_a_terminal(name in vec(any::<u8>(), 0..23), text in vec(any::<u8>(), 0..127)) {
        let slot = marker_slot(Origin::default(), [0; 4], &name, &text);
        let event = *Stored::decode(&slot).unwrap();
        let line = line_of(&event);
        prop_assert!(!line.contains(char::is_control));
        prop_assert!(!log::Clock::default().row(event).to_string().contains(char::is_control));

        let quoted: Vec<_> = line.split('"').collect();
        prop_assert_eq!(quoted.len(), 5);
        let mut parts = quoted[3].split("\\x");
        let mut bytes = parts.next().unwrap().as_bytes().to_vec();
        for part in parts {
            bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
            bytes.extend(part[2..].bytes());
        }
        prop_assert_eq!(bytes, text);
    }

    #[test]
    fn any_bytes_decode_to_a_part_of_themselves_or_to_nothing(mut slot in vec(any::<u8>(), 0..220), kind in 0..64u8) {
        if let Some(byte) = slot.get_mut(13) {
            *byte = kind;
        }
        prop_assert!(Stored::decode(&slot).is_none_or(|event| slot.starts_with(event.bytes)));
    }
}
