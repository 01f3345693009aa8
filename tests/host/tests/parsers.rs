//! Markers and probe lists.

mod common;
module_files!("../../..", std);

use marker::Marker;
use probe_list::{FunctionName, Request};
use proptest::{collection::vec, prelude::*};
use {ktrace::pattern, record::marker, sources::probe_list};

fn parse(text: &str) -> Vec<(Option<&str>, &str)> {
    let text_of = |bytes| std::str::from_utf8(bytes).unwrap();
    marker::parse(text.as_bytes()).map(|marker| (marker.process.map(text_of), text_of(marker.event))).collect()
}

#[test]
fn a_process_name_has_at_most_23_bytes() {
    let (fits, too_long) = ("p".repeat(23), format!("{}:event", "p".repeat(24)));
    assert_eq!(parse(&format!("{fits}  :event")), [(Some(&*fits), "event")]);
    assert_eq!(parse(&too_long), [(None, &*too_long)]);
}

#[test]
fn either_part_of_a_marker_may_be_missing() {
    assert_eq!(parse("alone\n :event\nprocess:\n\r\n"), [(None, "alone"), (None, "event"), (Some("process"), "")]);
}

#[test]
fn probe_lists_take_signs_modules_and_any_separator() {
    let name = |module, function| FunctionName { module, function };
    let requests: Vec<_> =
        probe_list::parse(b"a, +snd-hda:b.isra.0\r\n-c +d+4 m: :f a:b:c *").map(|item| item.1).collect();
    let good = [
        Request::Add(name(None, "a")),
        Request::Add(name(Some("snd-hda"), "b.isra.0")),
        Request::Remove(name(None, "c")),
    ];
    assert_eq!(requests[..3], good.map(Some));
    assert_eq!(requests[3..], [None; 5]);
    assert_eq!(name(Some("snd-hda"), "f").to_string(), "snd_hda:f");
}

#[test]
fn function_lists_take_globs_modules_and_addresses() {
    use pattern::{Pattern::*, Request::*};
    let list = b"clear +vfs_* -ext4:*read?,0xFFff10 4096 ffffffff81000000 +clear face 0x +a:b:c :f f/g";
    let name = |module, function| Name { module, function };
    let good = [
        Clear,
        Add(name(None, b"vfs_*")),
        Remove(name(Some(b"ext4"), b"*read?")),
        Add(Address(0xffff10)),
        Add(Address(4096)),
        Add(Address(0xffff_ffff_8100_0000)),
        Add(name(None, b"clear")),
        Add(name(None, b"face")),
    ];
    let requests: Vec<_> = pattern::parse(list).map(|item| item.1).collect();
    assert_eq!((&requests[..8], &requests[8..]), (&good.map(Some)[..], &[None; 4][..]));
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn spacing_and_line_ends_change_no_marker(
        lines in vec(("[a-z/._-]{1,23}", "[!-~é]([ -~é]{0,40}[!-~])?", "[ \t]{0,3}", "(\r?\n){1,2}"), 0..6),
        mark in "\u{feff}?",
    ) {
        let text: String = lines.iter().map(|(process, event, gap, end)| format!("{gap}{process}{gap}:{gap}{event}{gap}{end}")).collect::<Vec<_>>().concat();
        let expected: Vec<_> = lines.iter().map(|(process, event, ..)| (Some(&**process), &**event)).collect();
        let text = mark + &text;
        prop_assert_eq!(parse(&text), expected);
    }

    #[test]
    fn any_bytes_give_one_marker_for_each_line_with_text(bytes in vec(prop_oneof![any::<u8>(), Just(b'\n'), Just(b':')], 0..200)) {
        let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.iter().all(u8::is_ascii_whitespace));
        prop_assert_eq!(marker::parse(&bytes).count(), lines.count());
        for Marker { process, event } in marker::parse(&bytes) {
            prop_assert!(process.is_none_or(|name| (1..=23).contains(&name.len()) && !name.contains(&b':')));
            prop_assert!(!event.contains(&b'\n'));
        }
    }

    #[test]
    fn an_accepted_probe_is_one_short_plain_name(list in "[-+a:., \n%é]{0,120}") {
        for (_, request) in probe_list::parse(list.as_bytes()) {
            if let Some(Request::Add(name) | Request::Remove(name)) = request {
                let name = name.to_string();
                prop_assert!(name.len() <= probe_list::NAME_MAX && name.matches(':').count() <= 1);
                prop_assert!(!name.contains(['+', '-', '%', 'é', ' ']));
            }
        }
    }
}
