//! systemd's own account of a boot: its jobs, their order and their results.
//!
//! The journal has every job and its result, but only from when journald is up. systemd's D-Bus interface has the
//! order and the jobs that are outstanding, and exact times for each unit's latest start.

mod bus;
mod facts;
mod goal;
mod journal;
mod manager;
pub mod stalls;

pub use facts::{add_to_past_boot, add_to_running_boot, add_to_shutdown, add_todays_orders, start_up};
pub use goal::add_goal;
pub use journal::{ends_of_journal, is_lost_at_reboot};
