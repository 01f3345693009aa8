//! What the three tracers have recorded: calls, branches and counts.

use super::error::{Error, Result};
use super::knobs::read_report;
use crate::trace::text::split_symbol;
use crate::trace::{Nanos, fields::Fields};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The records of all CPUs in time order, and how many older ones are gone.
pub struct Records<T> {
    pub records: Vec<T>,
    pub overwritten: u64,
    pub dropped: u64,
}

impl<T> Records<T> {
    fn read(name: &str, record: impl Fn(Nanos, Fields<'_>) -> T) -> Result<Self> {
        let report = read_report(name)?;
        let first = Fields(report.lines().next().unwrap_or_default());
        let lines = report.lines().filter_map(|line| line.split_once(' '));
        let records = lines.filter_map(|(time, rest)| Some(record(time.parse().ok()?, Fields(rest)))).collect();
        Ok(Self { records, overwritten: first.number("overwritten"), dropped: first.number("dropped") })
    }
}

#[derive(Serialize)]
pub struct Call {
    pub time_ns: Nanos,
    pub cpu: u64,
    pub pid: u64,
    pub tid: u64,
    pub comm: String,
    pub function: String,
    pub module: Option<String>,
    pub caller: String,
    /// In hexadecimal, since JSON's numbers are too short.
    pub arguments: Vec<String>,
}

#[derive(Serialize)]
pub struct Branch {
    pub time_ns: Nanos,
    pub cpu: u64,
    pub from: String,
    pub to: String,
    pub from_symbol: String,
    pub to_symbol: String,
}

#[derive(Serialize)]
pub struct Tally {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    pub calls: u64,
}

pub fn calls() -> Result<Records<Call>> {
    Records::read("calls", |time_ns, fields| {
        let symbol = fields.text("function");
        let ((function, module), [cpu, pid, tid]) =
            (split_symbol(&symbol), ["cpu", "pid", "tid"].map(|key| fields.number(key)));
        let (comm, caller, arguments) = (
            fields.text("comm"),
            fields.text("caller"),
            fields.text("arguments").split(',').map(str::to_owned).collect(),
        );
        Call {
            time_ns,
            cpu,
            pid,
            tid,
            comm,
            function: function.to_owned(),
            module: module.map(str::to_owned),
            caller,
            arguments,
        }
    })
}

pub fn branches() -> Result<Records<Branch>> {
    Records::read("branches", |time_ns, fields| {
        let [from, to, from_symbol, to_symbol] = ["from", "to", "from_symbol", "to_symbol"].map(|key| fields.text(key));
        Branch { time_ns, cpu: fields.number("cpu"), from, to, from_symbol, to_symbol }
    })
}

/// What the kernel's own functions are counted under.
pub const KERNEL: &str = "kernel";

#[derive(Clone, Copy)]
pub enum Window {
    NeverOpened,
    /// It is still open, and `end` is now.
    Open {
        start: Nanos,
        end: Nanos,
    },
    Closed {
        start: Nanos,
        end: Nanos,
    },
}

pub struct Counts {
    pub window: Window,
    /// The events that open and close the window.
    pub from: String,
    pub to: String,
    pub total: u64,
    /// Calls that are in the total, and under no function.
    pub lost: u64,
    /// Most calls first.
    pub functions: Vec<Tally>,
    pub modules: Vec<Tally>,
    pub loaded_modules: Vec<String>,
}

pub fn counts() -> Result<Counts> {
    let report = read_report("counts")?;
    let lines = |kind: &'static str| report.lines().filter_map(move |line| line.strip_prefix(kind).map(Fields));
    let window = lines("window ").next().unwrap_or_default();
    let start = window.number("opened");
    let state = match window.raw("state") {
        Some("armed") => Window::NeverOpened,
        Some("open") => Window::Open { start, end: window.number("now") },
        Some("closed") => Window::Closed { start, end: window.number("closed") },
        _ => return Err(Error::NoCountArmed),
    };
    let (mut functions, mut modules) = (BTreeMap::<_, u64>::new(), BTreeMap::<_, u64>::new());
    for line in lines("count ") {
        let symbol = line.text("function");
        let (name, module) = split_symbol(&symbol);
        let module = module.unwrap_or(KERNEL).to_owned();
        *functions.entry((name.to_owned(), Some(module.clone()))).or_default() += line.number("calls");
        *modules.entry((module, None)).or_default() += line.number("calls");
    }
    let [functions, modules] = [functions, modules].map(|counts| {
        let mut tallies: Vec<_> =
            counts.into_iter().map(|((name, module), calls)| Tally { name, module, calls }).collect();
        tallies.sort_by_key(|tally| Reverse(tally.calls));
        tallies
    });
    let lost = window.number("lost");
    Ok(Counts {
        window: state,
        from: window.text("from"),
        to: window.text("to"),
        total: modules.iter().map(|module| module.calls).sum::<u64>() + lost,
        lost,
        functions,
        modules,
        loaded_modules: lines("loaded ").map(|line| line.text("module")).collect(),
    })
}
