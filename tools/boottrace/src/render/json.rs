//! Writes JSON. Each view declares its own shape, since scripts rely on the names in it.

use serde::Serialize;
use std::io::{self, BufWriter, Write};

pub fn write(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    // The pieces are tiny, and each would otherwise be a call through `dyn`.
    let mut out = BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// An array whose items are made as they are written.
pub(super) struct Array<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Array<I> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}
