// SPDX-License-Identifier: GPL-2.0

//! The names that several of the kernel's own functions share.
//!
//! A kprobe on such a name silently takes the first.

use crate::sys::{self, memory::reader_flags, symbol};
use kernel::prelude::*;

/// The hashes of the shared names, sorted.
pub(super) struct Namesakes(KVec<u64>);

impl Namesakes {
    pub(super) fn find() -> Result<Self> {
        let mut hashes = KVVec::new();
        symbol::for_each_in_kernel(|symbol| Ok(hashes.push(hash(symbol.name), reader_flags())?))?;
        sys::sort(&mut hashes);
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
fn hash(name: &[u8]) -> u64 {
    name.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
