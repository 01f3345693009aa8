// SPDX-License-Identifier: GPL-2.0

//! The module's parameters. The knobs of the same names share their storage.

use super::{c, string};
use kernel::prelude::*;

macro_rules! settings {
    ($($setting:ident = $variable:path,)*) => {
        /// A parameter that can change while the module runs.
        #[derive(Clone, Copy)]
        pub(crate) enum Setting {
            $($setting,)*
        }

        impl Setting {
            #[inline(always)]
            fn variable(self) -> *mut u32 {
                match self {
                    $(Self::$setting => (&raw mut $variable).cast(),)*
                }
            }
        }
    };
}

settings! {
    Enabled = c::bt_enabled,
    TraceKernel = c::bt_dotrace_kernel,
    TraceUser = c::bt_dotrace_user,
    Debugging = c::bt_dotrace_debugging,
    ShutdownTrace = c::bt_shutdown_trace,
    ShutdownTraceThreshold = c::bt_shutdown_trace_threshold,
    StallTimeout = c::bt_stall_timeout,
    BootTimeout = c::bt_boot_timeout,
    WaitTableSize = c::bt_wait_table_size,
}

impl Setting {
    #[inline(always)]
    pub(crate) fn get(self) -> u32 {
        // SAFETY: It is a static `int` or `unsigned int`, and this is `READ_ONCE`.
        unsafe { self.variable().read_volatile() }
    }

    #[inline(always)]
    pub(crate) fn is_on(self) -> bool {
        self.get() != 0
    }

    pub(crate) fn set(self, value: u32) {
        // SAFETY: It is a static `int` or `unsigned int`, and this is `WRITE_ONCE`.
        unsafe { self.variable().write_volatile(value) }
    }
}

pub(crate) fn table_size() -> isize {
    // SAFETY: It is a static `long`, and this is `READ_ONCE`.
    unsafe { (&raw const c::bt_table_size).read_volatile() }
}

/// Makes the parameter show the size that is in use.
pub(crate) fn set_table_size(size: isize) {
    // SAFETY: It is a static `long`, and this is `WRITE_ONCE`.
    unsafe { (&raw mut c::bt_table_size).write_volatile(size) }
}

pub(crate) fn probes() -> &'static [u8] {
    // SAFETY: The parameter is read-only, so its string lasts as long as the module.
    unsafe { string::borrow(c::bt_probes) }
}

macro_rules! ktrace_parameters {
    ($($variable:path => $tracer:literal, $knob:literal;)*) => {
        /// The parameters that stand for knobs in `ktrace/`, in the order to apply them: tracer, knob and value.
        pub(crate) fn ktrace() -> impl Iterator<Item = (&'static CStr, &'static CStr, &'static [u8])> {
            // SAFETY: The parameters are read-only, so their strings last as long as the module.
            unsafe { [$(($tracer, $knob, string::borrow($variable)),)*] }.into_iter()
        }
    };
}

ktrace_parameters! {
    c::bt_ktrace_buffer_size => c"calls", c"buffer_size";
    c::bt_ktrace_functions => c"calls", c"functions";
    c::bt_ktrace_stop => c"calls", c"stop";
    c::bt_ktrace_pid => c"calls", c"pid";
    c::bt_ktrace => c"calls", c"state";
    c::bt_branches => c"branches", c"branches";
    c::bt_count_functions => c"counts", c"count_functions";
    c::bt_count_from => c"counts", c"count_from";
    c::bt_count_to => c"counts", c"count_to";
    c::bt_count => c"counts", c"count";
}
