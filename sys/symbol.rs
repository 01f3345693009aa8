// SPDX-License-Identifier: GPL-2.0

//! The names of kernel addresses.

use super::{c, cpu};
use core::ops::Range;
use kernel::prelude::*;

/// Room for [`Symbol::at`] to work in.
pub(crate) struct SymbolBuffer([u8; c::BT_KSYM_SYMBOL_LEN]);

impl SymbolBuffer {
    pub(crate) fn new() -> Self {
        Self([0; c::BT_KSYM_SYMBOL_LEN])
    }
}

/// The symbol that holds an address.
pub(crate) struct Symbol<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) start: usize,
    pub(crate) size: usize,
    pub(crate) module: Option<&'a [u8]>,
}

/// The whole of the function that holds an address.
#[inline(never)]
pub(crate) fn extent(address: usize) -> Option<Range<usize>> {
    Symbol::at(address, &mut SymbolBuffer::new()).map(|symbol| symbol.start..symbol.start + symbol.size)
}

impl<'a> Symbol<'a> {
    /// Works in any context.
    pub(crate) fn at(address: usize, buffer: &'a mut SymbolBuffer) -> Option<Self> {
        // SAFETY: The buffer is as long as `sprint_symbol` asks.
        let length = unsafe { c::sprint_symbol(buffer.0.as_mut_ptr(), address) };
        // The text is `name+0xOFFSET/0xSIZE [module]`, or a bare number for an unknown address.
        let mut parts = buffer.0.get(..length as usize)?.split(|byte| matches!(byte, b'+' | b'/' | b'[' | b']'));
        let number =
            |text: &[u8]| usize::from_str_radix(core::str::from_utf8(text.trim_ascii().get(2..)?).ok()?, 16).ok();
        Some(Self {
            name: parts.next()?,
            start: address.checked_sub(number(parts.next()?)?)?,
            size: number(parts.next()?)?,
            module: parts.next(),
        })
    }

    /// An address in the next function, or in the one before.
    fn neighbour(&self, upwards: bool) -> usize {
        // With that option, a symbol of 16 bytes pads every function, and need not be looked up.
        let padding = if cfg!(CONFIG_PREFIX_SYMBOLS) && self.size > 16 { 16 } else { 0 };
        if upwards {
            self.start + self.size + padding
        } else {
            self.start - 1 - padding
        }
    }
}

/// The whole of the function of that name, if it is among the few hundred around `address`.
#[inline(never)]
pub(super) fn find_near(address: usize, name: &[u8]) -> Option<Range<usize>> {
    let (mut buffer, mut ends) = (SymbolBuffer::new(), [(address, true), (address, false)]);
    for _ in 0..200 {
        for (address, upwards) in &mut ends {
            let symbol = Symbol::at(*address, &mut buffer)?;
            if symbol.name == name {
                return Some(symbol.start..symbol.start + symbol.size);
            }
            *address = symbol.neighbour(*upwards);
        }
    }
    None
}

/// Visits the symbols of the kernel's own text, in no order. It sleeps.
///
/// Modules cannot search the symbol table, so this goes from each function to its neighbour.
pub(crate) fn for_each_in_kernel(mut visit: impl FnMut(&Symbol<'_>) -> Result) -> Result {
    let mut buffer = SymbolBuffer::new();
    let start = Symbol::at(c::sprint_symbol as *const () as usize, &mut buffer).ok_or(ENOENT)?.start;
    for upwards in [true, false] {
        let mut address = if upwards { start } else { start - 1 };
        while let Some(symbol) = Symbol::at(address, &mut buffer) {
            if symbol.module.is_some() || symbol.size == 0 || symbol.name == b"_etext" {
                break;
            }
            visit(&symbol)?;
            address = symbol.neighbour(upwards);
            cpu::yield_now();
        }
    }
    Ok(())
}
