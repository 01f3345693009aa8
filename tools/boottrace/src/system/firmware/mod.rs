//! How long the firmware and the boot loader took, by their own records or by the CPU's counter.

mod bootstage;
mod counter;
mod efi_loader;
#[cfg(test)]
mod fixtures;
mod fpdt;
mod last_sign;
mod marks;
mod measure;
mod readings;

pub use measure::add_to;
