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
            // With that option, a symbol of 16 bytes pads every function, and need not be looked up.
            let padding = if cfg!(CONFIG_PREFIX_SYMBOLS) && symbol.size > 16 { 16 } else { 0 };
            address = if upwards { symbol.start + symbol.size + padding } else { symbol.start - 1 - padding };
            cpu::yield_now();
        }
    }
    Ok(())
}
