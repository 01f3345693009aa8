//! What the CPUs and the disks did.

use super::threads::{Name, ThreadId, Threads};
use crate::trace::{Event, EventKind, Nanos, Phase, Record, Trace};
use rustc_hash::FxHashMap;

/// The module's word for a thread that was in its own program.
const USER: &str = "user";
/// What reserved memory keeps of a function's name.
const CUT: &str = "...";

/// A CPU had been busy for `length` since its last sample, and this is what it was then found doing.
pub struct Sample {
    pub time: Nanos,
    pub length: Nanos,
    pub cpu: u16,
    /// `None` for runs that were too short to be seen.
    pub thread: Option<ThreadId>,
    /// The module's word for the kernel's errand. `None` in user space.
    pub errand: Option<Name>,
    /// The kernel function, and the weight that it has among others.
    pub function: Option<(Name, Nanos)>,
    /// The thread's CPU time since it began.
    pub total: Nanos,
}

pub type DiskId = usize;

pub struct Disk {
    pub name: Name,
    /// The type of what was mounted from it.
    pub file_system: Option<Name>,
    /// When it had a request in progress, in order and apart.
    pub busy: Vec<(Nanos, Nanos)>,
}

pub struct Transfer {
    pub time: Nanos,
    pub thread: Option<ThreadId>,
    pub disk: DiskId,
    pub write: bool,
    pub bytes: u64,
}

/// Each list is in time order.
#[derive(Default)]
pub struct Load {
    pub samples: Vec<Sample>,
    /// A file that a thread had open, now and then, while it was busy with files.
    pub open_files: Vec<(Nanos, ThreadId, Name)>,
    pub transfers: Vec<Transfer>,
    pub disks: Vec<Disk>,
    /// What each of the module's ids stood for, and from when.
    ids: FxHashMap<u32, Vec<(Nanos, DiskId)>>,
}

impl Load {
    pub(super) fn read(trace: &Trace, threads: &mut Threads) -> Self {
        let mut load = Self::default();
        let mut by_name = FxHashMap::default();
        for event in trace.of_kind(EventKind::Disk) {
            if let Record::Disk(disk) = event.record() {
                let id = *by_name.entry(threads.name(&disk.name)).or_insert_with_key(|name| {
                    load.disks.push(Disk { name: name.clone(), file_system: None, busy: Vec::new() });
                    load.disks.len() - 1
                });
                if !disk.file_system.is_empty() {
                    load.disks[id].file_system = Some(threads.name(&disk.file_system));
                }
                load.ids.entry(disk.id).or_default().push((event.time, id));
            }
        }
        let events = trace.of_kinds(|kind| kind.is_load() && kind != EventKind::Disk);
        events.filter(|event| event.phase != Phase::Run).for_each(|event| load.add(event, threads));
        load
    }

    fn add(&mut self, event: Event<'_>, threads: &mut Threads) {
        let (time, thread) = (event.time, (event.tid != 0).then(|| threads.at(event.tid, event.time)));
        match event.record() {
            Record::Sample(sample) => self.samples.push(Sample {
                time,
                length: sample.ns.min(time),
                cpu: event.cpu as u16,
                thread,
                errand: (sample.doing != USER).then(|| threads.name(&sample.doing)),
                function: (!["", CUT].contains(&&*sample.function))
                    .then(|| (threads.name(&sample.function), sample.function_ns)),
                total: sample.cpu_ns,
            }),
            Record::Open(file) => self.open_files.extend(thread.map(|thread| (time, thread, threads.name(&file.path)))),
            Record::Transfer(transfer) => {
                let (write, bytes) = (transfer.write, transfer.bytes.min(u32::MAX.into()));
                let disk = self.disk(transfer.disk, time);
                self.transfers.extend(disk.map(|disk| Transfer { time, thread, disk, write, bytes }));
            }
            Record::TransferDone(done) => {
                if let Some(disk) = self.disk(done.disk, time) {
                    let (busy, mut start) = (&mut self.disks[disk].busy, time.saturating_sub(done.ns));
                    while let Some(&(earlier, _)) = busy.last().filter(|last| last.1 >= start) {
                        start = start.min(earlier);
                        busy.pop();
                    }
                    busy.push((start, time));
                }
            }
            _ => {}
        }
    }

    fn disk(&self, id: u32, time: Nanos) -> Option<DiskId> {
        let named = self.ids.get(&id)?;
        named.get(named.partition_point(|named| named.0 <= time).saturating_sub(1)).map(|named| named.1)
    }

    /// The disk of the transfer that ended a wait at `time`, and whether that was a write.
    pub fn transfer(&self, ended_by: u32, time: Nanos) -> Option<(DiskId, bool)> {
        Some((self.disk(ended_by >> 1, time)?, ended_by & 1 == 1))
    }

    /// Those after `start`, up to `end`.
    pub fn samples_in(&self, start: Nanos, end: Nanos) -> &[Sample] {
        let from = &self.samples[self.samples.partition_point(|sample| sample.time <= start)..];
        &from[..from.partition_point(|sample| sample.time <= end)]
    }

    pub fn transfers_in(&self, start: Nanos, end: Nanos) -> &[Transfer] {
        let from = &self.transfers[self.transfers.partition_point(|transfer| transfer.time <= start)..];
        &from[..from.partition_point(|transfer| transfer.time <= end)]
    }
}
