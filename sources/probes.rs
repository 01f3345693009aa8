// SPDX-License-Identifier: GPL-2.0

//! Kprobes on the functions that the user chose.

use super::probe_list::{self, FunctionName, Request, NAME_MAX};
use super::symbols::DuplicateNames;
use crate::record::event::{Author, Label, Labelled};
use crate::record::kind::{self, Fields};
use crate::record::text::{prefix, Escaped, Line};
use crate::store::recorder::Recorder;
use crate::sys::here::{self, Here};
use crate::sys::kretprobe::{Kretprobe, ProbeHandler};
use crate::sys::lock::{boxed_mutex, BoxedMutex};
use crate::sys::module::{self, Change, Module, ModuleWatcher};
use crate::sys::symbol::{Symbol, SymbolBuffer};
use crate::sys::{
    errno, memory::Text, origin::Origin, params, print, rcu::Section, system, task::Comm, vector::retain,
};
use core::fmt::{self, Display, Write};
use kernel::{prelude::*, sync::Arc};

const PROBES_MAX: usize = 64;
/// Calls in progress for each probe. A function that sleeps can have many.
const INSTANCES: c_int = 256;

/// Why a function cannot be probed: the errno, and the rest of a sentence about it.
#[derive(Clone, Copy)]
struct Refusal(Error, &'static str);

const MALFORMED: Refusal = Refusal(EINVAL, "is not a function's name, or module:name, of at most 80 bytes");
const UNKNOWN: Refusal = Refusal(ENOENT, "is not a function that the kernel knows");

fn ambiguous() -> Refusal {
    Refusal(errno::ambiguous(), "is ambiguous: several functions have that name")
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            _ if error == ENOENT => UNKNOWN,
            _ if error == ENOMEM => Self(error, "cannot be probed: out of memory"),
            _ => Self(error, "cannot be probed: the kernel does not allow a kprobe there"),
        }
    }
}

/// A request that was refused, with the item at fault.
pub(crate) struct Refused<'a>(&'a [u8], Refusal);

impl Refused<'_> {
    pub(crate) fn error(&self) -> Error {
        self.1 .0
    }
}

impl Display for Refused<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(item, Refusal(_, cause)) = self;
        write!(out, "{} {cause}", Escaped(prefix(item, NAME_MAX)))
    }
}

/// Records the calls of one function.
struct Function {
    recorder: Arc<Recorder>,
    symbol: Line<160>,
    /// What the user called it.
    label: Label,
}

impl Function {
    /// `row` leaves its strings empty.
    #[inline(always)]
    fn record(&self, section: Section<'_>, here: Here<'_>, row: impl Fields<'static>) {
        self.recorder.record_labelled(section, Labelled { author: here, row, label: &self.label });
    }
}

impl Author for Here<'_> {
    #[inline(always)]
    fn origin(&self) -> Origin {
        self.origin
    }

    #[inline(always)]
    fn usage(&self) -> [u64; 4] {
        Here::usage(self)
    }

    #[inline(always)]
    fn comm(&self) -> Comm {
        Here::comm(self)
    }
}

impl ProbeHandler for Function {
    fn symbol(&self) -> &CStr {
        self.symbol.c_str()
    }

    #[inline(always)]
    fn entered(&self, section: Section<'_>) -> u64 {
        here::with(
            #[inline(always)]
            |here| {
                self.record(section, here, kind::Call { process: b"", function: b"" });
                here.origin.time
            },
        )
    }

    #[inline(always)]
    fn returned(&self, section: Section<'_>, start: u64, value: u64) {
        here::with(
            #[inline(always)]
            |here| {
                let ns = here.origin.time.saturating_sub(start);
                self.record(section, here, kind::Return { process: b"", function: b"", ns, value: value as i64 });
            },
        );
    }
}

enum State {
    Armed(Kretprobe<Function>),
    /// Its module is not loaded.
    Waiting,
    /// Its module came, and the function could not be probed.
    Failed,
}

struct Probe {
    function: Arc<Function>,
    state: State,
    /// Misses from before its module was last unloaded.
    missed_before: u64,
}

impl Probe {
    /// The module, if any, and the function.
    fn name(&self) -> (Option<&[u8]>, &[u8]) {
        split_name(&self.function.symbol)
    }

    fn is(&self, name: &[u8]) -> bool {
        let (module, function) = split_name(name);
        self.name().1 == function && (module.is_none() || module == self.name().0)
    }

    fn missed(&self) -> u64 {
        match &self.state {
            State::Armed(kretprobe) => self.missed_before.saturating_add(kretprobe.missed()),
            _ => self.missed_before,
        }
    }

    /// Registers the probe, still off, in a module that has `definitions` symbols of its name.
    fn register_in_module(&mut self, definitions: usize) -> Result<(), Refusal> {
        self.state = match definitions {
            0 => return Err(UNKNOWN),
            1 => State::Armed(Kretprobe::new(self.function.clone(), INSTANCES)?),
            _ => return Err(ambiguous()),
        };
        Ok(())
    }

    fn enable(&self) -> Result<(), Refusal> {
        match &self.state {
            State::Armed(kretprobe) => Ok(kretprobe.enable()?),
            _ => Ok(()),
        }
    }
}

fn split_name(name: &[u8]) -> (Option<&[u8]>, &[u8]) {
    let mut parts = name.rsplitn(2, |&byte| byte == b':');
    let function = parts.next().unwrap_or_default();
    (parts.next(), function)
}

fn definitions(module: Module<'_>, function: &[u8]) -> usize {
    module.symbols().filter(|&symbol| symbol == function).count()
}

#[derive(Default)]
struct List {
    probes: KVec<Probe>,
    duplicates: Option<DuplicateNames>,
    missed_by_removed: u64,
}

pub(crate) struct Probes {
    list: BoxedMutex<List>,
    recorder: Arc<Recorder>,
}

impl Probes {
    pub(super) fn new(recorder: Arc<Recorder>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { list: boxed_mutex!(List::default())?, recorder }, GFP_KERNEL)?)
    }

    /// A bad name here is only reported: a typo must not cost the trace of a boot.
    pub(super) fn add_from_parameter(&self) {
        for (item, _) in probe_list::parse(params::probes()) {
            if let Err(refused) = self.change(item) {
                print::warning(format_args!("probes: {refused}"));
            }
        }
    }

    /// Carries out all of `requests`, or none.
    pub(crate) fn change<'a>(&self, requests: &'a [u8]) -> Result<(), Refused<'a>> {
        let mut list = self.list.lock();
        let before = list.probes.len();
        let added = probe_list::parse(requests)
            .try_for_each(|(item, request)| self.prepare(&mut list, request).map_err(|refusal| Refused(item, refusal)))
            .and_then(|()| {
                list.probes
                    .iter()
                    .skip(before)
                    .try_for_each(Probe::enable)
                    .map_err(|refusal| Refused(requests, refusal))
            });
        if added.is_err() {
            list.probes.truncate(before);
            return added;
        }

        let List { probes, missed_by_removed, .. } = &mut *list;
        retain(probes, |probe| {
            // The last request that names a probe decides.
            let mut stays = true;
            for (_, request) in probe_list::parse(requests) {
                match request {
                    Some(Request::Add(name)) if probe.is(&label(name)) => stays = true,
                    Some(Request::Remove(name)) if probe.is(&label(name)) => stays = false,
                    _ => {}
                }
            }
            if !stays {
                *missed_by_removed = missed_by_removed.saturating_add(probe.missed());
            }
            stays
        });
        Ok(())
    }

    /// Checks one request, and lists a new probe that is still off.
    fn prepare(&self, list: &mut List, request: Option<Request<'_>>) -> Result<(), Refusal> {
        let listed = |name| list.probes.iter().any(|probe| probe.is(&label(name)));
        let name = match request.ok_or(MALFORMED)? {
            Request::Add(name) | Request::Remove(name) if listed(name) => return Ok(()),
            Request::Remove(_) => return Err(Refusal(ENOENT, "is not in the list")),
            Request::Add(name) => label(name),
        };
        if system::locked_down() {
            return Err(Refusal(EPERM, "cannot be probed: the kernel is locked down"));
        }
        if list.probes.len() >= PROBES_MAX {
            return Err(Refusal(ENOSPC, "cannot be probed: the list is full, at 64 probes"));
        }
        let probe = match split_name(&name) {
            (Some(module), function) => self.in_module(module, function, &name)?,
            (None, function) => self.anywhere(list, function)?,
        };
        Ok(list.probes.push(probe, GFP_KERNEL).map_err(Error::from)?)
    }

    fn new_probe(&self, symbol: fmt::Arguments<'_>, label: &[u8]) -> Result<Probe> {
        self.recorder.make_room_for_calls()?;
        let function =
            Function { recorder: self.recorder.clone(), symbol: Line::formatted(symbol), label: Label::new(label) };
        Ok(Probe { function: Arc::new(function, GFP_KERNEL)?, state: State::Waiting, missed_before: 0 })
    }

    fn in_module(&self, name: &[u8], function: &[u8], label: &[u8]) -> Result<Probe, Refusal> {
        if name == module::OWN_NAME {
            return Err(Refusal(EINVAL, "cannot be probed: it is part of the tracer"));
        }
        let mut probe = self.new_probe(format_args!("{}:{}", Escaped(name), Escaped(function)), label)?;
        let mut found = None;
        module::for_each(|module| {
            if module.name() == name {
                found = Some(definitions(module, function));
            }
        });
        if let Some(definitions) = found {
            probe.register_in_module(definitions)?;
        }
        Ok(probe)
    }

    /// A bare name is the kernel's own function or, failing that, the one in the only module that has it.
    fn anywhere(&self, list: &mut List, function: &[u8]) -> Result<Probe, Refusal> {
        let mut probe = self.new_probe(format_args!("{}", Escaped(function)), function)?;
        let kretprobe = Kretprobe::new(probe.function.clone(), INSTANCES)?;
        if let Some(owner) = module_at(kretprobe.address()) {
            let mut total = 0;
            module::for_each(|module| total += definitions(module, function));
            return if total > 1 { Err(ambiguous()) } else { self.in_module(&owner, function, function) };
        }
        if list.duplicates.is_none() {
            list.duplicates = Some(DuplicateNames::find()?);
        }
        if list.duplicates.as_ref().is_some_and(|duplicates| duplicates.contains(function)) {
            return Err(ambiguous());
        }
        probe.state = State::Armed(kretprobe);
        Ok(probe)
    }

    pub(crate) fn list(&self) -> Result<Text> {
        Text::written_by(|out| {
            self.list.lock().probes.iter().try_for_each(|probe| {
                let state = match &probe.state {
                    State::Armed(kretprobe) if !kretprobe.is_gone() => "armed",
                    State::Armed(_) | State::Waiting => "waiting",
                    State::Failed => "failed",
                };
                writeln!(out, "{} {state}", Escaped(&probe.function.label))
            })
        })
    }

    pub(super) fn for_each_miss(&self, mut visit: impl FnMut(&dyn Display, u64) -> fmt::Result) -> fmt::Result {
        let list = self.list.lock();
        for probe in &list.probes {
            visit(&Escaped(&probe.function.label), probe.missed())?;
        }
        visit(&"removed_probes", list.missed_by_removed)
    }

    pub(crate) fn missed(&self) -> u64 {
        let list = self.list.lock();
        list.probes.iter().map(Probe::missed).fold(list.missed_by_removed, u64::saturating_add)
    }
}

fn label(name: FunctionName<'_>) -> Line<NAME_MAX> {
    Line::formatted(format_args!("{name}"))
}

#[inline(never)]
fn module_at(address: usize) -> Option<Line<64>> {
    Some(Line::joined(&[Symbol::at(address, &mut SymbolBuffer::new())?.module?]))
}

impl ModuleWatcher for Probes {
    fn changed(&self, module: Module<'_>, change: Change) {
        for probe in self.list.lock().probes.iter_mut().filter(|probe| probe.name().0 == Some(module.name())) {
            if change == Change::Going {
                probe.missed_before = probe.missed();
                probe.state = State::Waiting;
            } else if matches!(probe.state, State::Waiting) {
                // Also when it goes live, for a probe that was added while it was loading.
                let armed = probe.register_in_module(definitions(module, probe.name().1)).and_then(|()| probe.enable());
                if let Err(Refusal(error, cause)) = armed {
                    print::refusal(error, format_args!("probes: {} {cause}", Escaped(&probe.function.label)));
                    probe.state = State::Failed;
                }
            }
        }
    }
}
