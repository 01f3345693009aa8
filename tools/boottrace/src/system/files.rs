//! Reading a trace's file, and replacing a file whole.

use super::error::{Error, Result};
use crate::import;
use crate::trace::Trace;
use std::fs::{DirBuilder, File};
use std::io::{self, BufWriter, Write};
use std::num::NonZeroIsize;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

/// How the names of temporary files begin.
pub(super) const TEMPORARY: &str = ".boottrace-";
pub const SAVED_BOOTS: &str = "/var/lib/boottrace";
/// For what matters only until the reboot, and for failures that the disk would not take.
pub(super) const RUNTIME: &str = "/run/boottrace";

pub(super) fn make_private(directory: &str) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)
}

pub fn read_trace(path: &Path, nth: Option<NonZeroIsize>) -> Result<Trace> {
    import::read(path, nth).map_err(|error| Error::from(error).at(path))
}

/// Enough of a trace to tell how long its boot and its shutdown took, and how it ended.
pub fn read_outline(path: &Path) -> Result<Trace> {
    import::read_without_waits(path).map_err(|error| Error::from(error).at(path))
}

/// Replaces `path` whole or not at all, with a file that only its owner can read.
/// Something that is not a regular file, such as a terminal or a pipe, is simply written to.
pub(super) fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    replace_and_prepare(path, |_| {}, write)
}

/// The same, but under sudo the file goes to the person who asked for it.
pub fn replace_for_user(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let id = |name| std::env::var(name).ok().and_then(|id| id.parse().ok());
    let give_away = |file: &File| {
        if rustix::process::geteuid().is_root() {
            // Some file systems have no owners.
            let _ = std::os::unix::fs::fchown(file, id("SUDO_UID"), id("SUDO_GID"));
        }
    };
    replace_and_prepare(path, give_away, write)
}

/// `prepare` is given the file if it is a new one.
fn replace_and_prepare(
    path: &Path,
    prepare: impl FnOnce(&File),
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let fill = |file: &File| {
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        out.flush()
    };
    let replace = || {
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return fill(&File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?);
        }
        let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(".".as_ref());
        // tempfile's own way of making one hides the error's number.
        let create = |path: &Path| File::options().write(true).create_new(true).mode(0o600).open(path);
        let file = tempfile::Builder::new().prefix(TEMPORARY).make_in(directory, create)?;
        prepare(file.as_file());
        fill(file.as_file())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(directory)?.sync_all()
    };
    replace().map_err(|error| Error::CannotWrite(path.to_owned(), error))
}
