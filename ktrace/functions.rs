// SPDX-License-Identifier: GPL-2.0

//! A list of traceable functions, which follows modules as they come and go.

use super::pattern::{self, Pattern, Request, ITEM_MAX};
use crate::record::text::{Escaped, Line};
use crate::sources::symbols;
use crate::sys::memory::{reader_flags, Text};
use crate::sys::module::{self, Change, Module};
use crate::sys::{cpu, errno, ftrace::TraceableCheck, string::glob_matches, symbol, vector};
use core::fmt::Write;
use kernel::prelude::*;

/// Why a request is refused: the errno, the item at fault, and the rest of a sentence about it.
pub(crate) struct Refusal<'a>(pub(crate) Error, pub(crate) &'a [u8], pub(crate) &'static str);

impl From<Error> for Refusal<'_> {
    fn from(error: Error) -> Self {
        match error {
            _ if error == ENOMEM => Self(error, b"", "there is not enough memory"),
            _ if error == errno::unsupported() => {
                Self(error, b"", "this kernel was built without CONFIG_DYNAMIC_FTRACE")
            }
            _ => Self(error, b"", "the kernel refused"),
        }
    }
}

/// The functions' start addresses.
pub(crate) type Addresses = KVVec<usize>;

#[derive(Default)]
pub(crate) struct FunctionList {
    /// Sorted.
    addresses: Addresses,
    /// Patterns from a parameter. They apply to each module that loads.
    standing: KVec<Line<{ ITEM_MAX + 1 }>>,
    /// Whether anything has been asked for. A list that its modules have left is empty, not "everything".
    pub(crate) chosen: bool,
}

impl FunctionList {
    pub(crate) fn addresses(&self) -> &[usize] {
        &self.addresses
    }

    /// A copy with `requests` carried out. At boot, a pattern that matches nothing waits for its module.
    pub(crate) fn changed<'a>(&self, requests: &'a [u8], at_boot: bool) -> Result<Self, Refusal<'a>> {
        let mut list = Self { chosen: self.chosen, ..Self::default() };
        list.addresses.extend_from_slice(&self.addresses, reader_flags()).map_err(Error::from)?;
        list.standing.extend_from_slice(&self.standing, GFP_KERNEL).map_err(Error::from)?;
        let mut found = find(requests)?.into_iter();
        for (item, request) in pattern::parse(requests) {
            let matches = found.next().unwrap_or_default();
            match request {
                None => return Err(Refusal(EINVAL, item, "is not a function's name, glob or address")),
                Some(Request::Clear) => list = Self::default(),
                Some(Request::Add(_)) if matches.is_empty() && !at_boot => {
                    return Err(Refusal(ENOENT, item, "matches no function that can be traced"));
                }
                Some(Request::Add(_)) => {
                    list.add(&matches)?;
                    list.chosen = true;
                }
                Some(Request::Remove(_)) => list.remove_if(|address| matches.binary_search(&address).is_ok()),
            }
            // A removal must also hold against the patterns that stand before it.
            if at_boot || (matches!(request, Some(Request::Remove(_))) && !list.standing.is_empty()) {
                list.standing.push(Line::joined(&[item]), GFP_KERNEL).map_err(Error::from)?;
            }
        }
        Ok(list)
    }

    pub(crate) fn add(&mut self, addresses: &[usize]) -> Result {
        self.addresses.extend_from_slice(addresses, reader_flags())?;
        vector::sort(&mut self.addresses);
        let mut previous = None;
        self.remove_if(|address| previous.replace(address) == Some(address));
        Ok(())
    }

    fn remove_if(&mut self, unwanted: impl FnMut(usize) -> bool) {
        remove_if(&mut self.addresses, unwanted);
    }

    /// Returns whether the list changed.
    pub(crate) fn follow(&mut self, module: Module<'_>, change: Change) -> Result<bool> {
        let before = self.addresses.len();
        if change != Change::Coming {
            self.remove_if(|address| module.frees(address, change));
            return Ok(self.addresses.len() != before);
        }
        let mut wanted = Addresses::new();
        for (name, address) in module.functions().filter(|_| !self.standing.is_empty()) {
            let mut last = None;
            for item in &self.standing {
                let request = pattern::parse(item).next().and_then(|item| item.1);
                last = request
                    .filter(|request| matches(request, Some(module.name()), name, address..address + 1))
                    .or(last);
            }
            if matches!(last, Some(Request::Add(_))) {
                wanted.push(address, reader_flags())?;
            }
        }
        if !wanted.is_empty() {
            keep_traceable(&mut wanted)?;
            self.add(&wanted)?;
        }
        Ok(self.addresses.len() != before)
    }

    pub(crate) fn text(&self) -> Result<Text> {
        Text::written_by(|out| {
            self.addresses.iter().try_for_each(|&address| {
                cpu::yield_now();
                writeln!(out, "{}", Escaped(&symbols::name_of(address)))
            })?;
            self.standing.iter().try_for_each(|item| writeln!(out, "# for modules that load: {}", Escaped(item)))
        })
    }
}

fn remove_if(addresses: &mut Addresses, mut unwanted: impl FnMut(usize) -> bool) {
    let cells = core::cell::Cell::from_mut(&mut **addresses).as_slice_of_cells();
    let kept = cells.iter().map(|cell| cell.get()).filter(|&address| !unwanted(address));
    let count = kept.zip(cells).map(|(address, cell)| cell.set(address)).count();
    addresses.truncate(count);
}

fn matches(request: &Request<'_>, owner: Option<&[u8]>, name: &[u8], code: core::ops::Range<usize>) -> bool {
    match *request {
        Request::Clear => false,
        Request::Add(Pattern::Address(address)) | Request::Remove(Pattern::Address(address)) => code.contains(&address),
        Request::Add(Pattern::Name { module, function }) | Request::Remove(Pattern::Name { module, function }) => {
            let in_module = |module: &[u8]| {
                // The kernel knows `snd-hda` as `snd_hda`.
                let mut glob = Line::<ITEM_MAX>::default();
                module
                    .iter()
                    .for_each(|&byte| glob.push(&[if byte == b'-' && !module.contains(&b'[') { b'_' } else { byte }]));
                owner.is_some_and(|owner| glob_matches(&glob, owner))
            };
            module.is_none_or(in_module) && !name.starts_with(b"__pfx_") && glob_matches(function, name)
        }
    }
}

fn keep_traceable(addresses: &mut Addresses) -> Result {
    let (check, mut result) = (TraceableCheck::new()?, Ok(()));
    remove_if(addresses, |address| {
        cpu::yield_now();
        !check.can_trace(address).inspect_err(|&error| result = Err(error)).unwrap_or(false)
    });
    result
}

/// For each item of `requests`, the functions that it matches, sorted. The kernel's text is walked once for all.
pub(crate) fn find(requests: &[u8]) -> Result<KVec<Addresses>> {
    let (mut parsed, mut found) = (KVec::new(), KVec::new());
    for (_, request) in pattern::parse(requests) {
        parsed.push(request.unwrap_or(Request::Clear), GFP_KERNEL)?;
        found.push(Addresses::new(), GFP_KERNEL)?;
    }
    let needs_kernel = |request: &Request<'_>| matches!(request, Request::Add(pattern) | Request::Remove(pattern) if matches!(pattern, Pattern::Name { module: None, .. }));
    if parsed.iter().any(needs_kernel) {
        symbol::for_each_in_kernel(|symbol| {
            let matching = parsed
                .iter()
                .zip(&mut found)
                .filter(|(request, _)| needs_kernel(request) && matches(request, None, symbol.name, 0..0));
            matching.into_iter().try_for_each(|(_, found)| Ok(found.push(symbol.start, reader_flags())?))
        })?;
    }

    for (request, found) in parsed.iter().zip(&mut found) {
        if let Request::Add(Pattern::Address(address)) | Request::Remove(Pattern::Address(address)) = *request {
            if let Some(code) = symbol::extent(address) {
                found.push(code.start, GFP_KERNEL)?;
            }
        } else {
            // Modules are listed under a spinlock, so the room is made between two passes.
            let mut count = 0;
            for_each_match(request, |_| count += 1);
            found.reserve(count, reader_flags())?;
            for_each_match(request, |address| _ = found.push_within_capacity(address));
        }
        if matches!(request, Request::Add(_)) {
            keep_traceable(found)?;
        }
        vector::sort(found);
    }
    Ok(found)
}

fn for_each_match(request: &Request<'_>, mut visit: impl FnMut(usize)) {
    module::for_each(|module| {
        let functions = module.functions().filter(|&(name, _)| matches(request, Some(module.name()), name, 0..0));
        functions.for_each(|(_, address)| visit(address));
    });
}
