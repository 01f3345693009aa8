//! Why reserved memory kept nothing, in words.

use crate::trace::Unrecovered;

/// The option that keeps a trace through a reset.
pub const RESERVATION: &str = "reserve_mem=4M:32M:boottrace";

/// What follows "nothing recovered: ".
pub(super) fn cause(why: Unrecovered) -> String {
    let words = match why {
        Unrecovered::NotAsked => {
            return format!("no memory is reserved; add {RESERVATION} to the kernel's command line");
        }
        Unrecovered::KernelTooOld => "this kernel cannot reserve memory, which takes Linux 6.11",
        Unrecovered::NotGranted => "the kernel did not reserve the memory that its command line asks for",
        Unrecovered::TooSmall => "the reserved memory is under 1 MiB",
        Unrecovered::FirstUse => "the reserved memory was not yet in use",
        Unrecovered::Moved => "the reserved memory moved, or changed size, from one boot to the next",
        Unrecovered::PoweredOff => "the machine was powered off, which empties RAM",
        Unrecovered::Wiped => "the kernel had asked the UEFI firmware to wipe RAM at a reset",
        Unrecovered::ColdReboot => "RAM was cleared, probably because Linux reboots cold, or else by a loss of power",
        Unrecovered::Cleared => "RAM was cleared, and nothing tells whether by a loss of power, firmware or a loader",
        Unrecovered::Unknown => {
            "the reserved memory is blank, and no saved boot tells whether it is new, has moved or was cleared"
        }
        Unrecovered::OtherVersion => "the reserved memory was written by another version of boottrace",
        Unrecovered::Unreadable => "what the reserved memory holds could not be read",
    };
    words.to_owned()
}
