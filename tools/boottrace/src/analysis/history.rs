//! The saved boots, each in a few facts.

use super::blame::Row;
use super::findings::Finding;
use super::findings::ending::{self, Ending, How};
use super::report::Section;
use crate::system::files::read_outline;
use crate::system::history::{Directory, History};
use crate::system::{self, Failure, module, without_module};
use crate::timeline::{self, Identity, Timeline, Window};
use crate::trace::{Info, Nanos, Phase, Trace};
use std::path::{Path, PathBuf};

/// Why nothing can be said of a saved boot.
#[derive(Debug)]
pub enum Error {
    System(system::Error),
    Timeline(timeline::Error),
}

pub struct LastBoot {
    pub identity: Identity,
    pub ending: Finding<Ending>,
    /// The slowest thing in its shutdown.
    pub slowest: Option<Row>,
}

/// What `-b offset` names. Of one that the module did not trace, that is what the journal has.
pub fn boot_of_this_machine(offset: isize, only_its_end: bool) -> Result<Trace, system::Error> {
    let saved = History::boot(None, offset);
    let journals_name = match &saved {
        Ok(trace) if trace.events().next().is_none() && trace.tables.is_empty() => trace.info(Info::BootId),
        Err(system::Error::NoSuchBoot { saved: 0, .. } | system::Error::Denied | system::Error::At(..))
            if !module::is_loaded() =>
        {
            Some(offset.to_string())
        }
        _ => None,
    };
    let logged = journals_name.and_then(|name| match offset {
        0 => without_module::running(),
        _ => without_module::past(&name, only_its_end),
    });
    logged.map_or(saved, Ok)
}

/// The boot before the running one, if there is one on record.
pub fn last_boot() -> Result<Option<LastBoot>, Error> {
    let trace = match boot_of_this_machine(-1, true) {
        Err(system::Error::NoSuchBoot { .. }) => return Ok(None),
        trace => trace.map_err(Error::System)?,
    };
    let timeline = Timeline::new(&trace).map_err(Error::Timeline)?;
    drop(trace);
    let shutdown = timeline.final_shutdown().and_then(|_| Section::new(&timeline, Phase::Shutdown));
    let slowest = shutdown.and_then(|section| section.slowest.into_iter().next());
    Ok(Some(LastBoot { ending: ending::find(&timeline), slowest, identity: timeline.identity }))
}

/// The saves that failed, of the boots that a report speaks of.
#[derive(Default)]
pub struct Failures {
    pub running: Option<Failure>,
    /// That of an earlier boot which has a trace, so that only the trace's end is missing.
    pub earlier: Option<Failure>,
}

/// Those of the running boot and of `-b offset`. What keeps the directory from being read is the report's to say.
pub fn failures(copy: Option<&Path>, offset: isize) -> Failures {
    let Ok(directory) = Directory::open(copy) else {
        return Failures::default();
    };
    let earlier = directory.index(offset).filter(|&index| directory.running() != Some(index));
    let earlier = earlier.map(|index| &directory.boots[index]).filter(|boot| boot.trace().is_some());
    Failures {
        running: directory.running().and_then(|index| directory.boots[index].failure()),
        earlier: earlier.and_then(|boot| boot.failure()),
    }
}

pub struct Entry {
    /// What `-b` takes.
    pub offset: isize,
    pub identity: Identity,
    pub file: Option<PathBuf>,
    /// That of its latest save.
    pub failure: Option<Failure>,
    pub outline: Result<Outline, Error>,
}

pub struct Outline {
    pub boot: Option<Nanos>,
    pub shutdown: Option<Nanos>,
    /// `None` for the running boot.
    pub ending: Option<How>,
}

/// The boots in `directory`, or those of this machine, oldest first.
pub fn list(directory: Option<&Path>) -> Result<Vec<Entry>, system::Error> {
    let mut history = History::open(directory)?;
    let count = history.directory.boots.len();
    let entry = |index: usize| {
        let (offset, trace) = (index as isize + 1 - count as isize, history.load_with(index, read_outline));
        let boot = &history.directory.boots[index];
        let identity = trace.as_ref().map_or(Identity { date: boot.first_sign(), ..Identity::default() }, Identity::of);
        let identity = Identity { boot_id: Some(boot.id.clone()), ..identity };
        let timeline = trace.map_err(Error::System).and_then(|trace| Timeline::new(&trace).map_err(Error::Timeline));
        let outline = timeline.map(|timeline| Outline {
            boot: timeline.boot.map(Window::length),
            shutdown: timeline.final_shutdown().map(Window::length),
            ending: (offset != 0 || directory.is_some()).then(|| ending::find(&timeline).what.how),
        });
        Entry { offset, identity, file: boot.trace().map(Path::to_owned), failure: boot.failure(), outline }
    };
    Ok((0..count).map(entry).collect())
}
