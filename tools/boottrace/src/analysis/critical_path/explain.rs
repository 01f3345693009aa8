//! Finds the causes behind rows of the path, from the steps that each is made of.

use super::step::{Awaited, Place, State, Step};
use super::steps::Steps;
use super::why::Why;
use crate::analysis::causes::{Stretch, Tally, cpu, disks, providers};
use crate::analysis::holders;
use crate::timeline::Timeline;
use crate::timeline::links::LinkUp;
use crate::timeline::sleepers::{Asleep, Blockage, On};
use crate::timeline::threads::ThreadId;
use crate::trace::Nanos;
use crate::trace::text::base_name;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Programs that wait for a link by asking a daemon, or without a socket that would show it.
const AWAIT_LINKS: [&str; 7] = ["wait-online", "nm-online", "dhclient", "dhcpcd", "udhcpc", "ipconfig", "ifup"];

/// A step, and whether it is one of queueing.
type Part = (bool, Place, Range<Nanos>);

pub(super) fn fill_in(timeline: &Timeline, steps: &Steps, rows: Vec<&mut Step>) {
    let mut slots = FxHashMap::default();
    for (slot, row) in rows.iter().enumerate() {
        let states = if row.queued.is_some() { vec![&State::Ran, &State::Queued] } else { vec![&row.state] };
        slots.extend(states.into_iter().map(|state| ((&row.subject, row.kind, state, &row.unit, row.is_own), slot)));
    }
    let wanted = steps.rows().iter().map(|row| Some((*slots.get(&row.key())?, row.state == State::Queued)));
    let (wanted, mut parts) = (wanted.collect::<Vec<_>>(), vec![Vec::new(); rows.len()]);
    // Without any of these records there is nothing to find, however many steps there are.
    if timeline.sleepers.were_sought() || !timeline.load.samples.is_empty() || !timeline.load.transfers.is_empty() {
        for ((slot, is_queued), place, times) in steps.stretches(&wanted) {
            parts[slot].push((is_queued, place, times));
        }
    }
    for (row, parts) in rows.into_iter().zip(parts).filter(|(_, parts)| !parts.is_empty()) {
        row.why = Some(explain(timeline, row, &parts).into());
    }
}

fn stretches(parts: &[Part]) -> impl Iterator<Item = (bool, Stretch)> + Clone {
    let stretch = |(is_queued, place, times): &Part| {
        Some((*is_queued, Stretch { thread: place.thread()?, start: times.start, end: times.end }))
    };
    parts.iter().filter_map(stretch)
}

fn explain(timeline: &Timeline, row: &Step, parts: &[Part]) -> Why {
    let (threads, all) = (&timeline.threads, stretches(parts).map(|(_, stretch)| stretch));
    let waiters = parts.iter().filter_map(|(_, place, times)| Some((place.waiter()?, times.clone())));
    let waiter = usual_wait(timeline, row, waiters).filter(|(.., asleep)| {
        let Blockage { on, object, uninterruptible, .. } = &asleep.blockage;
        *on == On::Lock || (*uninterruptible && *on != On::Child) || (*on != On::Events && !object.is_empty())
    });
    let mut why = Why {
        waiter: waiter.map(|(thread, time, asleep)| (threads.who(thread, time), asleep.blockage.clone())),
        ..Why::default()
    };
    let awaited = match &row.state {
        State::Ran | State::Queued => {
            let queued = row.queued.unwrap_or(if row.state == State::Queued { row.length } else { 0 });
            why.ran = cpu::ran(timeline, all.clone(), row.length - queued);
            why.behind = cpu::behind(timeline, stretches(parts), queued);
            return why;
        }
        State::Waited(awaited) => awaited,
        _ => return why,
    };
    let own = usual_wait(timeline, row, all.clone().map(|stretch| (stretch.thread, stretch.start..stretch.end)));
    let leaf_of = |stretch: Stretch| {
        let leaf = holders::leaf(timeline, threads[stretch.thread].leader, stretch.middle());
        Some((leaf, stretch.start..stretch.end)).filter(|_| leaf != threads[stretch.thread].leader)
    };
    let longest = all.clone().max_by_key(|stretch| stretch.end - stretch.start);
    let mut blocked = own.map(|(.., asleep)| &asleep.blockage);
    match awaited {
        Awaited::Io => why.io = disks::io(timeline, all.clone()),
        Awaited::Poll(poll) => why.provider = providers::of(timeline, poll),
        Awaited::Nap | Awaited::Sleep(_) => why.sleeps = parts.len(),
        Awaited::Still(_) if blocked.is_some_and(|found| found.uninterruptible && found.on != On::Mutex) => {
            why.io = longest.and_then(|stretch| disks::pending(timeline, stretch));
        }
        _ => {}
    }
    if matches!(
        awaited,
        Awaited::Io
            | Awaited::Interrupt(_)
            | Awaited::NamedTimer(_)
            | Awaited::Kill(_)
            | Awaited::Job(..)
            | Awaited::Program(_)
    ) {
        // That says no more than that it waited for a program.
        why.blocked = blocked
            .filter(|found| !matches!((awaited, found.on), (Awaited::Program(_), On::Signal | On::Child)))
            .cloned();
    }
    if blocked.is_some_and(|found| matches!(found.on, On::Child | On::Signal | On::Pipe)) {
        let leaf = longest.and_then(leaf_of);
        if let Some((child, time, asleep)) = usual_wait(timeline, row, leaf.clone().into_iter()) {
            why.child = Some((threads.who(child, time), asleep.blockage.clone()));
            blocked = Some(&asleep.blockage);
        } else if let Some((thread, Range { start, end })) = leaf {
            let stretch = Stretch { thread, start, end };
            why.busy_child = cpu::busy(timeline, stretch).map(|ran| (threads.who(thread, stretch.middle()), ran));
        }
    }
    if let Some((holder, time)) = own.and_then(|(_, time, asleep)| Some((asleep.holder?, time))) {
        let doing = timeline.sleepers.at(threads, holder, time).map(|asleep| asleep.blockage.clone());
        why.holder = Some((threads.who(holder, time), doing));
    }
    let is_for_link = longest.is_some_and(|longest| awaits_link(timeline, row, longest));
    if is_for_link || blocked.is_some_and(Blockage::is_network) {
        let (live, dead): (Vec<_>, Vec<_>) = links_during(timeline, all, row.length).partition(|link| link.has_carrier);
        // Traffic may well have gone by a live link, and a machine often has a spare port or an empty bridge.
        if is_for_link || live.is_empty() {
            why.no_carrier = dead.into_iter().map(|link| (link.link.clone(), link.carrier_lost, link.end)).collect();
        }
    }
    why
}

/// What some threads were waiting for during at least half of a row: one such thread, a time, and its wait.
fn usual_wait<'a>(
    timeline: &'a Timeline,
    row: &Step,
    stretches: impl Iterator<Item = (ThreadId, Range<Nanos>)>,
) -> Option<(ThreadId, Nanos, &'a Asleep)> {
    let (mut tally, mut examples) = (Tally::default(), FxHashMap::default());
    for (thread, times) in stretches {
        let time = times.start + (times.end - times.start).div_ceil(2);
        if let Some(asleep) = timeline.sleepers.at(&timeline.threads, thread, time) {
            let key = (&asleep.blockage.site, &asleep.blockage.object, asleep.blockage.on as u8);
            tally.add(key, times.end - times.start);
            examples.insert(key, (thread, time, asleep));
        }
    }
    tally.largest().filter(|&(_, length)| length >= row.length / 2).map(|(key, _)| examples[&key])
}

fn awaits_link(timeline: &Timeline, row: &Step, stretch: Stretch) -> bool {
    let program = timeline.threads.program(stretch.thread, stretch.end);
    let is_named = |name: &str| AWAIT_LINKS.iter().any(|known| name.contains(known));
    is_named(base_name(&program)) || row.unit.as_deref().is_some_and(is_named)
}

/// The links that were up, and stayed as they were, for half of the `length` of `stretches`.
fn links_during(
    timeline: &Timeline,
    stretches: impl Iterator<Item = Stretch> + Clone,
    length: Nanos,
) -> impl Iterator<Item = &LinkUp> {
    timeline.links.iter().filter(move |link| {
        let (start, end) = (link.start, link.end.unwrap_or(Nanos::MAX));
        let shared = stretches.clone().map(|stretch| stretch.end.min(end).saturating_sub(stretch.start.max(start)));
        end - start >= length / 2 && shared.sum::<Nanos>() >= length / 2
    })
}
