//! What a poll was for, going by the files that it looked for and the commands that it ran between its sleeps.

use super::threads::{Name, ThreadId, Threads, Wait, Who};
use crate::trace::{EventKind, Nanos, Record, SECOND, Trace};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

/// The time that a round may take beside its sleep.
pub(super) const CHECK_MAX: Nanos = 2 * SECOND;
/// A loop may use these in every round, whatever it is waiting for.
const EQUIPMENT: [&str; 8] =
    ["/dev/null", "/dev/console", "/dev/tty", "/dev/kmsg", "/dev/urandom", "/etc/", "/proc/uptime", "/proc/cmdline"];

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Target {
    /// It was missing. Where several were, this is the likeliest, and `is_guess` is set.
    File { path: Name, arrival: Arrival, is_guess: bool },
    /// It failed in each round.
    Command { program: Name, succeeded: bool },
    /// It was there all along, and the poller looked at it in each round.
    Contents(Name),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Arrival {
    /// `lost` is from then to the end of the sleep.
    Made {
        by: Who,
        thread: ThreadId,
        time: Nanos,
        lost: Nanos,
    },
    /// It was there at the last look, and nothing says who made it.
    Found,
    /// It was still missing at the last look.
    Never,
    Unknown,
}

impl Target {
    pub(super) fn came(&self) -> bool {
        matches!(
            self,
            Self::File { arrival: Arrival::Made { .. } | Arrival::Found, .. } | Self::Command { succeeded: true, .. }
        )
    }
}

#[derive(Clone)]
struct Lookup {
    time: Nanos,
    thread: ThreadId,
    path: Name,
    found: bool,
    key: u32,
    /// By the poller or a subshell, and not by a program that it ran.
    is_own: bool,
}

/// All are in time order.
pub(super) struct Checks<'a> {
    threads: &'a Threads,
    /// Those of each process and of its children.
    lookups: FxHashMap<ThreadId, Vec<Lookup>>,
    made: FxHashMap<u32, Vec<(Nanos, ThreadId)>>,
    children: FxHashMap<ThreadId, Vec<ThreadId>>,
}

fn within<T>(all: &[T], times: Range<Nanos>, time: impl Fn(&T) -> Nanos) -> &[T] {
    let from = &all[all.partition_point(|item| time(item) < times.start)..];
    &from[..from.partition_point(|item| time(item) < times.end)]
}

impl<'a> Checks<'a> {
    pub(super) fn read(trace: &Trace, threads: &'a Threads) -> Self {
        let (lookups, made, children) = Default::default();
        let mut checks = Self { threads, lookups, made, children };
        for event in trace.of_kinds(|kind| matches!(kind, EventKind::Lookup | EventKind::Made)) {
            let (time, Some(thread)) = (event.time, threads.find(event.tid, event.time)) else {
                continue;
            };
            match event.record() {
                Record::Lookup(lookup) => {
                    let (path, found, key) = (threads.name(&lookup.path), lookup.found, lookup.key);
                    let lookup = Lookup { time, thread, path, found, key, is_own: true };
                    if let Some(parent) = threads.ancestors(thread).next() {
                        let is_own = threads[threads[thread].leader].first_exec.is_none_or(|exec| exec > time);
                        checks.lookups.entry(parent).or_default().push(Lookup { is_own, ..lookup.clone() });
                    }
                    checks.lookups.entry(threads[thread].leader).or_default().push(lookup);
                }
                Record::Made(made) => checks.made.entry(made.key).or_default().push((time, thread)),
                _ => {}
            }
        }
        for (id, thread) in threads.all.iter().enumerate().filter(|(id, thread)| thread.leader == *id) {
            if let Some(parent) = thread.parent.filter(|_| thread.first_exec.is_some()) {
                checks.children.entry(parent).or_default().push(id);
            }
        }
        checks
    }

    /// `None` if nothing shows that the sleeps were a poll.
    pub(super) fn target(&self, poller: ThreadId, sleeps: &[Wait]) -> Option<Target> {
        let (first, last) = (sleeps.first()?, sleeps.last()?);
        let all = self.lookups.get(&self.threads[poller].leader).map_or(&[][..], Vec::as_slice);
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for lookup in within(all, first.start..last.woken + CHECK_MAX, |lookup| lookup.time) {
            by_path.entry(&lookup.path).or_default().push(lookup);
        }
        // The check before each sleep, latest first.
        let mut checks = sleeps.windows(2).rev().map(|pair| pair[0].woken..pair[1].start);
        let (last_check, earlier_check) = (checks.next()?, checks.next()?);
        let has = |lookups: &[&Lookup], check: &Range<Nanos>| {
            !within(lookups, check.clone(), |lookup| lookup.time).is_empty()
        };
        // The first check that was watched may have been so only in part.
        let was_watched = !within(all, first.start..earlier_check.start, |lookup| lookup.time).is_empty();
        let candidates = by_path.values().filter_map(|lookups| {
            let latest = *within(lookups, last_check.clone(), |lookup| lookup.time).last()?;
            // A loop that goes through a list is no poll.
            if (was_watched || latest.found) && !has(lookups, &earlier_check) {
                return None;
            }
            let is_equipment = EQUIPMENT.iter().any(|start| latest.path.starts_with(start));
            let arrival =
                self.arrival(poller, latest, lookups.iter().copied().find(|next| next.time >= last.woken), *last);
            (!is_equipment || (!latest.found && matches!(arrival, Arrival::Made { .. }))).then_some((latest, arrival))
        });
        let (there, missing): (Vec<_>, Vec<_>) = candidates.partition(|candidate| candidate.0.found);

        let rank = |(lookup, arrival): &(&Lookup, Arrival)| {
            let has_come = matches!(arrival, Arrival::Made { .. } | Arrival::Found);
            (has_come, lookup.is_own, lookup.path.starts_with("/dev/"))
        };
        let best = missing.iter().max_by_key(|&candidate| (rank(candidate), Reverse(candidate.0.time)));
        let file = best.map(|best @ (lookup, arrival)| {
            let rivals = missing.iter().filter(|&other| rank(other) == rank(best)).count();
            let is_guess = rivals > 1 || !(rank(best).0 || lookup.is_own);
            Target::File { path: lookup.path.clone(), arrival: arrival.clone(), is_guess }
        });
        let is_plain = best.is_some_and(|best| rank(best).0 || best.0.is_own);
        let command = || self.command(poller, [earlier_check.clone(), last_check.clone()], *last);
        let contents = || match there.iter().filter(|candidate| candidate.0.is_own).collect::<Vec<_>>()[..] {
            [(only, _)] => Some(Target::Contents(only.path.clone())),
            _ => None,
        };
        match (file, command()) {
            // A command that came to succeed says more than a file that stayed away.
            (Some(file), Some(command)) if !file.came() && (command.came() || !is_plain) => Some(command),
            (Some(file), _) if is_plain => Some(file),
            (file, command) => command.or_else(contents).or(file),
        }
    }

    /// What became of a file that was `missed` before the `last` sleep. `next` is the look after that.
    fn arrival(&self, poller: ThreadId, missed: &Lookup, next: Option<&Lookup>, last: Wait) -> Arrival {
        let made = self.made.get(&missed.key).map_or(&[][..], Vec::as_slice);
        // What is made later cannot have ended the poll, unless the poller saw it.
        let until = next.map_or(last.woken, |next| next.time);
        let made = within(made, missed.time..until, |made| made.0).first();
        // A file of sysfs, or of another mount, gets its entry from whoever first finds it.
        let is_finder = |maker: ThreadId, time| {
            time > last.woken && (maker == poller || self.threads.ancestors(maker).next() == Some(poller))
        };
        match (next.map(|next| next.found), made) {
            (Some(false), _) => Arrival::Never,
            (_, Some(&(time, maker))) if !is_finder(maker, time) => {
                let thread = self.on_whose_behalf(maker, time);
                Arrival::Made {
                    by: self.threads.who(thread, time),
                    thread,
                    time,
                    lost: last.woken.saturating_sub(time),
                }
            }
            (Some(true), _) => Arrival::Found,
            // Only the poller's own finds are recorded.
            (None, _) if missed.thread == poller => Arrival::Never,
            (None, _) => Arrival::Unknown,
        }
    }

    /// One kernel thread makes all of the nodes in /dev, for whoever woke it.
    fn on_whose_behalf(&self, maker: ThreadId, time: Nanos) -> ThreadId {
        let waits = self.threads.waits_before(maker, time).iter().rev().find(|wait| wait.is_idle());
        let asker =
            waits.and_then(|wait| wait.cause.waker()).filter(|_| &*self.threads.program(maker, time) == "kdevtmpfs");
        asker.unwrap_or(maker)
    }

    /// The program that failed last in the check before the `last` sleep, if it failed in the one before too.
    fn command(&self, poller: ThreadId, [earlier, check]: [Range<Nanos>; 2], last: Wait) -> Option<Target> {
        let (threads, children) = (self.threads, self.children.get(&poller)?);
        let ended = |times| {
            let children = within(children, times, |&child| threads[child].born).iter();
            children
                .filter_map(|&child| threads[child].exit.map(|exit| (threads.program(child, exit.time), exit.status)))
        };
        let (program, _) = ended(check).rfind(|command| command.1 != 0)?;
        ended(earlier).find(|command| command.0 == program && command.1 != 0)?;
        let again = ended(last.woken..last.woken + CHECK_MAX).find(|command| command.0 == program);
        Some(Target::Command { program, succeeded: again.is_some_and(|again| again.1 == 0) })
    }
}
