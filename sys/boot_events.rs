// SPDX-License-Identifier: GPL-2.0

//! The trace events that the kernel's command line turned on under boottrace's name, for the time before it loads.

use super::{c, system};
use core::ptr::{null, NonNull};
use kernel::prelude::*;

/// Turns them off, so that the start of the boot stays in their buffers. It sleeps for several grace periods.
pub(crate) fn stop() {
    let name = c"boottrace".as_char_ptr();
    // SAFETY: The name is a C string, and null stands for every event of that group.
    unsafe { c::trace_set_clr_event(name, null(), 0) };
    // Asking for an instance would make it.
    if system::has_file(c"tracefs", c"instances/boottrace") {
        // SAFETY: As above. The reference keeps the instance until it is put.
        unsafe {
            if let Some(instance) = NonNull::new(c::bt_trace_instance(name)).map(NonNull::as_ptr) {
                c::trace_array_set_clr_event(instance, null(), null(), false);
                c::trace_array_put(instance);
            }
        }
    }
}
