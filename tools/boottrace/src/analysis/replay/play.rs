//! Plays a script.

use super::cpus::Cpus;
use super::removal::{Removal, Rest};
use super::script::{Gate, Script, StepId};
use crate::timeline::threads::ThreadId;
use crate::trace::Nanos;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct Outcome {
    /// When the phase ends.
    pub end: Nanos,
    /// The chain of steps that it then had to go through, latest first.
    pub path: Vec<Held>,
}

pub struct Held {
    pub thread: ThreadId,
    /// The step's recorded time.
    pub time: Nanos,
    pub length: Nanos,
    /// If it waited for the world outside, how much sooner than recorded that is supposed to answer.
    pub outside: Option<Nanos>,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    Begun,
    Done(f64),
}

struct Play<'a> {
    script: &'a Script,
    rests: Vec<Rest>,
    progress: Vec<Progress>,
    /// The step that each began after.
    causes: Vec<Option<StepId>>,
    now: f64,
    cpus: Cpus,
    /// Times are never negative, so their bits sort as they do.
    timers: BinaryHeap<Reverse<(u64, StepId, Option<StepId>)>>,
    finished: Vec<StepId>,
    /// systemd's acts that could begin, by when each would if it waited for its turn as long as it did.
    acts: BinaryHeap<Reverse<(u64, StepId)>>,
    acting: Option<StepId>,
}

impl Script {
    /// `None` if its steps wait for each other, as only a damaged trace's do.
    pub fn play(&self, removals: &[Removal], cpus: usize) -> Option<Outcome> {
        let mut play = Play {
            script: self,
            rests: self.rests(removals),
            progress: vec![Progress::Waiting; self.steps.len()],
            causes: vec![None; self.steps.len()],
            now: self.origin as f64,
            cpus: Cpus::new(cpus),
            timers: BinaryHeap::new(),
            finished: Vec::new(),
            acts: BinaryHeap::new(),
            acting: None,
        };
        play.cpus.advance(play.now);
        (0..self.steps.len() as StepId).for_each(|id| play.consider(id));
        while play.done_at(Some(self.goal)).is_none() {
            play.next()?;
        }
        Some(play.outcome())
    }
}

impl Play<'_> {
    fn done_at(&self, step: Option<StepId>) -> Option<f64> {
        match step.map(|id| self.progress[id as usize]) {
            None => Some(self.script.origin as f64),
            Some(Progress::Done(time)) => Some(time),
            Some(_) => None,
        }
    }

    /// Sets the end of a step's wait, as far as that is known yet.
    fn consider(&mut self, id: StepId) {
        let (step, rest) = (&self.script.steps[id as usize], self.rests[id as usize]);
        let Some(free) = self.done_at(step.follows).filter(|_| self.progress[id as usize] == Progress::Waiting) else {
            return;
        };
        let (paused, waker) = ((free + rest.delay, step.follows), step.waker.filter(|_| rest.needs_waker));
        let woken = |time: f64| if time > free { (time, waker) } else { (free, step.follows) };
        let (time, cause) = match (step.gate, self.done_at(waker)) {
            (Gate::Pause | Gate::Outside, _) | (Gate::Either, None) => paused,
            (Gate::Either, Some(time)) if waker.is_none() || time > paused.0 => paused,
            (Gate::Either, Some(time)) => woken(time),
            (_, Some(time)) => woken(time + rest.delay),
            (_, None) => return,
        };
        if time <= self.now {
            self.begin(id, cause);
        } else {
            self.timers.push(Reverse((time.to_bits(), id, cause)));
        }
    }

    fn begin(&mut self, id: StepId, cause: Option<StepId>) {
        if self.progress[id as usize] == Progress::Waiting {
            (self.progress[id as usize], self.causes[id as usize]) = (Progress::Begun, cause);
            let step = &self.script.steps[id as usize];
            if !step.takes_turn {
                return self.run(id);
            }
            let ready = if step.gate == Gate::Pause { self.script.end_of(step.follows) } else { step.since };
            self.acts.push(Reverse((self.now.round() as Nanos + step.since.saturating_sub(ready), id)));
        }
    }

    fn run(&mut self, id: StepId) {
        match self.rests[id as usize].work {
            work if work > 0.0 => self.cpus.add(id, self.script.steps[id as usize].weight, work),
            _ => self.finished.push(id),
        }
    }

    fn finish(&mut self, id: StepId) {
        let Script { steps, of_thread, first_dependant, dependants, .. } = self.script;
        self.progress[id as usize] = Progress::Done(self.now);
        if self.acting == Some(id) {
            let next = id as usize + 1;
            let goes_on = of_thread[steps[id as usize].thread()].contains(&next) && !steps[next].takes_turn;
            self.acting = goes_on.then_some(id + 1);
        }
        let own = first_dependant[id as usize] as usize..first_dependant[id as usize + 1] as usize;
        dependants[own].iter().for_each(|&dependant| self.consider(dependant));
    }

    /// Does the next thing that happens, if anything can.
    fn next(&mut self) -> Option<()> {
        if let Some(id) = self.finished.pop() {
            self.finish(id);
        } else if let Some(Reverse((_, id))) = self.acting.is_none().then(|| self.acts.pop()).flatten() {
            self.acting = Some(id);
            self.run(id);
        } else {
            let timer = self.timers.peek().map(|timer| f64::from_bits(timer.0.0));
            let done = self.cpus.next_done().filter(|done| timer.is_none_or(|timer| done.0 <= timer));
            self.now = done.map(|done| done.0).or(timer)?;
            self.cpus.advance(self.now);
            if let Some((_, id, weight)) = done {
                self.cpus.remove(id, weight);
                self.finish(id);
            } else if let Some(Reverse((_, id, cause))) = self.timers.pop() {
                self.begin(id, cause);
            }
        }
        Some(())
    }

    fn outcome(&self) -> Outcome {
        let end = |step| self.done_at(step).unwrap_or(self.now).round() as Nanos;
        let chain = std::iter::successors(Some(self.script.goal), |&id| self.causes[id as usize]);
        let held = |id: StepId| {
            let (step, began) = (&self.script.steps[id as usize], end(self.causes[id as usize]));
            let is_outside = step.gate == Gate::Outside && self.rests[id as usize].delay > 0.0;
            let outside = is_outside.then(|| step.since.saturating_sub(began));
            Held { thread: step.thread(), time: step.end, length: end(Some(id)).saturating_sub(began), outside }
        };
        Outcome { end: end(Some(self.script.goal)), path: chain.map(held).collect() }
    }
}
