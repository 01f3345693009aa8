// SPDX-License-Identifier: GPL-2.0

//! What holds a booting thread up inside the kernel: mounts, async barriers and fixed sleeps.

use super::skipped::Skipped;
use crate::event::{Event, Origin};
use crate::kind::Kind;
use crate::recorder::{tracing_kernel, Recorder};
use crate::room::{Phase, Room};
use crate::sys::function::{self, FunctionHooks, Lookups, MountAction, Note};
use crate::sys::object::{MountPoint, NewMount};
use crate::sys::{symbol, task::Here};
use kernel::{prelude::*, sync::Arc};

pub(super) const SPANS: &[Kind] = &[Kind::Mount, Kind::Barrier];

/// Drivers poll with many shorter sleeps. Those still show as waits for a timer.
const SLEEP_MIN_NS: u64 = 1_000_000;
/// Marks a note that is a sleep's start. Sleeps always end, so they need not be held open.
const SLEEP_NOTE: u64 = 1 << 63;

pub(super) struct Delays(Arc<Recorder>);

pub(super) fn arm(recorder: &Arc<Recorder>, skipped: &Skipped, lookups: &mut Lookups) -> Result<FunctionHooks<Delays>> {
    let hooks = [
        function::path_mount(),
        function::vfs_get_tree(),
        function::async_synchronize_full(),
        function::async_synchronize_cookie(),
        function::wait_for_device_probe(),
        function::msleep(),
        function::msleep_interruptible(),
        function::usleep_range(),
    ];
    skipped.hook(Delays(recorder.clone()), &hooks, lookups)
}

impl Delays {
    /// Opens a span, unless the boot is over or it is only the inner part of one of its kind.
    fn begin(&self, kind: Kind, name: &[u8], text: &[u8]) -> Note {
        (self.0.phase() == Phase::Boot && !self.0.is_inside(kind)).then(|| self.0.begin(kind, name, text, None))?
    }
}

impl function::OnMount for Delays {
    fn mount(&self, target: MountPoint<'_>, file_system: &[u8], action: MountAction) -> Note {
        (action == MountAction::New).then(|| self.begin(Kind::Mount, file_system, target.text(&mut [0; 256])))?
    }
}

impl function::OnNewSuperBlock for Delays {
    fn new_super_block(&self, mount: NewMount<'_>) -> Note {
        // The source of a network mount can hold a password.
        let device = Some(mount.source()).filter(|source| source.starts_with(b"/dev/"));
        self.begin(Kind::Mount, mount.file_system(), device.unwrap_or_default())
    }
}

impl function::OnBarrier for Delays {
    fn barrier(&self, function: &'static str) -> Note {
        self.begin(Kind::Barrier, b"", function.as_bytes())
    }
}

impl function::OnSleep for Delays {
    fn sleep(&self) -> Note {
        (self.0.phase() == Phase::Boot && tracing_kernel()).then(|| Here::now().origin.time | SLEEP_NOTE)
    }
}

impl function::OnReturn for Delays {
    fn returned(&self, note: u64, value: i32, caller: usize) {
        if note & SLEEP_NOTE == 0 {
            return self.0.end(note, if note == Kind::Mount as u64 { value.into() } else { 0 });
        }
        let (start, now) = (note & !SLEEP_NOTE, Here::now().origin);
        let elapsed = now.time.saturating_sub(start);
        if elapsed >= SLEEP_MIN_NS {
            let (origin, text) = (Origin { time: start, ..now }, &symbol::name_of(caller));
            self.0.record(
                Room::BootSleeps,
                &Event { origin, kind: Kind::Sleep, numbers: &[elapsed, 0], name: b"", text },
            );
        }
    }
}
