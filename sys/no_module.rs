// SPDX-License-Identifier: GPL-2.0

//! Stands in for module.rs in a kernel that cannot load modules.

use core::{convert::Infallible, iter::Empty, marker::PhantomData};
use kernel::{prelude::*, sync::Arc};

pub(crate) use super::module_change::{Change, OWN_NAME};

#[derive(Clone, Copy)]
pub(crate) struct Module<'a>(Infallible, PhantomData<&'a ()>);

impl<'a> Module<'a> {
    pub(crate) fn name(self) -> &'a [u8] {
        match self.0 {}
    }

    pub(crate) fn failed_to_start(self) -> bool {
        match self.0 {}
    }

    pub(crate) fn symbols(self) -> Empty<&'a [u8]> {
        match self.0 {}
    }

    pub(crate) fn frees(self, _: usize, _: Change) -> bool {
        match self.0 {}
    }

    pub(crate) fn functions(self) -> Empty<(&'a [u8], usize)> {
        match self.0 {}
    }
}

pub(crate) fn for_each(_: impl FnMut(Module<'_>)) {}

#[allow(dead_code)]
pub(crate) trait ModuleWatcher: Send + Sync + 'static {
    fn changed(&self, module: Module<'_>, change: Change);
}

pub(crate) struct ModuleNotifier<T>(PhantomData<T>);

impl<T: ModuleWatcher> ModuleNotifier<T> {
    pub(crate) fn new(_: Arc<T>) -> Result<Self> {
        Ok(Self(PhantomData))
    }
}
