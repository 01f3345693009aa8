// SPDX-License-Identifier: GPL-2.0

//! Lines for the kernel log.

use super::c;
use core::fmt::Arguments;
use kernel::prelude::*;

/// Prints a line that reaches the console under `quiet`.
pub(crate) fn console(line: Arguments<'_>) {
    pr_err!("{}\n", line);
}

/// Prints a line that reaches the console even under `loglevel=3`.
pub(crate) fn alarm(line: Arguments<'_>) {
    pr_crit!("{}\n", line);
}

pub(crate) fn info(line: Arguments<'_>) {
    pr_info!("{}\n", line);
}

pub(crate) fn warning(line: Arguments<'_>) {
    pr_warn!("{}\n", line);
}

/// Logs why a request is refused, at a limited rate, and passes `error` on.
pub(crate) fn refusal(error: Error, cause: Arguments<'_>) -> Error {
    // SAFETY: It has no preconditions.
    if unsafe { c::bt_may_complain() } {
        warning(cause);
    }
    error
}
