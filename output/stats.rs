// SPDX-License-Identifier: GPL-2.0

//! `stats`: where every event went.

use crate::sources::set::Sources;
use crate::store::{recorder::Recorder, snapshot::Usage};
use crate::sys::memory::Text;
use core::fmt::Write;
use kernel::prelude::*;

pub(crate) fn text(recorder: &Recorder, sources: &Sources) -> Result<Text> {
    let tables = recorder.usage()?;
    Text::written_by(|out| {
        for Usage { id, size, tally, .. } in tables {
            let counts = [
                ("used", tally.used),
                ("size", size),
                ("dropped", tally.dropped),
                ("overwritten", tally.overwritten),
                ("cleared", tally.cleared),
            ];
            for (name, count) in counts {
                writeln!(out, "{}_{name} {count}", id.plan().label)?;
            }
        }
        sources.for_each_miss(|hook, count| writeln!(out, "missed_{hook} {count}"))?;
        sources.for_each_source(|source, armed| writeln!(out, "armed_{source} {}", u8::from(armed)))?;
        sources.for_each_skipped(|hook| writeln!(out, "skipped_{hook} 1"))
    })
}
