//! All that is known of each boot: from the disk, from reserved memory, from pstore and from the running module.

use super::directory::{Boot, Directory, Part};
use crate::import::pstore::Consoles;
use crate::system::error::{Error, Result};
use crate::system::files::read_trace;
use crate::system::machine::Machine;
use crate::system::{live, module, pstore, recovery, systemd};
use crate::trace::{Info, Obstacle, Trace, Unrecovered};
use std::cell::OnceCell;
use std::path::Path;

pub struct History {
    /// With the boot in reserved memory among its own.
    pub directory: Directory,
    recovered: Option<Trace>,
    /// What the module says instead, if reserved memory gave nothing.
    nothing_recovered: Option<Trace>,
    region: Option<String>,
    consoles: OnceCell<Consoles>,
}

impl History {
    pub fn open(copy: Option<&Path>) -> Result<Self> {
        let directory = Directory::open(copy)?;
        let previous = if copy.is_none() { live::previous()? } else { None };
        let region = previous.as_ref().and_then(|previous| previous.info(Info::Region));
        let mut history =
            Self { directory, recovered: None, nothing_recovered: None, region, consoles: OnceCell::new() };
        match previous {
            Some(trace) if trace.nothing_recovered.is_some() => history.nothing_recovered = Some(trace),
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
            nothing_recovered: self.nothing_recovered.as_ref().and_then(|previous| {
                // With a last boot on record, what became of that is not what was asked.
                recovery::why_nothing(&Machine::at("/"), previous, None).filter(|_| self.directory.boots.len() == 1)
            }),
        })
    }

    /// Whether memory has something of this boot, which the disk may lack.
    pub(super) fn is_in_memory(&self, index: usize) -> bool {
        self.directory.running() == Some(index)
            || self.recovered.as_ref().is_some_and(|trace| is_of(trace, &self.directory.boots[index]))
    }

    /// What pstore has of an earlier boot of this machine.
    fn console(&self, index: usize) -> Option<&Trace> {
        self.directory.running().filter(|&running| running != index)?;
        let read = || pstore::consoles(&Machine::at("/"), |id| self.directory.position(id).is_some());
        self.consoles.get_or_init(read).get(&self.directory.boots[index].id)
    }

    /// Whether pstore may have more of this boot than the disk. Older boots had their turn, and its records stay.
    pub(super) fn is_in_pstore(&self, index: usize) -> bool {
        (self.is_last(index) || self.directory.boots[index].trace().is_none()) && self.console(index).is_some()
    }

    fn is_last(&self, index: usize) -> bool {
        self.directory.running() == Some(index + 1)
    }

    /// All that is known of a boot. The trace has no events if the boot had no module.
    pub fn load(&mut self, index: usize) -> Result<Trace> {
        self.load_whole(index, |path| read_trace(path, None))
    }

    /// The same, where `read` reads its files.
    pub(super) fn load_whole(&mut self, index: usize, read: impl Fn(&Path) -> Result<Trace>) -> Result<Trace> {
        let mut trace = self.load_with(index, read)?;
        if self.directory.running().is_some_and(|running| running != index) && !trace.tables.is_empty() {
            let id = &self.directory.boots[index].id;
            systemd::add_to_past_boot(&mut trace, id);
            if let Some(previous) = self.nothing_recovered.as_ref().filter(|_| self.is_last(index)) {
                add_why_unrecovered(&mut trace, id, previous);
            }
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
        let is_recovered = whole.as_ref().is_some_and(|whole| whole.info(Info::Recovered).is_some());
        let whole = match if is_recovered { None } else { self.console(index) } {
            Some(console) if whole.is_some() || console.events().next().is_some() => {
                Some(whole.unwrap_or_default().continued_by(console))
            }
            _ => whole,
        };
        whole.ok_or(Error::NeverSaved(boot.failure()))
    }

    /// The trace that `-b offset` names.
    pub fn boot(copy: Option<&Path>, offset: isize) -> Result<Trace> {
        let mut history = Self::open(copy)?;
        history.load(history.index(offset)?)
    }

    fn live(&self) -> Result<Trace> {
        let mut trace = live::trace()?;
        if self.nothing_recovered.as_ref().and_then(obstacle) != Some(Obstacle::NotReserved) {
            recovery::describe(&Machine::at("/"), self.region.as_deref(), &mut trace);
        }
        Ok(trace)
    }
}

fn obstacle(previous: &Trace) -> Option<Obstacle> {
    previous.nothing_recovered.as_ref().map(|nothing| nothing.obstacle)
}

fn add_why_unrecovered(last: &mut Trace, id: &str, previous: &Trace) {
    if last.info(Info::Unrecovered).is_some() {
        return;
    }
    if obstacle(previous) == Some(Obstacle::Blank) && last.info(Info::Reserved).is_some() {
        systemd::add_goal(last, id);
    }
    let why = recovery::why_nothing(&Machine::at("/"), previous, Some(last));
    if let Some(why) = why.filter(|&why| why != Unrecovered::NotAsked) {
        last.set_info(Info::Unrecovered, why.label());
    }
}

fn is_of(trace: &Trace, boot: &Boot) -> bool {
    trace.info(Info::BootId).as_ref() == Some(&boot.id)
}
