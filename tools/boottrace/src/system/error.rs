//! What can go wrong on the running machine.

use super::initramfs::Generator;
use crate::import;
use crate::trace::NothingRecovered;
use std::io;
use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    Io(io::Error),
    /// What the module's files and the saved boots hold is for root.
    Denied,
    Unreadable(import::Error),
    /// An error that is about a file.
    At(PathBuf, Box<Error>),
    CannotWrite(PathBuf, io::Error),
    NotLoaded,
    LockedDown,
    UserMarkersOff,
    NoSuchBoot {
        offset: isize,
        directory: PathBuf,
        saved: usize,
        nothing_recovered: Option<NothingRecovered>,
    },
    BootFileGone,
    /// The module refused a write to a knob, and logged this cause.
    Refused(String),
    /// The text of a write that matches no function.
    NoSuchFunction(String),
    Knob {
        knob: String,
        text: String,
        error: io::Error,
    },
    NoCountArmed,
    /// A parameter that modprobe's syntax cannot carry.
    Unquotable(&'static str),
    TooLong {
        parameter: &'static str,
        limit: usize,
    },
    NeedsRoot(PathBuf),
    RebuildFailed(Generator),
}

impl Error {
    pub fn at(self, path: impl Into<PathBuf>) -> Self {
        Self::At(path.into(), Box::new(self))
    }

    /// For a file that only root may open.
    pub fn of_private_file(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::PermissionDenied { Self::Denied } else { Self::Io(error) }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<import::Error> for Error {
    fn from(error: import::Error) -> Self {
        Self::Unreadable(error)
    }
}
