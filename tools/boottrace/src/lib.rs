//! Explains what `boottrace.ko` recorded.
//!
//! Text becomes a [`trace::Trace`], by way of [`import`] if it is not in the module's own format.
//! That becomes a [`timeline::Timeline`], which the analyses read and the [`commands`] print.

pub mod blame;
pub mod budget;
pub mod chart;
pub mod child;
pub mod cli;
pub mod commands;
pub mod compare;
pub mod critical_path;
pub mod doctor;
pub mod ending;
pub mod history;
pub mod import;
pub mod knobs;
pub mod live;
pub mod next_boot;
pub mod perfetto;
pub mod redact;
pub mod text;
pub mod timeline;
pub mod trace;

use clap::Parser;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

/// Runs the command line. The status is 0, 1 for a finding, or 2 for an error.
pub fn main() -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    let flushed = |status, out: &mut dyn Write| match out.flush() {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(status),
    };
    let result = cli::Cli::parse().run(&mut out).and_then(|status| flushed(status, &mut out));
    result.unwrap_or_else(|error| {
        if is_broken_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        // There is nowhere left to report a failure to write this.
        let _ = writeln!(io::stderr(), "boottrace: {}", text::harmless(&format!("{error:#}")));
        ExitCode::from(2)
    })
}

/// Whether the error is only that the reader of the output has gone, as `head` does.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let kind = error.chain().find_map(|cause| match cause.downcast_ref::<serde_json::Error>() {
        Some(json) => json.io_error_kind(),
        None => cause.downcast_ref::<io::Error>().map(io::Error::kind),
    });
    kind == Some(io::ErrorKind::BrokenPipe)
}
