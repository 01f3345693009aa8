// SPDX-License-Identifier: GPL-2.0

//! Names for the addresses in records, including those of code that has been freed since.

use crate::record::text::{Escaped, Line};
use crate::sys::module::{Change, Module};
use crate::sys::symbol::{Symbol, SymbolBuffer};
use crate::sys::{here, memory::reader_flags, vector};
use kernel::prelude::*;

/// `function+0xOFFSET [module]`
pub(crate) type Name = Line<160>;

#[inline(never)]
pub(crate) fn current_name(address: u64) -> Name {
    match Symbol::at(address as usize, &mut SymbolBuffer::new()) {
        Some(Symbol { name, start, module, .. }) => {
            let mut text = Name::formatted(format_args!("{}+{:#x}", Escaped(name), address as usize - start));
            module.iter().for_each(|module| [b" [", *module, b"]"].iter().for_each(|part| text.push(part)));
            text
        }
        None => Name::default(),
    }
}

/// The same without the offset.
pub(crate) fn function_of(name: &[u8]) -> Name {
    let function = name.split(|&byte| byte == b'+').next().unwrap_or_default();
    let module = name.iter().position(|&byte| byte == b' ').and_then(|space| name.get(space..));
    Name::joined(&[function, module.unwrap_or_default()])
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Freed {
    address: u64,
    /// When its code was freed. A record from before then has this name.
    until: u64,
    name: Name,
}

/// Sorted.
#[derive(Default)]
pub(crate) struct Names(KVVec<Freed>);

impl Names {
    /// Keeps the names of those addresses that are about to be freed. `records` visits each address
    /// that a record holds, with the record's time.
    pub(crate) fn keep(
        &mut self,
        module: Module<'_>,
        change: Change,
        records: impl FnOnce(&mut dyn FnMut(u64, u64)),
    ) -> Result {
        let (mut leaving, mut oldest, mut result) = (KVVec::new(), u64::MAX, Ok(()));
        records(&mut |address, time| {
            oldest = oldest.min(time);
            if module.frees(address as usize, change) && leaving.last() != Some(&address) {
                result = result.and_then(|()| leaving.push(address, reader_flags()));
            }
        });
        result?;
        if leaving.is_empty() {
            return Ok(());
        }
        vector::sort(&mut leaving);
        let until = here::now();
        let mut kept = KVVec::new();
        for &Freed { address, until, name } in self.0.iter().filter(|freed| freed.until >= oldest) {
            kept.push(Freed { address, until, name }, reader_flags())?;
        }
        let mut previous = None;
        for &address in leaving.iter().filter(|&&address| previous.replace(address) != Some(address)) {
            kept.push(Freed { address, until, name: current_name(address) }, reader_flags())?;
        }
        vector::sort(&mut kept);
        self.0 = kept;
        Ok(())
    }

    /// What was at `address` at `time`.
    pub(crate) fn of(&self, address: u64, time: u64) -> Name {
        let next = self.0.get(self.0.partition_point(|freed| (freed.address, freed.until) < (address, time)));
        next.filter(|freed| freed.address == address).map_or_else(|| current_name(address), |freed| freed.name)
    }
}
