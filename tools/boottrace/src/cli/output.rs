//! Where output goes, and what a failure to write it means.

use crate::render::errors;
use crate::system::files;
use anyhow::Result;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

/// Writes to `file`, or to `out` if there is none or it is `-`.
pub fn write_to(
    file: Option<&Path>,
    out: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    match file.filter(|file| file.as_os_str() != "-") {
        Some(file) => Ok(files::replace_for_user(file, write)?),
        None => Ok(write(out)?),
    }
}

/// Ends a gate with its verdict, even if its reader has gone: `| head` must not turn a failure into a pass.
pub fn keep_verdict(written: io::Result<()>, out: &mut dyn Write, passed: bool) -> Result<ExitCode> {
    match written.and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
    }
}

/// Whether the error is only that the reader of the output has gone, as `head` does.
pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let cause = error.chain().find_map(|cause| cause.downcast_ref::<io::Error>());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

pub fn complain(error: &dyn std::error::Error) {
    // There is nowhere left to report a failure to write this.
    let _ = writeln!(io::stderr(), "boottrace: {}", errors::message(error));
}
