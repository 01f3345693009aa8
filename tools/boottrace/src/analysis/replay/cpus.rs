//! Shares the CPUs among steps by their weights. None gets more than one, and none is idle while a step wants it.

use super::script::StepId;
use std::collections::{BTreeMap, BTreeSet};

struct Alone {
    step: StepId,
    weight: u32,
    done_at: f64,
}

pub struct Cpus {
    count: usize,
    now: f64,
    /// Those whose share comes to a whole CPU.
    alone: Vec<Alone>,
    /// The work that each unit of weight among the others has had.
    served: f64,
    /// The others by weight, each with the `served` at which it is done.
    sharing: BTreeMap<(u32, StepId), f64>,
    /// The same by that amount, whose bits sort as it does.
    by_end: BTreeSet<(u64, StepId, u32)>,
    shared_weight: u64,
}

impl Cpus {
    pub fn new(count: usize) -> Self {
        let (sharing, by_end) = Default::default();
        Self { count, now: 0.0, alone: Vec::new(), served: 0.0, sharing, by_end, shared_weight: 0 }
    }

    fn shared_cpus(&self) -> u64 {
        (self.count - self.alone.len()) as u64
    }

    pub fn advance(&mut self, to: f64) {
        if self.shared_weight > 0 {
            self.served += (to - self.now) * self.shared_cpus() as f64 / self.shared_weight as f64;
        }
        self.now = to;
    }

    /// When the next step will be done, with its id and its weight.
    pub fn next_done(&self) -> Option<(f64, StepId, u32)> {
        let shared = self.by_end.first().map(|&(end, step, weight)| {
            let left = (f64::from_bits(end) - self.served) * self.shared_weight as f64 / self.shared_cpus() as f64;
            (self.now + left.max(0.0), step, weight)
        });
        let alone = self.alone.iter().map(|alone| (alone.done_at.max(self.now), alone.step, alone.weight));
        alone.chain(shared).min_by(|first, second| first.0.total_cmp(&second.0))
    }

    pub fn add(&mut self, step: StepId, weight: u32, work: f64) {
        if self.sharing.is_empty() && self.alone.len() < self.count {
            return self.alone.push(Alone { step, weight, done_at: self.now + work });
        }
        self.share(step, weight, work);
        self.balance();
    }

    /// Returns the work that it had left.
    pub fn remove(&mut self, step: StepId, weight: u32) -> f64 {
        let left = match self.alone.iter().position(|alone| alone.step == step) {
            Some(index) => self.alone.swap_remove(index).done_at - self.now,
            None => self.stop_sharing(step, weight),
        };
        self.balance();
        left
    }

    fn share(&mut self, step: StepId, weight: u32, work: f64) {
        let end = self.served + work.max(0.0) / f64::from(weight);
        self.sharing.insert((weight, step), end);
        self.by_end.insert((end.to_bits(), step, weight));
        self.shared_weight += u64::from(weight);
    }

    fn stop_sharing(&mut self, step: StepId, weight: u32) -> f64 {
        self.sharing.remove(&(weight, step)).map_or(0.0, |end| {
            self.by_end.remove(&(end.to_bits(), step, weight));
            self.shared_weight -= u64::from(weight);
            (end - self.served) * f64::from(weight)
        })
    }

    fn balance(&mut self) {
        while let Some(&(heaviest, step)) = self.sharing.keys().next_back() {
            let share = |weight: u32| u64::from(weight) * self.shared_cpus();
            let lightest = (0..self.alone.len()).min_by_key(|&index| self.alone[index].weight);
            if let Some(index) = lightest.filter(|&index| share(self.alone[index].weight) < self.shared_weight) {
                let Alone { step, weight, done_at } = self.alone.swap_remove(index);
                self.share(step, weight, done_at - self.now);
            } else if share(heaviest) > self.shared_weight {
                let done_at = self.now + self.stop_sharing(step, heaviest);
                self.alone.push(Alone { step, weight: heaviest, done_at });
            } else {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When each is done, if all begin together.
    fn ends(count: usize, steps: &[(u32, f64)]) -> Vec<u64> {
        let (mut cpus, mut ends) = (Cpus::new(count), vec![0; steps.len()]);
        (0..).zip(steps).for_each(|(step, &(weight, work))| cpus.add(step, weight, work));
        while let Some((time, step, weight)) = cpus.next_done() {
            cpus.advance(time);
            cpus.remove(step, weight);
            ends[step as usize] = time.round() as u64;
        }
        ends
    }

    #[test]
    fn one_cpu_is_shared_by_weight() {
        assert_eq!(ends(1, &[(3, 300.0), (1, 300.0)]), [400, 600]);
    }

    #[test]
    fn a_heavy_step_gets_one_cpu_and_leaves_the_rest_to_the_others() {
        assert_eq!(ends(2, &[(1, 100.0), (1, 400.0), (50, 300.0)]), [200, 500, 300]);
        assert_eq!(ends(8, &[(1, 100.0), (1, 400.0), (50, 300.0)]), [100, 400, 300]);
    }
}
