// SPDX-License-Identifier: GPL-2.0

// boottrace.h for Rust: copy this file into your module, and declare `#[macro_use] mod boottrace;`.
// Without `--cfg BOOTTRACE` it compiles to nothing.

/// Calls `boottrace()` with text formatted as by `format_args!`, or another of the header's functions:
/// `boottrace!("drv:port {port} up")`, `boottrace!(boottrace_enter, "reset")`.
macro_rules! boottrace {
    ($format:literal $($argument:tt)*) => {
        boottrace!(boottrace, $format $($argument)*)
    };
    ($function:ident, $($argument:tt)+) => {{
        let _call = |_text: core::fmt::Arguments<'_>| {
            #[cfg(BOOTTRACE)]
            {
                extern "C" {
                    fn $function(format: *const u8, ...);
                }
                // SAFETY: `%pA` takes a pointer to `Arguments`.
                unsafe { $function(c"%pA".to_bytes_with_nul().as_ptr(), &raw const _text) }
            }
        };
        if cfg!(BOOTTRACE) {
            _call(format_args!($($argument)+));
        }
    }};
}
