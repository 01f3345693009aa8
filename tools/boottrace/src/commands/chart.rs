use super::{Input, write_to};
use crate::chart::{self, Page};
use anyhow::{Result, bail};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Chart {
    /// FILE.html to explore, which works offline, or FILE.svg for a bug report
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Open on the shutdown; an SVG then shows only that
    #[arg(long)]
    shutdown: bool,
    #[command(flatten)]
    input: Input,
}

impl Chart {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let write = match self
            .output
            .extension()
            .map(|extension| extension.to_ascii_lowercase())
            .as_ref()
            .and_then(|extension| extension.to_str())
        {
            Some("html" | "htm") => chart::write_html,
            Some("svg") => chart::svg::write,
            _ => bail!("{} must end in .html or .svg", self.output.display()),
        };
        let page = Page::new(&self.input.timeline()?, self.shutdown)?;
        write_to(Some(&self.output), out, |out| write(&page, out))
    }
}
