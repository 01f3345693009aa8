// SPDX-License-Identifier: GPL-2.0

//! Another task's open files. They are read under its locks, since a reference could make an unmount fail.

use super::string::{self, peek_word, Buffer};
use super::{blocked::Polled, c, socket::Socket, task::Task};
use core::{marker::PhantomData, mem::offset_of};
use kernel::ffi::c_int;

kernel::static_assert!(size_of::<c::file>() == c::BT_FILE_SIZE);
kernel::static_assert!(offset_of!(c::files_struct, file_lock) == c::BT_FILE_LOCK);
kernel::static_assert!(offset_of!(c::tty_struct, ops) == c::BT_TERMINAL_OPERATIONS);

/// # Invariants
///
/// The table's lock is held during `'a`.
#[derive(Clone, Copy)]
pub(crate) struct OpenFiles<'a>(*mut c::files_struct, PhantomData<&'a ()>);

/// # Invariants
///
/// The file stays open during `'a`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct File<'a>(*mut c::file, PhantomData<&'a ()>);

pub(crate) enum Sort<'a> {
    Fifo,
    Pipe,
    Terminal,
    Socket(Socket<'a>),
    /// Any other that has a place in a file system.
    Named,
    /// With the kernel's word for it, such as `[eventfd]`.
    Anonymous([u8; 12]),
}

impl Task<'_> {
    /// Runs `body`, which must not sleep, on its files if it has any. This takes spinlocks, so it is not for hooks.
    pub(crate) fn with_files(self, body: &mut dyn FnMut(OpenFiles<'_>)) {
        // SAFETY: The task is alive, and its lock keeps its table. /proc takes the two locks in this order too.
        unsafe {
            c::bt_task_lock(self.as_ptr());
            let files = (*self.as_ptr()).files;
            if !files.is_null() {
                c::bt_spin_lock(&raw mut (*files).file_lock);
                body(OpenFiles(files, PhantomData));
                c::bt_spin_unlock(&raw mut (*files).file_lock);
            }
            c::bt_task_unlock(self.as_ptr());
        }
    }
}

impl<'a> OpenFiles<'a> {
    /// No descriptor is as large.
    pub(crate) fn limit(self) -> u32 {
        // SAFETY: By the invariant.
        unsafe { (*(*self.0).fdt).max_fds }
    }

    pub(crate) fn get(self, descriptor: u32) -> Option<File<'a>> {
        // SAFETY: By the invariant. It checks the descriptor.
        let file = unsafe { c::bt_file_of(self.0, descriptor) };
        // INVARIANT: Closing it takes the lock.
        (!file.is_null()).then_some(File(file, PhantomData))
    }
}

impl<'a> File<'a> {
    fn place(self) -> &'a c::path {
        // SAFETY: By the invariant, and an open file's path does not change.
        unsafe { &*c::bt_file_path(self.0) }
    }

    fn private_data(self) -> usize {
        // SAFETY: By the invariant, and this is `READ_ONCE`.
        unsafe { (&raw const (*self.0).private_data).read_volatile() as usize }
    }

    fn mount_has(self, flags: u32) -> bool {
        // SAFETY: A path holds its mount, and this is `READ_ONCE`.
        unsafe { (&raw const (*self.place().mnt).mnt_flags).read_volatile() as u32 & flags != 0 }
    }

    pub(crate) fn sort(self) -> Sort<'a> {
        let is_internal = self.mount_has(c::BT_MNT_INTERNAL);
        // SAFETY: By the invariant, and an open file holds its inode.
        match u32::from(unsafe { (*(*self.0).f_inode).i_mode }) & c::S_IFMT {
            c::S_IFIFO if is_internal => Sort::Pipe,
            c::S_IFIFO => Sort::Fifo,
            c::S_IFCHR if self.is_terminal() => Sort::Terminal,
            c::S_IFSOCK if is_internal && self.private_data() != 0 => {
                // SAFETY: That is the data of a file of the sockets' own file system, for as long as it is open.
                Sort::Socket(unsafe { Socket::new(self.private_data() as *mut _) })
            }
            _ if is_internal => {
                let mut name = [0; 12];
                // SAFETY: A path holds its entry.
                string::copy(unsafe { c::bt_dentry_name(self.place().dentry) }, &mut name);
                Sort::Anonymous(name)
            }
            _ => Sort::Named,
        }
    }

    pub(crate) fn is_frozen(self) -> bool {
        // SAFETY: By the invariant, and an open file holds its file system.
        unsafe { c::bt_file_is_frozen(self.0) }
    }

    /// The terminals' operations are private, but their data has a shape that no other driver's has.
    fn is_terminal(self) -> bool {
        let field = |object: Option<usize>, offset: usize| peek_word(object?.wrapping_add(offset));
        let data = Some(self.private_data());
        let terminal = field(data, offset_of!(c::tty_file_private, tty));
        let operations = field(field(terminal, offset_of!(c::tty_struct, driver)), offset_of!(c::tty_driver, ops));
        field(data, offset_of!(c::tty_file_private, file)) == Some(self.0 as usize)
            && operations.is_some()
            && operations == field(terminal, offset_of!(c::tty_struct, ops))
    }

    /// Empty if it has none, or its mount is detached: the path would then lack its start.
    pub(crate) fn path(self, buffer: &mut Buffer) -> &[u8] {
        if self.mount_has(c::BT_MNT_INTERNAL | c::BT_MNT_UMOUNT) {
            return b"";
        }
        // SAFETY: The path is valid, and the result is an error or a C string in the buffer.
        unsafe { string::borrow(c::d_path(self.place(), buffer.as_mut_ptr(), buffer.len() as c_int)) }
    }

    pub(crate) fn is_among(self, polled: &Polled) -> bool {
        polled.files.contains(&(self.0 as usize))
    }

    /// A file lists the items that watch it. Their layout is private, but each has its epoll just before its link.
    /// If that changes, nothing seems to be watched.
    #[cfg(CONFIG_EPOLL)]
    pub(crate) fn is_watched_by(self, epoll: File<'_>) -> bool {
        // SAFETY: By the invariant, and this is `READ_ONCE`.
        let list = unsafe { (&raw const (*self.0).f_ep).read_volatile() } as usize;
        let next = |&link: &usize| Some(link).filter(|&link| link != 0).and_then(peek_word).filter(|&next| next != 0);
        let mut links = core::iter::successors(next(&list), next).take(64);
        links.any(|link| peek_word(link.wrapping_sub(size_of::<usize>())) == Some(epoll.private_data()))
    }

    #[cfg(not(CONFIG_EPOLL))]
    pub(crate) fn is_watched_by(self, _: File<'_>) -> bool {
        false
    }
}
