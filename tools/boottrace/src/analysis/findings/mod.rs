//! What a report points out. Each file finds one sort of thing, and gives it as a [`Finding`].

pub mod caveats;
pub mod ending;
mod finding;
pub mod job_stalls;
pub mod problems;
pub mod stuck;

pub use finding::{Certainty, Evidence, Finding};
