use super::write_json;
use crate::ending::Ending;
use crate::history::History;
use crate::live;
use crate::text::{duration, milliseconds};
use crate::timeline::{Identity, Timeline};
use anyhow::Result;
use serde::Serialize;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Save {
    /// Write to this file, or - for standard output, and not to /var/lib/boottrace
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Without the module, note this boot as untraced, so that `-b -1` keeps meaning the last boot
    #[arg(long, conflicts_with = "output")]
    even_untraced: bool,
}

impl Save {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        if !self.even_untraced {
            live::require_module()?;
        }
        match self.output {
            Some(file) => {
                let trace = live::trace()?;
                super::write_to(Some(&file), out, |out| Ok(trace.write(out)?))
            }
            None => Ok(writeln!(out, "{}", History::save()?.display())?),
        }
    }
}

#[derive(clap::Args)]
pub struct List {
    /// List the boots saved here, and not in /var/lib/boottrace
    #[arg(short = 'D', long, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Print an array of boots
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Entry {
    /// What `-b` takes.
    offset: isize,
    #[serde(flatten)]
    identity: Identity,
    file: Option<String>,
    boot_ms: Option<f64>,
    shutdown_ms: Option<f64>,
    ending: String,
}

impl List {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let mut history = History::open(self.directory.as_deref())?;
        let count = history.boots.len();
        let mut entries = Vec::new();
        for index in 0..count {
            let (offset, path) = (index as isize + 1 - count as isize, history.path(&history.boots[index]));
            let trace = history.load(index);
            let identity = trace.as_ref().map(Identity::of).unwrap_or_default();
            let identity = Identity { boot_id: Some(history.boots[index].id.clone()), ..identity };
            let timeline = trace.and_then(|trace| Timeline::new(&trace));
            let length = |window: Option<crate::timeline::Window>| window.map(|window| milliseconds(window.length()));
            entries.push(Entry {
                offset,
                identity,
                file: path.exists().then(|| path.display().to_string()),
                boot_ms: length(timeline.as_ref().ok().and_then(|timeline| timeline.boot)),
                shutdown_ms: length(timeline.as_ref().ok().and_then(|timeline| timeline.final_shutdown())),
                ending: match timeline {
                    Ok(_) if offset == 0 && self.directory.is_none() => "running".to_owned(),
                    Ok(timeline) => Ending::of(&timeline).summary.split(';').next().unwrap_or_default().to_owned(),
                    Err(error) => crate::text::harmless(&format!("{error:#}")).into(),
                },
            });
        }
        if self.json {
            return write_json(out, &entries);
        }
        writeln!(out, "{:>3} {:<8} {:<23} {:>10}  ending", "-b", "id", "booted", "boot")?;
        for Entry { offset, identity, boot_ms, ending, .. } in entries {
            let (id, date) = (identity.boot_id.unwrap_or_default(), identity.date.unwrap_or_default());
            let boot = boot_ms.map(|ms| duration((ms * 1e6) as u64)).unwrap_or_default();
            writeln!(out, "{offset:>3} {id:<8.8} {date:<23} {boot:>10}  {ending}")?;
        }
        Ok(())
    }
}
