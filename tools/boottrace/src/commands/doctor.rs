use super::{keep_verdict, write_json};
use crate::doctor::{self, Finding, Machine, Status};
use crate::text::harmless;
use anyhow::Result;
use serde_json::json;
use std::io::Write;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(
    after_help = "It changes nothing. The exit status is 1 if a check failed; a note is about something optional."
)]
pub struct Doctor {
    /// Print an array of findings
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        let findings = doctor::examine(&Machine::at("/"));
        let failed = findings.iter().any(|(_, finding)| finding.status == Status::Failed);
        keep_verdict(self.write(out, &findings), out, if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn write(&self, out: &mut dyn Write, findings: &[(&str, Finding)]) -> Result<()> {
        if self.json {
            let rows = findings.iter().map(|(name, Finding { status, detail, cure })| {
                json!({ "name": name, "status": status, "detail": detail, "cure": cure })
            });
            return write_json(out, &rows.collect::<Vec<_>>());
        }
        for (name, Finding { status, detail, cure }) in findings {
            let label = match status {
                Status::Ok => "ok",
                Status::Note => "note",
                Status::Failed => "FAIL",
            };
            writeln!(out, "{label:<4} {name}: {}", harmless(detail))?;
            cure.iter().try_for_each(|cure| writeln!(out, "     cure: {}", harmless(cure)))?;
        }
        Ok(())
    }
}
