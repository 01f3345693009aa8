//! One boot as threads and spans on one clock.

mod build;
mod derived;
mod gaps;
mod identity;
pub mod losses;
mod model;
mod nesting;
mod own_work;
mod recorded;
pub mod span;
pub mod threads;

pub use gaps::Gap;
pub use identity::Identity;
pub use model::{Error, Marker, Stall, Stop, Timeline, TopicWait, Window};
