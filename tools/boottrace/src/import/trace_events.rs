//! The kernel's own trace events from before the module loaded: initcalls, probes, and what the scheduler did.

use super::ftrace_text::{Buffer, Line};
use super::importer::{Error, Importer};
use super::scheduling::Scheduling;
use crate::trace::record::Span;
use crate::trace::{EventKind, Info, Kind, Nanos, Phase, Record, Table, Trace};
use rustc_hash::FxHashMap;

/// Reads the text of one buffer or several, up to that time on their clock.
pub struct TraceEvents {
    pub until: Nanos,
    /// Cuts a name for privacy.
    pub public: fn(&str) -> String,
}

impl Importer for TraceEvents {
    fn boots(&self, text: &str) -> Result<Vec<Trace>, Error> {
        let mut trace = Trace::default();
        for buffer in Buffer::all(text) {
            let lines: Vec<_> = buffer.lines().collect();
            let has = |event| lines.iter().any(|line| line.event == event);
            let table = Table { used: lines.len() as u64, overwritten: buffer.overwritten, ..Table::default() };
            let has_initcalls = trace.of_kind(EventKind::Span(Kind::Initcall)).next().is_some();
            if has("probed") || (has("initcall_finish") && !has_initcalls) {
                let name = if has("sched_switch") || !has("probed") { "boot_early" } else { "boot_early_probes" };
                trace.tables.insert(name.to_owned(), table);
            }
            self.add_spans(&mut trace, &lines, !has_initcalls);
            // One that stopped sooner was for an earlier load of the module.
            let reaches_the_load = lines.last().is_some_and(|last| last.time >= self.until);
            if has("sched_waking") && has("task_newtask") && reaches_the_load && trace.info(Info::EarlyFrom).is_none() {
                self.add_waits(&mut trace, &lines, buffer.overwritten > 0);
            }
        }
        trace.sort();
        Ok(vec![trace])
    }
}

impl TraceEvents {
    fn add_spans(&self, trace: &mut Trace, lines: &[Line<'_>], with_initcalls: bool) {
        // A thread's open spans, of one kind.
        let mut open: FxHashMap<(u32, Kind), Vec<&Line<'_>>> = FxHashMap::default();
        for line in lines.iter().take_while(|line| line.time <= self.until) {
            let (kind, result) = match line.event {
                "initcall_start" | "initcall_finish" if with_initcalls => (Kind::Initcall, line.number("ret")),
                // `really_probe` gives a driver's own errors as positive numbers.
                "probe" | "probed" => (Kind::Probe, line.number("arg1").map(|result: i64| -result.saturating_abs())),
                _ => continue,
            };
            let open = open.entry((line.tid, kind)).or_default();
            let Some(result) = result else {
                open.push(line);
                continue;
            };
            if let Some((start, (owner, name))) = open.pop().and_then(|start| Some((start, self.names(kind, start)?))) {
                let span = Span::new(kind, owner.into(), name.into(), line.time.saturating_sub(start.time));
                trace.push(start.time, Phase::Boot, (start.cpu, start.tid), Record::Span(Span { result, ..span }));
            }
        }
    }

    /// The owner and the name of the span that a line begins.
    fn names<'a>(&self, kind: Kind, line: &Line<'a>) -> Option<(&'a str, String)> {
        if kind == Kind::Probe {
            let (device, driver) = line.between(" arg1=\"", "\" arg2=\"").zip(line.between("\" arg2=\"", "\""))?;
            return Some((driver, (self.public)(device)));
        }
        // A module's init function has been freed. Its address is a secret, and may now be in another module.
        let function = line.text.strip_prefix("func=").filter(|function| !function.contains('['))?;
        Some(("", function.split_once('+')?.0.to_owned()))
    }

    fn add_waits(&self, trace: &mut Trace, lines: &[Line<'_>], has_lost_some: bool) {
        // Each CPU overwrites its own oldest events.
        let mut firsts = FxHashMap::default();
        lines.iter().for_each(|line| _ = firsts.entry(line.cpu).or_insert(line.time));
        let first_fork = lines.iter().find(|line| line.event == "task_newtask").map(|line| line.time);
        let from = if has_lost_some { firsts.into_values().max() } else { first_fork };
        if let Some(from) = from.filter(|&from| from < self.until) {
            let mut scheduling = Scheduling::new(trace, from, self.public);
            lines.iter().filter(|line| (from..self.until).contains(&line.time)).for_each(|line| scheduling.add(line));
            scheduling.finish(self.until);
            trace.set_info(Info::EarlyFrom, from);
        }
    }
}
