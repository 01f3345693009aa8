//! What a reader of another format provides.

use crate::trace::{self, Trace};
use std::io;

pub trait Importer {
    /// Each boot in `text`, oldest first. There are none if it is in another format.
    fn boots(&self, text: &str) -> Result<Vec<Trace>, Error>;

    /// Why `text` is of no use although it is in this format. This is asked once no importer has found a boot.
    fn refusal(&self, _text: &str) -> Option<Error> {
        None
    }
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
    KernelLogWithoutInitcalls,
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
