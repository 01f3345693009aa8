//! The running machine: the module's files, the kernel's command line, the initramfs, systemd and the saved boots.

pub mod child;
pub mod command_line;
pub mod doctor;
pub mod early_boot;
mod error;
pub mod files;
mod firmware;
pub mod history;
pub mod initramfs;
pub mod knobs;
pub mod live;
pub mod machine;
pub mod module;
pub mod next_boot;
#[path = "../../../../record/private_names.rs"]
mod private_names;
pub mod pstore;
pub mod recovery;
pub mod redact;
pub mod redact_units;
pub mod systemd;
pub mod tracers;
pub mod without_module;

pub use error::{Error, Failure};
