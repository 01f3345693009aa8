// SPDX-License-Identifier: GPL-2.0

//! Network interfaces. They are read without the network's lock, which a stuck driver may hold.

pub(crate) struct Link<'a> {
    pub(crate) index: u32,
    pub(crate) name: &'a [u8],
    pub(crate) up: bool,
    pub(crate) carrier: bool,
}

/// Visits those of the first namespace, within an RCU read-side section.
#[cfg(CONFIG_NET)]
pub(crate) fn for_each(mut visit: impl FnMut(Link<'_>)) {
    use super::{c, string};
    let _section = kernel::sync::rcu::read_lock();
    // SAFETY: Within the section the list can be walked, and nothing on it is freed. The shim fills every field.
    unsafe {
        let mut link = c::bt_first_link();
        while !link.is_null() {
            let mut facts = core::mem::MaybeUninit::uninit();
            c::bt_link(link, facts.as_mut_ptr());
            let c::bt_link { name, index, up, carrier } = facts.assume_init();
            visit(Link { index: index as u32, name: string::copy(name, &mut [0; 16]), up, carrier });
            link = c::bt_next_link(link);
        }
    }
}

#[cfg(not(CONFIG_NET))]
pub(crate) fn for_each(_: impl FnMut(Link<'_>)) {}
