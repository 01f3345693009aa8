//! Whether this boot and the last one got to the disk.

use super::diagnosis::Saving;
use crate::system::history::{Boot, Directory};
use crate::system::machine::Machine;

pub(super) fn saved_boots(machine: &Machine) -> Saving {
    let Ok(directory) = Directory::of_machine(&machine.path("/")) else {
        return Saving::Unreadable;
    };
    let (earlier, later) = directory.boots.split_at(directory.running().unwrap_or_default());
    let last = earlier.last();
    match (later.first().and_then(Boot::failure), last.and_then(Boot::failure)) {
        (Some(failure), _) => Saving::Fails(failure),
        (None, Some(failure)) => Saving::LastFailed(failure),
        _ if last.is_some_and(|last| last.trace().is_none()) => Saving::LastWasReset,
        _ => Saving::Works { boots: directory.boots.iter().filter_map(Boot::trace).count() },
    }
}
