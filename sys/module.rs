// SPDX-License-Identifier: GPL-2.0

//! Other modules: their comings and goings, and their symbols.

use super::notifier::{self, Chain, Notifier};
use super::{c, string};
use core::{marker::PhantomData, ptr::NonNull};
use kernel::{bindings, container_of, prelude::*, sync::rcu, sync::Arc};

pub(crate) use super::module_change::{Change, OWN_NAME};

/// # Invariants
///
/// The module is not freed during `'a`, and neither is a symbol table that it has then.
#[derive(Clone, Copy)]
pub(crate) struct Module<'a>(NonNull<c::module>, PhantomData<&'a c::module>);

impl<'a> Module<'a> {
    pub(crate) fn name(self) -> &'a [u8] {
        // SAFETY: The module is alive, and its name is a constant C string.
        unsafe { string::borrow((&raw const (*self.0.as_ptr()).name).cast()) }
    }

    /// Whether a module that is going never finished its init function.
    pub(crate) fn failed_to_start(self) -> bool {
        let module = self.0.as_ptr();
        // SAFETY: The module is alive. Its symbol table becomes the core one once init has succeeded.
        unsafe { (&raw const (*module).kallsyms).read_volatile() != &raw mut (*module).core_kallsyms }
    }

    /// The names of the symbols that it defines.
    pub(crate) fn symbols(self) -> impl Iterator<Item = &'a [u8]> {
        self.table().map(|(name, _)| name)
    }

    /// Whether the code at `address` is about to be freed: all of the module's, or its init functions.
    pub(crate) fn frees(self, address: usize, change: Change) -> bool {
        let module = self.0.as_ptr();
        // SAFETY: The module is alive.
        unsafe {
            match change {
                Change::Coming => false,
                Change::Live => c::bt_within_init(address, module),
                Change::Going => c::bt_within_module(address, module),
            }
        }
    }

    /// The names and addresses of its functions, less those that are on their way out.
    pub(crate) fn functions(self) -> impl Iterator<Item = (&'a [u8], usize)> {
        // SAFETY: The module is alive, and this is `READ_ONCE`.
        let change = match unsafe { (&raw const (*self.0.as_ptr()).state).read_volatile() } {
            c::MODULE_STATE_COMING => Change::Coming,
            c::MODULE_STATE_LIVE => Change::Live,
            _ => Change::Going,
        };
        let functions = self.table().filter(|(_, symbol)| u32::from(symbol.st_info & 0xf) == bindings::STT_FUNC);
        functions
            .map(|(name, symbol)| (name, symbol.st_value as usize))
            .filter(move |&(_, address)| !self.frees(address, change))
    }

    fn table(self) -> impl Iterator<Item = (&'a [u8], &'a c::Elf64_Sym)> {
        // SAFETY: By the type's invariant. The tables do not change.
        let (symbols, names) = unsafe {
            let table = &*(&raw const (*self.0.as_ptr()).kallsyms).read_volatile();
            (core::slice::from_raw_parts(table.symtab, table.num_symtab as usize), table.strtab)
        };
        symbols
            .iter()
            .filter(|symbol| u32::from(symbol.st_shndx) != bindings::SHN_UNDEF)
            // SAFETY: The loader checked that each name lies in the string table.
            .map(move |symbol| (unsafe { string::borrow(names.add(symbol.st_name as usize)) }, symbol))
    }
}

/// Visits the loaded modules with a spinlock held.
pub(crate) fn for_each(mut visit: impl FnMut(Module<'_>)) {
    // The section keeps the symbol table of a module that is just going live.
    let _section = rcu::read_lock();
    // SAFETY: The list of modules is private, but /sys/module has the same ones. Its set is static, each
    // member is a `module_kobject`, and a module leaves it, under this lock, before it is freed.
    unsafe {
        // It is made after a boottrace that is built in has started.
        let Some(set) = NonNull::new(c::bt_modules()).map(NonNull::as_ptr) else {
            return;
        };
        let (lock, head) = (&raw mut (*set).list_lock, &raw mut (*set).list);
        c::bt_spin_lock(lock);
        let mut link = (*head).next;
        while link != head {
            // Built-in code with parameters is listed too, with no module.
            if let Some(module) = NonNull::new((*container_of!(link, c::module_kobject, kobj.entry)).mod_) {
                visit(Module(module, PhantomData));
            }
            link = (*link).next;
        }
        c::bt_spin_unlock(lock);
    }
}

pub(crate) trait ModuleWatcher: Send + Sync + 'static {
    /// Runs in the task that loads or removes the module. May sleep.
    fn changed(&self, module: Module<'_>, change: Change);
}

pub(crate) struct ModuleNotifier<T: 'static> {
    _notifier: Notifier<T>,
}

impl<T: ModuleWatcher> ModuleNotifier<T> {
    pub(crate) fn new(watcher: Arc<T>) -> Result<Self> {
        Ok(Self { _notifier: notifier::register::<Modules, T>(watcher)? })
    }
}

struct Modules;

impl<T: ModuleWatcher> Chain<T> for Modules {
    // After the notifiers of kprobes and jump labels, which a new probe relies on.
    const PRIORITY: c_int = -1;
    const ADD: unsafe extern "C" fn(*mut c::notifier_block) -> c_int = c::register_module_notifier;
    const REMOVE: unsafe extern "C" fn(*mut c::notifier_block) -> c_int = c::unregister_module_notifier;

    unsafe fn notify(watcher: &T, state: c_ulong, module: *mut c_void) {
        let change = match state as c::module_state {
            c::MODULE_STATE_COMING => Change::Coming,
            c::MODULE_STATE_LIVE => Change::Live,
            c::MODULE_STATE_GOING => Change::Going,
            _ => return,
        };
        // INVARIANT: This chain passes a module, and only the task that is in this call can free it or its symbols.
        NonNull::new(module.cast()).inspect(|&module| watcher.changed(Module(module, PhantomData), change));
    }
}
