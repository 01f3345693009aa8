//! What a reader of another format provides.

use crate::trace::{self, Nanos, Trace};
use std::io;

pub trait Importer {
    /// Each boot in `text`, oldest first. There are none if it is in another format. An error is heeded only if
    /// no other importer finds a boot.
    fn boots(&self, text: &str) -> Result<Vec<Trace>, Error>;
}

#[derive(Debug)]
pub enum Error {
    Io(io::Error),
    Denied,
    TooLarge,
    /// With the bytes that there were.
    TooLargeForMemory {
        available: u64,
    },
    DamagedCompression,
    Empty,
    UnknownFormat,
    Trace(trace::Error),
    KernelLogWithoutTimes,
    /// `dmesg -H` left out a delta before the boot ended.
    OnlyDeltas,
    /// The kernel's lines have the times at which journald read them.
    JournalsOwnTimes,
    /// The log has only dates, which jump within the boot.
    ClockWasSet,
    /// A kernel log that starts at this time, and has no sign of a boot.
    BootIsLost {
        first: Nanos,
    },
    /// A kernel log that ends before anything has taken time.
    TooShort,
    /// It holds this many boots, and none was picked.
    SeveralBoots(usize),
    /// It holds only this many.
    TooFewBoots(usize),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::PermissionDenied { Self::Denied } else { Self::Io(error) }
    }
}
