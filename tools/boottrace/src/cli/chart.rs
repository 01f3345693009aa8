//! `chart`.

use super::input::Input;
use super::output::write_to;
use crate::advice;
use crate::render::chart::{Page, html, svg};
use crate::render::errors::Refusal;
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
        let extension = self.output.extension().unwrap_or_default().to_ascii_lowercase();
        let write = match extension.to_str() {
            Some("html" | "htm") => html::write,
            Some("svg") => svg::write,
            _ => bail!(Refusal::UnknownChartFormat(self.output)),
        };
        let page = Page::new(&self.input.timeline()?, self.shutdown, advice::list)?;
        write_to(Some(&self.output), out, |out| write(out, &page))
    }
}
