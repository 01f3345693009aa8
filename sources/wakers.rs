// SPDX-License-Identifier: GPL-2.0

//! Who is acting at this moment: a task, or the interrupt that a CPU is serving.

use crate::record::{cause::Cause, field::Value};
use crate::sys::here::{self, Here};
use crate::sys::{cpu, memory::Words, origin::Origin, task::Task, word::Word};
use kernel::prelude::*;

/// A CPU's words fill a cache line. The first two are the causes of its hard and soft interrupts.
const CPU_WORDS: usize = 8;
/// Who last asked for its tasklets to run.
const TASKLETS: usize = 2;
/// The last transfer that it completed, and then when.
const TRANSFER: usize = 3;
/// A thread that is woken later than this was waiting for something else.
const TRANSFER_FRESH_NS: u64 = 2_000_000;

/// A cause and its thread or interrupt, in one word. 0 is unknown.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Waker(pub(super) u64);

impl Waker {
    #[inline(always)]
    pub(super) fn new(cause: Cause, by: u32) -> Self {
        Self(u64::from(by) << 32 | cause.to_bits())
    }

    #[inline(always)]
    pub(super) fn cause(self) -> Cause {
        Cause::from_bits((self.0 as u32).into())
    }

    #[inline(always)]
    pub(super) fn by(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub(super) fn is_a_timer(self) -> bool {
        self == Self::new(Cause::Timer, 0)
    }
}

/// The idle task waits for nothing. RCU's threads wake at every tick, and "RCU" says all there is to say.
#[inline(always)]
pub(super) fn is_followed(task: Task<'_>) -> bool {
    task.tid() != 0 && !(task.is_kernel_thread() && task.comm().starts_with(b"rcu_"))
}

pub(super) struct Wakers(Words);

impl Wakers {
    pub(super) fn new() -> Result<Self> {
        Words::zeroed(crate::sys::cpu::numbers() as usize * CPU_WORDS).map(Self)
    }

    #[inline(always)]
    fn interrupt(&self, cpu: u32, hard: bool) -> Option<&Word> {
        self.0.get(cpu as usize * CPU_WORDS + usize::from(!hard))
    }

    pub(super) fn set_interrupt(&self, hard: bool, cause: Cause, by: u32) {
        self.interrupt(cpu::current(), hard).inspect(|word| word.set(Waker::new(cause, by).0));
    }

    fn word(&self, cpu: u32, index: usize) -> Option<&Word> {
        self.0.get(cpu as usize * CPU_WORDS + index)
    }

    /// A tasklet does the rest of what raised it.
    pub(super) fn raise_tasklets(&self) {
        here::with(|here| _ = self.word(here.origin.cpu, TASKLETS).inspect(|word| word.set(self.at(here).0)));
    }

    pub(super) fn tasklets_raiser(&self) -> Waker {
        Waker(self.word(cpu::current(), TASKLETS).map_or(0, Word::get))
    }

    pub(super) fn complete_transfer(&self, origin: Origin, disk: u32, write: bool) {
        self.word(origin.cpu, TRANSFER).inspect(|word| word.set(u64::from(disk) << 1 | u64::from(write)));
        self.word(origin.cpu, TRANSFER + 1).inspect(|word| word.set(origin.time));
    }

    /// What ends a wait for I/O now.
    #[inline(never)]
    pub(super) fn transfer(&self, origin: Origin) -> Waker {
        let [transfer, time] = [TRANSFER, TRANSFER + 1].map(|index| self.word(origin.cpu, index).map_or(0, Word::get));
        Waker::new(Cause::Io, if origin.time < time + TRANSFER_FRESH_NS { transfer as u32 } else { 0 })
    }

    #[inline(always)]
    pub(super) fn at(&self, Here { origin, task }: Here<'_>) -> Waker {
        match task.map(is_followed) {
            Some(true) => Waker::new(Cause::Task, origin.tid),
            Some(false) if origin.tid != 0 => Waker::new(Cause::Rcu, 0),
            Some(false) => Waker::new(Cause::Interrupt, 0),
            None => match self.interrupt(origin.cpu, here::in_hard_interrupt()).map_or(0, Word::get) {
                0 => Waker::new(Cause::Interrupt, 0),
                known => Waker(known),
            },
        }
    }
}
