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

    pub fn has_it_built_in(&self) -> bool {
        self.is_loaded() && self.has("/sys/module/boottrace") && !self.has("/sys/module/boottrace/initstate")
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
        // GRUB is often left installed beside the loader that is in use. This variable is in UTF-16.
        let loader = self.text("/sys/firmware/efi/efivars/LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f");
        let kernel_install = BootLoader::KernelInstall {
            has_file: self.has("/etc/kernel/cmdline"),
            image_is_in_boot: self.has(&format!("/boot/vmlinuz-{}", self.release)),
        };
        if loader.replace('\0', "").contains("systemd-boot") {
            return Some(kernel_install);
        }
        let pi = |path| (path, BootLoader::RaspberryPi(path));
        let signs = [
            ("/usr/sbin/update-grub", BootLoader::Grub),
            ("/usr/sbin/grubby", BootLoader::Grubby),
            ("/etc/default/raspi-firmware", BootLoader::RaspiFirmware),
            pi("/boot/firmware/cmdline.txt"),
            pi("/boot/cmdline.txt"),
            ("/usr/sbin/u-boot-update", BootLoader::UBootMenu { reads_cmdline: self.u_boot_menu_reads_cmdline() }),
            ("/boot/extlinux/extlinux.conf", BootLoader::Extlinux),
            ("/etc/kernel/cmdline", kernel_install),
        ];
        signs.into_iter().find(|(path, _)| self.has(path)).map(|(_, loader)| loader)
    }

    fn u_boot_menu_reads_cmdline(&self) -> bool {
        let settings = self.text("/etc/default/u-boot");
        self.has("/etc/kernel/cmdline") && !settings.lines().any(|line| line.trim().starts_with("U_BOOT_PARAMETERS="))
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum BootLoader {
    Grub,
    Grubby,
    /// systemd-boot. Without /etc/kernel/cmdline, kernel-install copies the running kernel's.
    KernelInstall {
        has_file: bool,
        image_is_in_boot: bool,
    },
    /// With the firmware's file.
    RaspberryPi(&'static str),
    /// Debian's package, which writes that file again for each kernel.
    RaspiFirmware,
    /// Debian's generator of extlinux.conf, which takes /etc/kernel/cmdline unless it has options of its own.
    UBootMenu {
        reads_cmdline: bool,
    },
    Extlinux,
}
