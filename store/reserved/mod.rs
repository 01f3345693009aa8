// SPDX-License-Identifier: GPL-2.0

//! Copies each record to reserved memory as it is made, and reads back what the last boot left there.

pub(crate) mod mirror;
pub(crate) mod recovery;
pub(crate) mod region;
