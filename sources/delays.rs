// SPDX-License-Identifier: GPL-2.0

//! What holds a booting thread up inside the kernel: mounts, async barriers and fixed sleeps.

use super::source::{Arming, NotArmed, Period, Plan, Source};
use super::{privacy, symbols};
use crate::record::event::Event;
use crate::record::kind::{self, Fields, Kind};
use crate::store::phase::Phase;
use crate::store::recorder::{tracing_kernel, Recorder};
use crate::sys::functions::{self, MountAction};
use crate::sys::hook::{Hook, OnReturn};
use crate::sys::object::{MountPoint, NewMount};
use crate::sys::{here, origin::Origin};
use kernel::{prelude::*, sync::Arc};

/// Drivers poll with many shorter sleeps. Those still show as waits for a timer.
const SLEEP_MIN_NS: u64 = 1_000_000;

pub(super) struct Delays;

impl Source for Delays {
    fn plan() -> Plan {
        Plan { spans: &[Kind::Mount, Kind::Barrier], ..Plan::during("delays", &[Period::Boot]) }
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let hooks = [
            functions::path_mount(),
            functions::vfs_get_tree(),
            Hook::named(c"async_synchronize_full", Handler::barrier),
            Hook::named(c"async_synchronize_cookie_domain", Handler::barrier),
            Hook::named(c"wait_for_device_probe", Handler::barrier),
            Hook::named(c"msleep", Handler::sleep),
            Hook::named(c"msleep_interruptible", Handler::sleep),
            Hook::named(c"usleep_range_state", Handler::sleep),
        ];
        arming.functions(Handler(arming.recorder.clone()), hooks).map(|()| Self)
    }
}

struct Handler(Arc<Recorder>);

#[derive(Clone, Copy)]
enum Begun {
    Span(Kind),
    /// With its start. Sleeps always end, so they need not be held open.
    Sleep(u64),
}

impl Handler {
    /// Opens a span, unless the boot is over or it is only the inner part of one of its kind.
    fn begin<'a, F: Fields<'a>>(&self, span: F) -> Option<Begun> {
        (self.0.phase() == Phase::Boot && !self.0.is_inside(F::KIND)).then(|| self.0.begin(span))?.map(Begun::Span)
    }

    fn barrier(&self, function: &'static CStr) -> Option<Begun> {
        self.begin(kind::Barrier { function: function.to_bytes() })
    }

    fn sleep(&self, _: &'static CStr) -> Option<Begun> {
        (self.0.phase() == Phase::Boot && tracing_kernel()).then(|| Begun::Sleep(here::now()))
    }
}

impl functions::OnMount for Handler {
    fn mount(&self, target: MountPoint<'_>, file_system: &[u8], action: MountAction) -> Option<Begun> {
        (action == MountAction::New)
            .then(|| self.begin(kind::Mount { file_system, path: &privacy::mount_point(target.text(&mut [0; 256])) }))?
    }
}

impl functions::OnNewSuperBlock for Handler {
    fn new_super_block(&self, mount: NewMount<'_>) -> Option<Begun> {
        // The source of a network mount can hold a password.
        let device = Some(mount.source()).filter(|source| source.starts_with(b"/dev/"));
        let path = &privacy::mount_point(device.unwrap_or_default());
        self.begin(kind::Mount { file_system: mount.file_system(), path })
    }
}

impl OnReturn for Handler {
    type Note = Begun;

    fn returned(&self, begun: Begun, result: i32, caller: usize) {
        let start = match begun {
            Begun::Span(kind) => return self.0.end(kind, result.into()),
            Begun::Sleep(start) => start,
        };
        let now = here::origin();
        if now.time.saturating_sub(start) >= SLEEP_MIN_NS {
            let caller = &symbols::name_of(caller);
            self.0
                .record_span(&Event::span(Origin { time: start, ..now }, kind::Sleep { caller }).ended_at(now.time, 0));
        }
    }
}
