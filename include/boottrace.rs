// SPDX-License-Identifier: GPL-2.0

// boottrace.h for Rust: copy this file into your module, and declare `#[macro_use] mod boottrace;`.
// Without `--cfg BOOTTRACE` it compiles to nothing.

/// Records a marker, `process:event` or just `event`, formatted as by `format_args!`.
macro_rules! boottrace {
    ($($argument:tt)+) => {
        if cfg!(BOOTTRACE) {
            $crate::boottrace::mark(format_args!($($argument)+));
        }
    };
}

pub(crate) fn mark(_text: core::fmt::Arguments<'_>) {
    #[cfg(BOOTTRACE)]
    {
        use kernel::prelude::*;
        extern "C" {
            fn boottrace(format: *const c_char, ...);
        }
        // SAFETY: `%pA` takes a pointer to `Arguments`.
        unsafe { boottrace(c"%pA".as_char_ptr(), &raw const _text) }
    }
}
