//! Finds why reserved memory kept nothing. Each boot notes where the memory is, and what a reset is set to do to it.

use super::machine::Machine;
use crate::trace::record::{Action, Stage};
use crate::trace::{EventKind, Info, Obstacle, Phase, Record, Trace, Unrecovered};
use std::fs;

/// The kernel's EFI stub sets this variable in every boot, if it has `CONFIG_RESET_ATTACK_MITIGATION`.
pub const WIPE_REQUEST: &str =
    "/sys/firmware/efi/efivars/MemoryOverwriteRequestControl-e20939be-32d4-41be-a150-897f85d49829";

/// Whether the firmware has been asked to wipe RAM at the next reset.
pub fn is_wipe_requested(machine: &Machine) -> bool {
    // Four bytes of attributes come before the value.
    fs::read(machine.path(WIPE_REQUEST)).is_ok_and(|bytes| bytes.get(4).is_some_and(|value| value & 1 != 0))
}

/// Notes in the running boot's trace what the next boot will need to know.
pub(super) fn describe(machine: &Machine, region: Option<&str>, trace: &mut Trace) {
    trace.set_info(Info::Reserved, 1);
    if let Some(region) = region {
        trace.set_info(Info::Region, region);
    }
    reset_settings(machine).into_iter().for_each(|(info, value)| trace.set_info(info, value));
}

/// What a reset is set to do to RAM. Either can be changed up to the shutdown.
pub(super) fn reset_settings(machine: &Machine) -> [(Info, String); 2] {
    [
        (Info::RebootMode, machine.text("/sys/kernel/reboot/mode").trim().to_owned()),
        (Info::WipeRequested, u8::from(is_wipe_requested(machine)).to_string()),
    ]
}

pub(super) fn is_asked_for(machine: &Machine) -> bool {
    machine.command_line().values("reserve_mem").any(|value| value.ends_with(":boottrace"))
}

/// Why the running boot has no reserved memory.
pub(super) fn why_none(machine: &Machine) -> Unrecovered {
    let version: Vec<u32> = machine.release.split(['.', '-']).take(2).map_while(|part| part.parse().ok()).collect();
    // An older kernel may have been given the feature.
    let is_too_old = version.len() == 2
        && version[..] < [6, 11][..]
        && !machine.text("/proc/kallsyms").contains(" reserve_mem_find_by_name\n");
    match () {
        () if is_too_old => Unrecovered::KernelTooOld,
        () if is_asked_for(machine) => Unrecovered::NotGranted,
        () => Unrecovered::NotAsked,
    }
}

/// `previous` is the module's file of that name, and `last` what else there is of the last boot.
/// `None` if something was recovered.
pub(super) fn why_nothing(machine: &Machine, previous: &Trace, last: Option<&Trace>) -> Option<Unrecovered> {
    Some(match previous.nothing_recovered.as_ref()?.obstacle {
        Obstacle::NotReserved => why_none(machine),
        Obstacle::TooSmall => Unrecovered::TooSmall,
        Obstacle::Blank => last.map_or(Unrecovered::Unknown, |last| why_blank(previous.info(Info::Region), last)),
        Obstacle::Moved => Unrecovered::Moved,
        Obstacle::OtherVersion => Unrecovered::OtherVersion,
        Obstacle::Unreadable => Unrecovered::Unreadable,
    })
}

fn why_blank(region: Option<String>, last: &Trace) -> Unrecovered {
    let is = |info, value: &str| last.info(info).is_some_and(|found| found == value);
    let has_moved = region.zip(last.info(Info::Region)).map(|(now, then)| now != then);
    match (has_moved, action(last)) {
        _ if last.info(Info::Reserved).is_none() => Unrecovered::FirstUse,
        (_, Some(Action::Poweroff)) => Unrecovered::PoweredOff,
        (Some(true), _) => Unrecovered::Moved,
        (None, _) => Unrecovered::Unknown,
        // No firmware runs.
        (_, Some(Action::Kexec)) => Unrecovered::Cleared,
        _ if is(Info::WipeRequested, "1") => Unrecovered::Wiped,
        (_, None | Some(Action::Reboot))
            if is(Info::RebootMode, "cold") && is(Info::Phase, Phase::Shutdown.label()) =>
        {
            Unrecovered::ColdReboot
        }
        _ => Unrecovered::Cleared,
    }
}

/// What the boot's shutdown was for, by the kernel's account or by systemd's.
fn action(trace: &Trace) -> Option<Action> {
    let began = |text: &str| if let Stage::Began(action) = Stage::parse(text)? { Some(action) } else { None };
    let recorded = trace.of_kind(EventKind::Stage).find_map(|event| match event.record() {
        Record::Stage(stage) => began(&stage.text),
        _ => None,
    });
    recorded.or_else(|| began(&trace.info(Info::Goal)?))
}
