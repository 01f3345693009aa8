// SPDX-License-Identifier: GPL-2.0

//! Other modules: their comings and goings, and their symbols.

use super::reboot::bt_notifier_remove;
use super::registration::{Callback, Registration};
use core::{marker::PhantomData, ptr::NonNull};
use kernel::{bindings, prelude::*, sync::Arc};

extern "C" {
    fn bt_module_notifier_add(context: *const c_void, call: Callback, priority: c_int) -> *mut c_void;
    fn bt_for_each_module(context: *mut c_void, visit: Callback);
    fn bt_within_module(address: usize, module: *const c_void) -> bool;
    fn bt_within_init(address: usize, module: *const c_void) -> bool;
}

/// A module that is not freed during `'a`, and whose symbol table is not either.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Module<'a>(NonNull<bindings::module>, PhantomData<&'a bindings::module>);

impl<'a> Module<'a> {
    pub(crate) fn name(self) -> &'a [u8] {
        // SAFETY: The module is alive, and its name is a constant C string.
        unsafe { super::c_text((&raw const (*self.0.as_ptr()).name).cast()) }
    }

    /// Whether a module that is going never finished its init function.
    pub(crate) fn failed_to_start(self) -> bool {
        let module = self.0.as_ptr();
        // SAFETY: The module is alive. Its symbol table becomes the core one once init has succeeded.
        unsafe { (*module).kallsyms != &raw mut (*module).core_kallsyms }
    }

    /// The names of the symbols that it defines.
    pub(crate) fn symbols(self) -> impl Iterator<Item = &'a [u8]> {
        self.table().map(|(name, _)| name)
    }

    /// Whether the code at `address` is about to be freed: all of the module's, or its init functions.
    pub(crate) fn frees(self, address: usize, change: Change) -> bool {
        let module = self.0.as_ptr().cast();
        // SAFETY: The module is alive.
        unsafe {
            match change {
                Change::Coming => false,
                Change::Live => bt_within_init(address, module),
                Change::Going => bt_within_module(address, module),
            }
        }
    }

    /// The names and addresses of its functions, less those that are on their way out.
    pub(crate) fn functions(self) -> impl Iterator<Item = (&'a [u8], usize)> {
        // SAFETY: The module is alive, and this is `READ_ONCE`.
        let change = match unsafe { (&raw const (*self.0.as_ptr()).state).read_volatile() } {
            bindings::module_state_MODULE_STATE_COMING => Change::Coming,
            bindings::module_state_MODULE_STATE_LIVE => Change::Live,
            _ => Change::Going,
        };
        let functions = self.table().filter(|(_, symbol)| u32::from(symbol.st_info & 0xf) == bindings::STT_FUNC);
        functions
            .map(|(name, symbol)| (name, symbol.st_value as usize))
            .filter(move |&(_, address)| !self.frees(address, change))
    }

    fn table(self) -> impl Iterator<Item = (&'a [u8], &'a bindings::Elf64_Sym)> {
        // SAFETY: By the type's invariant. The tables do not change.
        let (symbols, names) = unsafe {
            let table = &*(&raw const (*self.0.as_ptr()).kallsyms).read_volatile();
            (core::slice::from_raw_parts(table.symtab, table.num_symtab as usize), table.strtab)
        };
        symbols
            .iter()
            .filter(|symbol| u32::from(symbol.st_shndx) != bindings::SHN_UNDEF)
            // SAFETY: The loader checked that each name lies in the string table.
            .map(move |symbol| (unsafe { super::c_text(names.add(symbol.st_name as usize)) }, symbol))
    }
}

/// Visits the loaded modules with a spinlock held.
pub(crate) fn for_each(mut visit: impl FnMut(Module<'_>)) {
    type Visitor<'a> = &'a mut dyn FnMut(Module<'_>);
    // Built-in code with parameters is listed too, with no module.
    extern "C" fn each(visit: &mut Visitor<'_>, module: Option<Module<'_>>) {
        module.into_iter().for_each(visit);
    }
    let mut visit: Visitor<'_> = &mut visit;
    // SAFETY: The context has the type that `each` takes, and outlives the call.
    unsafe { bt_for_each_module((&raw mut visit).cast(), each as Callback) }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Change {
    /// Its code is in place, and its init function has yet to run.
    Coming,
    Live,
    /// It is being removed, or its init function failed.
    Going,
}

pub(crate) trait ModuleWatcher: Send + Sync {
    /// Runs in the task that loads or removes the module. May sleep.
    fn changed(&self, module: Module<'_>, change: Change);
}

pub(crate) struct ModuleNotifier<T>(Registration<T>);

impl<T: ModuleWatcher> ModuleNotifier<T> {
    pub(crate) fn new(watcher: Arc<T>) -> Result<Self> {
        extern "C" fn notified<T: ModuleWatcher>(watcher: &T, state: c_ulong, module: Module<'_>) {
            match state as bindings::module_state {
                bindings::module_state_MODULE_STATE_COMING => watcher.changed(module, Change::Coming),
                bindings::module_state_MODULE_STATE_LIVE => watcher.changed(module, Change::Live),
                bindings::module_state_MODULE_STATE_GOING => watcher.changed(module, Change::Going),
                _ => {}
            }
        }
        // After the notifiers of kprobes and jump labels, which a new probe relies on.
        let priority = -1;
        // SAFETY: Removal takes the chain's lock, and so waits for running callbacks.
        unsafe {
            Registration::new(
                watcher,
                |watcher| bt_module_notifier_add(watcher.cast(), notified::<T> as Callback, priority),
                bt_notifier_remove,
            )
        }
        .map(Self)
    }

    pub(crate) fn watcher(&self) -> &Arc<T> {
        self.0.handler()
    }
}
