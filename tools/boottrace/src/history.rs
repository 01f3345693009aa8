//! The saved boots: one file each, named `SEQUENCE-BOOTID.trace`.

use crate::text::counted;
use crate::trace::Trace;
use crate::{import, live};
use anyhow::{Context, Result, bail};
use std::fs::{self, DirBuilder, File};
use std::io::{BufWriter, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub const DIRECTORY: &str = "/var/lib/boottrace";
const BOOTS_KEPT: usize = 20;
/// Boots are numbered this far apart, so that one that is recovered late can go between two.
const STEP: u64 = 2;

pub struct Boot {
    sequence: u64,
    pub id: String,
}

/// Boots, oldest first: those on disk, the one in reserved memory, and the running one.
pub struct History {
    directory: PathBuf,
    pub boots: Vec<Boot>,
    recovered: Option<Trace>,
    /// Why reserved memory gave nothing.
    pub nothing_recovered: Option<String>,
    /// `None` for a directory that was copied from another machine.
    current: Option<String>,
}

impl History {
    pub fn open(directory: Option<&Path>) -> Result<Self> {
        let mut history = Self {
            directory: directory.unwrap_or(DIRECTORY.as_ref()).to_owned(),
            boots: Vec::new(),
            recovered: None,
            nothing_recovered: None,
            current: directory.is_none().then(live::boot_id).transpose()?,
        };
        history.boots = history.saved_boots().with_context(|| history.directory.display().to_string())?;
        let Some(current) = history.current.clone() else {
            return Ok(history);
        };
        match live::previous()? {
            Some(Trace { nothing_recovered: Some(reason), .. }) => history.nothing_recovered = Some(reason),
            Some(trace) => history.place_recovered(trace, &current),
            None => {}
        }
        history.place(&current, history.boots.len());
        Ok(history)
    }

    fn saved_boots(&self) -> Result<Vec<Boot>> {
        let entries = match fs::read_dir(&self.directory) {
            Err(error) if error.kind() == ErrorKind::NotFound && self.current.is_some() => return Ok(Vec::new()),
            entries => entries.map_err(live::explain_denial)?,
        };
        let parse = |name: &str| {
            let (sequence, id) = name.strip_suffix(".trace")?.split_once('-')?;
            let is_ours = sequence.len() == 8 && id.chars().all(|c| c.is_ascii_hexdigit());
            is_ours.then_some(Boot { sequence: sequence.parse().ok()?, id: id.to_owned() })
        };
        let mut boots: Vec<_> = entries.filter_map(|entry| parse(entry.ok()?.file_name().to_str()?)).collect();
        boots.sort_by(|a, b| (a.sequence, &a.id).cmp(&(b.sequence, &b.id)));
        Ok(boots)
    }

    /// Reserved memory holds the last boot that wrote to it. Boots that did not may have come since.
    fn place_recovered(&mut self, trace: Trace, current: &str) {
        let came_later = |boot: &Boot| {
            let saved = || import::read(&self.path(boot), None).ok();
            boot.id == current
                || saved().is_some_and(|saved| {
                    saved.info("reserved").is_none() && saved.info_number("date") > trace.info_number("date")
                })
        };
        let id = trace.info("boot_id").unwrap_or_default();
        if !self.boots.iter().any(|boot| boot.id == id) {
            let later = self.boots.iter().rev().take_while(|boot| came_later(boot)).count();
            self.place(&id, self.boots.len() - later);
        }
        self.recovered = Some(trace);
    }

    fn place(&mut self, id: &str, index: usize) {
        if !self.boots.iter().any(|boot| boot.id == id) {
            let next = self.boots.get(index).map(|next| next.sequence.saturating_sub(1));
            let sequence = next.unwrap_or(self.boots.last().map_or(0, |last| last.sequence) + STEP);
            self.boots.insert(index, Boot { sequence, id: id.to_owned() });
        }
    }

    pub fn path(&self, boot: &Boot) -> PathBuf {
        self.directory.join(format!("{:08}-{}.trace", boot.sequence, boot.id))
    }

    /// The index of `-b offset`: 0 is the latest boot, -1 the one before, and 1 the first.
    pub fn index(&self, offset: isize) -> Result<usize> {
        let count = self.boots.len();
        match if offset > 0 { Some(offset as usize - 1) } else { count.checked_add_signed(offset - 1) } {
            Some(index) if index < count => Ok(index),
            _ => {
                let saved = counted(count - usize::from(self.current.is_some()), "earlier boot");
                let reason = self.nothing_recovered.as_ref().map(|reason| format!(", and nothing recovered: {reason}"));
                bail!(
                    "there is no boot {offset}: {} has {saved}{}",
                    self.directory.display(),
                    reason.unwrap_or_default()
                )
            }
        }
    }

    /// All that is known of a boot. The trace has no events if the boot had no module.
    pub fn load(&mut self, index: usize) -> Result<Trace> {
        let boot = &self.boots[index];
        let path = self.path(boot);
        let saved = path.exists().then(|| import::read(&path, None)).transpose()?;
        let newer = match self.current.as_ref() == Some(&boot.id) {
            true if live::is_loaded() => Some(self.live()?),
            true => saved.is_none().then(live::identity).transpose()?,
            false => self.recovered.take_if(|trace| trace.info("boot_id").as_ref() == Some(&boot.id)),
        };
        saved.into_iter().chain(newer).reduce(Trace::merged_with).context("the boot's file has gone")
    }

    fn live(&self) -> Result<Trace> {
        let mut trace = live::trace()?;
        if self.nothing_recovered.as_ref().is_none_or(|reason| !reason.starts_with("no memory is reserved")) {
            trace.set_info("reserved", 1);
        }
        Ok(trace)
    }

    /// Saves the running boot and the recovered one, and forgets the oldest. Returns the running one's file.
    pub fn save() -> Result<PathBuf> {
        let lock = || -> std::io::Result<File> {
            DirBuilder::new().recursive(true).mode(0o700).create(DIRECTORY)?;
            let directory = File::open(DIRECTORY)?;
            rustix::fs::flock(&directory, rustix::fs::FlockOperation::LockExclusive)?;
            Ok(directory)
        };
        let _lock = lock().map_err(live::explain_denial).context(DIRECTORY)?;
        // A power cut in the middle of a save leaves its temporary file.
        for entry in fs::read_dir(DIRECTORY)?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(TEMPORARY))
        {
            fs::remove_file(entry.path())?;
        }
        let mut history = Self::open(None)?;
        let recovered = history.recovered.as_ref().and_then(|trace| trace.info("boot_id"));
        // During a shutdown there is no time to spare, and the recovered boot was saved at start-up.
        let is_due = |history: &Self, boot: &Boot| {
            Some(&boot.id) == recovered.as_ref() && !(is_shutting_down() && history.path(boot).exists())
        };
        let current = history
            .boots
            .iter()
            .position(|boot| Some(&boot.id) == history.current.as_ref())
            .context("no running boot")?;
        for index in std::iter::once(current).chain(history.boots.iter().position(|boot| is_due(&history, boot))) {
            let trace = history.load(index)?;
            write_atomically(&history.path(&history.boots[index]), |_, out| Ok(trace.write(out)?))?;
        }
        for boot in history.boots.iter().rev().skip(BOOTS_KEPT) {
            fs::remove_file(history.path(boot))
                .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
        }
        Ok(history.path(&history.boots[current]))
    }
}

fn is_shutting_down() -> bool {
    fs::read_to_string(Path::new(live::KNOBS).join("phase")).is_ok_and(|phase| phase.trim() == "shutdown")
}

const TEMPORARY: &str = ".boottrace-";

/// Replaces `path` whole or not at all, with a file that only its owner can read.
/// Something that is not a regular file, such as a terminal or a pipe, is simply written to.
/// `write` is also given the file if it is a new one.
pub fn write_atomically(path: &Path, write: impl FnOnce(Option<&File>, &mut dyn Write) -> Result<()>) -> Result<()> {
    let fill = |file: &File, is_new: bool| -> Result<()> {
        let mut out = BufWriter::new(file);
        write(is_new.then_some(file), &mut out)?;
        Ok(out.flush()?)
    };
    let replace = || {
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return fill(&File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?, false);
        }
        let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(".".as_ref());
        let file = tempfile::Builder::new().prefix(TEMPORARY).tempfile_in(directory)?;
        fill(file.as_file(), true)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(File::open(directory)?.sync_all()?)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}
