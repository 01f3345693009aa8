// SPDX-License-Identifier: GPL-2.0

//! Block devices and what is asked of them, borrowed for the length of a hook.

use super::c;
use super::string::{self, peek_word};
use core::{marker::PhantomData, mem::offset_of, mem::MaybeUninit};

/// A disk or a partition.
///
/// # Invariants
///
/// It stays open during `'a`.
#[derive(Clone, Copy)]
pub(crate) struct Disk<'a>(*mut c::block_device, PhantomData<&'a ()>);

#[derive(Clone, Copy)]
pub(crate) struct Transfer<'a> {
    pub(crate) disk: Disk<'a>,
    pub(crate) bytes: u32,
    pub(crate) write: bool,
}

impl Transfer<'_> {
    /// # Safety
    ///
    /// `bio` is null, or is in progress for the result's lifetime.
    pub(super) unsafe fn new(bio: *mut c::bio) -> Option<Self> {
        if bio.is_null() {
            return None;
        }
        let mut facts = MaybeUninit::uninit();
        // SAFETY: By this function's contract. The shim fills every field.
        let c::bt_bio { device, bytes, write, discard } = unsafe {
            c::bt_bio(bio, facts.as_mut_ptr());
            facts.assume_init()
        };
        // INVARIANT: Whoever submits to a device keeps it open until that has ended.
        (!device.is_null()).then_some(Self {
            disk: Disk(device, PhantomData),
            bytes: if discard { 0 } else { bytes },
            write,
        })
    }
}

impl Disk<'_> {
    fn holder(self) -> usize {
        // SAFETY: By the invariant.
        unsafe { c::bt_disk_holder(self.0) as usize }
    }

    /// A number, other than 0, that changes when the disk is mounted or unmounted.
    pub(crate) fn key(self) -> u64 {
        // SAFETY: By the invariant.
        ((u64::from(unsafe { c::bt_disk_number(self.0) }) << 32) ^ self.holder() as u64) | 1
    }

    pub(crate) fn name(self, buffer: &mut [u8]) -> &[u8] {
        // SAFETY: By the invariant.
        string::copy(unsafe { c::bt_disk_name(self.0) }, buffer)
    }

    /// The type of what is mounted from it. Its holder can be anything, but only a super block points back so.
    pub(crate) fn file_system(self, buffer: &mut [u8]) -> &[u8] {
        let field = |object: usize, offset| peek_word(object.wrapping_add(offset));
        let block =
            Some(self.holder()).filter(|&holder| field(holder, c::BT_SUPER_BLOCK_DEVICE) == Some(self.0 as usize));
        let name =
            block.and_then(|block| field(field(block, c::BT_SUPER_BLOCK_TYPE)?, offset_of!(c::file_system_type, name)));
        name.map_or(b"", |name| string::copy(name as *const _, buffer))
    }
}
