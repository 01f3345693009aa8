// SPDX-License-Identifier: GPL-2.0

//! What can be said of modules whether or not a kernel can load any.

pub(crate) const OWN_NAME: &[u8] = b"boottrace";

#[cfg_attr(not(CONFIG_MODULES), allow(dead_code))]
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Change {
    /// Its code is in place, and its init function has yet to run.
    Coming,
    Live,
    /// It is being removed, or its init function failed.
    Going,
}
