//! `save` and `list`.

use super::input::Place;
use super::output::write_to;
use crate::analysis::history::list;
use crate::render;
use crate::system::early_boot;
use crate::system::{history, module};
use anyhow::Result;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Save {
    /// Write to this file, or - for standard output, and not to /var/lib/boottrace
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Save that boot, and not the running one: -1 is the last, 1 the oldest
    #[arg(short, long, value_name = "N", allow_negative_numbers = true)]
    boot: Option<isize>,
    /// Take saved boots from here, and not from /var/lib/boottrace
    #[arg(short = 'D', long, value_name = "DIR", requires = "output")]
    directory: Option<PathBuf>,
    /// Without the module, note this boot as untraced, so that `-b -1` keeps meaning the last boot
    #[arg(long, conflicts_with_all = ["output", "boot", "directory"])]
    even_untraced: bool,
    /// Only copy what came after the boot, beside its trace, for the next save to fold in. It suits a shutdown
    #[arg(long, conflicts_with_all = ["output", "boot", "directory", "even_untraced"])]
    quick: bool,
    /// With --quick, also save systemd's jobs, which the journal may not have on disk if the machine is reset
    #[arg(long, requires = "quick")]
    with_jobs: bool,
    /// With --quick, note that the unmounts will take /var/lib/boottrace, so that the report says why they are missing
    #[arg(long, requires = "quick")]
    before_unmounts: bool,
}

impl Save {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        if let Some(file) = &self.output {
            let trace = Place::of_boot(self.boot, self.directory.as_deref()).trace()?;
            return write_to(Some(file), out, |out| trace.write(out));
        }
        let offset = self.boot.unwrap_or(0);
        if offset == 0 && !self.even_untraced {
            module::require()?;
        }
        if self.even_untraced && !module::is_loaded() {
            early_boot::discard();
        }
        let file = if self.quick {
            history::save_shutdown(self.with_jobs, self.before_unmounts)?
        } else {
            history::save(offset)?
        };
        Ok(writeln!(out, "{}", file.display())?)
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

impl List {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let write = if self.json { render::history::write_json } else { render::history::write };
        Ok(write(out, &list(self.directory.as_deref())?)?)
    }
}
