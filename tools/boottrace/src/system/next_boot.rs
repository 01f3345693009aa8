//! Arms a tracer for the next boots: its parameters go in /etc/modprobe.d, and from there into the initramfs.

use super::error::{Error, Result};
use super::files;
use super::initramfs::Generator;
use super::machine::Machine;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The kernel's limit for a parameter that is a string.
const VALUE_MAX: usize = 1023;

pub enum Change {
    /// There was no such file to remove.
    Nothing(PathBuf),
    /// `rebuilt` is what rebuilt the initramfs, if the machine has a generator.
    Armed {
        path: PathBuf,
        options: String,
        rebuilt: Option<Generator>,
    },
    Disarmed {
        path: PathBuf,
        rebuilt: Option<Generator>,
    },
}

/// `parameters` are the module's, and those with no value are left out. `comment` heads the file.
pub fn arm(tracer: &str, parameters: &[(&'static str, String)], comment: &str) -> Result<Change> {
    let mut options = "options boottrace".to_owned();
    for (name, value) in parameters.iter().filter(|parameter| !parameter.1.is_empty()) {
        if value.contains(|c: char| c.is_control() || "\"\\#".contains(c)) {
            return Err(Error::Unquotable(name));
        }
        if value.len() > VALUE_MAX {
            return Err(Error::TooLong { parameter: name, limit: VALUE_MAX });
        }
        options += &if value.contains(' ') { format!(" {name}=\"{value}\"") } else { format!(" {name}={value}") };
    }
    let (path, before) = configuration(tracer)?;
    let rebuilt = change(&path, before.as_deref(), Some(&format!("# {comment}\n{options}\n")))?;
    Ok(Change::Armed { path, options, rebuilt })
}

pub fn disarm(tracer: &str) -> Result<Change> {
    Ok(match configuration(tracer)? {
        (path, None) => Change::Nothing(path),
        (path, before) => Change::Disarmed { rebuilt: change(&path, before.as_deref(), None)?, path },
    })
}

/// A tracer's file, and its text if it exists.
fn configuration(tracer: &str) -> Result<(PathBuf, Option<String>)> {
    let path = PathBuf::from(format!("/etc/modprobe.d/boottrace-{tracer}.conf"));
    match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok((path, None)),
        text => Ok((path, Some(text.map_err(Error::of_private_file)?))),
    }
}

fn change(path: &Path, before: Option<&str>, after: Option<&str>) -> Result<Option<Generator>> {
    put(path, after)?;
    // The file must not promise what the initramfs does not hold.
    Machine::at("/").generator().map(rebuild).transpose().or_else(|error| put(path, before).and(Err(error)))
}

fn put(path: &Path, text: Option<&str>) -> Result<()> {
    if !rustix::process::geteuid().is_root() {
        return Err(Error::NeedsRoot(path.to_owned()));
    }
    let Some(text) = text else {
        return fs::remove_file(path).map_err(|error| Error::Io(error).at(path));
    };
    fs::create_dir_all("/etc/modprobe.d")?;
    files::replace(path, |out| out.write_all(text.as_bytes()))?;
    // modprobe complains about a file that its user cannot read.
    Ok(fs::set_permissions(path, fs::Permissions::from_mode(0o644))?)
}

fn rebuild(generator: Generator) -> Result<Generator> {
    let mut command = Command::new(generator.program());
    let status = command.args(generator.arguments(None)).stdin(Stdio::null()).stdout(io::stderr()).status()?;
    if status.success() { Ok(generator) } else { Err(Error::RebuildFailed(generator)) }
}
