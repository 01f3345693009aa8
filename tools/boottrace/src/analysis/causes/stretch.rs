//! A part of one thread's time.

use crate::timeline::threads::ThreadId;
use crate::trace::Nanos;

#[derive(Clone, Copy)]
pub struct Stretch {
    pub thread: ThreadId,
    pub start: Nanos,
    pub end: Nanos,
}

impl Stretch {
    pub fn middle(self) -> Nanos {
        self.start + (self.end - self.start).div_ceil(2)
    }
}
