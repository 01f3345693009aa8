// SPDX-License-Identifier: GPL-2.0

//! The errors that the `kernel` crate has no names for before Linux 7.3.

use kernel::{bindings, prelude::*};

fn error(number: u32) -> Error {
    Error::from_errno((number as i32).wrapping_neg())
}

/// `EOPNOTSUPP`
pub(crate) fn unsupported() -> Error {
    error(bindings::EOPNOTSUPP)
}

/// `EADDRNOTAVAIL`, which is what the kernel's own probe events give for a name that several functions share.
pub(crate) fn ambiguous() -> Error {
    error(bindings::EADDRNOTAVAIL)
}

/// `ESTALE`
pub(crate) fn stale() -> Error {
    error(bindings::ESTALE)
}
