// SPDX-License-Identifier: GPL-2.0

//! A kprobe on a function's entry and return.

use super::{c, rcu::Section, registration::Registration};
use kernel::{error::to_result, prelude::*, sync::Arc};
use pin_init::zeroed;

/// Both callbacks run in whatever context the function does, with preemption off.
pub(crate) trait ProbeHandler: Send + Sync + 'static {
    /// `name` or `module:name`.
    fn symbol(&self) -> &CStr;
    /// Returns a note for `returned`.
    fn entered(&self, section: Section<'_>) -> u64;
    fn returned(&self, section: Section<'_>, note: u64, value: u64);
}

pub(crate) struct Kretprobe<T: 'static>(Registration<c::kretprobe, T>);

impl<T: ProbeHandler> Kretprobe<T> {
    /// Registers a probe that is off, with room for `instances` calls in progress.
    pub(crate) fn new(handler: Arc<T>, instances: c_int) -> Result<Self> {
        let symbol_name = handler.symbol().as_char_ptr();
        let probe = c::kretprobe {
            kp: c::kprobe { symbol_name, flags: c::KPROBE_FLAG_DISABLED, ..zeroed() },
            entry_handler: Some(entered::<T>),
            handler: Some(returned::<T>),
            maxactive: instances,
            data_size: size_of::<u64>(),
            ..zeroed()
        };
        // SAFETY: The symbol is borrowed from the handler, which nobody can change or drop meanwhile. Removal
        // detaches the calls that have not returned, and waits a grace period for running callbacks.
        unsafe {
            let add = |probe| to_result(c::register_kretprobe(probe));
            Registration::new(probe, handler, add, |probe| c::unregister_kretprobe(probe))
        }
        .map(Self)
    }

    fn kprobe(&self) -> *mut c::kprobe {
        // SAFETY: The probe is alive.
        unsafe { &raw mut (*self.0.object()).kp }
    }

    pub(crate) fn enable(&self) -> Result {
        // SAFETY: The probe is registered.
        to_result(unsafe { c::enable_kprobe(self.kprobe()) })
    }

    pub(crate) fn address(&self) -> usize {
        // SAFETY: The address does not change while the probe is registered.
        unsafe { (*self.kprobe()).addr as usize }
    }

    /// Whether the function has been freed, as init functions are.
    pub(crate) fn is_gone(&self) -> bool {
        // SAFETY: The probe is alive, and this is `READ_ONCE`.
        unsafe { (&raw const (*self.kprobe()).flags).read_volatile() & c::KPROBE_FLAG_GONE != 0 }
    }

    pub(crate) fn missed(&self) -> u64 {
        // SAFETY: The probe is alive.
        unsafe { missed(self.0.object()) }
    }
}

/// Calls that went unseen, for lack of an instance or because another probe was running.
///
/// # Safety
///
/// The probe is alive.
pub(super) unsafe fn missed(probe: *const c::kretprobe) -> u64 {
    // SAFETY: By this function's contract, and these are `READ_ONCE`.
    let (no_instance, nested) =
        unsafe { ((&raw const (*probe).nmissed).read_volatile(), (&raw const (*probe).kp.nmissed).read_volatile()) };
    u64::from(no_instance as u32).saturating_add(nested as u64)
}

/// The handler and the note of a call, unless its probe is being removed.
///
/// # Safety
///
/// `instance` is that of a running callback of a `Registration<c::kretprobe, T>`, which does not end during `'a`.
#[inline(always)]
pub(super) unsafe fn parts<'a, T: Send + Sync + 'static, Note>(
    instance: *mut c::kretprobe_instance,
) -> Option<(&'a T, *mut Note)> {
    // SAFETY: By this function's contract.
    unsafe {
        let probe = c::bt_get_kretprobe(instance);
        (!probe.is_null()).then(|| (Registration::<_, T>::handler_of(probe), (&raw mut (*instance).data).cast()))
    }
}

/// # Safety
///
/// It is the entry handler of a `Kretprobe<T>`.
unsafe extern "C" fn entered<T: ProbeHandler>(instance: *mut c::kretprobe_instance, _: *mut c::pt_regs) -> c_int {
    // SAFETY: This is such a callback, so preemption is off, and the instance has room for the note.
    unsafe {
        parts::<T, u64>(instance).inspect(|(handler, note)| note.write_unaligned(handler.entered(Section::assume())))
    };
    0
}

/// # Safety
///
/// It is the return handler of a `Kretprobe<T>`.
unsafe extern "C" fn returned<T: ProbeHandler>(instance: *mut c::kretprobe_instance, regs: *mut c::pt_regs) -> c_int {
    // SAFETY: This is such a callback, so preemption is off. A probe that is there now was there
    // when `entered` wrote the note.
    unsafe {
        if let Some((handler, note)) = parts::<T, u64>(instance) {
            handler.returned(Section::assume(), note.read_unaligned(), c::bt_regs_return_value(regs) as u64);
        }
    }
    0
}
