// SPDX-License-Identifier: GPL-2.0

//! The names that several of the kernel's own functions share.
//!
//! A kprobe on such a name silently takes the first. Modules cannot search the symbol table, so
//! this walks it once, from one function to the next.

use crate::sys::symbol::{Symbol, SymbolBuffer};
use crate::sys::{self, memory::reader_flags};
use kernel::prelude::*;

/// The hashes of the shared names, sorted.
pub(super) struct Namesakes(KVec<u64>);

impl Namesakes {
    /// Walks the kernel's text both ways from an address inside it.
    pub(super) fn find(inside: usize) -> Result<Self> {
        let mut hashes = KVVec::new();
        let mut buffer = SymbolBuffer::new();
        let start = Symbol::at(inside, &mut buffer).ok_or(ENOENT)?.start;
        for upwards in [true, false] {
            let mut address = if upwards { start } else { start.wrapping_sub(1) };
            while let Some(symbol) = Symbol::at(address, &mut buffer) {
                if symbol.module.is_some() || symbol.size == 0 || symbol.name == b"_etext" {
                    break;
                }
                if !symbol.name.starts_with(b"__pfx_") {
                    hashes.push(hash(symbol.name), reader_flags())?;
                }
                address = if upwards { symbol.start.wrapping_add(symbol.size) } else { symbol.start.wrapping_sub(1) };
                sys::yield_cpu();
            }
        }

        sys::sort(&mut hashes);
        let mut shared = KVec::new();
        for run in hashes.chunk_by(u64::eq) {
            if let [hash, _, ..] = run {
                shared.push(*hash, GFP_KERNEL)?;
            }
        }
        Ok(Self(shared))
    }

    pub(super) fn contains(&self, name: &[u8]) -> bool {
        self.0.binary_search(&hash(name)).is_ok()
    }
}

/// FNV-1a.
fn hash(name: &[u8]) -> u64 {
    name.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
