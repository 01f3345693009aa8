// SPDX-License-Identifier: GPL-2.0

//! Hooks on the entry and return of the kernel's own functions.
//!
//! A set of them is one fprobe, which costs less to register than a single kprobe does.

use super::prototype::Registers;
use super::{c, registration::Registration, symbol, system};
use core::ops::Range;
use kernel::{error::to_result, prelude::*, sync::Arc, types::Opaque};
use pin_init::zeroed;

/// All of its callbacks run with preemption off.
pub(crate) trait OnReturn: Send + Sync + 'static {
    /// What an entry hook returns, if it wants to hear of the return.
    type Note: Copy;

    /// `result` is 0 unless the function is known to return an `int`.
    fn returned(&self, note: Self::Note, result: i32, caller: usize);
}

/// A function, with the callback that passes its arguments on to a `T`.
///
/// # Invariants
///
/// `entered` may be given the registers of a call to `name` that comes from `only_from`, if that is set.
pub(crate) struct Hook<T: OnReturn> {
    name: &'static CStr,
    only_from: Option<&'static CStr>,
    entered: Entered<T>,
    returns_int: bool,
}

enum Entered<T: OnReturn> {
    WithName(fn(&T, &'static CStr) -> Option<T::Note>),
    WithArguments(unsafe fn(&T, Registers) -> Option<T::Note>),
}

impl<T: OnReturn> Hook<T> {
    /// A hook that reads no argument and no result, and so needs no prototype. It is told the function's name.
    pub(crate) fn named(name: &'static CStr, entered: fn(&T, &'static CStr) -> Option<T::Note>) -> Self {
        Self { name, only_from: None, entered: Entered::WithName(entered), returns_int: false }
    }

    /// # Safety
    ///
    /// The arguments uphold the invariant.
    pub(super) unsafe fn with_arguments(
        name: &'static CStr,
        only_from: Option<&'static CStr>,
        entered: unsafe fn(&T, Registers) -> Option<T::Note>,
        returns_int: bool,
    ) -> Self {
        Self { name, only_from, entered: Entered::WithArguments(entered), returns_int }
    }

    pub(crate) fn name(&self) -> &'static CStr {
        self.name
    }

    pub(crate) fn locate(self, lookups: &mut Lookups) -> Result<Located<T>> {
        Ok(Located {
            code: lookups.extent(self.name)?,
            callers: self.only_from.map_or(Ok(0..usize::MAX), |caller| lookups.extent(caller))?,
            hook: self,
        })
    }
}

/// A hook whose function this kernel has.
pub(crate) struct Located<T: OnReturn> {
    code: Range<usize>,
    callers: Range<usize>,
    hook: Hook<T>,
}

/// Finds functions by name. A kprobe that is never enabled is the cheapest way for a module to do that.
/// Dropping this waits for a grace period, so that is best left to a worker.
///
/// # Invariants
///
/// Each pointer is from `KBox::into_raw`, and its kprobe is registered.
#[derive(Default)]
pub(crate) struct Lookups(KVec<*mut c::kprobe>);

// SAFETY: Any thread may unregister and free a kprobe.
unsafe impl Send for Lookups {}

impl Lookups {
    #[inline(never)]
    fn extent(&mut self, name: &'static CStr) -> Result<Range<usize>> {
        if system::locked_down() {
            return Err(EPERM);
        }
        self.0.reserve(1, GFP_KERNEL)?;
        let probe = c::kprobe { symbol_name: name.as_char_ptr(), flags: c::KPROBE_FLAG_DISABLED, ..zeroed() };
        let probe: *mut c::kprobe = KBox::into_raw(KBox::new(Opaque::new(probe), GFP_KERNEL)?).cast();
        // SAFETY: The probe stays where it is, and its name is static.
        if let Err(error) = to_result(unsafe { c::register_kprobe(probe) }) {
            // SAFETY: It is from `into_raw`, and the kernel did not take it.
            unsafe { free(probe) };
            return Err(error);
        }
        // INVARIANT: It is registered, and the room was reserved above.
        self.0.push_within_capacity(probe)?;
        // SAFETY: The address does not change once the probe is registered.
        symbol::extent(unsafe { (*probe).addr } as usize).ok_or(ENOENT)
    }
}

/// # Safety
///
/// `probe` is from `KBox::into_raw`, and is not registered.
unsafe fn free(probe: *mut c::kprobe) {
    // SAFETY: By this function's contract.
    drop(unsafe { KBox::<Opaque<c::kprobe>>::from_raw(probe.cast()) });
}

impl Drop for Lookups {
    fn drop(&mut self) {
        // SAFETY: By the invariant. One call for all of them waits for one grace period.
        unsafe {
            c::unregister_kprobes(self.0.as_mut_ptr(), self.0.len() as c_int);
            self.0.iter().for_each(|&probe| free(probe));
        }
    }
}

struct Dispatch<T: OnReturn> {
    hooks: KVec<Located<T>>,
    handler: T,
}

/// Armed hooks. A call that is in progress when they are dropped never reports its return.
pub(crate) struct FunctionHooks<T: OnReturn>(Registration<c::fprobe, Dispatch<T>>);

impl<T: OnReturn> FunctionHooks<T> {
    /// Fails with `EOPNOTSUPP` without `CONFIG_FPROBE`.
    pub(crate) fn new(handler: T, hooks: KVec<Located<T>>) -> Result<Self> {
        const { assert!(align_of::<Pending<T>>() <= align_of::<c_long>()) };
        let mut addresses = KVec::new();
        for hook in &hooks {
            addresses.push(hook.code.start, GFP_KERNEL)?;
        }
        let probe = c::fprobe {
            entry_handler: Some(entered::<T>),
            exit_handler: Some(returned::<T>),
            entry_data_size: size_of::<Pending<T>>(),
            ..zeroed()
        };
        let dispatch = Arc::new(Dispatch { hooks, handler }, GFP_KERNEL)?;
        // SAFETY: The addresses are copied. Removal waits a grace period for running callbacks, and
        // later returns are ignored.
        unsafe {
            let add = |probe| to_result(c::bt_register_fprobe(probe, addresses.as_mut_ptr(), addresses.len() as c_int));
            Registration::new(probe, dispatch, add, |probe| _ = c::bt_unregister_fprobe(probe))
        }
        .map(Self)
    }

    pub(crate) fn missed(&self) -> u64 {
        // SAFETY: The probe is alive, and this is `READ_ONCE`.
        unsafe { (&raw const (*self.0.object()).nmissed).read_volatile() as u64 }
    }
}

/// What the kernel keeps for a call that has yet to return: its note, and whether it returns an `int`.
type Pending<T> = (<T as OnReturn>::Note, bool);

/// # Safety
///
/// It is the entry handler of a `FunctionHooks<T>`.
unsafe extern "C" fn entered<T: OnReturn>(
    probe: *mut c::fprobe,
    address: c_ulong,
    caller: c_ulong,
    registers: *mut c::ftrace_regs,
    pending: *mut c_void,
) -> c_int {
    const SKIP_RETURN: c_int = 1;
    // SAFETY: This is a callback of the registration in `new`.
    let Dispatch { hooks, handler } = unsafe { Registration::<_, Dispatch<T>>::handler_of(probe) };
    let located = hooks.iter().find(|hook| hook.code.contains(&address) && hook.callers.contains(&caller));
    let Some(Located { hook, .. }) = located else {
        return SKIP_RETURN;
    };
    let note = match hook.entered {
        Entered::WithName(entered) => entered(handler, hook.name),
        // SAFETY: The registers are the callback's own. The function and its caller are the hook's.
        Entered::WithArguments(entered) => unsafe {
            entered(handler, core::array::from_fn(|index| c::bt_function_argument(registers, index as c_uint)))
        },
    };
    note.map_or(SKIP_RETURN, |note| {
        // SAFETY: The kernel lends `entry_data_size` bytes, aligned as a `long` is.
        unsafe { pending.cast::<Pending<T>>().write((note, hook.returns_int)) };
        0
    })
}

/// # Safety
///
/// It is the exit handler of a `FunctionHooks<T>`.
unsafe extern "C" fn returned<T: OnReturn>(
    probe: *mut c::fprobe,
    _address: c_ulong,
    caller: c_ulong,
    registers: *mut c::ftrace_regs,
    pending: *mut c_void,
) {
    // SAFETY: This is a callback of the registration in `new`, and comes only if `entered` left a note.
    let (dispatch, (note, returns_int), result) = unsafe {
        let dispatch = Registration::<_, Dispatch<T>>::handler_of(probe);
        (dispatch, pending.cast::<Pending<T>>().read(), c::bt_function_result(registers))
    };
    dispatch.handler.returned(note, if returns_int { result as i32 } else { 0 }, caller);
}
