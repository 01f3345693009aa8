// SPDX-License-Identifier: GPL-2.0

//! Small numbers for the functions of work items and timers. A trace has each one's name once, and never its address.

use super::symbols;
use crate::record::{event::Event, kind};
use crate::store::phase::Phase;
use crate::store::recorder::{tracing_kernel, Recorder};
use crate::sys::module::{Change, Module};
use crate::sys::{memory::Words, origin::Origin, word::Word};
use kernel::prelude::*;

const BITS: u32 = 10;
const IDS: usize = 1 << BITS;
const TRIES: usize = 32;

/// For each id, its function and the time of the record that names it. A function keeps its id.
pub(super) struct FunctionIds(Words);

impl FunctionIds {
    pub(super) fn new() -> Result<Self> {
        Words::zeroed(2 * IDS).map(Self)
    }

    fn entry(&self, index: usize) -> Option<&[Word; 2]> {
        self.0.get(2 * index..)?.first_chunk()
    }

    /// The id of `function`, whose name this phase has by the time of `origin`. It is 0 if the ids have run out.
    #[inline(never)]
    pub(super) fn id(&self, recorder: &Recorder, origin: Origin, function: usize) -> u32 {
        let function = function as u64;
        let first = (function.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - BITS)) as usize;
        let is_own = |owner: &Word| match owner.get() {
            0 => owner.swap_if(0, function).map_or_else(|owner| owner == function, |()| true),
            owner => owner == function,
        };
        let mut entries = (first..first + TRIES).filter_map(|index| Some((index % IDS, self.entry(index % IDS)?)));
        let Some((index, [_, named])) = entries.find(|(_, [owner, _])| is_own(owner)) else {
            return 0;
        };
        let (id, phase) = (index as u32 + 1, recorder.phase());
        let phase_start = if phase == Phase::Shutdown { recorder.phases.shutdown_start() } else { 1 };
        if !(phase_start..=origin.time).contains(&named.get()) && phase != Phase::Run && tracing_kernel() {
            record_name(recorder, origin, function as usize, id);
            named.set(origin.time);
        }
        id
    }

    /// Another function may get the address of one that a module frees, and must then be named anew.
    pub(super) fn forget_freed(&self, module: Module<'_>, change: Change) {
        if change == Change::Going {
            for [owner, named] in (0..IDS).filter_map(|index| self.entry(index)) {
                if named.get() != 0 && module.frees(owner.get() as usize, change) {
                    named.set(0);
                }
            }
        }
    }
}

#[cold]
#[inline(never)]
fn record_name(recorder: &Recorder, origin: Origin, function: usize, id: u32) {
    recorder.record(Event::new(Origin { tid: 0, ..origin }, kind::Symbol { name: &symbols::name_of(function), id }));
}
