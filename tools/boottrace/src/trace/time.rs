//! The unit of time.

/// A time on `CLOCK_MONOTONIC`, or a length of time, in nanoseconds.
pub type Nanos = u64;

pub const MILLISECOND: Nanos = 1_000_000;
pub const SECOND: Nanos = 1000 * MILLISECOND;

pub fn milliseconds(time: Nanos) -> f64 {
    time as f64 / MILLISECOND as f64
}
