// SPDX-License-Identifier: GPL-2.0

//! Hooks on the entry and return of the kernel's own functions.
//!
//! Registering an fprobe costs the same for any number of functions, so several handlers share one.

use super::prototype::Registers;
use super::{c, lookup::Lookups, registration::Registration};
use core::{mem::MaybeUninit, ops::Range};
use kernel::{error::to_result, prelude::*, sync::Arc};
use pin_init::zeroed;

/// The calls that may be in progress, on a kernel that keeps them in a pool. Its default is too few for those that sleep.
const CALLS_MAX: c_int = 512;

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

/// Room for any handler's note.
type AnyNote = MaybeUninit<[u64; 2]>;

/// What the kernel keeps for a call that has yet to return.
#[derive(Clone, Copy)]
struct Pending {
    note: AnyNote,
    handler: u32,
    returns_int: bool,
}

/// A handler with its hooks, whatever its type.
trait Dispatch: Send + Sync {
    /// `None` if no hook is for this call. Otherwise the note, if there is one, and whether the function returns an `int`.
    ///
    /// # Safety
    ///
    /// The arguments are those of a call that is being entered.
    unsafe fn entered(
        &self,
        address: usize,
        caller: usize,
        registers: *mut c::bt_fprobe_regs,
    ) -> Option<(Option<AnyNote>, bool)>;

    /// # Safety
    ///
    /// The note is from its own `entered`.
    unsafe fn returned(&self, note: AnyNote, result: i32, caller: usize);
}

impl<T: OnReturn> Dispatch for (T, KVec<Located<T>>) {
    unsafe fn entered(
        &self,
        address: usize,
        caller: usize,
        registers: *mut c::bt_fprobe_regs,
    ) -> Option<(Option<AnyNote>, bool)> {
        const { assert!(size_of::<T::Note>() <= size_of::<AnyNote>() && align_of::<T::Note>() <= align_of::<AnyNote>()) };
        let (handler, hooks) = self;
        let Located { hook, .. } =
            hooks.iter().find(|hook| hook.code.contains(&address) && hook.callers.contains(&caller))?;
        let note = match hook.entered {
            Entered::WithName(entered) => entered(handler, hook.name),
            // SAFETY: The registers are the call's own. The function and its caller are the hook's.
            Entered::WithArguments(entered) => unsafe {
                entered(handler, core::array::from_fn(|index| c::bt_function_argument(registers, index as c_uint)))
            },
        };
        let erased = note.map(|note| {
            let mut erased = AnyNote::uninit();
            // SAFETY: It fits, as asserted above.
            unsafe { erased.as_mut_ptr().cast::<T::Note>().write(note) };
            erased
        });
        Some((erased, hook.returns_int))
    }

    unsafe fn returned(&self, note: AnyNote, result: i32, caller: usize) {
        // SAFETY: By this function's contract, it starts with a `T::Note`.
        self.0.returned(unsafe { note.as_ptr().cast::<T::Note>().read() }, result, caller);
    }
}

type Handlers = KVec<KBox<dyn Dispatch>>;

/// Hooks that are to be armed together. Of two on one function, only the first is called.
#[derive(Default)]
pub(crate) struct Batch {
    handlers: Handlers,
    addresses: KVec<usize>,
    pub(crate) names: KVec<&'static CStr>,
}

impl Batch {
    pub(crate) fn add<T: OnReturn>(&mut self, handler: T, hooks: KVec<Located<T>>) -> Result {
        for hook in &hooks {
            self.addresses.push(hook.code.start, GFP_KERNEL)?;
            self.names.push(hook.hook.name, GFP_KERNEL)?;
        }
        Ok(self.handlers.push(KBox::new((handler, hooks), GFP_KERNEL)?, GFP_KERNEL)?)
    }

    /// Fails with `EOPNOTSUPP` without `CONFIG_FPROBE`.
    pub(crate) fn arm(&mut self) -> Result<FunctionHooks> {
        const { assert!(align_of::<Pending>() <= align_of::<c_long>()) };
        let probe = c::fprobe {
            entry_handler: Some(entered),
            exit_handler: Some(returned),
            entry_data_size: size_of::<Pending>(),
            ..zeroed()
        };
        let (handlers, addresses) = (Arc::new(core::mem::take(&mut self.handlers), GFP_KERNEL)?, &mut self.addresses);
        // SAFETY: The addresses are copied. Removal waits a grace period for running callbacks, and
        // later returns are ignored.
        unsafe {
            let add = |probe| {
                to_result(c::bt_register_fprobe(probe, addresses.as_mut_ptr(), addresses.len() as c_int, CALLS_MAX))
            };
            Registration::new(probe, handlers, add, |probe| _ = c::bt_unregister_fprobe(probe))
        }
        .map(FunctionHooks)
    }
}

/// Armed hooks. A call that is in progress when they are dropped never reports its return.
pub(crate) struct FunctionHooks(Registration<c::fprobe, Handlers>);

impl FunctionHooks {
    pub(crate) fn missed(&self) -> u64 {
        // SAFETY: The probe is alive, and this is `READ_ONCE`.
        unsafe { (&raw const (*self.0.object()).nmissed).read_volatile() as u64 }
    }
}

/// # Safety
///
/// It is the entry handler of a `FunctionHooks`.
unsafe extern "C" fn entered(
    probe: *mut c::fprobe,
    address: c_ulong,
    caller: c_ulong,
    registers: *mut c::bt_fprobe_regs,
    pending: *mut c_void,
) -> c_int {
    const SKIP_RETURN: c_int = 1;
    // SAFETY: This is a callback of the registration in `arm`, at the entry of a call.
    let entered = unsafe {
        let mut handlers = (0..).zip(Registration::<_, Handlers>::handler_of(probe));
        handlers.find_map(|(index, handler)| Some((index, handler.entered(address, caller, registers)?)))
    };
    let Some((handler, (Some(note), returns_int))) = entered else {
        return SKIP_RETURN;
    };
    // SAFETY: The kernel lends `entry_data_size` bytes, aligned as a `long` is.
    unsafe { pending.cast::<Pending>().write(Pending { note, handler, returns_int }) };
    0
}

/// # Safety
///
/// It is the exit handler of a `FunctionHooks`.
unsafe extern "C" fn returned(
    probe: *mut c::fprobe,
    _address: c_ulong,
    caller: c_ulong,
    registers: *mut c::bt_fprobe_regs,
    pending: *mut c_void,
) {
    // SAFETY: This is a callback of the registration in `arm`, and comes only if `entered` left that handler's note.
    unsafe {
        let Pending { note, handler, returns_int } = pending.cast::<Pending>().read();
        let result = if returns_int { c::bt_function_result(registers) as i32 } else { 0 };
        if let Some(handler) = Registration::<_, Handlers>::handler_of(probe).get(handler as usize) {
            handler.returned(note, result, caller);
        }
    }
}
