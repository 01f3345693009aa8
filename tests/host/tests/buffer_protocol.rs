//! The buffer's protocol, under every interleaving and reordering that loom can find.

mod common;
module_files!("../../..", loom);

use loom::{sync::Arc, thread};
use store::buffer::{Buffer, Priority};
use table::{Record, SlotWriter};

/// Two words that must agree with each other, and with their tag.
struct Twins(u8);

impl Record for Twins {
    fn encode(&self, slot: &mut SlotWriter<'_>) {
        slot.put_all(&[self.0.into(), !u64::from(self.0)]);
    }
}

fn push(buffer: &Buffer, tag: u8) -> bool {
    buffer.push(tag, 2, Priority::Long, &Twins(tag))
}

/// The tags that a reader who does not wait finds, and whether that is all of them.
fn read(buffer: &Buffer) -> (Vec<u8>, bool) {
    let mut tags = Vec::new();
    let whole = buffer.scan(buffer.held(), &mut || false, &mut |tag, record| {
        assert_eq!(record, [u64::from(tag), !u64::from(tag)].map(u64::to_le_bytes).concat(), "a torn record");
        tags.push(tag);
    });
    tags.sort();
    (tags, whole)
}

#[test]
fn two_writers_get_their_own_words_and_a_reader_sees_none_torn() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(|| {
        let buffer = Arc::new(Buffer::new(0, 2));
        buffer.extend(1).unwrap();
        let shared = buffer.clone();
        let other = thread::spawn(move || push(&shared, 1));
        assert!(push(&buffer, 2));
        let (tags, whole) = read(&buffer);
        assert!(!whole || tags.contains(&2));
        assert!(other.join().unwrap());
        assert_eq!(read(&buffer), (vec![1, 2], true));
    });
}

#[test]
fn a_writer_that_races_with_growth_is_stored_whole_or_refused() {
    loom::model(|| {
        let buffer = Arc::new(Buffer::new(0, 2));
        let shared = buffer.clone();
        let writer = thread::spawn(move || push(&shared, 1));
        buffer.extend(1).unwrap();
        let stored = writer.join().unwrap();
        assert_eq!(read(&buffer), (if stored { vec![1] } else { vec![] }, true));
    });
}
