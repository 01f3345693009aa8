// SPDX-License-Identifier: GPL-2.0

//! Who has each CPU, and what the kernel is doing for it. The timer interrupts that come anyway take the samples.

use super::symbols;
use crate::record::{event::Event, kind, text::Line};
use crate::store::{phase::Phase, recorder::Recorder};
use crate::sys::{here, interrupted, memory::Words, origin::Origin, stack, symbol, task::Task, word::Word};
use core::ops::Range;
use kernel::prelude::*;

/// Just under a tick at 250 Hz.
const PERIOD_NS: u64 = 3_500_000;
/// Reserved memory has little room for the samples that follow a shutdown's last save.
const RESERVED_PERIOD_NS: u64 = 11_500_000;
/// Finding a function takes as long as fifty samples, so one stands for this much time in the kernel.
const FUNCTION_PERIOD_NS: u64 = 30_000_000;
/// Runs that no interrupt came upon are recorded as nobody's once they add up to this.
const UNSEEN_MIN_NS: u64 = 4_000_000;
/// A thread that has run for less is not worth a look at its files.
const BUSY_MIN_NS: u64 = 300_000_000;
/// A cache line.
const CPU_WORDS: usize = 8;
/// Prefixes of functions that say less than their callers do.
const HELPERS: [&[u8]; 11] = [
    b"delay_",
    b"__delay",
    b"__const_udelay",
    b"__udelay",
    b"_raw_",
    b"mem",
    b"__mem",
    b"rep_",
    b"finish_task_",
    b"__schedule",
    b"schedule",
];

pub(super) struct Samples {
    cpus: Words,
    landmarks: [Range<usize>; 3],
    period: u64,
}

/// Only its own CPU uses it, with interrupts off.
struct Cpu<'a> {
    /// When it was last sampled or left its idle task. 0 if neither has happened.
    since: &'a Word,
    /// The time before that which is in no sample yet.
    busy: &'a Word,
    sampled: &'a Word,
    in_kernel: &'a Word,
}

impl Cpu<'_> {
    fn count_until(&self, now: u64) {
        let since = Some(self.since.get()).filter(|&since| since != 0);
        self.busy.set(self.busy.get() + now.saturating_sub(since.unwrap_or(now)));
        self.since.set(now);
    }
}

impl Samples {
    pub(super) fn new(recorder: &Recorder) -> Result<Self> {
        let is_tight = recorder.has_reserved_memory() && recorder.phase() == Phase::Shutdown;
        let period = if is_tight { RESERVED_PERIOD_NS } else { PERIOD_NS };
        let landmarks = interrupted::landmarks().map(|function| symbol::extent(function).unwrap_or_default());
        Ok(Self { cpus: Words::zeroed(crate::sys::cpu::numbers() as usize * CPU_WORDS)?, landmarks, period })
    }

    #[inline(always)]
    fn cpu(&self, cpu: u32) -> Option<Cpu<'_>> {
        let [since, busy, sampled, in_kernel] = self.cpus.get(cpu as usize * CPU_WORDS..)?.first_chunk()?;
        Some(Cpu { since, busy, sampled, in_kernel })
    }

    #[inline(always)]
    pub(super) fn leave_idle(&self, origin: Origin) {
        self.cpu(origin.cpu).inspect(|cpu| cpu.since.set(origin.time));
    }

    #[inline(always)]
    pub(super) fn enter_idle(&self, origin: Origin) {
        self.cpu(origin.cpu).inspect(|cpu| cpu.count_until(origin.time));
    }

    /// A timer's hard interrupt is about to end. Leaves the task in `busy_with_files`, if it is that.
    #[inline(never)]
    pub(super) fn take(&self, recorder: &Recorder, task: Task<'_>, busy_with_files: &Word) -> Option<()> {
        let origin = Origin { tid: task.tid(), ..here::origin() };
        let cpu = self.cpu(origin.cpu).filter(|cpu| origin.time >= cpu.sampled.get() + self.period)?;
        if origin.tid != 0 {
            cpu.count_until(origin.time);
        } else if cpu.busy.get() < UNSEEN_MIN_NS {
            return None;
        }
        let ns = cpu.busy.get();
        cpu.busy.set(0);
        cpu.sampled.set(origin.time);

        let errand = interrupted::errand(task);
        let (mut function, mut function_ns) = (Line::default(), 0);
        if errand.is_some() && origin.tid != 0 {
            cpu.in_kernel.set(cpu.in_kernel.get() + ns);
            if cpu.in_kernel.get() >= FUNCTION_PERIOD_NS {
                (function, function_ns) = (self.function(task), cpu.in_kernel.take());
            }
        }
        let (doing, cpu_ns) = (errand.unwrap_or("user").as_bytes(), task.cpu_time());
        if cpu_ns >= BUSY_MIN_NS && errand == Some(interrupted::FILES) && origin.tid != 1 {
            busy_with_files.set(origin.tid.into());
        }
        recorder.record(Event::new(origin, kind::Sample { doing, function: &function, ns, function_ns, cpu_ns }));
        Some(())
    }

    /// A landmark, if the task is below one. Otherwise the innermost that says something.
    #[inline(never)]
    fn function(&self, task: Task<'_>) -> Line<96> {
        let mut frames = [0; 32];
        let frames = stack::of(task, &mut frames).unwrap_or_default();
        match frames.iter().find(|frame| self.landmarks.iter().any(|landmark| landmark.contains(frame))) {
            Some(&landmark) => symbols::name_of(landmark),
            None => symbols::first_not_of(frames.get(..4).unwrap_or(frames), &HELPERS),
        }
    }
}
