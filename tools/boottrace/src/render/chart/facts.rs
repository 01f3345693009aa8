//! What the page says of a span that is selected.

use crate::analysis::blame::Row;
use crate::analysis::causes::Tally;
use crate::analysis::critical_path::{CriticalPath, Step};
use crate::analysis::what_if::Predictor;
use crate::render::critical_path::title;
use crate::render::text::{duration, who};
use crate::render::{what_if, why};
use crate::timeline::Timeline;
use crate::timeline::span::{Span, SpanId};
use crate::timeline::threads::{Cause, ThreadId, Wait};
use crate::trace::{Kind, Nanos};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

const LISTED: usize = 3;
/// So many spans have their gain worked out.
const GAINS_MAX: usize = 60;
/// Of a span with more waits, only the first are looked at.
const WAITS_MAX: usize = 5000;

pub struct Facts<'a> {
    timeline: &'a Timeline,
    /// The longest rows of the critical path.
    steps: Vec<Step>,
    /// For each thread, the waits that it ended and whose they were, in time order.
    ended: FxHashMap<ThreadId, Vec<(ThreadId, &'a Wait)>>,
    gains: FxHashMap<SpanId, String>,
}

impl<'a> Facts<'a> {
    pub fn new(timeline: &'a Timeline, path: &CriticalPath, rows: &[Row], predictor: Option<&Predictor<'_>>) -> Self {
        let mut ended = FxHashMap::<_, Vec<_>>::default();
        for (id, thread) in timeline.threads.all.iter().enumerate() {
            let woken = thread.waits.iter().filter_map(|wait| Some((wait.cause.waker()?, wait)));
            woken.for_each(|(waker, wait)| ended.entry(waker).or_default().push((id, wait)));
        }
        ended.values_mut().for_each(|own| own.sort_by_key(|ended| ended.1.woken));

        let mut likeliest: Vec<_> = rows.iter().filter(|row| row.kind != Kind::Phase).collect();
        likeliest.sort_by_key(|row| Reverse(row.length.max(row.cpu.unwrap_or(0)).saturating_add(row.on_path)));
        let gain = |row: &&Row| {
            let prediction = predictor?.predict(&predictor?.changes.instant_span(row.span?)).ok()?;
            Some((row.span?, what_if::gain(prediction.bound.is_some(), &prediction)))
        };
        let gains = likeliest.iter().take(GAINS_MAX).filter_map(gain).collect();
        Self { timeline, steps: path.longest(timeline, 100), ended, gains }
    }

    /// Each with its heading.
    pub fn of(&self, row: &Row, id: SpanId) -> Vec<(&'static str, String)> {
        let (span, threads) = (&self.timeline.spans[id], &self.timeline.threads);
        let unit = self.timeline.jobs.named(&span.name).filter(|_| span.kind == Kind::Unit);
        let own = unit.map_or(span.thread.as_slice(), |unit| &unit.threads);
        let waits = own.iter().flat_map(|&thread| {
            let before = threads.waits_before(thread, span.end);
            &before[before.partition_point(|wait| wait.end <= span.start)..]
        });
        let waits: Vec<_> = waits.take(WAITS_MAX).collect();
        let within = |from: Nanos, to: Nanos| to.min(span.end).saturating_sub(from.max(span.start));
        let asleep = waits.iter().map(|wait| (awaited(wait.cause), within(wait.start, wait.woken)));
        let queued = waits.iter().map(|wait| ("a CPU", within(wait.woken, wait.end)));
        let is_other = |thread: &ThreadId| !own.contains(thread);
        let wakers = waits.iter().filter_map(|wait| {
            Some((threads.who(wait.cause.waker().filter(is_other)?, wait.woken), within(wait.start, wait.woken)))
        });
        let waiters = own.iter().flat_map(|thread| {
            let ended = self.ended.get(thread).map_or(&[][..], Vec::as_slice);
            let later = &ended[ended.partition_point(|ended| ended.1.woken < span.start)..];
            // A process wakes its parent just after its exit.
            later.iter().take_while(move |ended| {
                ended.1.woken <= span.end || threads[*thread].exit.is_some_and(|exit| exit.time == span.end)
            })
        });
        // An idle server was not waiting for whoever came next.
        let is_server = |thread: ThreadId| threads[thread].is_kernel || threads[thread].is_daemon;
        let waiters = waiters
            .take(WAITS_MAX)
            .filter(|(waiter, wait)| is_other(waiter) && !(wait.is_idle() && is_server(*waiter)));
        let waiters = waiters.map(|&(waiter, wait)| (threads.who(waiter, wait.woken), within(wait.start, wait.woken)));
        let (after, before) = self.neighbours(id);
        let facts = [
            ("On the critical path", self.causes(row, span)),
            (
                if own.len() > 1 { "Waited for, in all its threads" } else { "Waited for" },
                listed(asleep.chain(queued).collect(), |what| (*what).to_owned()),
            ),
            ("Woken by", listed(wakers.collect(), who)),
            ("Waited for by", listed(waiters.collect(), who)),
            ("Started after", after),
            ("Units that waited for it last", before),
            ("If it took no time, the gain would be", self.gains.get(&id).cloned().unwrap_or_default()),
        ];
        facts.into_iter().filter(|fact| !fact.1.is_empty()).collect()
    }

    fn causes(&self, row: &Row, span: &Span) -> String {
        let is_own = |step: &&Step| match span.kind {
            Kind::Unit => step.unit.as_ref() == Some(&span.name),
            _ => step.span().is_some_and(|id| (&self.timeline.spans[id].name, &step.unit) == (&span.name, &span.unit)),
        };
        let line = |step: &Step| {
            let clauses =
                [format!("{} {}", duration(step.length), title(step))].into_iter().chain(why::clauses(step, LISTED));
            clauses.collect::<Vec<_>>().join("; ")
        };
        let own = self.steps.iter().filter(|_| row.on_path > 0).filter(is_own);
        own.take(LISTED).map(line).collect::<Vec<_>>().join("\n")
    }

    /// The unit that a job's start last waited for, and those that last waited for it.
    fn neighbours(&self, span: SpanId) -> (String, String) {
        let jobs = &self.timeline.jobs;
        let unit = jobs.named(&self.timeline.spans[span].name).filter(|_| self.timeline.spans[span].is_job);
        let Some((unit, job)) =
            unit.and_then(|unit| Some((unit, *unit.jobs.iter().find(|&&job| jobs[job].span == Some(span))?)))
        else {
            return Default::default();
        };
        let others = unit.before.iter().chain(&unit.after).flat_map(|&other| &jobs.units[other].jobs);
        let later = others.filter(|&&other| jobs.blocker(other) == Some(job)).map(|&other| &*jobs.unit_of(other).name);
        let earlier = jobs.blocker(job).map(|blocker| jobs.unit_of(blocker).name.to_string());
        (earlier.unwrap_or_default(), later.take(LISTED).collect::<Vec<_>>().join("\n"))
    }
}

fn awaited(cause: Cause) -> &'static str {
    match cause {
        Cause::Thread(_) => "other threads",
        Cause::Timer => "timers",
        Cause::Io(_) => "I/O",
        Cause::Irq(_) => "interrupts",
        Cause::Network => "the network",
        Cause::Rcu => "RCU",
        Cause::Cpu => "a CPU",
        Cause::Unknown => "something unknown",
    }
}

fn listed<K: Ord>(tally: Tally<K>, name: impl Fn(&K) -> String) -> String {
    let longest = tally.ranked().into_iter().filter(|sum| sum.1 > 0).take(LISTED);
    longest.map(|(key, time)| format!("{} {}", duration(time), name(&key))).collect::<Vec<_>>().join("\n")
}
