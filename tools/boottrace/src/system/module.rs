//! Where the module's files are, and the markers that are written to them.

use super::error::{Error, Result};
use crate::trace::Phase;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

pub const KNOBS: &str = "/sys/kernel/boottrace";
pub const REPORTS: &str = "/proc/boottrace";

pub fn is_loaded() -> bool {
    Path::new(KNOBS).exists() || Path::new(REPORTS).exists()
}

pub fn require() -> Result<()> {
    if is_loaded() { Ok(()) } else { Err(Error::NotLoaded) }
}

pub fn phase() -> Option<Phase> {
    Phase::named(fs::read_to_string(Path::new(KNOBS).join("phase")).ok()?.trim())
}

/// Records a marker, after moving on to the phase `entering` if there is one. Returns whether the module is there.
pub fn mark(entering: Option<Phase>, text: &[u8]) -> Result<bool> {
    let knob = Path::new(KNOBS).join(match entering {
        None | Some(Phase::Boot) => "boottrace",
        Some(Phase::Run) => "runtrace",
        Some(Phase::Shutdown) => "shuttrace",
    });
    // One write, since each is a marker of its own. An empty one would not reach the module.
    let write = || -> io::Result<usize> { OpenOptions::new().write(true).open(&knob)?.write(&[text, b"\n"].concat()) };
    match write() {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) if error.raw_os_error() == Some(rustix::io::Errno::NXIO.raw_os_error()) => {
            Err(Error::UserMarkersOff)
        }
        Err(error) => Err(Error::of_private_file(error).at(knob)),
    }
}
