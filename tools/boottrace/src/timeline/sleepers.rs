//! What threads were found waiting for, in waits that lasted.

use super::threads::{Name, ThreadId, Threads};
use crate::trace::{EventKind, Nanos, Record, Trace};
use rustc_hash::FxHashMap;

/// The module keeps flags in the lowest bits of a wait's start.
const SAME_TIME: Nanos = 1000;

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
    Other,
}

impl On {
    fn named(word: &str) -> Self {
        match word {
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
}

pub struct Asleep {
    pub since: Nanos,
    pub blockage: Blockage,
}

#[derive(Default)]
pub struct Sleepers(FxHashMap<ThreadId, Vec<Asleep>>);

impl Sleepers {
    pub(super) fn read(trace: &Trace, threads: &mut Threads) -> Self {
        let mut all = Self::default();
        for event in trace.of_kind(EventKind::Asleep) {
            if let Record::Asleep(asleep) = event.record() {
                let (object, site) = (threads.name(&asleep.object), threads.name(&asleep.site));
                let asleep =
                    Asleep { since: event.time, blockage: Blockage { on: On::named(&asleep.on), object, site } };
                all.0.entry(threads.at(event.tid, event.time)).or_default().push(asleep);
            }
        }
        all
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
        let (own, waits) = (self.0.get(&thread)?, &threads[thread].waits);
        let asleep = own[..own.partition_point(|asleep| asleep.since < time)].last()?;
        let ending = waits.get(waits.partition_point(|wait| wait.end <= asleep.since + SAME_TIME));
        let has_gone = threads[thread].end().is_some_and(|end| end < time);
        ending.map_or(!has_gone, |wait| wait.woken >= time).then_some(asleep)
    }
}
