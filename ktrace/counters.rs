// SPDX-License-Identifier: GPL-2.0

//! A counter for each function and CPU. A function gets its place the first time that it is called.

use super::window::Window;
use crate::sys::ftrace::{self, OnCountedCall};
use crate::sys::{memory::Words, task::Task, word::Word};
use core::{num::NonZeroU32, ops::Range};
use kernel::{prelude::*, sync::Arc};

/// A boot calls about 15,000 different functions.
const BITS: u32 = 16;
const PLACES: usize = 1 << BITS;
/// How far from its own place a function may be.
const WINDOW: usize = 64;
const ROW: usize = PLACES + WINDOW;

pub(crate) struct Counters {
    pub(crate) window: Arc<Window>,
    own_text: Range<usize>,
    /// The process that is doing the counting.
    observer: Option<NonZeroU32>,
    addresses: Words,
    /// One row for each CPU.
    counts: Words,
    /// Calls to functions that found no place.
    pub(crate) lost: Word,
}

impl Counters {
    pub(crate) fn new(window: Arc<Window>, observer: u32) -> Result<Arc<Self>> {
        let counts = Words::zeroed(ROW * kernel::cpu::nr_cpu_ids() as usize)?;
        let counters = Self {
            window,
            own_text: ftrace::own_text(),
            observer: NonZeroU32::new(observer),
            addresses: Words::zeroed(ROW)?,
            counts,
            lost: Word::new(0),
        };
        Ok(Arc::new(counters, GFP_KERNEL)?)
    }

    /// Visits each function that has been called, with its count, and forgets those that `take` returns true for.
    pub(crate) fn for_each(&self, mut take: impl FnMut(u64, u64) -> Result<bool>) -> Result {
        for (place, address) in self.addresses.iter().map(Word::get).enumerate().filter(|place| place.1 != 0) {
            let counters =
                || (0..kernel::cpu::nr_cpu_ids() as usize).filter_map(|cpu| self.counts.get(cpu * ROW + place));
            let total = counters().map(Word::get).sum();
            if total != 0 && take(address, total)? {
                counters().for_each(|counter| counter.set(0));
            }
        }
        Ok(())
    }
}

impl OnCountedCall for Counters {
    /// It calls nothing, so it cannot recurse. The addition is atomic, so it needs no particular CPU.
    #[inline(always)]
    fn called(&self, address: usize, caller: usize, cpu: u32, task: Option<Task<'_>>) {
        if !self.window.is_open()
            || self.own_text.contains(&caller)
            || self.observer.is_some_and(|observer| task.is_some_and(|task| task.pid() == observer.get()))
        {
            return;
        }
        let address = address as u64;
        let start = (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BITS)) as usize;
        let is_its = |word: &Word| match word.get() {
            0 => word.swap_if(0, address).map_or_else(|owner| owner == address, |()| true),
            owner => owner == address,
        };
        let place = self.addresses.get(start..start + WINDOW).and_then(|places| places.iter().position(is_its));
        place.and_then(|place| self.counts.get(cpu as usize * ROW + start + place)).unwrap_or(&self.lost).add(1);
    }
}
