//! What the kernel did later on someone's behalf: work items, and timers that woke a thread.

use super::threads::{Cause, Name, ThreadId, Threads};
use crate::trace::{EventKind, Nanos, Record, Trace, record};
use rustc_hash::FxHashMap;

/// It was asked for at `asked`, held back by a timer until `due`, and ran from `start` to `end`.
#[derive(Clone)]
pub struct Deferred {
    pub function: Name,
    pub asker: Cause,
    pub asked: Nanos,
    pub due: Nanos,
    pub start: Nanos,
    pub end: Nanos,
}

#[derive(Default)]
pub struct DeferredWork {
    /// Each worker's, in time order.
    works: FxHashMap<ThreadId, Vec<Deferred>>,
    /// By the thread that each woke, in time order.
    timers: FxHashMap<ThreadId, Vec<Deferred>>,
}

impl DeferredWork {
    pub(super) fn read(trace: &Trace, threads: &mut Threads) -> Self {
        let mut symbols: FxHashMap<u32, Vec<(Nanos, Name)>> = FxHashMap::default();
        for event in trace.of_kind(EventKind::Symbol) {
            if let Record::Symbol(symbol) = event.record() {
                symbols.entry(symbol.id).or_default().push((event.time, threads.name(&symbol.name)));
            }
        }
        let (mut all, unknown) = (Self::default(), threads.name("unknown function"));
        for event in trace.of_kinds(|kind| matches!(kind, EventKind::Work | EventKind::Timer)) {
            let (list, record::Work { ns, function, cause, by, pending_ns, delay_ns }) = match event.record() {
                Record::Work(work) => (&mut all.works, work),
                Record::Timer(record::Timer { function, cause, by, delay_ns }) => {
                    (&mut all.timers, record::Work { function, cause, by, delay_ns, ..record::Work::default() })
                }
                _ => continue,
            };
            let (start, end, due) = (event.time, event.time + ns, event.time.saturating_sub(pending_ns));
            let names = symbols.get(&function).map_or(&[][..], Vec::as_slice);
            let function = names[..names.partition_point(|name| name.0 <= end)].last().map_or(&unknown, |name| &name.1);
            let asked = due.saturating_sub(delay_ns);
            let deferred =
                Deferred { function: function.clone(), asker: threads.cause(cause, by, asked), asked, due, start, end };
            list.entry(threads.at(event.tid, start)).or_default().push(deferred);
        }
        all
    }

    pub fn works(&self, worker: ThreadId) -> &[Deferred] {
        self.works.get(&worker).map_or(&[], Vec::as_slice)
    }

    /// The last work that `worker` had begun before `time`. It may have ended.
    pub fn last_work(&self, worker: ThreadId, time: Nanos) -> Option<&Deferred> {
        let works = self.works(worker);
        works[..works.partition_point(|work| work.start < time)].last()
    }

    /// The work that `worker` was in just before `time`.
    pub fn work_at(&self, worker: ThreadId, time: Nanos) -> Option<&Deferred> {
        self.last_work(worker, time).filter(|work| time <= work.end)
    }

    /// The timer that woke `thread` at `time`, unless it was the thread's own.
    pub fn timer_at(&self, thread: ThreadId, time: Nanos) -> Option<&Deferred> {
        let timers = self.timers.get(&thread)?;
        timers.get(timers.binary_search_by_key(&time, |timer| timer.due).ok()?)
    }
}
