// SPDX-License-Identifier: GPL-2.0

//! A counter for each function and CPU. A function gets its place the first time that it is called.

use super::window::Window;
use crate::store::{phase::Phase, recorder::Observer};
use crate::sys::ftrace::{self, OnCountedCall};
use crate::sys::per_cpu::{Cpu, EachCpu, WordArray};
use crate::sys::{own, task::Task, word::Word};
use core::ops::Range;
use kernel::{prelude::*, sync::Arc};

/// A boot calls about 15,000 different functions.
const BITS: u32 = 16;
const PLACES: usize = 1 << BITS;
/// How far from its own place a function may be.
const WINDOW: usize = 64;
const ROW: usize = PLACES + WINDOW;

pub(crate) struct Counters {
    pub(crate) window: Window,
    own_text: Range<usize>,
    /// The process that is doing the counting, or an id that none has.
    observer: u32,
    addresses: WordArray<ROW>,
    counts: EachCpu<WordArray<ROW>>,
    /// Calls to functions that found no place.
    pub(crate) lost: Word,
}

impl Counters {
    /// `observer` is 0 if there is none.
    pub(crate) fn new(window: Window, observer: u32) -> Result<Arc<Self>> {
        let counters = Self {
            window,
            own_text: own::text(),
            observer: if observer == 0 { u32::MAX } else { observer },
            addresses: WordArray::zeroed()?,
            counts: EachCpu::new(|_| WordArray::zeroed())?,
            lost: Word::new(0),
        };
        Ok(Arc::new(counters, GFP_KERNEL)?)
    }

    /// Visits each function that has been called, with its count, and forgets those that `take` returns true for.
    pub(crate) fn for_each(&self, mut take: impl FnMut(u64, u64) -> Result<bool>) -> Result {
        for (place, address) in self.addresses.iter().map(Word::get).enumerate().filter(|place| place.1 != 0) {
            let counters = || self.counts.iter().filter_map(|row| row.get(place));
            let total = counters().map(Word::get).sum();
            if total != 0 && take(address, total)? {
                counters().for_each(|counter| counter.set(0));
            }
        }
        Ok(())
    }

    /// Counts a function that is new, or whose own place another one has.
    #[cold]
    #[inline(never)]
    fn count_nearby(&self, address: u64, cpu: Cpu) {
        let is_its = |word: &Word| match word.get() {
            0 => word.swap_if(0, address).map_or_else(|owner| owner == address, |()| true),
            owner => owner == address,
        };
        let start = own_place(address);
        let place = (start..start + WINDOW).find(|&place| self.addresses.get(place).is_some_and(is_its));
        place.and_then(|place| self.counts.of(cpu).get(place)).unwrap_or(&self.lost).add(1);
    }

    /// An interrupt is counted even if it broke into the observer.
    #[cold]
    #[inline(never)]
    fn count_in_observer(&self, address: u64, cpu: Cpu) {
        if !ftrace::in_task() {
            self.count_nearby(address, cpu);
        }
    }
}

#[inline(always)]
fn own_place(address: u64) -> usize {
    ((address as u32).wrapping_mul(0x9e37_79b9) >> (u32::BITS - BITS)) as usize
}

impl OnCountedCall for Counters {
    /// Nothing that it calls can be traced, so it cannot recurse. The addition is atomic, so any CPU's row will do.
    #[inline(always)]
    fn called(&self, address: usize, caller: usize, cpu: Cpu, task: Task<'_>) {
        if !self.window.is_open() || self.own_text.contains(&caller) {
            return;
        }
        let address = address as u64;
        if task.pid() == self.observer {
            return self.count_in_observer(address, cpu);
        }
        let place = own_place(address);
        if self.addresses.get(place).map(Word::get) != Some(address) {
            return self.count_nearby(address, cpu);
        }
        self.counts.of(cpu).get(place).inspect(|count| _ = count.add(1));
    }
}

impl Observer for Arc<Counters> {
    fn marker(&self, process: &[u8], event: &[u8]) {
        self.window.offer_marker(process, event);
    }

    fn phase(&self, phase: Phase) {
        self.window.offer_phase(phase);
    }
}
