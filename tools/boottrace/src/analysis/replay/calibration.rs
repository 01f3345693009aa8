//! Finds each step's weight and work.
//!
//! The scheduler favours threads by their units, their priorities and how lately they slept. None of that is recorded,
//! but its result is. So a thread gets the weights with which it would have queued as long as it did. A step's work is
//! then what its weight earns it over its recorded times, which makes a replay with no change keep those times.

use super::cpus::Cpus;
use super::script::{Step, StepId, overlap};
use crate::timeline::threads::{Cause, Thread, Threads};
use crate::trace::Nanos;
use std::ops::Range;

pub const USUAL_WEIGHT: u32 = 1 << 12;
const WEIGHTS: Range<f64> = (USUAL_WEIGHT >> 4) as f64..(USUAL_WEIGHT << 4) as f64;
const ROUNDS: usize = 5;
/// Rivals adjust to each other in the same round, so a full step would overshoot.
const DAMPING: f64 = 0.7;
const POOL_MIN: f64 = 100e6;

/// The time that `thread` was on a CPU in a stretch without a sleep.
fn ran(thread: &Thread, stretch: Range<Nanos>) -> f64 {
    let waits = &thread.waits;
    let (first, mut queued) = (waits.partition_point(|wait| wait.end <= stretch.start), 0.0);
    for (index, wait) in waits.iter().enumerate().skip(first) {
        // Preemptions are recorded as one sum, and came anywhere since the record before.
        let before = waits[..index].last().map_or(thread.born, |before| before.end);
        let from = if wait.cause == Cause::Cpu { before.min(wait.woken) } else { wait.woken };
        if from >= stretch.end {
            break;
        }
        let share = overlap(&(from..wait.end), &stretch) as f64 / wait.end.saturating_sub(from).max(1) as f64;
        queued += share * wait.end.saturating_sub(wait.woken) as f64;
    }
    (stretch.end - stretch.start) as f64 - queued
}

pub fn calibrate(steps: &mut [Step], threads: &Threads, cpus: usize) {
    let pools = pools(steps, threads);
    let lasting = (0..).zip(&*steps).filter(|(_, step)| step.start < step.end);
    let edges = lasting.flat_map(|(id, step)| [(step.start, true, id), (step.end, false, id)]);
    let mut edges: Vec<(Nanos, bool, StepId)> = edges.collect();
    edges.sort_unstable();
    measure(steps, &edges, cpus);
    for _ in 0..ROUNDS {
        for Pool { steps: own, length, ran } in &pools {
            let own = &mut steps[own.clone()];
            // One that had nearly all of a CPU gains little from more weight, and so needs much more.
            let odds = |work: f64| (work + length / 50.0) / (length - work + length / 50.0);
            let factor = (odds(*ran) / odds(own.iter().map(|step| step.work).sum())).powf(DAMPING);
            let weight = (f64::from(own[0].weight) * factor).clamp(WEIGHTS.start, WEIGHTS.end) as u32;
            own.iter_mut().for_each(|step| step.weight = weight);
        }
        measure(steps, &edges, cpus);
    }
}

/// Steps of one thread that share a weight. How long a single one queued is mostly luck.
struct Pool {
    steps: Range<usize>,
    length: f64,
    ran: f64,
}

fn pools(steps: &[Step], threads: &Threads) -> Vec<Pool> {
    let mut pools = Vec::<Pool>::new();
    for (id, step) in steps.iter().enumerate() {
        let length = (step.end - step.start) as f64;
        let ran = ran(&threads[step.thread()], step.start..step.end).clamp(0.0, length);
        match pools.last_mut().filter(|pool| steps[pool.steps.start].thread == step.thread && pool.length < POOL_MIN) {
            Some(pool) => (pool.steps.end, pool.length, pool.ran) = (id + 1, pool.length + length, pool.ran + ran),
            None => pools.push(Pool { steps: id..id + 1, length, ran }),
        }
    }
    pools.retain(|pool| pool.length > 0.0);
    pools
}

/// Gives each step the work that its weight earns it. `edges` are the steps' starts and ends, in time order.
fn measure(steps: &mut [Step], edges: &[(Nanos, bool, StepId)], cpus: usize) {
    let mut cpus = Cpus::new(cpus);
    for &(time, is_start, id) in edges {
        let step = &mut steps[id as usize];
        let most = (step.end - step.start) as f64;
        cpus.advance(time as f64);
        if is_start {
            cpus.add(id, step.weight, most);
        } else {
            step.work = (most - cpus.remove(id, step.weight)).clamp(0.0, most);
        }
    }
}
