//! What the CPUs and the disks were doing while a thread needed them.

pub mod cpu;
pub mod disks;
pub mod providers;
mod stretch;
mod tally;
mod users;

pub use stretch::Stretch;
pub use tally::Tally;
