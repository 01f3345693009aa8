//! What can go wrong on the running machine.

use super::initramfs::Generator;
use crate::import;
use crate::trace::{self, Unrecovered};
use rustix::io::Errno;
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
        nothing_recovered: Option<Unrecovered>,
    },
    /// The boot left no trace: because its save failed, or else because it never came to one.
    NeverSaved(Option<Failure>),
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

/// Why a save failed: the kernel's error number, or 0.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Failure(pub i32);

impl Failure {
    pub fn kind(self) -> io::ErrorKind {
        io::Error::from_raw_os_error(self.0).kind()
    }

    pub fn is_full_disk(self) -> bool {
        matches!(self.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
    }
}

impl Error {
    pub(super) fn failure(&self) -> Failure {
        match self {
            Self::At(_, error) => error.failure(),
            Self::Io(error) | Self::CannotWrite(_, error) | Self::Unreadable(import::Error::Io(error)) => {
                Failure(error.raw_os_error().unwrap_or_default())
            }
            Self::Unreadable(import::Error::TooLargeForMemory { .. }) => Failure(Errno::NOMEM.raw_os_error()),
            _ => Failure(0),
        }
    }

    /// Whether a file could be read, and holds no trace that anything could make sense of.
    pub(super) fn is_damage(&self) -> bool {
        use import::Error::{DamagedCompression, Empty, Trace, UnknownFormat};
        match self {
            Self::At(_, error) => error.is_damage(),
            Self::Unreadable(error) => {
                matches!(error, DamagedCompression | Empty | UnknownFormat | Trace(trace::Error::DamagedSignature))
            }
            _ => false,
        }
    }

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
