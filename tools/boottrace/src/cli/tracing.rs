//! The options that `ktrace`, `count` and `branches` share.

use crate::render;
use crate::system::{knobs, next_boot};
use anyhow::Result;
use std::io::Write;
use std::process::ExitCode;

/// The options that choose functions.
#[derive(clap::Args)]
pub struct Selection {
    /// Add a function: a name, a glob, or a hexadecimal or decimal address
    #[arg(short = 'a', long = "add", value_name = "FUNC", value_parser = word)]
    functions: Vec<String>,
    /// Add the functions of the modules that match a glob
    #[arg(short = 'm', long = "module", value_name = "MODULE", value_parser = word)]
    modules: Vec<String>,
    /// Remove a function, after the additions; harmless if it is absent
    #[arg(short = 'r', long = "remove", value_name = "FUNC", value_parser = word)]
    pub removed: Vec<String>,
}

/// One item of a list. An empty one would be left out, and the list might then mean everything.
pub fn word(text: &str) -> Result<String, &'static str> {
    let is_word =
        !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c.is_control() || ",\"'#\\".contains(c));
    is_word.then(|| text.to_owned()).ok_or("give one name or glob for each use of the option")
}

impl Selection {
    /// The items for a `functions` knob.
    pub fn items(&self) -> Vec<String> {
        let added = self
            .functions
            .iter()
            .map(|function| format!("+{function}"))
            .chain(self.modules.iter().map(|module| format!("+{module}:*")));
        added.chain(self.removed.iter().map(|function| format!("-{function}"))).collect()
    }

    pub fn adds(&self) -> bool {
        !self.functions.is_empty() || !self.modules.is_empty()
    }
}

#[derive(clap::Args)]
pub struct NextBoot {
    /// Do this from the start of every boot until --disarm, and not now; it rebuilds the initramfs
    #[arg(long, conflicts_with = "disarm")]
    pub next_boot: bool,
    /// Undo --next-boot
    #[arg(long)]
    pub disarm: bool,
}

impl NextBoot {
    pub fn is_asked(&self) -> bool {
        self.next_boot || self.disarm
    }

    /// `parameters` are the module's, and those with no value are left out.
    pub fn apply(&self, tracer: &str, parameters: &[(&'static str, String)], out: &mut dyn Write) -> Result<ExitCode> {
        let change = if self.disarm {
            next_boot::disarm(tracer)?
        } else {
            next_boot::arm(tracer, parameters, &render::next_boot::comment(tracer))?
        };
        render::next_boot::write(out, tracer, &change)?;
        Ok(ExitCode::SUCCESS)
    }
}

pub fn write_status(out: &mut dyn Write, json: bool) -> Result<()> {
    Ok(render::tracers::write_status(out, &knobs::read_knob("status")?, json)?)
}
