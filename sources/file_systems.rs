// SPDX-License-Identifier: GPL-2.0

//! Each file system's sync, unmount and read-only remount during a shutdown.

use super::privacy;
use super::source::{Arming, NotArmed, Period, Plan, Source};
use crate::record::event::{self, Event, Stored, RECORD_MAX};
use crate::record::kind::{self, Fields, Kind};
use crate::store::phase::Phase;
use crate::store::recorder::{Recorder, Table};
use crate::sys::functions::{self, MountAction};
use crate::sys::hook::{Hook, OnReturn};
use crate::sys::object::{MountPoint, Remount, SuperBlock};
use crate::sys::{here, memory::Words};
use crate::table::{Found, WhenFull};
use kernel::{prelude::*, sync::Arc};

/// Every sync(2) visits every file system three times, and most have nothing to do.
const IF_LONG: u64 = 1_000_000;
const ALWAYS: u64 = 0;
const MOUNT_POINTS: usize = 64;

/// clang folds `ksys_sync` into the system call.
const SYNC: &CStr = match () {
    () if cfg!(CONFIG_X86_64) => c"__x64_sys_sync",
    () if cfg!(CONFIG_ARM64) => c"__arm64_sys_sync",
    () => c"ksys_sync",
};

pub(super) struct FileSystems;

impl Source for FileSystems {
    fn plan() -> Plan {
        Plan {
            spans: &[Kind::Sync, Kind::Unmount, Kind::Remount, Kind::Barrier],
            ..Plan::during("file_systems", &[Period::Shutdown, Period::Reboot])
        }
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let record_words = event::words(Kind::Unmount.schema().words, 0, event::TEXT_MAX);
        let words = Words::zeroed(Table::words_for(MOUNT_POINTS, record_words))?;
        let mount_points = Table::new(words, record_words, WhenFull::Wrap);
        let hooks = [
            functions::path_umount(),
            functions::deactivate_super(),
            functions::path_mount(),
            functions::reconfigure_super(),
            Hook::named(SYNC, Handler::sync_all),
            functions::sync_filesystem(),
            functions::sync_inodes(),
            functions::sync_fs(),
            Hook::named(c"wait_for_device_probe", Handler::barrier),
        ];
        arming.functions(Handler { recorder: arming.recorder.clone(), mount_points }, hooks).map(|()| Self)
    }
}

struct Handler {
    recorder: Arc<Recorder>,
    /// Where recent ones were mounted. The slow steps are given only the super block.
    mount_points: Table,
}

#[derive(Clone, Copy)]
struct Begun {
    kind: Kind,
    /// It is recorded only if it lasts so many nanoseconds.
    shortest: u64,
}

/// A network file system is free to put its server there.
#[inline(never)]
fn source(super_block: SuperBlock<'_>) -> privacy::Public {
    privacy::name(super_block.source(&mut [0; 32]))
}

impl Handler {
    fn begin<'a>(&self, span: impl Fields<'a>, shortest: u64) -> Option<Begun> {
        (self.recorder.phase() == Phase::Shutdown)
            .then(|| self.recorder.begin(span))?
            .map(|kind| Begun { kind, shortest })
    }

    fn remember(&self, super_block: SuperBlock<'_>, path: &[u8]) {
        self.mount_points
            .push(&Event::span(here::origin(), kind::Unmount { source: b"", path, dev: super_block.device() }));
    }

    /// Passes `begin` a file system's source, the mount point that was last seen for it, and its device number.
    fn at_mount_point(
        &self,
        super_block: SuperBlock<'_>,
        begin: impl FnOnce(&[u8], &[u8], u32, u64) -> Option<Begun>,
    ) -> Option<Begun> {
        fn seen(copy: &[u8]) -> Option<kind::Unmount<'_>> {
            Stored::decode(copy)?.fields()
        }
        let (mut copy, dev) = ([0; RECORD_MAX], super_block.device());
        let known = self.mount_points.tickets().rev().any(|ticket| {
            self.mount_points.read(ticket, &mut copy) == Found::Record
                && seen(&copy).is_some_and(|seen| seen.dev == dev)
        });
        let path = seen(&copy).filter(|_| known).map_or(&[][..], |seen| seen.path);
        // With no mount point, it is one of the private mounts that die with a sandboxed service.
        begin(&source(super_block), path, dev, if known { ALWAYS } else { IF_LONG })
    }

    /// The sync within an unmount or a remount is part of that.
    fn begin_sync(&self, sync: kind::Sync<'_>, shortest: u64) -> Option<Begun> {
        let is_inner = self.recorder.is_inside(Kind::Unmount) || self.recorder.is_inside(Kind::Remount);
        (!is_inner).then(|| self.begin(sync, shortest))?
    }

    fn sync_all(&self, _: &'static CStr) -> Option<Begun> {
        self.begin_sync(kind::Sync { source: b"", dev: 0 }, ALWAYS)
    }

    fn barrier(&self, function: &'static CStr) -> Option<Begun> {
        self.begin(kind::Barrier { function: function.to_bytes() }, IF_LONG)
    }
}

impl functions::OnUnmount for Handler {
    fn unmount(&self, target: MountPoint<'_>) -> Option<Begun> {
        let (path, block) = (&privacy::mount_point(target.text(&mut [0; 256])), target.super_block());
        self.remember(block, path);
        self.begin(kind::Unmount { source: &source(block), path, dev: block.device() }, ALWAYS)
    }
}

impl functions::OnRelease for Handler {
    fn release(&self, super_block: SuperBlock<'_>) -> Option<Begun> {
        super_block.has_one_user().then(|| {
            self.at_mount_point(super_block, |source, path, dev, shortest| {
                self.begin(kind::Unmount { source, path, dev }, shortest)
            })
        })?
    }
}

impl functions::OnMount for Handler {
    fn mount(&self, target: MountPoint<'_>, _: &[u8], action: MountAction) -> Option<Begun> {
        if action == MountAction::Remount {
            self.remember(target.super_block(), &privacy::mount_point(target.text(&mut [0; 256])));
        }
        None
    }
}

impl functions::OnRemount for Handler {
    fn remount(&self, remount: Remount<'_>) -> Option<Begun> {
        remount.is_read_only().then(|| {
            self.at_mount_point(remount.super_block(), |source, path, dev, shortest| {
                self.begin(kind::Remount { source, path, dev }, shortest)
            })
        })?
    }
}

impl functions::OnSync for Handler {
    fn sync(&self, block: SuperBlock<'_>) -> Option<Begun> {
        self.begin_sync(kind::Sync { source: &source(block), dev: block.device() }, IF_LONG)
    }
}

impl OnReturn for Handler {
    type Note = Begun;

    fn returned(&self, Begun { kind, shortest }: Begun, result: i32, _: usize) {
        // Only one of a sync's steps has a result, so none is given.
        self.recorder.end_if_longer(kind, if kind == Kind::Sync { 0 } else { result.into() }, shortest);
    }
}
