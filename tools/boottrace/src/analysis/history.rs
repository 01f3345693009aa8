//! The saved boots, each in a few facts.

use super::blame::Row;
use super::findings::Finding;
use super::findings::ending::{self, Ending, How};
use super::report::Section;
use crate::system::{self, history::History};
use crate::timeline::{self, Identity, Timeline, Window};
use crate::trace::{Nanos, Phase};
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

/// The boot before the running one, if there is one on record.
pub fn last_boot() -> Result<Option<LastBoot>, Error> {
    let trace = match History::boot(None, -1) {
        Err(system::Error::NoSuchBoot { .. }) => return Ok(None),
        trace => trace.map_err(Error::System)?,
    };
    let timeline = Timeline::new(&trace).map_err(Error::Timeline)?;
    drop(trace);
    let shutdown = timeline.final_shutdown().and_then(|_| Section::new(&timeline, Phase::Shutdown));
    let slowest = shutdown.and_then(|section| section.slowest.into_iter().next());
    Ok(Some(LastBoot { ending: ending::find(&timeline), slowest, identity: timeline.identity }))
}

pub struct Entry {
    /// What `-b` takes.
    pub offset: isize,
    pub identity: Identity,
    pub file: Option<PathBuf>,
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
    let count = history.boots.len();
    let entry = |index: usize| {
        let (offset, path) = (index as isize + 1 - count as isize, history.path(&history.boots[index]));
        let trace = history.load(index);
        let identity = trace.as_ref().map(Identity::of).unwrap_or_default();
        let identity = Identity { boot_id: Some(history.boots[index].id.clone()), ..identity };
        let timeline = trace.map_err(Error::System).and_then(|trace| Timeline::new(&trace).map_err(Error::Timeline));
        let outline = timeline.map(|timeline| Outline {
            boot: timeline.boot.map(Window::length),
            shutdown: timeline.final_shutdown().map(Window::length),
            ending: (offset != 0 || directory.is_some()).then(|| ending::find(&timeline).what.how),
        });
        Entry { offset, identity, file: path.exists().then_some(path), outline }
    };
    Ok((0..count).map(entry).collect())
}
