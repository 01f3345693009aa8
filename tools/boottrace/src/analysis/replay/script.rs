//! What a replay plays.

use crate::timeline::jobs::UnitId;
use crate::timeline::threads::ThreadId;
use crate::trace::Nanos;
use std::ops::Range;

pub type StepId = u32;

/// How a step's wait ends, once the step that it follows has.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Gate {
    /// After as long as it took.
    Pause,
    /// The same, but it was another machine, a device or a person that took so long.
    Outside,
    /// As long after its waker as it did.
    Waker,
    /// With its waker, or after as long as it took if that is sooner. The two may have met only by chance.
    Either,
    /// With its waker. It gathers what one of systemd's acts needs, and is no part of a thread's time.
    Join,
    /// The same, for a job that the act is ordered after.
    Order,
}

/// It was asleep from `since` to `start`, and then wanted a CPU until `end`.
#[derive(Clone, Copy)]
pub struct Step {
    pub since: Nanos,
    pub start: Nanos,
    pub end: Nanos,
    /// The CPU time that it needs.
    pub work: f64,
    /// Its claim on a CPU against others'.
    pub weight: u32,
    pub thread: u32,
    pub follows: Option<StepId>,
    pub waker: Option<StepId>,
    /// The unit that a server does it for.
    pub client: Option<u32>,
    pub gate: Gate,
    /// It begins something that a server was asked for, and so need not come after the server's step before it.
    pub is_request: bool,
    /// It begins one of systemd's acts, of which only one is in progress at a time.
    pub takes_turn: bool,
}

impl Step {
    pub fn thread(&self) -> ThreadId {
        self.thread as ThreadId
    }

    pub fn is_for(&self, unit: UnitId) -> bool {
        self.client == Some(unit as u32)
    }
}

pub struct Script {
    /// Each thread's are together and in time order. The joins come last.
    pub(super) steps: Vec<Step>,
    pub(super) of_thread: Vec<Range<usize>>,
    /// For each step, where those that need it begin in `dependants`.
    pub(super) first_dependant: Vec<u32>,
    pub(super) dependants: Vec<StepId>,
    /// The steps of kernel threads and of the programs that those ran, in time order.
    pub(super) of_helpers: Vec<StepId>,
    /// The step whose end is the phase's.
    pub(super) goal: StepId,
    pub(super) init: Option<ThreadId>,
    /// What came before this is not replayed, since no waits were recorded.
    pub origin: Nanos,
    pub cpus: usize,
}

impl Script {
    pub fn size(&self) -> usize {
        self.steps.len()
    }

    /// The recorded one. What needs no step may begin at the origin.
    pub(super) fn end_of(&self, step: Option<StepId>) -> Nanos {
        step.map_or(self.origin, |id| self.steps[id as usize].end)
    }

    /// The part of a step's wait whose length is fixed.
    pub(super) fn fixed_wait(&self, step: &Step) -> Range<Nanos> {
        let from = match step.gate {
            Gate::Pause | Gate::Outside | Gate::Either => step.since,
            Gate::Waker => self.end_of(step.waker),
            Gate::Join | Gate::Order => step.start,
        };
        from.min(step.start)..step.start
    }
}

/// The time that two stretches share.
pub fn overlap(first: &Range<Nanos>, second: &Range<Nanos>) -> Nanos {
    first.end.min(second.end).saturating_sub(first.start.max(second.start))
}
