// SPDX-License-Identifier: GPL-2.0

//! C strings: borrowed where they cannot change, and copied where they can.

use super::c;
use kernel::{error::from_err_ptr, prelude::*};

/// Room for a path, or for another text that the kernel makes or may change.
pub(crate) type Buffer = [u8; 256];

/// `bytes` up to its first NUL.
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// The bytes of a C string, or none for a null pointer or an error pointer.
///
/// # Safety
///
/// Any other `text` is a C string that stays unchanged for `'a`.
pub(super) unsafe fn borrow<'a>(text: *const c_char) -> &'a [u8] {
    match from_err_ptr(text.cast_mut()) {
        // SAFETY: By this function's contract.
        Ok(text) if !text.is_null() => unsafe { CStr::from_char_ptr(text) }.to_bytes(),
        _ => b"",
    }
}

/// Reads kernel memory that may be changing, freed, or not there at all.
pub(super) fn peek_into(address: usize, bytes: &mut [u8]) -> bool {
    // SAFETY: It survives any source address, and the size is the slice's.
    unsafe { c::copy_from_kernel_nofault(bytes.as_mut_ptr().cast(), address as *const c_void, bytes.len()) == 0 }
}

pub(super) fn peek<const N: usize>(address: usize) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    peek_into(address, &mut bytes).then_some(bytes)
}

#[inline(never)]
pub(super) fn peek_word(address: usize) -> Option<usize> {
    // On some architectures a null pointer is found out only by the fault.
    (address >= kernel::page::PAGE_SIZE).then(|| peek(address).map(usize::from_ne_bytes))?
}

#[inline(always)]
pub(super) fn peek_words<const N: usize>(address: usize) -> Option<[usize; N]> {
    let mut words = [0; N];
    // SAFETY: The bytes are those of the array, and any bytes make a word.
    let bytes = unsafe { core::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of::<[usize; N]>()) };
    peek_into(address, bytes).then_some(words)
}

/// Copies a string that another CPU may rewrite or free meanwhile, as it does a device's name when it renames one.
pub(super) fn copy(text: *const c_char, buffer: &mut [u8]) -> &[u8] {
    copy_with(buffer, |offset| peek((text as usize).wrapping_add(offset)).map(|[byte]| byte))
}

/// Copies as much of a string in user space as can be read without sleeping.
pub(super) fn copy_from_user(address: usize, buffer: &mut [u8]) -> &[u8] {
    copy_with(buffer, |offset| {
        let mut byte = 0u8;
        // SAFETY: It checks the source address, and the size is the byte's.
        let failed = unsafe {
            c::copy_from_user_nofault((&raw mut byte).cast(), address.wrapping_add(offset) as *const c_void, 1)
        };
        (failed == 0).then_some(byte)
    })
}

fn copy_with(buffer: &mut [u8], byte_at: impl FnMut(usize) -> Option<u8>) -> &[u8] {
    let bytes = (0..buffer.len()).map_while(byte_at).take_while(|&byte| byte != 0);
    let length = buffer.iter_mut().zip(bytes).map(|(to, byte)| *to = byte).count();
    buffer.get(..length).unwrap_or_default()
}

/// Matches as the shell does, with `*`, `?` and `[...]`. Neither text may be over 255 bytes.
pub(crate) fn glob_matches(pattern: &[u8], text: &[u8]) -> bool {
    // Most patterns are plain names or prefixes, and most names fail at their first letters.
    let literal = pattern.split(|byte| b"*?[\\".contains(byte)).next().unwrap_or_default();
    if literal.len() == pattern.len() || !text.starts_with(literal) {
        return pattern == text;
    }
    let terminated = |bytes: &[u8]| {
        let mut copy: Buffer = [0; 256];
        copy.iter_mut().zip(bytes).take(255).for_each(|(to, from)| *to = *from);
        copy
    };
    // SAFETY: Both copies end in a NUL.
    unsafe { c::glob_match(terminated(pattern).as_ptr(), terminated(text).as_ptr()) }
}
