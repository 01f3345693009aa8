//! Saves boots. A file is replaced whole or not at all, and a save that fails leaves a note.

use super::boots::History;
use super::directory::{DIRECTORY, Directory, Part};
use super::room;
use crate::system::error::{Error, Failure, Result};
use crate::system::files::{self, RUNTIME, TEMPORARY, make_private, read_trace};
use crate::system::machine::Machine;
use crate::system::module::{self, REPORTS};
use crate::system::{recovery, systemd};
use crate::trace::text::quoted;
use crate::trace::{Info, Phase, Trace};
use rustix::fs::{FlockOperation, IFlags};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Saves the boot `-b offset`, and all else that is not yet in its trace. Returns that boot's file.
pub fn save(offset: isize) -> Result<PathBuf> {
    let _lock = lock()?;
    let mut history = History::open(None)?;
    let asked = history.index(offset)?;
    prepare(&mut history.directory);
    // A shutdown has no time to spare, and the boots before it were seen to at start-up.
    let is_late = module::phase() == Some(Phase::Shutdown);
    let is_due = |history: &History, index: usize| {
        let boot = &history.directory.boots[index];
        let has_more = history.is_in_memory(index) || boot.file(Part::Shutdown).is_some();
        (has_more && !(is_late && boot.trace().is_some())) || (!is_late && history.is_in_pstore(index))
    };
    let saved = save_boot(&mut history, asked);
    for index in (0..history.directory.boots.len()).rev().filter(|&index| index != asked) {
        if is_due(&history, index) {
            // Its note tells of a loss, and what could not be folded in can be read where it is.
            let _ = save_boot(&mut history, index);
        }
    }
    let boots = &mut history.directory.boots;
    let surplus = room::beyond_the_limits(&boots.iter().map(|boot| boot.size()).collect::<Vec<_>>());
    let forgotten = boots[..surplus.min(asked)].iter_mut().try_for_each(|boot| boot.remove(|_| true));
    saved.and_then(|path| forgotten.map(|()| path))
}

/// Saves what has happened since the boot ended, at the cost of a copy. If the boot is not saved yet, it is now.
///
/// The next boot takes systemd's jobs from the journal, so they are saved only if that is in memory, or `may_hang`.
pub fn save_shutdown(may_hang: bool, is_before_unmounts: bool) -> Result<PathBuf> {
    // Only a full save knows how to make room, and how to read an older module.
    copy_shutdown(may_hang || systemd::is_lost_at_reboot(DIRECTORY), is_before_unmounts).map_or_else(|| save(0), Ok)
}

fn copy_shutdown(with_jobs: bool, is_before_unmounts: bool) -> Option<PathBuf> {
    let _lock = lock().ok()?;
    let directory = Directory::open(None).ok()?;
    let boot = &directory.boots[directory.running()?];
    boot.trace().filter(|_| boot.failure().is_none() && boot_is_saved().exists())?;
    let path = directory.path.join(boot.name(Part::Shutdown));
    let since = Path::new(REPORTS).join("after_boot");
    let machine = Machine::at("/");
    let settings = recovery::is_asked_for(&machine).then(|| recovery::reset_settings(&machine));
    let mut notes =
        settings.into_iter().flatten().chain(is_before_unmounts.then(|| (Info::BeforeUnmounts, "1".into())));
    let written = if with_jobs {
        let mut trace = read_trace(&since, None).ok()?;
        systemd::add_to_shutdown(&mut trace, &boot.id, &path);
        notes.for_each(|(info, value)| trace.set_info(info, value));
        files::replace(&path, |out| trace.write(out))
    } else {
        let mut since = BufReader::with_capacity(64 << 10, File::open(since).ok()?);
        files::replace(&path, |out| {
            let mut signature = String::new();
            since.read_line(&mut signature)?;
            out.write_all(signature.as_bytes())?;
            notes.try_for_each(|(info, value)| writeln!(out, "info {}={}", info.key(), quoted(&value)))?;
            io::copy(&mut since, out).map(drop)
        })
    };
    written.ok().map(|()| path)
}

/// This file exists once the running boot's trace has been saved up to the end of the boot phase.
fn boot_is_saved() -> PathBuf {
    Path::new(RUNTIME).join("saved")
}

/// Keeps other saves out. `None` if the directory cannot be made, which the save then finds and notes.
fn lock() -> Result<Option<File>> {
    let lock = || -> io::Result<File> {
        make_private(DIRECTORY)?;
        let directory = File::open(DIRECTORY)?;
        rustix::fs::flock(&directory, FlockOperation::LockExclusive)?;
        Ok(directory)
    };
    match lock() {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(Error::Denied.at(DIRECTORY)),
        locked => Ok(locked.ok()),
    }
}

/// Clears up after a power cut. None of this is worth failing a save for.
fn prepare(directory: &mut Directory) {
    for entry in fs::read_dir(&directory.path).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(TEMPORARY) {
            let _ = fs::remove_file(entry.path());
        }
    }
    // Init does not sync the sign that it makes. With this flag the file system does.
    let _ = File::open(&directory.path).and_then(|opened| {
        Ok(rustix::fs::ioctl_setflags(&opened, rustix::fs::ioctl_getflags(&opened)? | IFlags::DIRSYNC)?)
    });
    // A sign gets its number before any later boot does.
    for index in 0..directory.running().unwrap_or_default() {
        let boot = &directory.boots[index];
        let is_only_a_sign = boot.file(Part::Began).is_some() && boot.files.len() == 1;
        if !is_only_a_sign || leave_note(directory, index, Part::Unsaved, DIRECTORY).is_ok() {
            let _ = directory.boots[index].remove(|part| part == Part::Began);
        }
    }
}

fn save_boot(history: &mut History, index: usize) -> Result<PathBuf> {
    let (is_in_memory, is_running) = (history.is_in_memory(index), history.directory.running() == Some(index));
    let boot = &history.directory.boots[index];
    let has_more = is_in_memory || boot.file(Part::Shutdown).is_some() || history.is_in_pstore(index);
    if let Some(path) = boot.trace().filter(|_| !has_more) {
        return Ok(path.to_owned());
    }
    // A damaged file must not keep the module's own records from being saved.
    let read = |path: &Path| {
        read_trace(path, None)
            .or_else(|error| if is_running && error.is_damage() { Ok(Trace::default()) } else { Err(error) })
    };
    let saved = history.load_whole(index, read).and_then(|trace| {
        let path = write(&mut history.directory, index, &trace)?;
        if is_running && trace.info_number(Info::BootEnd) != 0 {
            // Without it, a shutdown only costs more.
            let _ = make_private(RUNTIME).and_then(|()| File::create(boot_is_saved()));
        }
        Ok(path)
    });
    let directory = &mut history.directory;
    match &saved {
        // Folding in what was on disk does not make up for what never got there.
        Ok(_) => directory.boots[index].remove(|part| match part {
            Part::Failed(_) => is_in_memory,
            part => part != Part::Trace,
        })?,
        Err(error) if is_in_memory => note_failure(directory, index, error.failure()),
        Err(_) => {}
    }
    saved
}

/// Writes a boot's trace. On a full disk, older boots give way to it.
fn write(directory: &mut Directory, index: usize, trace: &Trace) -> Result<PathBuf> {
    let mut bytes = Vec::new();
    trace.write_compressed(&mut bytes)?;
    let path = directory.path.join(directory.boots[index].name(Part::Trace));
    let attempt = || {
        make_private(DIRECTORY).map_err(|error| Error::CannotWrite(path.clone(), error))?;
        files::replace(&path, |out| out.write_all(&bytes))
    };
    if let Err(error) = attempt() {
        let older = &mut directory.boots[..index];
        let sizes: Vec<_> = older.iter().map(|boot| boot.size()).collect();
        let disk = rustix::fs::statvfs(&directory.path).ok().filter(|_| error.failure().is_full_disk());
        let lacking = disk.map(|disk| {
            (bytes.len() as u64).next_multiple_of(disk.f_frsize.max(1)).saturating_sub(disk.f_bavail * disk.f_frsize)
        });
        let count = lacking.and_then(|lacking| room::to_free(&sizes, lacking)).ok_or(error)?;
        older[..count].iter_mut().try_for_each(|boot| boot.remove(|_| true))?;
        attempt()?;
    }
    directory.boots[index].add(Part::Trace, path.clone())?;
    Ok(path)
}

/// The save's own error is the one to return, so a note that cannot be left is none.
fn note_failure(directory: &mut Directory, index: usize, failure: Failure) {
    let _ = directory.boots[index].remove(|part| matches!(part, Part::Failed(_)));
    let _ = leave_note(directory, index, Part::Failed(failure), DIRECTORY)
        .or_else(|_| leave_note(directory, index, Part::Failed(failure), RUNTIME));
}

/// Makes an empty file in `place`, dated when the boot began.
fn leave_note(directory: &mut Directory, index: usize, part: Part, place: &str) -> Result<()> {
    let boot = &mut directory.boots[index];
    let path = Path::new(place).join(boot.name(part));
    make_private(place)?;
    let note = File::options().write(true).create(true).truncate(true).mode(0o600).open(&path)?;
    note.set_modified(boot.first_sign().unwrap_or_else(SystemTime::now))?;
    note.sync_all()?;
    File::open(place)?.sync_all()?;
    boot.add(part, path)
}
