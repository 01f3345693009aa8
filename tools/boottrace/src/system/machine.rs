//! A machine's files and programs. Nothing here writes.

use super::command_line::CommandLine;
use super::initramfs::Generator;
use super::module::KNOBS;
use crate::trace::text::base_name;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Machine {
    root: PathBuf,
    pub release: String,
    command_line: String,
}

impl Machine {
    /// The system whose files are under `root`.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        let mut machine = Self { root: root.into(), release: String::new(), command_line: String::new() };
        machine.release = machine.text("/proc/sys/kernel/osrelease").trim().to_owned();
        machine.command_line = machine.text("/proc/cmdline");
        machine
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path.trim_start_matches('/'))
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    /// Empty if the file cannot be read.
    pub fn text(&self, path: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(path)).unwrap_or_default()).into_owned()
    }

    /// What an installed program prints about `file`, if it succeeds.
    pub fn ask(&self, program: &str, options: &[&str], file: &Path) -> Option<String> {
        let directories = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"].into_iter();
        let program = directories.map(|directory| self.path(directory).join(program)).find(|path| path.exists())?;
        let done = Command::new(program).args(options).arg(file).stdin(Stdio::null()).output().ok()?;
        done.status.success().then(|| String::from_utf8_lossy(&done.stdout).into_owned())
    }

    pub fn is_loaded(&self) -> bool {
        self.has(KNOBS)
    }

    /// Where modprobe would find the module for the running kernel.
    pub fn module(&self) -> Option<PathBuf> {
        let directory = format!("/lib/modules/{}", self.release);
        let index = self.text(&format!("{directory}/modules.dep"));
        let mut files = index.lines().filter_map(|line| line.split(':').next());
        let file = files.find(|file| base_name(file).starts_with("boottrace.ko"))?;
        Some(self.path(&directory).join(file)).filter(|path| path.exists())
    }

    pub fn command_line(&self) -> CommandLine<'_> {
        CommandLine(&self.command_line)
    }

    /// The kernel's lockdown mode, if it has one.
    pub fn lockdown(&self) -> Option<String> {
        let modes = self.text("/sys/kernel/security/lockdown");
        Some(modes.split_once('[')?.1.split_once(']')?.0.to_owned()).filter(|mode| mode != "none")
    }

    pub fn generator(&self) -> Option<Generator> {
        Generator::find(|program| self.has(program))
    }

    /// What keeps the kernel's command line, if that is known.
    pub fn boot_loader(&self) -> Option<BootLoader> {
        let signs = [
            ("/usr/sbin/update-grub", BootLoader::Grub),
            ("/usr/sbin/grubby", BootLoader::Grubby),
            ("/boot/firmware/cmdline.txt", BootLoader::RaspberryPi),
        ];
        signs.into_iter().find(|(path, _)| self.has(path)).map(|(_, loader)| loader)
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum BootLoader {
    Grub,
    Grubby,
    RaspberryPi,
}
