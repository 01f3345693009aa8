//! Arms a tracer for the next boots: its parameters go in /etc/modprobe.d, and from there into the initramfs.

use crate::history::write_atomically;
use crate::live::explain_denial;
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const GENERATORS: [&[&str]; 2] =
    [&["/usr/sbin/update-initramfs", "-u", "-k", "all"], &["/usr/bin/dracut", "--force", "--regenerate-all"]];
/// The kernel's limit for a parameter that is a string.
const VALUE_MAX: usize = 1023;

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
    pub fn apply(&self, tracer: &str, parameters: &[(&str, String)], out: &mut dyn Write) -> Result<()> {
        let path = PathBuf::from(format!("/etc/modprobe.d/boottrace-{tracer}.conf"));
        let mut options = "options boottrace".to_owned();
        for (name, value) in parameters.iter().filter(|parameter| !parameter.1.is_empty()) {
            ensure!(
                !value.contains(|c: char| c.is_control() || "\"\\#".contains(c)),
                "{name} cannot hold quotes, backslashes or # at boot"
            );
            ensure!(value.len() <= VALUE_MAX, "{name} is over {VALUE_MAX} bytes; use globs");
            options += &if value.contains(' ') { format!(" {name}=\"{value}\"") } else { format!(" {name}={value}") };
        }
        let before = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            text => Some(text.map_err(explain_denial)?),
        };
        if self.disarm && before.is_none() {
            return Ok(writeln!(out, "Nothing to do: {} does not exist.", path.display())?);
        }
        let text = format!("# `boottrace {tracer} --disarm` removes this file.\n{options}\n");
        put(&path, Some(&*text).filter(|_| self.next_boot))?;
        // The file must not promise what the initramfs does not hold.
        let rebuilt = rebuild_initramfs().or_else(|error| put(&path, before.as_deref()).and(Err(error)))?;

        if self.next_boot {
            writeln!(out, "Wrote {}:\n  {options}", path.display())?;
        } else {
            writeln!(out, "Removed {}.", path.display())?;
        }
        match rebuilt {
            Some(command) => writeln!(out, "Rebuilt the initramfs with `{command}`.")?,
            None => writeln!(
                out,
                "Found no update-initramfs and no dracut: make the same change wherever the module is loaded from."
            )?,
        }
        if self.next_boot {
            writeln!(out, "It applies to every boot until `boottrace {tracer} --disarm`.")?;
        }
        Ok(())
    }
}

fn put(path: &Path, text: Option<&str>) -> Result<()> {
    ensure!(rustix::process::geteuid().is_root(), "only root can change {}; use sudo", path.display());
    let Some(text) = text else {
        return fs::remove_file(path).with_context(|| path.display().to_string());
    };
    fs::create_dir_all("/etc/modprobe.d")?;
    write_atomically(path, |_, out| Ok(out.write_all(text.as_bytes())?))?;
    // modprobe complains about a file that its user cannot read.
    Ok(fs::set_permissions(path, fs::Permissions::from_mode(0o644))?)
}

fn rebuild_initramfs() -> Result<Option<String>> {
    let Some(command) = GENERATORS.into_iter().find(|command| Path::new(command[0]).exists()) else {
        return Ok(None);
    };
    let shown = crate::text::base_name(&command.join(" ")).to_owned();
    if !Command::new(command[0]).args(&command[1..]).stdin(Stdio::null()).stdout(std::io::stderr()).status()?.success()
    {
        bail!("`{shown}` failed, so nothing was changed");
    }
    Ok(Some(shown))
}
