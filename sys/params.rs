// SPDX-License-Identifier: GPL-2.0

//! The module's parameters. The knobs of the same names share their storage.

use kernel::prelude::*;

extern "C" {
    static mut bt_table_size: c_long;
    static bt_probes: *const c_char;
}

macro_rules! settings {
    ($($setting:ident = $variable:ident,)*) => {
        extern "C" {
            $(static mut $variable: u32;)*
        }

        /// A parameter that can change while the module runs.
        #[derive(Clone, Copy)]
        pub(crate) enum Setting {
            $($setting,)*
        }

        impl Setting {
            #[inline(always)]
            fn variable(self) -> *mut u32 {
                match self {
                    $(Self::$setting => &raw mut $variable,)*
                }
            }
        }
    };
}

settings! {
    Enabled = bt_enabled,
    TraceKernel = bt_dotrace_kernel,
    TraceUser = bt_dotrace_user,
    Debugging = bt_dotrace_debugging,
    ShutdownTrace = bt_shutdown_trace,
    ShutdownTraceThreshold = bt_shutdown_trace_threshold,
    StallTimeout = bt_stall_timeout,
    WaitTableSize = bt_wait_table_size,
}

impl Setting {
    #[inline(always)]
    pub(crate) fn get(self) -> u32 {
        // SAFETY: It is a static `int`, and this is `READ_ONCE`.
        unsafe { self.variable().read_volatile() }
    }

    #[inline(always)]
    pub(crate) fn is_on(self) -> bool {
        self.get() != 0
    }

    pub(crate) fn set(self, value: u32) {
        // SAFETY: It is a static `int`, and this is `WRITE_ONCE`.
        unsafe { self.variable().write_volatile(value) }
    }
}

pub(crate) fn table_size() -> isize {
    // SAFETY: It is a static `long`, and this is `READ_ONCE`.
    unsafe { (&raw const bt_table_size).read_volatile() }
}

/// Makes the parameter show the size that is in use.
pub(crate) fn set_table_size(size: isize) {
    // SAFETY: It is a static `long`, and this is `WRITE_ONCE`.
    unsafe { (&raw mut bt_table_size).write_volatile(size) }
}

pub(crate) fn probes() -> &'static [u8] {
    // SAFETY: The parameter is read-only, so its string lasts as long as the module.
    unsafe { super::c_text(bt_probes) }
}

macro_rules! ktrace_parameters {
    ($($variable:ident: $tracer:literal, $knob:literal;)*) => {
        /// The parameters that stand for knobs in `ktrace/`, in the order to apply them: tracer, knob and value.
        pub(crate) fn ktrace() -> impl Iterator<Item = (&'static CStr, &'static CStr, &'static [u8])> {
            extern "C" {
                $(static $variable: *const c_char;)*
            }
            // SAFETY: The parameters are read-only, so their strings last as long as the module.
            unsafe { [$(($tracer, $knob, super::c_text($variable)),)*] }.into_iter()
        }
    };
}

ktrace_parameters! {
    bt_ktrace_buffer_size: c"calls", c"buffer_size";
    bt_ktrace_functions: c"calls", c"functions";
    bt_ktrace_stop: c"calls", c"stop";
    bt_ktrace_pid: c"calls", c"pid";
    bt_ktrace: c"calls", c"state";
    bt_branches: c"branches", c"branches";
    bt_count_functions: c"counts", c"count_functions";
    bt_count_from: c"counts", c"count_from";
    bt_count_to: c"counts", c"count_to";
    bt_count: c"counts", c"count";
}
