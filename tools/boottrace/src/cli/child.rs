//! Ends this process as the user's command ended.

use super::output::complain;
use crate::render::errors::Refusal;
use crate::system::child;
use anyhow::Result;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::process::{ExitCode, ExitStatus};

/// If the command could not start, the status is what a shell's would be.
pub fn end_like(command: &[OsString], ended: io::Result<ExitStatus>, out: &mut dyn Write) -> Result<ExitCode> {
    out.flush()?;
    Ok(ended.map(child::end_like).unwrap_or_else(|error| {
        let status = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
        complain(&Refusal::CannotRun(command[0].clone(), error));
        ExitCode::from(status)
    }))
}
