// SPDX-License-Identifier: GPL-2.0

//! A circular buffer for each CPU, of records that start with a time, and a copy of all in time order.

use crate::store::recorder::Table;
use crate::sys::memory::{reader_flags, Words};
use crate::sys::per_cpu::{Cpu, EachCpu};
use crate::sys::{cpu, vector, word::Word};
use crate::table::{Record, SlotWriter, Tally, WhenFull};
use kernel::prelude::*;

pub(crate) const SIZE_DEFAULT: u32 = 2048;
pub(crate) const SIZE_MAX: u32 = 1 << 20;
/// For all CPUs together.
pub(crate) const RECORDS_MAX: u64 = 1 << 22;

impl<const N: usize> Record for [u64; N] {
    #[inline(always)]
    fn encode(&self, slot: &mut SlotWriter<'_>) {
        slot.put_all(self);
    }
}

/// Aligned, so that CPUs share no cache line.
#[repr(align(64))]
pub(crate) struct Ring {
    pub(crate) table: Table,
    /// The context that the CPU is making a record in, or all ones.
    pub(crate) busy: Word,
}

/// Buffers of records of `N` words.
pub(crate) struct PerCpu<const N: usize>(EachCpu<Ring>);

/// A record, with its place in the order: its time, CPU and position.
pub(crate) type Copied<const N: usize> = ((u64, u32, i64), [u64; N]);

impl<const N: usize> PerCpu<N> {
    pub(crate) fn new(size: u32) -> Result<Self> {
        let rings = EachCpu::new(|possible| {
            let memory = Words::zeroed(Table::words_for(if possible { size as usize } else { 0 }, N))?;
            Ok(Ring { table: Table::new(memory, N, WhenFull::Wrap), busy: Word::new(u64::MAX) })
        });
        rings.map(Self)
    }

    #[inline(always)]
    pub(crate) fn of(&self, cpu: Cpu) -> &Ring {
        self.0.of(cpu)
    }

    #[inline(always)]
    pub(crate) fn ring(&self, cpu: u32) -> Option<&Ring> {
        self.0.get(cpu as usize)
    }

    /// Visits a CPU's records, newest first, but at most `limit` of them.
    pub(crate) fn for_each_on(&self, cpu: u32, limit: u64, mut visit: impl FnMut([u64; N])) -> Tally {
        let Some(Ring { table, .. }) = self.ring(cpu) else {
            return Tally::default();
        };
        let tickets = table.tickets();
        let mut copy = [[0; 8]; N];
        table.scan(
            tickets.start.max(tickets.end.saturating_sub(limit))..tickets.end,
            copy.as_flattened_mut(),
            |bytes| {
                visit(core::array::from_fn(|index| crate::record::event::word(bytes, index).unwrap_or(0)));
            },
        )
    }

    /// Visits every record. It may sleep.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(u32, [u64; N])) -> Tally {
        let mut total = Tally::default();
        for (cpu, _) in cpu::all() {
            let tally = self.for_each_on(cpu, u64::MAX, |record| visit(cpu, record));
            total = Tally {
                used: total.used + tally.used,
                dropped: total.dropped + tally.dropped,
                overwritten: total.overwritten + tally.overwritten,
                cleared: 0,
            };
            cpu::yield_now();
        }
        total
    }

    /// Every record, oldest first.
    pub(crate) fn merged(&self) -> Result<(KVVec<Copied<N>>, Tally)> {
        // All the room comes first: while tracing is on, allocating would push out what is being copied.
        let mut records =
            KVVec::with_capacity(self.0.iter().map(|ring| ring.table.capacity() as usize).sum(), reader_flags())?;
        let tally = self.for_each(|cpu, record| {
            let place = (record.first().copied().unwrap_or(0), cpu, -(records.len() as i64));
            let _ = records.push_within_capacity((place, record));
        });
        vector::sort(&mut records);
        Ok((records, tally))
    }
}
