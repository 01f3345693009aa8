// SPDX-License-Identifier: GPL-2.0

//! A place in one of the kernel's blocking notifier chains.

use super::{c, registration::Registration};
use kernel::{error::to_result, prelude::*, sync::Arc};
use pin_init::zeroed;

/// What a chain's calls mean to a handler `T`.
pub(super) trait Chain<T> {
    const PRIORITY: c_int;
    const ADD: unsafe extern "C" fn(*mut c::notifier_block) -> c_int;
    const REMOVE: unsafe extern "C" fn(*mut c::notifier_block) -> c_int;

    /// # Safety
    ///
    /// `action` and `data` are those of a call of this chain that is in progress.
    unsafe fn notify(handler: &T, action: c_ulong, data: *mut c_void);
}

pub(super) type Notifier<T> = Registration<c::notifier_block, T>;

pub(super) fn register<C: Chain<T>, T: Send + Sync + 'static>(handler: Arc<T>) -> Result<Notifier<T>> {
    /// # Safety
    ///
    /// Only the chain calls it, through the block below.
    unsafe extern "C" fn call<C: Chain<T>, T: Send + Sync + 'static>(
        block: *mut c::notifier_block,
        action: c_ulong,
        data: *mut c_void,
    ) -> c_int {
        // SAFETY: The block is the one below, which is in `C`'s chain.
        unsafe { C::notify(Notifier::<T>::handler_of(block), action, data) };
        c::NOTIFY_DONE as c_int
    }
    let block = c::notifier_block { notifier_call: Some(call::<C, T>), priority: C::PRIORITY, ..zeroed() };
    // SAFETY: Removal takes the chain's lock, which callbacks run under.
    unsafe { Registration::new(block, handler, |block| to_result(C::ADD(block)), |block| _ = C::REMOVE(block)) }
}
