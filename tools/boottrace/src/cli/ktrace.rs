//! `ktrace`.

use super::child::end_like;
use super::tracing::{NextBoot, Selection, word, write_status};
use crate::render::{self, errors::Refusal};
use crate::system::child::run_to_end;
use crate::system::{knobs, tracers};
use anyhow::{Result, ensure};
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "With no options it shows the status.")]
pub struct Ktrace {
    /// Clear the function list and the STOP functions first, and keep only `panic` as one
    #[arg(short = 'z', long)]
    clear: bool,
    #[command(flatten)]
    selection: Selection,
    /// Make a STOP function: once it is called, recording stops on every CPU
    #[arg(short = 'S', long = "stop", value_name = "FUNC", value_parser = word)]
    stops: Vec<String>,
    /// Give each CPU a buffer of N records, which empties them [default: 2048]
    #[arg(short = 'A', long = "buffer-size", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    size: Option<u32>,
    /// Trace only this process; 0 is all
    #[arg(long)]
    pid: Option<u32>,
    /// Install the trace points
    #[arg(short = 'I', long)]
    install: bool,
    /// Begin recording, or resume after a STOP function
    #[arg(short = 'b', long)]
    begin: bool,
    /// Install and begin
    #[arg(short = 'B', long)]
    install_and_begin: bool,
    /// Stop recording, and leave the trace points in place
    #[arg(long, conflicts_with_all = ["begin", "install_and_begin"])]
    halt: bool,
    /// Remove the trace points, and keep the records
    #[arg(short = 'U', long, conflicts_with_all = ["install", "begin", "install_and_begin"])]
    uninstall: bool,
    /// Remove the trace points and free the buffers, after any --dump
    #[arg(long)]
    free: bool,
    /// Show the state, the size of the list and the losses
    #[arg(long)]
    status: bool,
    /// Show the functions in the list
    #[arg(long)]
    list: bool,
    /// Show the records of all CPUs in time order
    #[arg(long)]
    dump: bool,
    /// Print the status or the records as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    boot: NextBoot,
    /// Empty the buffers, and record only while this command runs
    #[arg(last = true, conflicts_with_all = ["next_boot", "disarm"])]
    command: Vec<OsString>,
}

impl Ktrace {
    pub fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        let size = self.size.map(|size| size.to_string());
        let stops: Vec<_> = self.stops.iter().map(|stop| format!("+{stop}")).collect();
        if self.boot.is_asked() {
            ensure!(self.boot.disarm || self.selection.adds() || !stops.is_empty(), Refusal::NothingToTrace);
            let parameters = [
                ("ktrace_functions", self.selection.items().join(",")),
                ("ktrace_stop", stops.join(",")),
                ("ktrace_buffer_size", size.unwrap_or_default()),
                ("ktrace_pid", self.pid.map(|pid| pid.to_string()).unwrap_or_default()),
                ("ktrace", "on".to_owned()),
            ];
            return self.boot.apply("ktrace", &parameters, out);
        }

        let cleared =
            |items: &[&str]| items.iter().filter(|_| self.clear).map(|&item| item.to_owned()).collect::<Vec<_>>();
        let removed = self.selection.removed.iter().map(|function| format!("-{function}")).collect();
        let writes = [
            ("functions", [cleared(&["clear"]), self.selection.items()].concat().join(" ")),
            ("stop", [cleared(&["default"]), removed, stops].concat().join(" ")),
            ("buffer_size", size.unwrap_or_default()),
            ("pid", self.pid.map(|pid| pid.to_string()).unwrap_or_default()),
        ];
        let states = [
            (self.install, "install"),
            (self.begin, "begin"),
            (self.install_and_begin, "on"),
            (self.halt, "halt"),
            (self.uninstall, "uninstall"),
        ];
        let states = states.into_iter().filter(|state| state.0).map(|state| ("state", state.1.to_owned()));
        let mut acted = self.free;
        for (knob, text) in writes.into_iter().filter(|write| !write.1.is_empty()).chain(states) {
            knobs::write(knob, &text)?;
            acted = true;
        }
        if self.command.is_empty() {
            return self.show(out, acted).map(|()| ExitCode::SUCCESS);
        }

        let was_installed = knobs::read_knob("state")?.trim() != "uninstalled";
        knobs::write("state", "halt")?;
        knobs::write("buffer_size", knobs::read_knob("buffer_size")?.trim())?;
        let ended = knobs::unobserved(|| {
            knobs::write("state", "on")?;
            let ended = run_to_end(&self.command);
            knobs::write("state", if was_installed { "halt" } else { "uninstall" }).map(|()| ended)
        })?;
        self.show(out, true)?;
        end_like(&self.command, ended, out)
    }

    fn show(&self, out: &mut dyn Write, acted: bool) -> Result<()> {
        if self.status || !(acted || self.dump || self.list) {
            write_status(out, self.json)?;
        }
        if self.list {
            render::tracers::write_functions(out, &knobs::read_knob("functions")?, &knobs::read_knob("stop")?)?;
        }
        if self.dump {
            render::tracers::write_calls(out, &tracers::calls()?, self.json)?;
        }
        if self.free {
            knobs::write("state", "free")?;
        }
        Ok(())
    }
}
