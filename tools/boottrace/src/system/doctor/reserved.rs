//! Whether reserved memory kept the last boot, and why not.

use super::diagnosis::Reserved;
use crate::system::files::{read_outline, read_trace};
use crate::system::history::Directory;
use crate::system::machine::Machine;
use crate::system::recovery;
use crate::trace::{Trace, Unrecovered};
use std::fs;

pub(super) fn reserved_memory(machine: &Machine) -> Reserved {
    let why = match read_trace(&machine.path("/proc/boottrace/previous"), None) {
        _ if !recovery::is_asked_for(machine) => recovery::why_none(machine),
        Ok(previous) if previous.nothing_recovered.is_none() => return Reserved::KeptLastBoot,
        Ok(previous) => {
            recovery::why_nothing(machine, &previous, last_boot(machine).as_ref()).unwrap_or(Unrecovered::Unknown)
        }
        Err(_) if recovery::why_none(machine) == Unrecovered::KernelTooOld => Unrecovered::KernelTooOld,
        Err(_) => return Reserved::Asked,
    };
    if why == Unrecovered::NotAsked && grub_asks_for_it(machine) {
        return Reserved::AwaitsReboot;
    }
    Reserved::KeptNothing { why, will_be_wiped: recovery::is_wipe_requested(machine) }
}

fn last_boot(machine: &Machine) -> Option<Trace> {
    let directory = Directory::of_machine(&machine.path("/")).ok()?;
    read_outline(directory.boots[directory.running()?.checked_sub(1)?].trace()?).ok()
}

fn grub_asks_for_it(machine: &Machine) -> bool {
    let drop_ins = fs::read_dir(machine.path("/etc/default/grub.d")).into_iter().flatten().flatten();
    let drop_ins = drop_ins.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|end| end == "cfg"));
    let mut settings =
        drop_ins.chain([machine.path("/etc/default/grub")]).filter_map(|path| fs::read_to_string(path).ok());
    let asks =
        |line: &str| !line.trim().starts_with('#') && line.contains("reserve_mem=") && line.contains(":boottrace");
    machine.has("/usr/sbin/update-grub") && settings.any(|text| text.lines().any(asks))
}
