//! The saved boots: one file each, named `SEQUENCE-BOOTID.trace`.

use super::error::{Error, Result};
use super::files::{self, TEMPORARY, read_trace};
use super::{live, module};
use crate::trace::{Info, NothingRecovered, Obstacle, Trace};
use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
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
    nothing_recovered: Option<NothingRecovered>,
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
        history.boots = history.saved_boots().map_err(|error| error.at(&history.directory))?;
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
            entries => entries.map_err(Error::of_private_file)?,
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
            let saved = || read_trace(&self.path(boot), None).ok();
            boot.id == current
                || saved().is_some_and(|saved| {
                    saved.info(Info::Reserved).is_none()
                        && saved.info_number(Info::Date) > trace.info_number(Info::Date)
                })
        };
        let id = trace.info(Info::BootId).unwrap_or_default();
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
            _ => Err(Error::NoSuchBoot {
                offset,
                directory: self.directory.clone(),
                saved: count - usize::from(self.current.is_some()),
                nothing_recovered: self.nothing_recovered.clone(),
            }),
        }
    }

    /// All that is known of a boot. The trace has no events if the boot had no module.
    pub fn load(&mut self, index: usize) -> Result<Trace> {
        let boot = &self.boots[index];
        let path = self.path(boot);
        let saved = path.exists().then(|| read_trace(&path, None)).transpose()?;
        let newer = match self.current.as_ref() == Some(&boot.id) {
            true if module::is_loaded() => Some(self.live()?),
            true => saved.is_none().then(live::identity).transpose()?,
            false => self.recovered.take_if(|trace| trace.info(Info::BootId).as_ref() == Some(&boot.id)),
        };
        saved.into_iter().chain(newer).reduce(Trace::merged_with).ok_or(Error::BootFileGone)
    }

    /// The trace that `-b offset` names.
    pub fn boot(directory: Option<&Path>, offset: isize) -> Result<Trace> {
        let mut history = Self::open(directory)?;
        history.load(history.index(offset)?)
    }

    fn live(&self) -> Result<Trace> {
        let mut trace = live::trace()?;
        if self.nothing_recovered.as_ref().is_none_or(|reason| reason.obstacle != Obstacle::NotReserved) {
            trace.set_info(Info::Reserved, 1);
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
        let _lock = lock().map_err(|error| Error::of_private_file(error).at(DIRECTORY))?;
        // A power cut in the middle of a save leaves its temporary file.
        for entry in fs::read_dir(DIRECTORY)?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(TEMPORARY))
        {
            fs::remove_file(entry.path())?;
        }
        let mut history = Self::open(None)?;
        let recovered = history.recovered.as_ref().and_then(|trace| trace.info(Info::BootId));
        // During a shutdown there is no time to spare, and the recovered boot was saved at start-up.
        let is_due = |history: &Self, boot: &Boot| {
            Some(&boot.id) == recovered.as_ref() && !(module::is_shutting_down() && history.path(boot).exists())
        };
        let current = history
            .boots
            .iter()
            .position(|boot| Some(&boot.id) == history.current.as_ref())
            .ok_or(Error::BootFileGone)?;
        for index in std::iter::once(current).chain(history.boots.iter().position(|boot| is_due(&history, boot))) {
            let trace = history.load(index)?;
            files::replace(&history.path(&history.boots[index]), |out| trace.write(out))?;
        }
        for boot in history.boots.iter().rev().skip(BOOTS_KEPT) {
            fs::remove_file(history.path(boot))
                .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
        }
        Ok(history.path(&history.boots[current]))
    }
}
