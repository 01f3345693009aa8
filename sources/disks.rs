// SPDX-License-Identifier: GPL-2.0

//! What each thread asks of each disk, and when the disks are busy.

use super::{ids::Ids, wakers::Wakers};
use crate::record::{event::Event, kind};
use crate::store::recorder::Recorder;
use crate::sys::disk::{Disk, Transfer};
use crate::sys::tracepoint::{self as point, Point};
use crate::sys::{here, origin::Origin};
use kernel::{prelude::*, sync::Arc};

pub(super) struct Disks {
    recorder: Arc<Recorder>,
    wakers: Arc<Wakers>,
    ids: Ids,
}

impl Disks {
    pub(super) fn new(recorder: Arc<Recorder>, wakers: Arc<Wakers>) -> Result<Self> {
        Ok(Self { recorder, wakers, ids: Ids::new()? })
    }

    pub(super) fn points() -> [Point<Self>; 3] {
        [point::block_bio_complete(), point::block_rq_complete(), point::block_bio_queue()]
    }

    #[inline(never)]
    fn id(&self, origin: Origin, disk: Disk<'_>) -> u32 {
        self.ids.id(&self.recorder, origin, disk.key(), &|origin, id| {
            let (name, file_system) = (&mut [0; 32], &mut [0; 32]);
            let named = kind::Disk { name: disk.name(name), file_system: disk.file_system(file_system), id };
            self.recorder.record(Event::new(origin, named));
        })
    }
}

impl point::OnTransfer for Disks {
    fn transfer_begins(&self, transfer: Option<Transfer<'_>>) {
        if let Some(Transfer { disk, bytes, write }) = transfer {
            let origin = here::origin();
            self.recorder.record(Event::new(origin, kind::Transfer { disk: self.id(origin, disk), write, bytes }));
        }
    }
}

impl point::OnTransferDone for Disks {
    fn transfer_done(&self, transfer: Option<Transfer<'_>>) {
        point::OnRequestDone::request_done(self, transfer, 0);
    }
}

impl point::OnRequestDone for Disks {
    #[inline(never)]
    fn request_done(&self, first: Option<Transfer<'_>>, start: u64) {
        if let Some(Transfer { disk, write, .. }) = first {
            let origin = Origin { tid: 0, ..here::origin() };
            let disk = self.id(origin, disk);
            self.wakers.complete_transfer(origin, disk, write);
            if start != 0 {
                self.recorder
                    .record(Event::new(origin, kind::TransferDone { disk, ns: origin.time.saturating_sub(start) }));
            }
        }
    }
}
