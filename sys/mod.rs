// SPDX-License-Identifier: GPL-2.0

//! Safe wrappers over the kernel's C API. All of the module's `unsafe` is here.

pub(crate) mod blocked;
#[cfg(all(MODULE, CONFIG_EVENT_TRACING))]
pub(crate) mod boot_events;
#[cfg(not(MODULE))]
pub(crate) mod built_in;
mod c;
pub(crate) mod callback;
pub(crate) mod cpu;
pub(crate) mod disk;
pub(crate) mod document;
pub(crate) mod errno;
pub(crate) mod exports;
pub(crate) mod extents;
#[cfg(HAS_FPROBE)]
mod fprobe;
pub(crate) mod ftrace;
pub(crate) mod functions;
pub(crate) mod here;
pub(crate) mod hook;
pub(crate) mod interrupted;
pub(crate) mod kernel_log;
pub(crate) mod kretprobe;
#[cfg(not(HAS_FPROBE))]
mod kretprobe_set;
pub(crate) mod link;
pub(crate) mod lock;
pub(crate) mod lookup;
pub(crate) mod memory;
#[cfg(CONFIG_MODULES)]
pub(crate) mod module;
mod module_change;
#[cfg(not(CONFIG_MODULES))]
pub(crate) mod no_module;
mod notifier;
pub(crate) mod object;
pub(crate) mod open_files;
pub(crate) mod origin;
pub(crate) mod own;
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
#[cfg(CONFIG_X86)]
mod unwinder;
pub(crate) mod vector;
pub(crate) mod word;
pub(crate) mod work;

#[cfg(HAS_FPROBE)]
pub(crate) use fprobe::FunctionHooks;
#[cfg(not(HAS_FPROBE))]
pub(crate) use kretprobe_set::FunctionHooks;
#[cfg(not(CONFIG_MODULES))]
pub(crate) use no_module as module;

// word.rs takes its atomics from here, so that a test can give it loom's.
use core::sync::atomic;
