//! What `--next-boot` and `--disarm` did.

use crate::system::initramfs::Generator;
use crate::system::next_boot::Change;
use crate::trace::text::base_name;
use std::io::{self, Write};

/// The command that rebuilds the initramfs of one kernel, or of all.
pub(super) fn rebuild_command(generator: Generator, release: Option<&str>) -> String {
    format!("{} {}", base_name(generator.program()), generator.arguments(release).join(" "))
}

/// The first line of a tracer's file in /etc/modprobe.d.
pub fn comment(tracer: &str) -> String {
    format!("`boottrace {tracer} --disarm` removes this file.")
}

pub fn write(out: &mut dyn Write, tracer: &str, change: &Change) -> io::Result<()> {
    let rebuild = |rebuilt: &Option<Generator>| match rebuilt {
        Some(generator) => format!("Rebuilt the initramfs with `{}`.", rebuild_command(*generator, None)),
        None => "Found no update-initramfs and no dracut: make the same change wherever the module is loaded from."
            .to_owned(),
    };
    match change {
        Change::Nothing(path) => writeln!(out, "Nothing to do: {} does not exist.", path.display()),
        Change::Disarmed { path, rebuilt } => writeln!(out, "Removed {}.\n{}", path.display(), rebuild(rebuilt)),
        Change::Armed { path, options, rebuilt } => {
            writeln!(out, "Wrote {}:\n  {options}\n{}", path.display(), rebuild(rebuilt))?;
            writeln!(out, "It applies to every boot until `boottrace {tracer} --disarm`.")
        }
    }
}
