// SPDX-License-Identifier: GPL-2.0

//! When and where something happened.

#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub(crate) struct Origin {
    /// `CLOCK_MONOTONIC`, in nanoseconds.
    pub(crate) time: u64,
    pub(crate) cpu: u32,
    /// 0 in an interrupt.
    pub(crate) tid: u32,
}
