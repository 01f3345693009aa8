// SPDX-License-Identifier: GPL-2.0

//! The names of the kernel's functions.

use crate::record::text::{Escaped, Line};
use crate::sys::symbol::{self, Symbol, SymbolBuffer};
use crate::sys::{memory::reader_flags, vector};
use kernel::prelude::*;

/// `function [module]` for an address. Never inlined, to keep the buffer off its callers' stacks.
#[inline(never)]
pub(crate) fn name_of(address: usize) -> Line<96> {
    match Symbol::at(address, &mut SymbolBuffer::new()) {
        Some(Symbol { name, module: Some(module), .. }) => {
            Line::formatted(format_args!("{} [{}]", Escaped(name), Escaped(module)))
        }
        Some(Symbol { name, .. }) => Line::formatted(format_args!("{}", Escaped(name))),
        None => Line::joined(&[b"unknown"]),
    }
}

/// The name of the first of some frames that has none of these prefixes, or else of the last.
pub(super) fn first_not_of(frames: &[usize], prefixes: &[&[u8]]) -> Line<96> {
    let mut name = Line::default();
    for &address in frames {
        name = name_of(address);
        if !prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            break;
        }
    }
    name
}

/// The sorted hashes of the names that several of the kernel's own functions share. A kprobe on such a
/// name silently takes the first.
pub(super) struct DuplicateNames(KVec<u64>);

impl DuplicateNames {
    pub(super) fn find() -> Result<Self> {
        let mut hashes = KVVec::new();
        symbol::for_each_in_kernel(|symbol| Ok(hashes.push(hash(symbol.name), reader_flags())?))?;
        vector::sort(&mut hashes);
        let mut shared = KVec::new();
        let mut previous = None;
        for &hash in hashes.iter().filter(|&&hash| previous.replace(hash) == Some(hash)) {
            shared.push(hash, GFP_KERNEL)?;
        }
        Ok(Self(shared))
    }

    pub(super) fn contains(&self, name: &[u8]) -> bool {
        self.0.binary_search(&hash(name)).is_ok()
    }
}

/// FNV-1a.
pub(super) fn hash(name: &[u8]) -> u64 {
    name.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
