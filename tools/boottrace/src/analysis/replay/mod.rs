//! Plays a recorded boot or shutdown again, with something changed.
//!
//! Each thread's time is cut into *steps*: a wait, and then a stretch in which it wanted a CPU. A step begins when the
//! steps that it needs have ended, and the CPUs are shared among those that have begun. With nothing changed, every
//! step has its recorded times.

mod build;
mod calibration;
mod cpus;
mod links;
mod manager;
mod play;
mod removal;
mod script;
mod wake_ups;

pub use build::count_cpus;
pub use play::Outcome;
pub use removal::Removal;
pub use script::Script;
