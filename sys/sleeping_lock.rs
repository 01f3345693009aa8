// SPDX-License-Identifier: GPL-2.0

//! Who holds one of the kernel's sleeping locks.

use super::string::{self, peek, peek_word};
use super::{c, task};
use core::mem::offset_of;

/// An owner's low bits are flags.
const FLAGS: usize = 7;

/// A lock that was contended, with the kernel's flags for its sort. It may have been freed since.
#[derive(Clone, Copy)]
pub(crate) struct SleepingLock {
    pub(crate) address: usize,
    pub(crate) flags: u32,
}

impl SleepingLock {
    pub(crate) fn spins(self) -> bool {
        self.flags & c::LCB_F_SPIN != 0
    }

    #[cfg(CONFIG_PREEMPT_RT)]
    fn owner(self) -> Option<usize> {
        (self.flags == c::LCB_F_RT).then(|| peek_word(self.address.wrapping_add(c::BT_RT_MUTEX_OWNER)))?
    }

    #[cfg(not(CONFIG_PREEMPT_RT))]
    fn owner(self) -> Option<usize> {
        const READER_OWNED: usize = 1;
        match self.flags {
            c::LCB_F_MUTEX => peek_word(self.address.wrapping_add(c::BT_MUTEX_OWNER)),
            // Of its readers it has only the last to come, which may have left.
            c::LCB_F_READ | c::LCB_F_WRITE => {
                peek_word(self.address.wrapping_add(c::BT_RWSEM_OWNER)).filter(|owner| owner & READER_OWNED == 0)
            }
            _ => None,
        }
    }

    /// If it is what keeps writers out of a frozen file system: that one's block device, or else its type.
    pub(crate) fn frozen_file_system(self, buffer: &mut [u8]) -> Option<&[u8]> {
        let levels = (0..c::BT_SB_FREEZE_LEVELS).filter(|_| self.flags == c::LCB_F_PERCPU | c::LCB_F_READ);
        let mut blocks = levels
            .map(|level| self.address.wrapping_sub(c::BT_SUPER_BLOCK_FREEZE_LOCKS + level * c::BT_FREEZE_LOCK_SIZE));
        let field = |object: usize, offset| peek_word(object.wrapping_add(offset));
        // A super block's root points back to it.
        let is_one = |&block: &usize| {
            field(block, c::BT_SUPER_BLOCK_ROOT).and_then(|root| field(root, c::BT_ENTRY_SUPER_BLOCK)) == Some(block)
        };
        blocks.find(is_one).map(|block| string::copy((block + c::BT_SUPER_BLOCK_NAME) as *const _, buffer))
    }

    /// The thread that holds it alone. Semaphores do not know theirs.
    pub(crate) fn holder(self) -> Option<u32> {
        let owner = self.owner().map(|owner| owner & !FLAGS).filter(|&owner| owner != 0)?;
        let tid = u32::from_ne_bytes(peek(owner.wrapping_add(offset_of!(c::task_struct, pid)))?);
        task::with_thread(tid, |task| task.as_ptr() as usize == owner)?.then_some(tid)
    }
}
