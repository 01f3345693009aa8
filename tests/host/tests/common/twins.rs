//! A table of records that show when they are torn: two words that must agree.

use crate::table::{Record, SlotWriter, Tally, WhenFull};
use crate::{sys::word::Word, zeroed};

pub type Table = crate::table::Table<Vec<Word>>;

pub struct Twins(pub u64);

impl Record for Twins {
    fn encode(&self, slot: &mut SlotWriter<'_>) {
        slot.put(self.0);
        slot.put(!self.0);
    }
}

pub fn table(capacity: usize, when_full: WhenFull) -> Table {
    Table::new(zeroed(Table::words_for(capacity, 2)), 2, when_full)
}

/// The values, oldest first.
pub fn contents(table: &Table) -> (Vec<u64>, Tally) {
    let mut values = Vec::new();
    let tally = table.scan(table.tickets(), &mut [0; 16], |bytes| {
        let both = u128::from_le_bytes(bytes.try_into().unwrap());
        assert_eq!(both as u64, !(both >> 64) as u64, "a torn record");
        values.push(both as u64);
    });
    values.reverse();
    (values, tally)
}
