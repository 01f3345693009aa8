//! Makes the script of a phase.

use super::calibration::{USUAL_WEIGHT, calibrate};
use super::script::{Gate, Script, Step, StepId};
use super::wake_ups::{Follows, Point, Scene, WakeUp};
use super::{links, manager};
use crate::timeline::Timeline;
use crate::timeline::threads::{Cause, ThreadId};
use crate::trace::{Nanos, Phase};
use rustc_hash::FxHashSet;
use std::ops::Range;

impl Script {
    /// `None` unless the trace has the phase's waits.
    pub fn new(timeline: &Timeline, phase: Phase) -> Option<Self> {
        let window = timeline.window(phase).ok()?;
        let (origin, threads) = (window.traced_from?.max(window.start), &timeline.threads);
        let goal = Point { thread: window.last_thread.or(threads.find(1, window.end))?, time: window.end };
        let scene = Scene::new(timeline, phase, origin..window.end.max(origin), goal.thread);

        let is_present = |thread: ThreadId| {
            let own = &threads[thread];
            // The module leaves out the waits of RCU's threads, which would seem to run all the time.
            let is_followed =
                !own.is_kernel || own.born > origin || own.waits.last().is_some_and(|last| last.end > origin);
            is_followed && own.born <= window.end && own.end().is_none_or(|end| end >= origin)
        };
        let wake_ups = (0..threads.all.len()).map(|thread| match () {
            () if !is_present(thread) => Vec::new(),
            () if Some(thread) == scene.init && !scene.managed.is_empty() => {
                manager::wake_ups(&scene, thread, scene.wake_ups(thread))
            }
            () => scene.wake_ups(thread),
        });
        let wake_ups: Vec<_> = wake_ups.collect();

        let (steps, of_thread, of_helpers, first_dependant, dependants) = Default::default();
        let mut script = Self {
            steps,
            of_helpers,
            of_thread,
            first_dependant,
            dependants,
            goal: 0,
            init: scene.init,
            origin,
            cpus: count_cpus(timeline, origin..window.end),
        };
        let mut firsts = Vec::new();
        for (thread, (own, cuts)) in wake_ups.iter().zip(cuts(&scene, &wake_ups, goal)).enumerate() {
            script.add_thread(thread, own, &cuts, last_sign(&scene, thread, &cuts), &mut firsts);
        }
        calibrate(&mut script.steps, threads, script.cpus);
        firsts.into_iter().zip(wake_ups.into_iter().flatten()).for_each(|(id, wake_up)| script.connect(id, wake_up));
        script.goal = script.step_at(goal)?;
        links::settle(&mut script, &scene);
        script.index_dependants();
        Some(script)
    }

    /// Notes in `firsts` the step that each wake-up begins.
    fn add_thread(
        &mut self,
        thread: ThreadId,
        wake_ups: &[WakeUp],
        cuts: &[Nanos],
        last: Nanos,
        firsts: &mut Vec<usize>,
    ) {
        let first = self.steps.len();
        for (index, wake_up) in wake_ups.iter().enumerate() {
            let next = wake_ups.get(index + 1).map(|next| next.asleep_from);
            let end = next.unwrap_or(last).max(wake_up.start);
            let within = &cuts[cuts.partition_point(|&cut| cut <= wake_up.start)..];
            let (mut start, mut since) = (wake_up.start, wake_up.since);
            firsts.push(self.steps.len());
            for end in within.iter().copied().take_while(|&cut| cut < end).chain([end]) {
                self.steps.push(Step {
                    since,
                    start,
                    end,
                    work: 0.0,
                    weight: USUAL_WEIGHT,
                    thread: thread as u32,
                    follows: (self.steps.len() > first).then(|| self.steps.len() as StepId - 1),
                    waker: None,
                    client: None,
                    gate: Gate::Pause,
                    is_request: false,
                    takes_turn: false,
                });
                (start, since) = (end, end);
            }
        }
        self.of_thread.push(first..self.steps.len());
    }

    /// The step that ends at `point`, or else the thread's last before it.
    fn step_at(&self, Point { thread, time }: Point) -> Option<StepId> {
        let own = self.of_thread[thread].clone();
        let steps = &self.steps[own.clone()];
        let index = steps.partition_point(|step| step.end < time);
        let index = if steps.get(index).is_some_and(|step| step.end == time) { index } else { index.checked_sub(1)? };
        Some((own.start + index) as StepId)
    }

    fn connect(&mut self, id: usize, wake_up: WakeUp) {
        let step = self.steps[id];
        let mut follows = match wake_up.follows {
            Follows::Previous => step.follows,
            Follows::Progress(time) => {
                self.step_at(Point { thread: step.thread(), time }).filter(|&at| (at as usize) < id)
            }
            Follows::Nothing => None,
        };
        let client = wake_up.client.map(|unit| unit as u32);
        for (gate, point) in wake_up.joins {
            let waker = self.step_at(point);
            let time = self.end_of(follows).max(self.end_of(waker));
            self.steps.push(Step {
                since: time,
                start: time,
                end: time,
                work: 0.0,
                follows,
                waker,
                client,
                gate,
                ..step
            });
            follows = Some(self.steps.len() as StepId - 1);
        }
        self.steps[id] = Step {
            follows,
            waker: wake_up.waker.and_then(|waker| self.step_at(waker)),
            client,
            gate: wake_up.gate,
            is_request: wake_up.follows != Follows::Previous,
            takes_turn: wake_up.takes_turn,
            ..step
        };
    }

    fn index_dependants(&mut self) {
        let needs =
            (0..).zip(&self.steps).flat_map(|(id, step)| [step.follows, step.waker].map(|needed| Some((needed?, id))));
        let mut needs: Vec<(StepId, StepId)> = needs.flatten().collect();
        needs.sort_unstable();
        for (needed, dependant) in needs {
            self.first_dependant.resize(needed as usize + 1, self.dependants.len() as u32);
            self.dependants.push(dependant);
        }
        self.first_dependant.resize(self.steps.len() + 1, self.dependants.len() as u32);
    }
}

/// For each thread in order, the times at which a step has to end: where another needs it, and at each sum of preemptions.
fn cuts(scene: &Scene<'_>, wake_ups: &[Vec<WakeUp>], goal: Point) -> Vec<Vec<Nanos>> {
    let mut cuts = vec![Vec::new(); wake_ups.len()];
    cuts[goal.thread].push(goal.time);
    for (thread, own) in wake_ups.iter().enumerate() {
        for wake_up in own {
            let own = if let Follows::Progress(time) = wake_up.follows { Some(Point { thread, time }) } else { None };
            let points = wake_up.joins.iter().map(|join| join.1).chain(wake_up.waker).chain(own);
            points.for_each(|point| cuts[point.thread].push(point.time));
        }
        let preemptions = scene.timeline.threads[thread].waits.iter().filter(|wait| wait.cause == Cause::Cpu);
        cuts[thread].extend(preemptions.map(|wait| wait.end));
    }
    // A thread that was never seen to sleep again ran at least until its last sample.
    let mut sampled = FxHashSet::default();
    for sample in scene.timeline.load.samples_in(scene.times.start, scene.times.end).iter().rev() {
        if let Some(thread) = sample.thread.filter(|&thread| sampled.insert(thread)) {
            cuts[thread].push(sample.time);
        }
    }
    for own in &mut cuts {
        own.retain(|cut| (scene.times.start..=scene.times.end).contains(cut));
        own.sort_unstable();
        own.dedup();
    }
    cuts
}

/// The last time in the replay at which a thread is known to have been awake.
fn last_sign(scene: &Scene<'_>, thread: ThreadId, cuts: &[Nanos]) -> Nanos {
    let Timeline { threads, sleepers, .. } = scene.timeline;
    // Between the phases nothing is recorded, so what comes after this one says nothing of it.
    let is_later =
        |time: Nanos| scene.phase == Phase::Boot && scene.timeline.shutdown.is_some_and(|next| time >= next.start);
    let waits = &threads[thread].waits;
    let next = waits.get(waits.partition_point(|wait| wait.end <= scene.times.end));
    let awake = match next {
        Some(wait) if !is_later(wait.end) => sleepers.last_awake(threads, thread, scene.times.end),
        _ => {
            let asleep = sleepers.at(threads, thread, scene.times.end).map(|asleep| asleep.since);
            let exit = threads[thread].exit.map(|exit| exit.time).filter(|&time| time <= scene.times.end);
            let last = threads.waits_before(thread, scene.times.end).last().map(|wait| wait.end);
            asleep.max(exit).max(last).unwrap_or(0)
        }
    };
    awake.max(cuts.last().copied().unwrap_or(0)).min(scene.times.end)
}

/// Those on which any thread ran.
pub fn count_cpus(timeline: &Timeline, times: Range<Nanos>) -> usize {
    let waits = timeline.threads.all.iter().flat_map(|thread| &thread.waits);
    let used = waits.filter(|wait| times.contains(&wait.end)).map(|wait| wait.cpu);
    used.collect::<FxHashSet<_>>().len().max(1)
}
