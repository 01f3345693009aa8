//! Each unit's CPU time, and the load on the CPUs and the disks over time.

use super::causes::Tally;
use crate::timeline::threads::{Name, ThreadId};
use crate::timeline::{Timeline, Window};
use crate::trace::{MILLISECOND, Nanos, Phase};
use rustc_hash::FxHashMap;

const INTERVAL_MIN: Nanos = 100 * MILLISECOND;
const INTERVALS_MAX: Nanos = 1000;

/// Each list has one value for each `interval` from `start` on.
pub struct Usage {
    pub start: Nanos,
    pub interval: Nanos,
    /// The time of all CPUs together.
    pub user: Vec<Nanos>,
    pub kernel: Vec<Nanos>,
    pub disks: Vec<DiskUsage>,
    /// Longest first.
    pub units: Vec<(Name, Nanos)>,
}

pub struct DiskUsage {
    pub name: Name,
    pub file_system: Option<Name>,
    pub read: Vec<u64>,
    pub written: Vec<u64>,
    /// `None` for a device that has no queue of its own.
    pub busy: Option<Vec<Nanos>>,
}

impl Usage {
    /// `None` if the trace has no samples of that phase.
    pub fn of(timeline: &Timeline, phase: Phase) -> Option<Self> {
        let window = timeline.window(phase).ok()?;
        let (start, end) = (window.traced_from?.min(window.end), window.end);
        let samples = Some(timeline.load.samples_in(start, end)).filter(|samples| !samples.is_empty())?;
        let interval = (end - start).div_ceil(INTERVALS_MAX).next_multiple_of(INTERVAL_MIN);
        let zeroes = vec![0; (end - start).div_ceil(interval) as usize];
        let spread = |sums: &mut [u64], from: Nanos, to: Nanos| {
            let (mut from, to) = (from.max(start) - start, to.clamp(start, end) - start);
            while from < to {
                let next = ((from / interval + 1) * interval).min(to);
                sums[(from / interval) as usize] += next - from;
                from = next;
            }
        };

        let (mut user, mut kernel) = (zeroes.clone(), zeroes.clone());
        for sample in samples {
            spread(
                if sample.errand.is_some() { &mut kernel } else { &mut user },
                sample.time - sample.length,
                sample.time,
            );
        }
        let mut disks = std::collections::BTreeMap::new();
        for transfer in timeline.load.transfers_in(start, end) {
            let usage = disks.entry(transfer.disk).or_insert_with(|| {
                let (disk, mut busy) = (&timeline.load.disks[transfer.disk], zeroes.clone());
                disk.busy.iter().for_each(|&(from, to)| spread(&mut busy, from, to));
                let (name, file_system, busy) =
                    (disk.name.clone(), disk.file_system.clone(), (!disk.busy.is_empty()).then_some(busy));
                DiskUsage { name, file_system, read: zeroes.clone(), written: zeroes.clone(), busy }
            });
            let sums = if transfer.write { &mut usage.written } else { &mut usage.read };
            sums[((transfer.time - start - 1) / interval) as usize] += transfer.bytes;
        }
        let units = unit_cpu_times(timeline, phase).ranked();
        Some(Self { start, interval, user, kernel, disks: disks.into_values().collect(), units })
    }
}

/// A thread's time is exact if it began and ended within the phase, and otherwise runs from or to a sample.
pub fn unit_cpu_times(timeline: &Timeline, phase: Phase) -> Tally<Name> {
    let Some(Window { start, end, .. }) = timeline.window(phase).ok().filter(|_| phase != Phase::Run) else {
        return Tally::default();
    };
    let mut seen = FxHashMap::<ThreadId, (Nanos, Nanos)>::default();
    for sample in timeline.load.samples_in(start, end) {
        if let Some(thread) = sample.thread {
            seen.entry(thread).or_insert((sample.total.saturating_sub(sample.length), 0)).1 = sample.total;
        }
    }
    // Without samples, those that keep running would be missing from the sums.
    let threads = timeline.threads.all.iter().enumerate().filter(|_| !seen.is_empty());
    let times = threads.filter_map(|(id, thread)| {
        let (unit, seen) = (timeline.threads.unit(id)?, seen.get(&id));
        let is_new = phase == Phase::Boot || thread.forked_in == Some(phase);
        let first = if is_new { 0 } else { seen?.0 };
        let last = thread.exit.filter(|exit| (start..=end).contains(&exit.time)).map(|exit| exit.cpu);
        Some((unit, last.or(seen.map(|seen| seen.1))?.saturating_sub(first)))
    });
    times.collect()
}
