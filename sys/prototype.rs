// SPDX-License-Identifier: GPL-2.0

//! Reads a call's registers as the types that the function's C prototype gives them.

use kernel::ffi::c_int;

/// A C type that is passed in one register.
pub(super) trait Register {
    fn from_register(register: usize) -> Self;
}

macro_rules! registers {
    ($($(<$target:ident>)? as $type:ty),*) => {$(
        impl$(<$target>)? Register for $type {
            fn from_register(register: usize) -> Self {
                register as Self
            }
        }
    )*};
}

registers!(<T> as *const T, <T> as *mut T, as i32, as u32, as i64, as u64, as isize, as usize);

/// What a hooked function may return.
pub(super) trait Returned {
    const IS_INT: bool;
}

impl Returned for () {
    const IS_INT: bool = false;
}

impl Returned for c_int {
    const IS_INT: bool = true;
}

/// The low half of a pointer tells an errno that is small and not a multiple of 4 from any object's address.
impl<T> Returned for *mut T {
    const IS_INT: bool = true;
}

/// Every architecture passes at least so many arguments in registers.
pub(super) const ARGUMENTS_MAX: usize = 4;
pub(super) type Registers = [usize; ARGUMENTS_MAX];

/// A pointer to a C function, as bindgen gives it.
pub(super) trait Prototype {
    /// A tuple of the first [`ARGUMENTS_MAX`].
    type Arguments;
    const RETURNS_INT: bool;

    fn arguments(registers: Registers) -> Self::Arguments;
}

macro_rules! prototypes {
    ($(($($register:ident: $argument:ident),+ $(; $($later:ident),+)?))*) => {$(
        impl<R: Returned, $($argument: Register,)+ $($($later),+)?> Prototype
            for Option<unsafe extern "C" fn($($argument,)+ $($($later),+)?) -> R>
        {
            type Arguments = ($($argument,)+);
            const RETURNS_INT: bool = R::IS_INT;

            fn arguments([$($register,)+ ..]: Registers) -> Self::Arguments {
                ($($argument::from_register($register),)+)
            }
        }
    )*};
}

prototypes! {
    (a: A)
    (a: A, b: B)
    (a: A, b: B, c: C)
    (a: A, b: B, c: C, d: D)
    (a: A, b: B, c: C, d: D; E)
    (a: A, b: B, c: C, d: D; E, F)
    (a: A, b: B, c: C, d: D; E, F, G)
}
