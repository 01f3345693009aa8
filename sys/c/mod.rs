// SPDX-License-Identifier: GPL-2.0

//! The C declarations of bindings.h, as Kbuild has bindgen translate them.

#![allow(dead_code, missing_docs, unreachable_pub, unsafe_op_in_unsafe_fn, improper_ctypes, unknown_lints)]
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, unnecessary_transmutes)]
#![allow(clippy::all, clippy::pedantic, clippy::restriction)]

include!(env!("BOOTTRACE_BINDINGS"));

/// bindgen would wrap it in an `Option`, which CFI takes for another type. No initcall is null.
pub type initcall_t = unsafe extern "C" fn() -> kernel::ffi::c_int;
/// Likewise.
pub type bt_work_function = unsafe extern "C" fn(*mut work_struct);

macro_rules! zeroable {
    ($($(#[$condition:meta])? $type:ident),*) => {$(
        $(#[$condition])?
        // SAFETY: It is a C structure of numbers and of pointers that may be null.
        unsafe impl pin_init::Zeroable for $type {}
    )*};
}

zeroable!(bin_attribute, delayed_work, hlist_node, kmsg_dump_iter, kmsg_dumper, kobj_attribute, kprobe);
zeroable!(kretprobe, notifier_block, proc_ops);
zeroable!(
    #[cfg(HAS_FPROBE)]
    fprobe,
    #[cfg(CONFIG_DYNAMIC_FTRACE)]
    ftrace_ops,
    #[cfg(CONFIG_PERF_EVENTS)]
    perf_event_attr
);

// A flag that bindgen lacked would show in structures with as many options as these have.
kernel::static_assert!(size_of::<task_struct>() == size_of::<kernel::bindings::task_struct>());
#[cfg(CONFIG_MODULES)]
kernel::static_assert!(size_of::<module>() == size_of::<kernel::bindings::module>());
kernel::static_assert!(size_of::<device>() == size_of::<kernel::bindings::device>());
