// SPDX-License-Identifier: GPL-2.0

//! Hooks on the entry and return of the kernel's own functions. fprobe.rs or kretprobe_set.rs arms them.

use super::prototype::Registers;
use super::{c, lookup::Lookups};
use core::{mem::MaybeUninit, ops::Range};
use kernel::{prelude::*, sync::Arc};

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
pub(super) struct Pending {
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
        registers: *mut c::bt_hook_regs,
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
        registers: *mut c::bt_hook_regs,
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

#[derive(Default)]
pub(super) struct Handlers(KVec<KBox<dyn Dispatch>>);

impl Handlers {
    /// `None` if nobody wants to hear of the return.
    ///
    /// # Safety
    ///
    /// The arguments are those of a call that is being entered.
    #[inline(always)]
    pub(super) unsafe fn entered(
        &self,
        address: usize,
        caller: usize,
        registers: *mut c::bt_hook_regs,
    ) -> Option<Pending> {
        let (handler, (note, returns_int)) = (0..).zip(&self.0).find_map(|(index, handler)| {
            // SAFETY: By this function's contract.
            Some((index, unsafe { handler.entered(address, caller, registers) }?))
        })?;
        Some(Pending { note: note?, handler, returns_int })
    }

    /// # Safety
    ///
    /// `pending` is from its own `entered`, and the registers are those of that call's return.
    #[inline(always)]
    pub(super) unsafe fn returned(&self, pending: Pending, caller: usize, registers: *mut c::bt_hook_regs) {
        if let Some(handler) = self.0.get(pending.handler as usize) {
            // SAFETY: By this function's contract.
            unsafe {
                let result = if pending.returns_int { c::bt_function_result(registers) as i32 } else { 0 };
                handler.returned(pending.note, result, caller);
            }
        }
    }
}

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
            if !self.addresses.contains(&hook.code.start) {
                self.addresses.push(hook.code.start, GFP_KERNEL)?;
            }
            self.names.push(hook.hook.name, GFP_KERNEL)?;
        }
        Ok(self.handlers.0.push(KBox::new((handler, hooks), GFP_KERNEL)?, GFP_KERNEL)?)
    }

    /// The handlers, and where their functions start.
    pub(super) fn take(&mut self) -> Result<(Arc<Handlers>, &mut [usize])> {
        Ok((Arc::new(core::mem::take(&mut self.handlers), GFP_KERNEL)?, &mut self.addresses))
    }
}
