// SPDX-License-Identifier: GPL-2.0

//! The sorts of thing that a thread can be asleep on.

use super::field::words;

words! {
    Awaited {
        Other = "other",
        /// Nothing but the time.
        Sleep = "sleep",
        Child = "child",
        Fifo = "fifo",
        Pipe = "pipe",
        Terminal = "terminal",
        Socket = "socket",
        File = "file",
        /// A lock on a file.
        Lock = "lock",
        Futex = "futex",
        Signal = "signal",
        /// Any of several things, or one that has no word.
        Events = "events",
        /// One of the kernel's sleeping locks.
        Mutex = "mutex",
        /// The thaw of a file system.
        Frozen = "frozen",
        /// The end of a work item.
        Work = "work",
        /// The writing of its own core dump.
        CoreDump = "core_dump",
        Entropy = "entropy",
    }
}
