//! All that is known of each boot: from the disk, from reserved memory and from the running module.

use super::directory::{Boot, Directory, Part};
use crate::system::error::{Error, Result};
use crate::system::files::read_trace;
use crate::system::{live, module, systemd};
use crate::trace::{Info, NothingRecovered, Obstacle, Trace};
use std::path::Path;

pub struct History {
    /// With the boot in reserved memory among its own.
    pub directory: Directory,
    recovered: Option<Trace>,
    /// Why reserved memory gave nothing.
    nothing_recovered: Option<NothingRecovered>,
}

impl History {
    pub fn open(copy: Option<&Path>) -> Result<Self> {
        let mut history = Self { directory: Directory::open(copy)?, recovered: None, nothing_recovered: None };
        match if copy.is_none() { live::previous()? } else { None } {
            Some(Trace { nothing_recovered: Some(reason), .. }) => history.nothing_recovered = Some(reason),
            Some(trace) => history.place_recovered(trace),
            None => {}
        }
        Ok(history)
    }

    /// Reserved memory holds the last boot that wrote to it. Boots that did not may have come since.
    fn place_recovered(&mut self, trace: Trace) {
        let directory = &mut self.directory;
        let came_later = |boot: &&Boot| {
            let saved = || read_trace(boot.trace()?, None).ok();
            Some(&boot.id) == directory.current.as_ref()
                || saved().is_some_and(|saved| {
                    saved.info(Info::Reserved).is_none()
                        && saved.info_number(Info::Date) > trace.info_number(Info::Date)
                })
        };
        let id = trace.info(Info::BootId).unwrap_or_default();
        if directory.position(&id).is_none() {
            let later = directory.boots.iter().rev().take_while(came_later).count();
            directory.place(&id, directory.boots.len() - later);
        }
        self.recovered = Some(trace);
    }

    pub(super) fn index(&self, offset: isize) -> Result<usize> {
        self.directory.index(offset).ok_or_else(|| Error::NoSuchBoot {
            offset,
            directory: self.directory.path.clone(),
            saved: self.directory.boots.len() - usize::from(self.directory.current.is_some()),
            nothing_recovered: self.nothing_recovered.clone(),
        })
    }

    /// Whether memory has something of this boot, which the disk may lack.
    pub(super) fn is_in_memory(&self, index: usize) -> bool {
        self.directory.running() == Some(index)
            || self.recovered.as_ref().is_some_and(|trace| is_of(trace, &self.directory.boots[index]))
    }

    /// All that is known of a boot. The trace has no events if the boot had no module.
    pub fn load(&mut self, index: usize) -> Result<Trace> {
        self.load_whole(index, |path| read_trace(path, None))
    }

    /// The same, where `read` reads its files.
    pub(super) fn load_whole(&mut self, index: usize, read: impl Fn(&Path) -> Result<Trace>) -> Result<Trace> {
        let mut trace = self.load_with(index, read)?;
        if self.directory.running().is_some_and(|running| running != index) && !trace.tables.is_empty() {
            systemd::add_to_past_boot(&mut trace, &self.directory.boots[index].id);
        }
        Ok(trace)
    }

    /// The same, less what only the journal still has.
    pub fn load_with(&mut self, index: usize, read: impl Fn(&Path) -> Result<Trace>) -> Result<Trace> {
        let boot = &self.directory.boots[index];
        let files = [Part::Trace, Part::Shutdown].into_iter().filter_map(|part| boot.file(part));
        let saved = files.map(|file| read(&file.path)).collect::<Result<Vec<_>>>()?;
        let newer = match self.directory.running() == Some(index) {
            true if module::is_loaded() => Some(self.live()?),
            true => saved.is_empty().then(live::identity).transpose()?,
            false => self.recovered.take_if(|trace| is_of(trace, boot)),
        };
        let whole = saved.into_iter().chain(newer).reduce(Trace::merged_with);
        whole.ok_or(Error::NeverSaved(boot.failure()))
    }

    /// The trace that `-b offset` names.
    pub fn boot(copy: Option<&Path>, offset: isize) -> Result<Trace> {
        let mut history = Self::open(copy)?;
        history.load(history.index(offset)?)
    }

    fn live(&self) -> Result<Trace> {
        let mut trace = live::trace()?;
        if self.nothing_recovered.as_ref().is_none_or(|reason| reason.obstacle != Obstacle::NotReserved) {
            trace.set_info(Info::Reserved, 1);
        }
        Ok(trace)
    }
}

fn is_of(trace: &Trace, boot: &Boot) -> bool {
    trace.info(Info::BootId).as_ref() == Some(&boot.id)
}
