//! What the checks read. Nothing here writes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Machine {
    root: PathBuf,
    pub release: String,
}

impl Machine {
    /// The system whose files are under `root`.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        let mut machine = Self { root: root.into(), release: String::new() };
        machine.release = machine.text("/proc/sys/kernel/osrelease").trim().to_owned();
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
        self.has(crate::live::KNOBS)
    }

    /// Where modprobe would find the module for the running kernel.
    pub fn module(&self) -> Option<PathBuf> {
        let directory = format!("/lib/modules/{}", self.release);
        let index = self.text(&format!("{directory}/modules.dep"));
        let mut files = index.lines().filter_map(|line| line.split(':').next());
        let file = files.find(|file| crate::text::base_name(file).starts_with("boottrace.ko"))?;
        Some(self.path(&directory).join(file)).filter(|path| path.exists())
    }

    /// The values that the kernel's command line gives `name`, with "" for a bare one.
    pub fn options(&self, name: &str) -> Vec<String> {
        let line = self.text("/proc/cmdline").replace('"', "");
        let words = line.split_whitespace().take_while(|&word| word != "--");
        let pairs = words.map(|word| word.split_once('=').unwrap_or((word, "")));
        pairs.filter(|pair| pair.0.replace('-', "_") == name).map(|pair| pair.1.to_owned()).collect()
    }

    /// The kernel's lockdown mode, if it has one.
    pub fn lockdown(&self) -> Option<String> {
        let modes = self.text("/sys/kernel/security/lockdown");
        Some(modes.split_once('[')?.1.split_once(']')?.0.to_owned()).filter(|mode| mode != "none")
    }

    /// The command that rebuilds the running kernel's initramfs.
    pub fn rebuild_command(&self) -> Option<String> {
        let release = &self.release;
        if self.has("/usr/sbin/update-initramfs") {
            return Some(format!("update-initramfs -u -k {release}"));
        }
        self.has("/usr/bin/dracut").then(|| format!("dracut --force --kver {release}"))
    }

    /// How to add `options` to the kernel's command line on this machine. `topic` names the file for them.
    pub fn how_to_add(&self, topic: &str, options: &str) -> String {
        if self.has("/usr/sbin/update-grub") {
            format!(
                "echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {options}\"' >/etc/default/grub.d/boottrace-{topic}.cfg \
                 && update-grub && reboot"
            )
        } else if self.has("/usr/sbin/grubby") {
            format!("grubby --update-kernel=ALL --args='{options}' && reboot")
        } else if self.has("/boot/firmware/cmdline.txt") {
            format!("sed -i '1s/$/ {options}/' /boot/firmware/cmdline.txt && reboot")
        } else {
            format!("add `{options}` to the kernel's command line in the boot loader, and reboot")
        }
    }
}
