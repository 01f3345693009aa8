use super::{keep_verdict, timeline_of, write_json};
use crate::budget::{self, Verdict};
use crate::text::{harmless, markup};
use crate::timeline::Timeline;
use crate::{import, live};
use anyhow::{Context, Result};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Ktap,
    Junit,
    Json,
}

#[derive(clap::Args)]
#[command(
    after_help = "A budget:\n\n  [phases]\n  boot = \"8s\"    # also kernel, initramfs, userspace and shutdown\n\n  \
    [[span]]\n  name = \"/usr/bin/setup-*\"\n  max = \"300ms\"  # also kind, unit, and shutdown = true"
)]
pub struct Check {
    /// The limits, in TOML
    #[arg(long, value_name = "FILE")]
    budget: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Check a saved boot: 0 is this one, -1 the last
    #[arg(short, long, value_name = "N", allow_negative_numbers = true, conflicts_with = "files")]
    boot: Option<isize>,
    /// The boots, of which the median counts [default: the running system]
    #[arg(value_name = "TRACE")]
    files: Vec<PathBuf>,
}

impl Check {
    pub fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        let limits = import::read_text(&self.budget)
            .and_then(|text| budget::parse(&text))
            .with_context(|| self.budget.display().to_string())?;
        let mut boots = Vec::new();
        for file in &self.files {
            boots
                .push((harmless(&file.display().to_string()).into_owned(), budget::read(&limits, &timeline_of(file)?)));
        }
        if boots.is_empty() {
            let trace = self.boot.map_or_else(live::trace, |boot| {
                let mut history = crate::history::History::open(None)?;
                history.load(history.index(boot)?)
            });
            boots.push((String::new(), budget::read(&limits, &Timeline::new(&trace?)?)));
        }
        let readings = |index: usize| boots.iter().map(|(name, readings)| (name.as_str(), &readings[index])).collect();
        let verdicts: Vec<_> = limits.iter().enumerate().map(|(index, limit)| limit.judge(readings(index))).collect();
        let status = if verdicts.iter().all(|verdict| verdict.passed) { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        keep_verdict(write(out, &verdicts, if self.json { Format::Json } else { self.format }), out, status)
    }
}

fn write(out: &mut dyn Write, verdicts: &[Verdict], format: Format) -> Result<()> {
    let (count, failed) = (verdicts.len(), verdicts.iter().filter(|verdict| !verdict.passed).count());
    match format {
        Format::Json => write_json(out, &verdicts)?,
        Format::Text => {
            for Verdict { name, passed, reason, .. } in verdicts {
                writeln!(out, "{} {name}: {reason}", if *passed { "ok  " } else { "FAIL" })?;
            }
            writeln!(out, "{} passed, {failed} failed", count - failed)?;
        }
        Format::Ktap => {
            writeln!(out, "KTAP version 1\n1..{count}")?;
            for (number, Verdict { name, passed, reason, .. }) in (1..).zip(verdicts) {
                // After a #, a name could pass for a directive such as SKIP.
                writeln!(
                    out,
                    "# {reason}\n{}ok {number} {}",
                    if *passed { "" } else { "not " },
                    name.replace('#', "_")
                )?;
            }
        }
        Format::Junit => {
            writeln!(
                out,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"boottrace\" tests=\"{count}\" failures=\"{failed}\">"
            )?;
            for Verdict { name, passed, reason, ms, .. } in verdicts {
                let failure =
                    if *passed { String::new() } else { format!("<failure message=\"{}\"/>", markup(reason)) };
                writeln!(
                    out,
                    "  <testcase classname=\"budget\" name=\"{}\" time=\"{:.3}\">{failure}</testcase>",
                    markup(name),
                    ms.unwrap_or(0.0) / 1000.0
                )?;
            }
            writeln!(out, "</testsuite>")?;
        }
    }
    Ok(())
}
