//! Finds what keeps a machine's boots from being traced in full.

mod diagnosis;
mod loading;
mod recording;
mod reserved;
mod saving;

pub use diagnosis::{Check, EarlyBoot, Initramfs, Kernel, Module, Reserved, Saving, Signature, Status, Units};

use super::machine::Machine;

/// In the order that the cures should be applied.
pub fn examine(machine: &Machine) -> [Check; 8] {
    [
        Check::Kernel(loading::kernel(machine)),
        Check::Module(loading::module(machine)),
        Check::Signature(loading::signature(machine)),
        Check::Initramfs(loading::initramfs(machine)),
        Check::Units(recording::units(machine)),
        Check::Reserved(reserved::reserved_memory(machine)),
        Check::EarlyBoot(recording::early_boot(machine)),
        Check::Saving(saving::saved_boots(machine)),
    ]
}
