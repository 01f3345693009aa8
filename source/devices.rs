// SPDX-License-Identifier: GPL-2.0

//! Each device's shutdown, from before its lock is taken, so that a hang on the lock is named too.
//!
//! The hooks are on the mutex functions, so they are armed only once user space has called reboot(2).

use super::skipped::Skipped;
use crate::kind::Kind;
use crate::recorder::Recorder;
use crate::sys::function::{self, FunctionHooks, Lookups, Note};
use crate::sys::object::Device;
use kernel::{prelude::*, sync::Arc};

/// A parent's lock is taken for each of its children. That is worth a record only if it had to wait.
const PARENT_MIN_NS: u64 = 10_000_000;

pub(super) struct Devices(Arc<Recorder>);

pub(super) fn arm(
    recorder: &Arc<Recorder>,
    skipped: &Skipped,
    lookups: &mut Lookups,
) -> Result<FunctionHooks<Devices>> {
    skipped.hook(Devices(recorder.clone()), &[function::device_lock(), function::device_unlock()], lookups)
}

impl function::OnDeviceLock for Devices {
    fn device_locks(&self, device: Device<'_>) -> Note {
        // If one is open, it was this device's parent.
        self.0.end_if_longer(Kind::Device as u64, 0, PARENT_MIN_NS);
        self.0.begin(Kind::Device, device.driver(), device.name(), None);
        None
    }
}

impl function::OnDeviceUnlock for Devices {
    fn device_unlocks(&self) -> Note {
        self.0.end(Kind::Device as u64, 0);
        None
    }
}

impl function::OnReturn for Devices {
    fn returned(&self, _: u64, _: i32, _: usize) {}
}
