//! The knobs in /sys/kernel/boottrace/ktrace, and the files of its three tracers.

use super::error::{Error, Result};
use super::module::{self, KNOBS, REPORTS};
use rustix::fs::OFlags;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, ErrorKind, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

fn open_kernel_log() -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open("/dev/kmsg")
}

pub(super) fn read_kernel_log() -> io::Result<String> {
    // The end of the log is an error.
    Ok(BufReader::new(open_kernel_log()?).lines().map_while(Result::ok).map(|line| line + "\n").collect())
}

fn is_lockdown(error: &io::Error) -> bool {
    error.raw_os_error() == Some(rustix::io::Errno::PERM.raw_os_error())
}

/// Writes to a knob. If the module refuses, the error has the cause that it logged.
pub fn write(knob: &str, text: &str) -> Result<()> {
    module::require()?;
    let mut file = OpenOptions::new()
        .write(true)
        .open(Path::new(KNOBS).join("ktrace").join(knob))
        .map_err(Error::of_private_file)?;
    let log = open_kernel_log().and_then(|mut log| log.seek(SeekFrom::End(0)).map(|_| log));
    file.write(format!("{text}\n").as_bytes()).map(drop).map_err(|error| {
        let lines = log.into_iter().flat_map(|log| BufReader::new(log).lines().map_while(Result::ok));
        let logged =
            lines.filter_map(|line| Some(line.split_once(&format!(";boottrace: {knob}: "))?.1.to_owned())).last();
        // The module limits how much it logs.
        match (logged, error.kind()) {
            _ if is_lockdown(&error) => Error::LockedDown,
            (Some(cause), _) => Error::Refused(cause),
            (None, ErrorKind::NotFound) => Error::NoSuchFunction(text.to_owned()),
            (None, _) => Error::Knob { knob: knob.to_owned(), text: text.to_owned(), error },
        }
    })
}

/// Runs `body` with this process's own calls left out of the trace, and of any count that it arms.
pub fn unobserved<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    write("observer", &std::process::id().to_string())?;
    let result = body();
    write("observer", "0").and(result)
}

fn read(path: &Path) -> Result<String> {
    module::require()?;
    std::fs::read_to_string(path)
        .map_err(|error| if is_lockdown(&error) { Error::LockedDown } else { Error::of_private_file(error) })
}

pub fn read_knob(knob: &str) -> Result<String> {
    read(&Path::new(KNOBS).join("ktrace").join(knob))
}

pub(super) fn read_report(name: &str) -> Result<String> {
    read(&Path::new(REPORTS).join(name))
}
