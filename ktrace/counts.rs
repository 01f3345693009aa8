// SPDX-License-Identifier: GPL-2.0

//! Exact call counts between two events, after DTrace's anonymous tracing.

use super::counters::Counters;
use super::functions::{self, FunctionList, Refusal};
use super::names::{current_name, function_of, Name};
use super::window::{Edge, Trigger, Window};
use crate::record::text::{Line, Quotable};
use crate::store::recorder::Recorder;
use crate::sys::errno;
use crate::sys::ftrace::Tracer;
use crate::sys::kretprobe::{Kretprobe, ProbeHandler};
use crate::sys::memory::{reader_flags, Text};
use crate::sys::module::{Change, Module};
use crate::sys::{cpu, here, rcu::Section};
use core::fmt::Write;
use kernel::{prelude::*, sync::Arc};

/// A probe that passes one edge of the window.
struct EdgeProbe {
    counters: Arc<Counters>,
    edge: usize,
    on_return: bool,
    symbol: Line<160>,
}

impl ProbeHandler for EdgeProbe {
    fn symbol(&self) -> &CStr {
        self.symbol.c_str()
    }

    fn entered(&self, _: Section<'_>) -> u64 {
        (!self.on_return && self.counters.window.pass(self.edge)).into()
    }

    fn returned(&self, _: Section<'_>, _: u64, _: u64) {
        if self.on_return {
            self.counters.window.pass(self.edge);
        }
    }
}

/// One count, from its arming until it is freed.
struct Count {
    /// These three go once the window has closed.
    edge_probes: [Option<Kretprobe<EdgeProbe>>; 2],
    tracer: Option<Tracer<Counters>>,
    listening: bool,
    counters: Arc<Counters>,
    /// The counts of functions whose code has been freed.
    freed: KVVec<(Name, u64)>,
    loaded: KVec<Line<64>>,
}

pub(crate) struct Counts {
    recorder: Arc<Recorder>,
    pub(crate) functions: FunctionList,
    pub(crate) edges: [Edge; 2],
    count: Option<Count>,
}

impl Counts {
    pub(crate) fn new(recorder: Arc<Recorder>) -> Self {
        Self { recorder, functions: FunctionList::default(), edges: Default::default(), count: None }
    }

    pub(crate) fn state(&self) -> &'static str {
        self.count.as_ref().map_or("off", |count| count.counters.window.state())
    }

    /// A count's settings are fixed while it holds a result.
    pub(crate) fn require_off(&self) -> Result<(), Refusal<'static>> {
        self.count.as_ref().map_or(Ok(()), |_| {
            Err(Refusal(EBUSY, b"", "a count is armed or holds a result: write free to count first"))
        })
    }

    pub(crate) fn command<'a>(&mut self, command: &'a [u8], at_boot: bool, observer: u32) -> Result<(), Refusal<'a>> {
        match command {
            b"on" | b"1" => self.arm(at_boot, observer)?,
            b"halt" => {
                self.count.as_ref().inspect(|count| _ = count.counters.window.pass(1));
                self.stop_listening();
            }
            b"free" | b"off" | b"0" => {
                self.stop_listening();
                self.count = None;
            }
            _ => return Err(Refusal(EINVAL, command, "is not one of on, halt and free")),
        }
        Ok(())
    }

    fn arm(&mut self, at_boot: bool, observer: u32) -> Result<(), Refusal<'static>> {
        self.require_off()?;
        let counters = Counters::new(Window::new(self.edges), observer)?;
        let window = &counters.window;
        let (freed, loaded) = Default::default();
        let mut count = Count {
            edge_probes: [None, None],
            tracer: None,
            listening: true,
            counters: counters.clone(),
            freed,
            loaded,
        };
        count.update_trace_points(&self.functions)?;
        for (edge, probe) in count.edge_probes.iter_mut().enumerate() {
            *probe = match edge_probe(&counters, edge) {
                Err(Refusal(error, ..)) if error == ENOENT && at_boot => None,
                probe => probe?,
            };
        }
        self.recorder.observe(counters.clone())?;
        self.count = Some(count);
        let [from, _] = &window.edges;
        if from.trigger() == Some(Trigger::Manual) || from.trigger() == Some(Trigger::Phase(self.recorder.phase())) {
            window.pass(0);
        }
        Ok(())
    }

    fn stop_listening(&mut self) {
        if let Some(count) = self.count.as_mut().filter(|count| count.listening) {
            (count.edge_probes, count.tracer, count.listening) = ([None, None], None, false);
            self.recorder.stop_observing();
        }
    }

    /// Removes the trace points of a window that has closed. Returns whether there is one left to watch.
    pub(crate) fn clean_up(&mut self) -> bool {
        if self.count.as_ref().is_some_and(|count| count.counters.window.is_closed()) {
            self.stop_listening();
        }
        let [_, to] = &self.edges;
        self.count.as_ref().is_some_and(|count| count.listening) && to.trigger() != Some(Trigger::Manual)
    }

    pub(crate) fn follow(&mut self, module: Module<'_>, change: Change) -> Result {
        let changed = self.functions.follow(module, change)?;
        let Some(count) = &mut self.count else {
            return Ok(());
        };
        if changed && count.listening {
            count.update_trace_points(&self.functions).inspect_err(|_| count.tracer = None)?;
        }
        let window = &count.counters.window;
        for (edge, probe) in count.edge_probes.iter_mut().enumerate().filter(|_| count.listening) {
            probe.take_if(|probe| module.frees(probe.address(), change));
            let defines = |trigger| matches!(trigger, Trigger::Function { name, .. } if module.symbols().any(|symbol| symbol == name.function.as_bytes()));
            if change == Change::Coming
                && probe.is_none()
                && window.edges.get(edge).and_then(Edge::trigger).is_some_and(defines)
            {
                *probe = register(&count.counters, edge).ok().flatten();
            }
        }
        if change == Change::Live && window.is_open() {
            count.loaded.push(Line::joined(&[module.name()]), GFP_KERNEL)?;
        }
        count.counters.for_each(|address, calls| {
            let leaves = change != Change::Coming && module.frees(address as usize, change);
            if leaves {
                count.freed.push((function_of(&current_name(address)), calls), reader_flags())?;
            }
            Ok(leaves)
        })
    }

    /// `/proc/boottrace/counts`
    pub(crate) fn text(&self) -> Result<Text> {
        let Some(Count { counters, freed, loaded, .. }) = &self.count else {
            return Text::written_by(|out| writeln!(out, "window state=off"));
        };
        let window = &counters.window;
        let ([from, to], [opened, closed]) = (&window.edges, &window.times);
        // The counts come first, so that an open window does not count the writing of its own report.
        let (state, now, mut live) = (window.state(), here::now(), KVVec::new());
        counters.for_each(|address, calls| Ok(live.push((address, calls), reader_flags()).map(|()| false)?))?;
        Text::written_by(|out| {
            write!(out, "window state={state} from=\"{}\" to=\"{}\"", Quotable(&from.0), Quotable(&to.0))?;
            writeln!(out, " opened={} closed={} now={now} lost={}", opened.get(), closed.get(), counters.lost.get())?;
            loaded.iter().try_for_each(|module| writeln!(out, "loaded module=\"{}\"", Quotable(module)))?;
            let live = live.iter().map(|&(address, calls)| (function_of(&current_name(address)), calls));
            Iterator::chain(live, freed.iter().copied()).try_for_each(|(name, calls)| {
                cpu::yield_now();
                writeln!(out, "count calls={calls} function=\"{}\"", Quotable(&name))
            })
        })
    }
}

impl Drop for Counts {
    fn drop(&mut self) {
        self.stop_listening();
    }
}

impl Count {
    fn update_trace_points(&mut self, list: &FunctionList) -> Result {
        match &self.tracer {
            _ if list.chosen && list.addresses().is_empty() => self.tracer = None,
            Some(tracer) if list.chosen => tracer.change(list.addresses())?,
            Some(_) => {}
            None => self.tracer = Some(Tracer::install(self.counters.clone(), list.chosen.then(|| list.addresses()))?),
        }
        Ok(())
    }
}

/// The probe for an edge that is a function, once it is clear which function is meant.
fn edge_probe(counters: &Arc<Counters>, edge: usize) -> Result<Option<Kretprobe<EdgeProbe>>, Refusal<'static>> {
    let Some(Trigger::Function { name, .. }) = counters.window.edges.get(edge).and_then(Edge::trigger) else {
        return Ok(None);
    };
    let knob: &[u8] = if edge == 0 { b"count_from" } else { b"count_to" };
    match functions::find(&Line::<96>::formatted(format_args!("+{name}")))?.first().map_or(0, |found| found.len()) {
        0 => Err(Refusal(ENOENT, knob, "names no function that can be traced")),
        1 => register(counters, edge).map_err(|error| Refusal(error, knob, "names a function that cannot be probed")),
        _ => Err(Refusal(errno::ambiguous(), knob, "is ambiguous: several functions have that name")),
    }
}

fn register(counters: &Arc<Counters>, edge: usize) -> Result<Option<Kretprobe<EdgeProbe>>> {
    let Some(Trigger::Function { name, on_return }) = counters.window.edges.get(edge).and_then(Edge::trigger) else {
        return Ok(None);
    };
    let probe =
        EdgeProbe { counters: counters.clone(), edge, on_return, symbol: Line::formatted(format_args!("{name}")) };
    let probe = Kretprobe::new(Arc::new(probe, GFP_KERNEL)?, 256)?;
    probe.enable().map(|()| Some(probe))
}
