//! Reads any file that can stand for a trace, as people save them.

mod dump;
mod importer;
mod initcalls;
mod kernel_log;
mod kmsg;
mod log;
mod row;
mod subject;
mod text;
mod trace_events;

pub use importer::{Error, Importer};
pub use kmsg::Kmsg;
pub use text::read_text;
pub use trace_events::TraceEvents;

use crate::trace::{SIGNATURE, Trace};
use std::io;
use std::num::NonZeroIsize;
use std::path::Path;

/// The formats that a file may be in. The first to find a boot has it.
const IMPORTERS: &[&dyn Importer] = &[&kernel_log::KernelLog, &log::Log];

/// Reads the file at `path`, or standard input for `-`. `nth` picks one of several boots in it.
pub fn read(path: &Path, nth: Option<NonZeroIsize>) -> Result<Trace, Error> {
    parse(if path.as_os_str() == "-" { text::text_of(io::stdin(), 0)? } else { read_text(path)? }, nth)
}

/// The same, for text in any format.
pub fn parse(text: String, nth: Option<NonZeroIsize>) -> Result<Trace, Error> {
    let text = text::without_terminal_codes(text);
    let starts: Vec<_> =
        memchr::memmem::find_iter(text.as_bytes(), SIGNATURE).filter(|&start| is_signature(&text[start..])).collect();
    if !starts.is_empty() {
        return Trace::parse(text, choose(starts, nth)?).map_err(Error::Trace);
    }

    // A log that is copied from a web page or a mail has no-break spaces where it had runs of spaces.
    let text = if text.contains('\u{a0}') { text.replace('\u{a0}', " ") } else { text };
    for importer in IMPORTERS {
        let boots = importer.boots(&text)?;
        if !boots.is_empty() {
            return choose(boots, nth);
        }
    }
    let refusal = IMPORTERS.iter().find_map(|importer| importer.refusal(&text));
    Err(refusal.unwrap_or(if text.trim().is_empty() { Error::Empty } else { Error::UnknownFormat }))
}

/// A marker can quote the signature too, but then its line goes on.
fn is_signature(text: &str) -> bool {
    text[SIGNATURE.len()..].chars().take_while(|&c| c != '\n').all(|c| c.is_ascii_digit() || c.is_whitespace())
}

fn choose<T>(mut boots: Vec<T>, nth: Option<NonZeroIsize>) -> Result<T, Error> {
    let count = boots.len();
    let index = match nth.map(NonZeroIsize::get) {
        None if count == 1 => Some(0),
        None => return Err(Error::SeveralBoots(count)),
        Some(nth @ 1..) => Some(nth as usize - 1),
        Some(nth) => count.checked_add_signed(nth),
    };
    match index.filter(|&index| index < count) {
        Some(index) => Ok(boots.swap_remove(index)),
        None => Err(Error::TooFewBoots(count)),
    }
}
