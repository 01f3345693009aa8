// SPDX-License-Identifier: GPL-2.0

//! The start of a boottrace that is part of the kernel. `module!` would put that after most drivers'.

/// Has c/first.c's initcall run `$start`, and keeps what that returns for ever.
macro_rules! start_with {
    ($start:path) => {
        const __LOG_PREFIX: &[u8] = b"boottrace\0";

        #[allow(unsafe_code)]
        #[no_mangle]
        extern "C" fn bt_start_built_in() -> kernel::ffi::c_int {
            $start().map(core::mem::forget).map_or_else(kernel::error::Error::to_errno, |()| 0)
        }
    };
}
pub(crate) use start_with;
