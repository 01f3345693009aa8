//! One boot as threads and spans on one clock.

mod build;
mod deferred_work;
mod derived;
mod gaps;
mod identity;
mod job_facts;
pub mod jobs;
pub mod links;
pub mod load;
pub mod losses;
mod model;
mod nesting;
mod own_work;
pub mod poll_targets;
pub mod polls;
mod recorded;
mod redacted_units;
pub mod silences;
pub mod sleepers;
pub mod span;
pub mod threads;
mod units;

pub use deferred_work::Deferred;
pub use gaps::Gap;
pub use identity::Identity;
pub use model::{Error, Marker, Stall, StallHolder, Stop, Timeline, TopicWait, Window};
