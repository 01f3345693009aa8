// SPDX-License-Identifier: GPL-2.0

//! Each file system's sync, unmount and read-only remount during a shutdown.

use super::skipped::Skipped;
use crate::event::{self, Event, Stored, RECORD_MAX};
use crate::kind::Kind;
use crate::recorder::{Recorder, Table};
use crate::room::Phase;
use crate::sys::function::{self, FunctionHooks, Lookups, MountAction, Note};
use crate::sys::object::{MountPoint, Remount, SuperBlock};
use crate::sys::{memory::Words, task::Here};
use crate::table::{Found, WhenFull};
use kernel::{prelude::*, sync::Arc};

pub(super) const SPANS: &[Kind] = &[Kind::Sync, Kind::Unmount, Kind::Remount, Kind::Barrier];

/// Every sync(2) visits every file system three times, and most have nothing to do.
const SYNC_MIN_NS: u64 = 1_000_000;
/// Marks the note of a span that is kept only if it is that long.
const IF_LONG: u64 = 1 << 63;
/// Marks the note of a function that returns nothing.
const VOID: u64 = 1 << 62;

pub(super) struct FileSystems {
    recorder: Arc<Recorder>,
    /// Where recent ones were mounted. The slow steps are given only the super block.
    mount_points: Table,
}

pub(super) fn arm(
    recorder: &Arc<Recorder>,
    skipped: &Skipped,
    lookups: &mut Lookups,
) -> Result<FunctionHooks<FileSystems>> {
    let record_words = event::words(3, 0, event::TEXT_MAX);
    let words = skipped.unless("file_systems", Words::zeroed(Table::words_for(64, record_words))).ok_or(ENOMEM)?;
    let mount_points = Table::new(words, record_words, WhenFull::Wrap);
    let hooks = [
        function::path_umount(),
        function::deactivate_super(),
        function::path_mount(),
        function::reconfigure_super(),
        function::sync_all(),
        function::sync_filesystem(),
        function::sync_inodes(),
        function::sync_fs(),
        function::wait_for_device_probe(),
    ];
    skipped.hook(FileSystems { recorder: recorder.clone(), mount_points }, &hooks, lookups)
}

impl FileSystems {
    fn begin(&self, kind: Kind, super_block: Option<SuperBlock<'_>>, text: &[u8]) -> Note {
        let (source, device) = super_block.map_or((&[][..], 0), |block| (block.source(), block.device()));
        (self.recorder.phase() == Phase::Shutdown)
            .then(|| self.recorder.begin(kind, source, text, Some(device.into())))?
    }

    fn remember(&self, super_block: SuperBlock<'_>, text: &[u8]) {
        let numbers = &[0, 0, super_block.device().into()];
        self.mount_points.push(&Event { origin: Here::now().origin, kind: Kind::Unmount, numbers, name: b"", text });
    }

    /// Opens a span with the mount point that was last seen for the file system.
    fn begin_at_mount_point(&self, kind: Kind, super_block: SuperBlock<'_>) -> Note {
        let mut copy = [0; RECORD_MAX];
        let known = self.mount_points.tickets().rev().any(|ticket| {
            self.mount_points.read(ticket, &mut copy) == Found::Record
                && Stored::decode(&copy).is_some_and(|seen| seen.number(2) == super_block.device().into())
        });
        let text = Stored::decode(&copy).filter(|_| known).map_or(&[][..], |seen| seen.text);
        // With no mount point, it is one of the private mounts that die with a sandboxed service.
        self.begin(kind, Some(super_block), text).map(|note| if known { note } else { note | IF_LONG })
    }
}

impl function::OnUnmount for FileSystems {
    fn unmount(&self, target: MountPoint<'_>) -> Note {
        let buffer = &mut [0; 256];
        let text = target.text(buffer);
        self.remember(target.super_block(), text);
        self.begin(Kind::Unmount, Some(target.super_block()), text)
    }
}

impl function::OnRelease for FileSystems {
    fn release(&self, super_block: SuperBlock<'_>) -> Note {
        super_block
            .has_one_user()
            .then(|| self.begin_at_mount_point(Kind::Unmount, super_block))?
            .map(|note| note | VOID)
    }
}

impl function::OnMount for FileSystems {
    fn mount(&self, target: MountPoint<'_>, _: &[u8], action: MountAction) -> Note {
        if action == MountAction::Remount {
            self.remember(target.super_block(), target.text(&mut [0; 256]));
        }
        None
    }
}

impl function::OnRemount for FileSystems {
    fn remount(&self, remount: Remount<'_>) -> Note {
        remount.is_read_only().then(|| self.begin_at_mount_point(Kind::Remount, remount.super_block()))?
    }
}

impl function::OnSync for FileSystems {
    fn sync(&self, super_block: Option<SuperBlock<'_>>) -> Note {
        // The sync within an unmount or a remount is part of that.
        if self.recorder.is_inside(Kind::Unmount) || self.recorder.is_inside(Kind::Remount) {
            return None;
        }
        self.begin(Kind::Sync, super_block, b"")
            .map(|note| note | VOID | if super_block.is_some() { IF_LONG } else { 0 })
    }
}

impl function::OnBarrier for FileSystems {
    fn barrier(&self, function: &'static str) -> Note {
        self.begin(Kind::Barrier, None, function.as_bytes()).map(|note| note | VOID | IF_LONG)
    }
}

impl function::OnReturn for FileSystems {
    fn returned(&self, note: u64, value: i32, _: usize) {
        let shortest = if note & IF_LONG != 0 { SYNC_MIN_NS } else { 0 };
        self.recorder.end_if_longer(
            note & !(IF_LONG | VOID),
            if note & VOID != 0 { 0 } else { value.into() },
            shortest,
        );
    }
}
