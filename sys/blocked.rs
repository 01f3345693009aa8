// SPDX-License-Identifier: GPL-2.0

//! What a sleeping task is in the middle of, going by its kernel stack.
//!
//! Its own memory is never read: that takes locks which a stuck task may hold. Nothing here keeps it from waking
//! or dying either. That does no harm, but the answer then means nothing, so the caller checks afterwards.

use super::string::{self, peek_word, Buffer};
use super::{c, task::Task};
use core::mem::{offset_of, MaybeUninit};

const WORD: usize = size_of::<usize>();

/// A system call, by what it waits for. The numbers are descriptors.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Call {
    Sleep,
    Wait,
    Fork,
    Futex,
    Signal,
    Random,
    Transfer(u32),
    Lock(u32),
    Poll,
    Epoll(u32),
    Other,
}

impl Task<'_> {
    /// The number and the arguments of its system call. A 32-bit program's have other numbers, and are left out.
    #[inline(never)]
    pub(super) fn call_in_progress(self) -> Option<(u32, [usize; 6])> {
        let (mut registers, mut arguments) = (MaybeUninit::<c::pt_regs>::uninit(), [0; 6]);
        let (task, copy) = (self.as_ptr(), registers.as_mut_ptr());
        // SAFETY: The task is alive. The copy survives any source address, and is read only if it was filled.
        let number = unsafe {
            if !self.is_in_user_program()
                || !c::bt_in_native_call(task)
                || c::copy_from_kernel_nofault(copy.cast(), c::bt_task_pt_regs(task).cast(), size_of::<c::pt_regs>())
                    != 0
            {
                return None;
            }
            c::bt_syscall_of(task, copy, arguments.as_mut_ptr())
        };
        Some((number as u32, arguments))
    }

    pub(crate) fn system_call(self) -> Call {
        let Some((number, arguments)) = self.call_in_progress() else {
            return Call::Other;
        };
        let [first, second, ..] = arguments.map(|argument| argument as u32);
        match number {
            c::__NR_getrandom => Call::Random,
            c::__NR_nanosleep | c::__NR_clock_nanosleep => Call::Sleep,
            c::__NR_wait4 | c::__NR_waitid => Call::Wait,
            c::__NR_clone | c::__NR_clone3 => Call::Fork,
            c::__NR_futex | c::__NR_futex_waitv | c::__NR_futex_wait => Call::Futex,
            c::__NR_rt_sigsuspend | c::__NR_rt_sigtimedwait => Call::Signal,
            c::__NR_read | c::__NR_readv | c::__NR_pread64 | c::__NR_preadv | c::__NR_preadv2 => Call::Transfer(first),
            c::__NR_write | c::__NR_writev | c::__NR_pwrite64 | c::__NR_pwritev => Call::Transfer(first),
            c::__NR_pwritev2 | c::__NR_fsync | c::__NR_fdatasync | c::__NR_syncfs => Call::Transfer(first),
            c::__NR_getdents64 | c::__NR_ioctl | c::__NR_connect | c::__NR_accept => Call::Transfer(first),
            c::__NR_accept4 | c::__NR_recvfrom | c::__NR_recvmsg | c::__NR_recvmmsg => Call::Transfer(first),
            c::__NR_sendto | c::__NR_sendmsg | c::__NR_sendmmsg => Call::Transfer(first),
            c::__NR_flock => Call::Lock(first),
            c::__NR_fcntl if matches!(second, c::F_SETLKW | c::F_OFD_SETLKW) => Call::Lock(first),
            c::__NR_ppoll if second == 0 => Call::Sleep,
            c::__NR_pselect6 if first == 0 => Call::Sleep,
            c::__NR_ppoll | c::__NR_pselect6 => Call::Poll,
            c::__NR_epoll_pwait | c::__NR_epoll_pwait2 => Call::Epoll(first),
            #[cfg(CONFIG_X86_64)]
            older @ 0..=c::__NR_epoll_wait => match older {
                c::__NR_pause => Call::Sleep,
                c::__NR_vfork => Call::Fork,
                c::__NR_poll if second == 0 => Call::Sleep,
                c::__NR_select if first == 0 => Call::Sleep,
                c::__NR_poll | c::__NR_select => Call::Poll,
                c::__NR_epoll_wait => Call::Epoll(first),
                _ => Call::Other,
            },
            _ => Call::Other,
        }
    }

    /// The name that it is looking up or opening, as it was given. `None` if there is no such call in progress.
    pub(crate) fn name_in_lookup(self, buffer: &mut Buffer) -> Option<&[u8]> {
        // SAFETY: The task is alive, and this is `READ_ONCE`.
        let lookup = unsafe { (&raw const (*self.as_ptr()).nameidata).read_volatile() } as usize;
        // A lookup's layout is private. But it points to a `filename`, which points into itself, and into that name.
        let words = string::peek_words::<40>(Some(lookup).filter(|&lookup| lookup != 0)?).unwrap_or([0; 40]);
        let name = words.iter().find_map(|&candidate| {
            let name = candidate.checked_add(offset_of!(c::filename, iname))?;
            let is_in_use = words.iter().any(|word| word.wrapping_sub(name) < size_of::<c::filename>().max(160));
            (is_in_use && peek_word(candidate.wrapping_add(c::BT_FILENAME_NAME)) == Some(name)).then_some(name)
        });
        Some(name.map_or(b"", |name| string::copy(name as *const _, buffer)))
    }

    /// The files that its poll(2) or select(2) waits on, unless they are many.
    pub(crate) fn polled(self) -> Option<Polled> {
        const ENTRIES: usize = offset_of!(c::poll_wqueues, inline_entries);
        const OWNER: usize = ENTRIES + offset_of!(c::poll_table_entry, wait.private);
        const LINK: usize = ENTRIES + offset_of!(c::poll_table_entry, wait.entry);
        const PART: usize = 32;
        // The table is on the stack, and its first entry points back to it. One left by an earlier call is in no queue.
        let is_queued = |link: usize| peek_word(link).and_then(|next| peek_word(next.wrapping_add(WORD))) == Some(link);
        let mut address = self.stack().end;
        let table = 'found: loop {
            address = address.checked_sub(PART * WORD).filter(|&start| start >= self.stack().start)?;
            for (index, &word) in string::peek_words::<PART>(address)?.iter().enumerate() {
                if word.wrapping_add(OWNER) == address + index * WORD && is_queued(word + LINK) {
                    break 'found word;
                }
            }
        };
        let count = u32::from_ne_bytes(string::peek(table + offset_of!(c::poll_wqueues, inline_index))?) as usize;
        let mut polled = Polled { files: [0; 16], count: 0 };
        for index in 0..count.min(polled.files.len()) {
            let entry = table + ENTRIES + index * size_of::<c::poll_table_entry>();
            let file = peek_word(entry + offset_of!(c::poll_table_entry, filp))?;
            if !polled.files.contains(&file) {
                *polled.files.get_mut(polled.count)? = file;
                polled.count += 1;
            }
        }
        (peek_word(table + offset_of!(c::poll_wqueues, table))? == 0).then_some(polled)
    }
}

/// Some files, which may have gone since. They are only ever compared with those that are open.
pub(crate) struct Polled {
    pub(super) files: [usize; 16],
    pub(crate) count: usize,
}
