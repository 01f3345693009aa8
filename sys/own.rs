// SPDX-License-Identifier: GPL-2.0

//! Where boottrace's own code is.

use super::c;
use core::ops::Range;

#[inline(always)]
pub(crate) fn text() -> Range<usize> {
    // SAFETY: The module is alive while its code runs, and its text does not move.
    let (start, size) = unsafe { (c::bt_own_text(), c::bt_own_text_size()) };
    start..start.saturating_add(size)
}
