// SPDX-License-Identifier: GPL-2.0

//! Containers that a tracer's callback can index with no check.

use super::{cpu, memory::Words, word::Word};
use core::ops::Deref;
use kernel::prelude::*;

/// A CPU's number.
///
/// # Invariants
///
/// It is below `nr_cpu_ids`.
#[derive(Clone, Copy)]
pub(crate) struct Cpu(usize);

impl Cpu {
    /// # Safety
    ///
    /// `number` is that of a CPU which has run.
    #[inline(always)]
    pub(super) unsafe fn new(number: usize) -> Self {
        Self(number)
    }
}

/// A value for each CPU.
///
/// # Invariants
///
/// There are `nr_cpu_ids` of them, a number that is fixed before any module loads.
pub(crate) struct EachCpu<T>(KVec<T>);

impl<T> EachCpu<T> {
    /// `make` is told whether a CPU can ever have that number.
    pub(crate) fn new(mut make: impl FnMut(bool) -> Result<T>) -> Result<Self> {
        let mut values = KVec::new();
        for (_, possible) in cpu::all() {
            values.push(make(possible)?, GFP_KERNEL)?;
        }
        // INVARIANT: The loop visited every number.
        Ok(Self(values))
    }

    #[inline(always)]
    pub(crate) fn of(&self, cpu: Cpu) -> &T {
        // SAFETY: By the two invariants.
        unsafe { self.0.get_unchecked(cpu.0) }
    }
}

impl<T> Deref for EachCpu<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// Zeroed words whose number the compiler knows.
///
/// # Invariants
///
/// There are `N` of them.
pub(crate) struct WordArray<const N: usize>(Words);

impl<const N: usize> WordArray<N> {
    pub(crate) fn zeroed() -> Result<Self> {
        // INVARIANT: That many are asked for.
        Words::zeroed(N).map(Self)
    }
}

impl<const N: usize> Deref for WordArray<N> {
    type Target = [Word; N];

    #[inline(always)]
    fn deref(&self) -> &[Word; N] {
        // SAFETY: By the invariant.
        unsafe { &*self.0.as_ptr().cast() }
    }
}
