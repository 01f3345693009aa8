//! What can be told of a step only from the steps that led to it.

use super::script::{Gate, Script, Step, StepId};
use super::wake_ups::{LONG, Scene};

/// How many steps back the source of a long wait is sought, and that of a short one.
const TRACED_MAX: [usize; 2] = [200, 24];

enum Source {
    /// The waiter itself set its waker going.
    Waiter,
    /// The kernel passed an interrupt on.
    Interrupt,
    Other,
}

pub fn settle(script: &mut Script, scene: &Scene<'_>) {
    let joins = script.of_thread.last().map_or(0, |last| last.end);
    for id in 0..joins {
        let step = script.steps[id];
        if step.is_request || !matches!(step.gate, Gate::Waker | Gate::Either) {
            continue;
        }
        let is_long = step.start >= step.since + LONG;
        let (gate, waker) = match source(script, scene, &step) {
            Source::Waiter => (Gate::Waker, step.waker),
            Source::Interrupt if is_long && step.gate == Gate::Waker => (Gate::Outside, None),
            Source::Interrupt => (Gate::Pause, None),
            Source::Other if step.waker.is_none() => (Gate::Pause, None),
            Source::Other => continue,
        };
        script.steps[id] = Step { gate, waker, ..step };
    }
    let mut in_time_order: Vec<_> = (0..joins as StepId).collect();
    in_time_order.sort_by_key(|&id| script.steps[id as usize].start);
    name_clients(script, scene, &in_time_order);
    let threads = &scene.timeline.threads;
    in_time_order.retain(|&id| {
        let own = &threads[script.steps[id as usize].thread()];
        own.tid != 1 && (own.is_kernel || own.parent.is_some_and(|parent| threads[parent].is_kernel))
    });
    script.of_helpers = in_time_order;
}

fn source(script: &Script, scene: &Scene<'_>, waiter: &Step) -> Source {
    let step = |id: Option<StepId>| id.map(|id| &script.steps[id as usize]);
    let cause = |&later: &&Step| {
        let waker = step(later.waker).filter(|waker| waker.end <= later.start);
        waker.into_iter().chain(step(later.follows)).max_by_key(|earlier| earlier.end)
    };
    let waker = step(waiter.waker).filter(|waker| waker.end <= waiter.start);
    let mut is_in_kernel = true;
    for earlier in std::iter::successors(waker, cause).take(TRACED_MAX[usize::from(waiter.start < waiter.since + LONG)])
    {
        if earlier.thread == waiter.thread {
            return Source::Waiter;
        }
        is_in_kernel &= scene.timeline.threads[earlier.thread()].is_kernel;
        if is_in_kernel && earlier.is_request && earlier.waker.is_none() && earlier.start > script.origin {
            return Source::Interrupt;
        }
        if !is_in_kernel && earlier.end + LONG < waiter.since {
            break;
        }
    }
    Source::Other
}

/// A server's step is for whoever asked, or for whom that one was working.
fn name_clients(script: &mut Script, scene: &Scene<'_>, in_time_order: &[StepId]) {
    let (threads, jobs) = (&scene.timeline.threads, &scene.timeline.jobs);
    let units = (0..threads.all.len()).map(|thread| jobs.id_of(&threads.unit(thread)?).map(|unit| unit as u32));
    let units: Vec<_> = units.collect();
    for id in in_time_order.iter().map(|&id| id as usize) {
        let (step, steps) = (script.steps[id], &script.steps);
        let is_first = script.of_thread[step.thread()].start == id;
        let is_stopping = scene.stop(step.thread()).is_some_and(|stop| stop.time <= step.start);
        script.steps[id].client = match step.waker.map(|waker| &steps[waker as usize]) {
            _ if step.client.is_some() => step.client,
            _ if is_stopping => None,
            // A server's workers have its client.
            Some(waker) if units[step.thread()].is_some() && units[waker.thread()] == units[step.thread()] => {
                waker.client
            }
            _ if is_first && !threads[step.thread()].is_kernel => None,
            Some(waker) if step.is_request => waker.client.or(units[waker.thread()]),
            // A server that was idle for long has finished with its client.
            _ if step.start >= step.since + LONG || step.is_request => None,
            _ => step.follows.and_then(|follows| steps[follows as usize].client),
        };
    }
}
