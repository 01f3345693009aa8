// SPDX-License-Identifier: GPL-2.0

//! Each device's shutdown, from before its lock is taken, so that a hang on the lock is named too.
//!
//! The hooks are on the mutex functions, so they are armed only once user space has called reboot(2).

use super::privacy;
use super::source::{Arming, NotArmed, Period, Plan, Source};
use crate::record::kind::{self, Kind};
use crate::store::recorder::Recorder;
use crate::sys::hook::OnReturn;
use crate::sys::{functions, object::Device};
use core::convert::Infallible;
use kernel::sync::Arc;

/// A parent's lock is taken for each of its children. That is worth a record only if it had to wait.
const PARENT_MIN_NS: u64 = 10_000_000;

pub(super) struct Devices;

impl Source for Devices {
    fn plan() -> Plan {
        Plan::during("devices", &[Period::Reboot])
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let hooks = [functions::device_lock(), functions::device_unlock()];
        arming.functions(Handler(arming.recorder.clone()), hooks).map(|()| Self)
    }
}

struct Handler(Arc<Recorder>);

impl functions::OnDeviceLock for Handler {
    fn device_locks(&self, device: Device<'_>) -> Option<Infallible> {
        // If one is open, it was this device's parent.
        self.0.end_if_longer(Kind::Device, 0, PARENT_MIN_NS);
        let name = &privacy::name(device.name(&mut [0; 256]));
        self.0.begin(kind::Device { driver: device.driver(&mut [0; 256]), device: name });
        None
    }
}

impl functions::OnDeviceUnlock for Handler {
    fn device_unlocks(&self, _: Device<'_>) -> Option<Infallible> {
        self.0.end(Kind::Device, 0);
        None
    }
}

impl OnReturn for Handler {
    type Note = Infallible;

    fn returned(&self, _: Infallible, _: i32, _: usize) {}
}
