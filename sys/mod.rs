// SPDX-License-Identifier: GPL-2.0

//! Safe wrappers over the kernel's C API. All of the module's `unsafe` is here.

pub(crate) mod blocked;
mod c;
pub(crate) mod callback;
pub(crate) mod cpu;
pub(crate) mod disk;
pub(crate) mod document;
pub(crate) mod errno;
pub(crate) mod exports;
pub(crate) mod extents;
pub(crate) mod fprobe;
pub(crate) mod ftrace;
pub(crate) mod functions;
pub(crate) mod here;
pub(crate) mod interrupted;
pub(crate) mod kernel_log;
pub(crate) mod kretprobe;
pub(crate) mod link;
pub(crate) mod lock;
pub(crate) mod lookup;
pub(crate) mod memory;
pub(crate) mod module;
mod notifier;
pub(crate) mod object;
pub(crate) mod open_files;
pub(crate) mod origin;
pub(crate) mod params;
pub(crate) mod per_cpu;
pub(crate) mod perf;
pub(crate) mod print;
pub(crate) mod procfs;
mod prototype;
pub(crate) mod rcu;
pub(crate) mod reboot;
mod registration;
pub(crate) mod reserved;
pub(crate) mod sleeping_lock;
pub(crate) mod socket;
pub(crate) mod stack;
pub(crate) mod string;
pub(crate) mod symbol;
pub(crate) mod sysfs;
pub(crate) mod system;
pub(crate) mod task;
pub(crate) mod ticker;
pub(crate) mod tracepoint;
pub(crate) mod vector;
pub(crate) mod word;
pub(crate) mod work;

// word.rs takes its atomics from here, so that a test can give it loom's.
use core::sync::atomic;
