//! What threads were found waiting for, in waits that lasted.

use super::threads::{Cause, Name, ThreadId, Threads, Wait};
use crate::trace::{EventKind, MILLISECOND, Nanos, Record, Trace};
use rustc_hash::FxHashMap;

/// The module keeps flags in the lowest bits of a wait's start.
const SAME_TIME: Nanos = 1000;
const HOLDER_SEEN_AFTER: Nanos = 100 * MILLISECOND;

/// The sort of thing that a thread waits for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum On {
    Sleep,
    Child,
    Fifo,
    Pipe,
    Terminal,
    Socket,
    File,
    Lock,
    Futex,
    Signal,
    Events,
    Mutex,
    /// The thaw of a file system.
    Frozen,
    /// The end of a work item.
    Work,
    /// The writing of its own core dump.
    CoreDump,
    Entropy,
    Other,
}

impl On {
    pub(super) fn named(word: &str, site: &str) -> Self {
        match word {
            _ if site.starts_with("wait_for_random_bytes") => Self::Entropy,
            "frozen" => Self::Frozen,
            "core_dump" => Self::CoreDump,
            "work" => Self::Work,
            "entropy" => Self::Entropy,
            "sleep" => Self::Sleep,
            "child" => Self::Child,
            "fifo" => Self::Fifo,
            "pipe" => Self::Pipe,
            "terminal" => Self::Terminal,
            "socket" => Self::Socket,
            "file" => Self::File,
            "lock" => Self::Lock,
            "futex" => Self::Futex,
            "signal" => Self::Signal,
            "events" => Self::Events,
            "mutex" => Self::Mutex,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Blockage {
    pub on: On,
    /// Its path or its address. Like the site, it may be empty.
    pub object: Name,
    /// The kernel function that the thread is in.
    pub site: Name,
    pub uninterruptible: bool,
}

impl Blockage {
    /// Whether it is for a socket that leads off the machine.
    pub fn is_network(&self) -> bool {
        let is_one =
            |object: &str| ["tcp", "udp", "ip", "packet"].contains(&object.split(' ').next().unwrap_or_default());
        matches!(self.on, On::Socket | On::Events) && self.object.split(", ").any(is_one)
    }
}

pub struct Asleep {
    pub since: Nanos,
    pub blockage: Blockage,
    /// Who had the lock, or was running the work item.
    pub holder: Option<ThreadId>,
}

#[derive(Default)]
pub struct Sleepers(FxHashMap<ThreadId, Vec<Asleep>>);

impl Sleepers {
    pub(super) fn read(trace: &Trace, threads: &mut Threads) -> Self {
        let mut all = Self::default();
        let stages: FxHashMap<_, _> = trace.of_kind(EventKind::Stage).map(|stage| (stage.tid, stage.time)).collect();
        for event in trace.of_kind(EventKind::Asleep) {
            // A wait that ended before the hooks were armed has no record, and would seem to last for ever.
            let went_on = stages.get(&event.tid).is_some_and(|&stage| stage > event.time);
            let has_no_end =
                |thread| threads[thread].waits.last().is_none_or(|wait| wait.end <= event.time + SAME_TIME);
            if went_on && threads.find(event.tid, event.time).is_some_and(has_no_end) {
                continue;
            }
            if let Record::Asleep(asleep) = event.record() {
                let (object, site) = (threads.name(&asleep.object), threads.name(&asleep.site));
                let (on, uninterruptible) = (On::named(&asleep.on, &site), asleep.uninterruptible);
                // It may have been forked during the wait.
                let holder = (asleep.holder != 0).then(|| threads.at(asleep.holder, event.time + HOLDER_SEEN_AFTER));
                let asleep =
                    Asleep { since: event.time, blockage: Blockage { on, object, site, uninterruptible }, holder };
                all.0.entry(threads.at(event.tid, event.time)).or_default().push(asleep);
            }
        }
        all
    }

    /// Each wait that was a sleep on purpose and has ended, with its thread.
    pub fn sleeps<'a>(&'a self, threads: &'a Threads) -> impl Iterator<Item = (ThreadId, Wait)> + 'a {
        self.0.iter().flat_map(move |(&thread, own)| {
            let sleeps = own.iter().filter(|asleep| asleep.blockage.on == On::Sleep);
            let waits = sleeps.filter_map(move |asleep| ending(threads, thread, asleep));
            waits.filter(|wait| wait.cause == Cause::Timer).map(move |wait| (thread, wait))
        })
    }

    /// Whether the module looked for any. If it did, a thread without a record had no long wait.
    pub fn were_sought(&self) -> bool {
        !self.0.is_empty()
    }

    /// The latest moment up to `time` at which `thread` is known to have been awake. A wait is recorded only when it
    /// ends, so one that has no later record may be in a wait.
    pub fn last_awake(&self, threads: &Threads, thread: ThreadId, time: Nanos) -> Nanos {
        let (own, begun) = (&threads[thread], threads.waits_before(thread, time));
        if let Some(wait) = begun.last().filter(|wait| wait.woken > time) {
            return wait.start;
        }
        let fell_asleep = self.0.get(&thread).and_then(|own| own.last()).map(|asleep| asleep.since);
        let signs = [own.waits.last().map(|wait| wait.end), own.exit.map(|exit| exit.time), fell_asleep];
        signs.into_iter().flatten().fold(own.born, Nanos::max).min(time)
    }

    /// What is known of the wait that `thread` was in just before `time`, whether or not that ever ended.
    pub fn at(&self, threads: &Threads, thread: ThreadId, time: Nanos) -> Option<&Asleep> {
        let own = self.0.get(&thread)?;
        let asleep = own[..own.partition_point(|asleep| asleep.since < time)].last()?;
        let has_gone = threads[thread].end().is_some_and(|end| end < time);
        ending(threads, thread, asleep).map_or(!has_gone, |wait| wait.woken >= time).then_some(asleep)
    }
}

fn ending(threads: &Threads, thread: ThreadId, asleep: &Asleep) -> Option<Wait> {
    let waits = &threads[thread].waits;
    waits.get(waits.partition_point(|wait| wait.end <= asleep.since + SAME_TIME)).copied()
}
