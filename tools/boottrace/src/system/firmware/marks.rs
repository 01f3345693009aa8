//! When the loader began and ended.

use crate::trace::{Nanos, TimedBy};

/// The times count from when some timer last started, which should be the reset.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Marks {
    pub began: Nanos,
    pub ended: Nanos,
    pub timed_by: TimedBy,
}
