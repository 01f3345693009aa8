use super::write_json;
use crate::child::{end_like, run_to_end};
use crate::knobs::{self, Selection, split_symbol};
use crate::next_boot::NextBoot;
use crate::text::{counted, duration, milliseconds};
use crate::trace::fields::Fields;
use anyhow::{Result, bail, ensure};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(
    after_help = "EVENT is a function's entry or return (NAME, NAME:return), a marker (mark:TEXT), or a phase (boot, run, shutdown).\n\
    Without -a or -m it counts every function. With no options it shows the count so far."
)]
pub struct Count {
    /// Open the window at this event [default: at once]
    #[arg(long, value_name = "EVENT")]
    from: Option<String>,
    /// Close the window at this event [default: at --claim]
    #[arg(long, value_name = "EVENT")]
    to: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// Show the result and free its memory
    #[arg(long, conflicts_with_all = ["from", "to", "functions", "modules", "next_boot", "disarm"])]
    claim: bool,
    /// Show so many functions; 0 is all [default: 25; with --json, all]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,
    /// Print one object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    boot: NextBoot,
    /// Count while this command runs, on the whole system, and show the result
    #[arg(last = true, conflicts_with_all = ["claim", "next_boot", "disarm"])]
    command: Vec<OsString>,
}

#[derive(Serialize)]
struct Tally {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<String>,
    calls: u64,
}

#[derive(Serialize)]
struct Outcome {
    /// `closed`, `never opened` or `never closed`.
    window: &'static str,
    from: String,
    to: String,
    start_ms: Option<f64>,
    ms: Option<f64>,
    total: u64,
    /// Calls that are in the total, and under no function.
    lost: u64,
    functions: Vec<Tally>,
    modules: Vec<Tally>,
    loaded_modules: Vec<String>,
}

impl Count {
    pub fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        ensure!(
            self.selection.adds() || self.selection.removed.is_empty(),
            "-r needs -a or -m; for all functions but some, use -a '*'"
        );
        let [from, to] = [&self.from, &self.to].map(|edge| edge.clone().unwrap_or_default());
        let functions = self.selection.items().join(",");
        if self.boot.is_asked() {
            let parameters =
                [("count_functions", functions), ("count_from", from), ("count_to", to), ("count", "on".to_owned())];
            return self.boot.apply("count", &parameters, out).map(|()| ExitCode::SUCCESS);
        }
        if self.from.is_none() && self.to.is_none() && functions.is_empty() && self.command.is_empty() {
            return self.show(out, self.claim).map(|()| ExitCode::SUCCESS);
        }

        ensure!(
            knobs::read_knob("count")?.trim() == "off",
            "a count is armed or holds a result; `boottrace count --claim` shows it and frees it"
        );
        for (knob, text) in
            [("count_functions", &format!("clear {functions}")), ("count_from", &from), ("count_to", &to)]
        {
            knobs::write(knob, text)?;
        }
        knobs::unobserved(|| knobs::write("count", "on"))?;
        if self.command.is_empty() {
            writeln!(out, "Armed. `boottrace count --claim` shows the result.")?;
            return Ok(ExitCode::SUCCESS);
        }
        let ended = run_to_end(&self.command);
        if self.to.is_none() {
            knobs::write("count", "halt")?;
        }
        self.show(out, true)?;
        end_like(&self.command, ended, out)
    }

    fn show(&self, out: &mut dyn Write, free: bool) -> Result<()> {
        let mut outcome = Outcome::read(&knobs::read_report("counts")?)?;
        let called = outcome.functions.len();
        outcome
            .functions
            .truncate(self.top.map_or(if self.json { called } else { 25 }, |top| if top == 0 { called } else { top }));
        if self.json { write_json(out, &outcome) } else { outcome.write(out, called) }?;
        if free {
            // The result is safely out before it is freed.
            out.flush()?;
            knobs::write("count", "free")?;
        }
        Ok(())
    }
}

impl Outcome {
    fn read(report: &str) -> Result<Self> {
        let lines = |kind: &'static str| report.lines().filter_map(move |line| line.strip_prefix(kind).map(Fields));
        let window = lines("window ").next().unwrap_or_default();
        let (state, end) = match window.raw("state") {
            Some("armed") => ("never opened", None),
            Some("open") => ("never closed", Some(window.number("now"))),
            Some("closed") => ("closed", Some(window.number("closed"))),
            _ => bail!(
                "no count is armed; give --from, --to or -- COMMAND. If one was armed for this boot, dmesg says why it failed"
            ),
        };
        let (mut functions, mut modules) = (BTreeMap::<_, u64>::new(), BTreeMap::<_, u64>::new());
        for line in lines("count ") {
            let symbol = line.text("function");
            let (name, module) = split_symbol(&symbol);
            let module = module.unwrap_or("kernel").to_owned();
            *functions.entry((name.to_owned(), Some(module.clone()))).or_default() += line.number("calls");
            *modules.entry((module, None)).or_default() += line.number("calls");
        }
        let [functions, modules] = [functions, modules].map(|counts| {
            let mut tallies: Vec<_> =
                counts.into_iter().map(|((name, module), calls)| Tally { name, module, calls }).collect();
            tallies.sort_by_key(|tally| Reverse(tally.calls));
            tallies
        });
        let (opened, lost) = (window.number("opened"), window.number("lost"));
        Ok(Self {
            window: state,
            from: window.text("from"),
            to: window.text("to"),
            start_ms: end.map(|_| milliseconds(opened)),
            ms: end.map(|end| milliseconds(end.saturating_sub(opened))),
            total: modules.iter().map(|module| module.calls).sum::<u64>() + lost,
            lost,
            functions,
            modules,
            loaded_modules: lines("loaded ").map(|line| line.text("module")).collect(),
        })
    }

    fn write(&self, out: &mut dyn Write, called: usize) -> Result<()> {
        let Some(ms) = self.ms else {
            return Ok(writeln!(out, "The window never opened: {} has not happened.", self.from)?);
        };
        match (self.window, &*self.to) {
            ("closed", _) => {}
            (_, "") => writeln!(out, "The window never closed: it has no --to, so this is the count until now.")?,
            (_, to) => {
                writeln!(out, "The window never closed: {to} has not happened, so this is the count until now.")?
            }
        }
        writeln!(
            out,
            "{} to {} in {}\n",
            counted(self.total as usize, "call"),
            counted(called, "function"),
            duration((ms * 1e6) as u64)
        )?;
        for Tally { name, module, calls } in &self.functions {
            let module = module.as_ref().filter(|&module| module != "kernel").map(|module| format!(" [{module}]"));
            writeln!(out, "{calls:>12}  {name}{}", module.unwrap_or_default())?;
        }
        if called > self.functions.len() {
            writeln!(out, "{:>12}  ({} more; -n 0 shows them)", "", called - self.functions.len())?;
        }
        writeln!(out, "\nBy module:")?;
        self.modules.iter().try_for_each(|module| writeln!(out, "{:>12}  {}", module.calls, module.name))?;
        let loaded = if self.loaded_modules.is_empty() { "none".to_owned() } else { self.loaded_modules.join(", ") };
        writeln!(out, "\nModules loaded: {loaded}")?;
        if self.lost > 0 {
            writeln!(out, "Lost: {} calls are in the total, but their functions found no counter.", self.lost)?;
        }
        Ok(())
    }
}
