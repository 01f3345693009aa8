//! The three tracers' status and records.

use super::text::{counted, duration};
use super::{caveats, json};
use crate::system::tracers::{Branch, Call, Counts, KERNEL, Records, Tally, Window};
use crate::trace::{Nanos, SECOND, milliseconds};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

pub const COUNT_ARMED: &str = "Armed. `boottrace count --claim` shows the result.";

fn seconds(time: Nanos) -> String {
    format!("{}.{:09}", time / SECOND, time % SECOND)
}

/// `status` is the text of that knob.
pub fn write_status(out: &mut dyn Write, status: &str, as_json: bool) -> io::Result<()> {
    let value = |text: &str| text.parse::<u64>().map_or_else(|_| text.into(), serde_json::Value::from);
    let pairs = status.lines().filter_map(|line| line.split_once(' '));
    if as_json {
        json::write(out, &pairs.map(|(name, text)| (name, value(text))).collect::<BTreeMap<_, _>>())
    } else {
        out.write_all(status.as_bytes())
    }
}

/// The arguments are the texts of the knobs `functions` and `stop`.
pub fn write_functions(out: &mut dyn Write, functions: &str, stops: &str) -> io::Result<()> {
    out.write_all(functions.as_bytes())?;
    stops.lines().try_for_each(|stop| writeln!(out, "{stop} (STOP)"))
}

fn write_losses<T>(out: &mut dyn Write, records: &Records<T>, as_json: bool) -> io::Result<()> {
    let lost =
        [(records.overwritten, "overwritten"), (records.dropped, "dropped")].into_iter().filter(|lost| lost.0 > 0);
    let notes =
        lost.map(|(count, fate)| format!("Lost: {count} older records were {fate}; -A makes the buffers larger."));
    caveats::write(out, notes.collect(), as_json)
}

pub fn write_calls(out: &mut dyn Write, calls: &Records<Call>, as_json: bool) -> io::Result<()> {
    if as_json {
        json::write(out, &calls.records)?;
    } else {
        writeln!(out, "{:>14} CPU {:>23}  function(argument registers) <- caller", "seconds", "task")?;
        for Call { time_ns, cpu, tid, comm, function, module, caller, arguments, .. } in &calls.records {
            let (task, module) =
                (format!("{comm}[{tid}]"), module.as_ref().map(|module| format!("{module}:")).unwrap_or_default());
            writeln!(
                out,
                "{:>14} {cpu:>3} {task:>23}  {module}{function}({}) <- {caller}",
                seconds(*time_ns),
                arguments.join(", ")
            )?;
        }
    }
    write_losses(out, calls, as_json)
}

pub fn write_branches(out: &mut dyn Write, branches: &Records<Branch>, as_json: bool) -> io::Result<()> {
    if as_json {
        json::write(out, &branches.records)?;
    } else {
        writeln!(out, "{:>14} CPU {:<59} to", "sampled at", "from")?;
        for Branch { time_ns, cpu, from, to, from_symbol, to_symbol } in &branches.records {
            writeln!(out, "{:>14} {cpu:>3} {from} {from_symbol:<40} {to} {to_symbol}", seconds(*time_ns))?;
        }
    }
    write_losses(out, branches, as_json)
}

/// `shown` is how many functions to list, at most.
pub fn write_counts(out: &mut dyn Write, counts: &Counts, shown: usize) -> io::Result<()> {
    let (Window::Open { start, end } | Window::Closed { start, end }) = counts.window else {
        return writeln!(out, "The window never opened: {} has not happened.", counts.from);
    };
    if let Window::Open { .. } = counts.window {
        let why =
            if counts.to.is_empty() { "it has no --to".to_owned() } else { format!("{} has not happened", counts.to) };
        writeln!(out, "The window never closed: {why}, so this is the count until now.")?;
    }
    let called = counts.functions.len();
    writeln!(
        out,
        "{} to {} in {}\n",
        counted(counts.total as usize, "call"),
        counted(called, "function"),
        duration(end.saturating_sub(start))
    )?;
    for Tally { name, module, calls } in counts.functions.iter().take(shown) {
        let module = module.as_ref().filter(|&module| module != KERNEL).map(|module| format!(" [{module}]"));
        writeln!(out, "{calls:>12}  {name}{}", module.unwrap_or_default())?;
    }
    if called > shown {
        writeln!(out, "{:>12}  ({} more; -n 0 shows them)", "", called - shown)?;
    }
    writeln!(out, "\nBy module:")?;
    counts.modules.iter().try_for_each(|module| writeln!(out, "{:>12}  {}", module.calls, module.name))?;
    let loaded = if counts.loaded_modules.is_empty() { "none".to_owned() } else { counts.loaded_modules.join(", ") };
    writeln!(out, "\nModules loaded: {loaded}")?;
    if counts.lost > 0 {
        writeln!(out, "Lost: {} calls are in the total, but their functions found no counter.", counts.lost)?;
    }
    Ok(())
}

pub fn write_counts_json(out: &mut dyn Write, counts: &Counts, shown: usize) -> io::Result<()> {
    #[derive(Serialize)]
    struct Json<'a> {
        window: &'static str,
        from: &'a str,
        to: &'a str,
        start_ms: Option<f64>,
        ms: Option<f64>,
        total: u64,
        lost: u64,
        functions: &'a [Tally],
        modules: &'a [Tally],
        loaded_modules: &'a [String],
    }
    let (window, times) = match counts.window {
        Window::NeverOpened => ("never opened", None),
        Window::Open { start, end } => ("never closed", Some((start, end))),
        Window::Closed { start, end } => ("closed", Some((start, end))),
    };
    let counts = Json {
        window,
        from: &counts.from,
        to: &counts.to,
        start_ms: times.map(|(start, _)| milliseconds(start)),
        ms: times.map(|(start, end)| milliseconds(end.saturating_sub(start))),
        total: counts.total,
        lost: counts.lost,
        functions: &counts.functions[..shown.min(counts.functions.len())],
        modules: &counts.modules,
        loaded_modules: &counts.loaded_modules,
    };
    json::write(out, &counts)
}
