//! What the doctor found, and the cure for each lack.

use super::errors::save_failed;
use super::json;
use super::next_boot::rebuild_command;
use super::recovery::{RESERVATION, cause};
use super::text::counted;
use crate::system::doctor::{Check, EarlyBoot, Initramfs, Kernel, Module, Reserved, Saving, Signature, Status, Units};
use crate::system::history::DIRECTORY;
use crate::system::machine::{BootLoader, Machine};
use crate::system::recovery::WIPE_REQUEST;
use crate::system::{Failure, early_boot};
use crate::trace::Unrecovered;
use crate::trace::text::harmless;
use serde::Serialize;
use std::io::{self, Write};

const INSTALL: &str = "install the boottrace package; or, in the source: make install";

#[derive(Serialize)]
pub struct Row {
    pub cure: Option<String>,
    pub detail: String,
    pub name: &'static str,
    pub status: Status,
}

/// What was found, and its cure.
type Words = (String, Option<String>);

fn fine(detail: impl Into<String>) -> Words {
    (detail.into(), None)
}

fn lack(detail: impl Into<String>, cure: impl Into<String>) -> Words {
    (detail.into(), Some(cure.into()))
}

pub fn row(machine: &Machine, check: &Check) -> Row {
    let (release, loader) = (&machine.release, machine.boot_loader());
    let (name, (detail, cure)) = match check {
        Check::Kernel(found) => ("kernel", kernel(found, release)),
        Check::Module(found) => ("module", module(found, release)),
        Check::Signature(found) => ("signature", signature(found, release)),
        Check::Initramfs(found) => ("initramfs", initramfs(found, release)),
        Check::Units(found) => ("units", units(found)),
        Check::Reserved(found) => ("reserved memory", reserved(found, loader)),
        Check::EarlyBoot(found) => ("early boot", early_boot(found, loader)),
        Check::Saving(found) => ("saved boots", saving(found)),
    };
    Row { cure, detail, name, status: check.status() }
}

pub fn write(out: &mut dyn Write, rows: &[Row], as_json: bool) -> io::Result<()> {
    if as_json {
        return json::write(out, &rows);
    }
    for Row { cure, detail, name, status } in rows {
        let label = match status {
            Status::Ok => "ok",
            Status::Note => "note",
            Status::Failed => "FAIL",
        };
        writeln!(out, "{label:<4} {name}: {}", harmless(detail))?;
        cure.iter().try_for_each(|cure| writeln!(out, "     cure: {}", harmless(cure)))?;
    }
    Ok(())
}

fn kernel(found: &Kernel, release: &str) -> Words {
    let rebuild = |options: &str| format!("rebuild the kernel with {options}");
    match found {
        Kernel::Fit { has_fprobes: true } => fine(format!("Linux {release} has kprobes and fprobes")),
        Kernel::Fit { .. } => {
            fine(format!("Linux {release} has kprobes; with CONFIG_FPROBE=y, arming would cost less"))
        }
        Kernel::LockedDown => lack(
            "the kernel is locked down for confidentiality, so drivers, mounts and devices are not traced",
            "boot with lockdown=integrity",
        ),
        Kernel::Skips(hooks) => lack(
            format!("Linux {release} gives no use of {}, so what those show is missing", hooks.join(", ")),
            "a newer kernel may; installing.rst in the manual lists what each one lacks",
        ),
        Kernel::NoSymbols => lack(format!("Linux {release} has no /proc/kallsyms"), rebuild("CONFIG_KALLSYMS=y")),
        Kernel::Lacks(options) => {
            let options = options.iter().map(|option| format!("{option}=y")).collect::<Vec<_>>().join(" ");
            lack(format!("Linux {release} was built without {options}"), rebuild(&options))
        }
    }
}

fn module(found: &Module, release: &str) -> Words {
    match found {
        Module::Loaded => fine("boottrace.ko is loaded"),
        Module::BuiltIn => fine("boottrace is built in"),
        Module::Off(name) => lack(
            format!("boottrace.ko is loaded with {name}=0"),
            format!("remove {name}=0 from the kernel's command line and /etc/modprobe.d, and reboot"),
        ),
        Module::NotInstalled { has_dkms } => {
            let cure = if *has_dkms {
                format!("apt install linux-headers-{release} && /usr/libexec/boottrace/dkms-build {release}")
            } else {
                format!("install boottrace-dkms or boottrace-module-{release}; or, in the source: make && make install")
            };
            lack(format!("boottrace.ko is not installed for Linux {release}"), cure)
        }
        Module::Blacklisted(list) => lack(
            format!("{list}= on the kernel's command line keeps boottrace.ko from loading"),
            format!("remove boottrace from {list}= in the boot loader, and reboot"),
        ),
        Module::NotLoaded(file) => lack(
            format!("{} is installed, but not loaded", file.display()),
            "reboot; if it is still not loaded, `modprobe boottrace; dmesg | tail` gives the reason",
        ),
    }
}

fn signature(found: &Signature, release: &str) -> Words {
    match found {
        Signature::NotAsked => fine("this kernel does not ask for one"),
        Signature::Accepted => fine("the kernel asks for one, and accepted the module's"),
        Signature::NoModule => {
            lack("the kernel loads only signed modules", "install boottrace-dkms, which signs what it builds")
        }
        Signature::Missing(file) => lack(
            "the kernel loads only signed modules, and boottrace.ko is not signed",
            format!(
                "/lib/modules/{}/build/scripts/sign-file sha256 KEY CERTIFICATE {} && mokutil --import CERTIFICATE; \
                 secure-boot.rst in the manual shows how to make both",
                release,
                file.display()
            ),
        ),
        Signature::NotAccepted { signer, by_dkms } => {
            let certificate = if *by_dkms { "/var/lib/dkms/mok.pub" } else { "CERTIFICATE" };
            lack(
                format!("boottrace.ko is signed by \"{signer}\", but the kernel has not accepted it"),
                format!("mokutil --import {certificate} && reboot; then choose \"Enroll MOK\""),
            )
        }
    }
}

fn initramfs(found: &Initramfs, release: &str) -> Words {
    let rebuild = |generator| rebuild_command(generator, Some(release));
    match found {
        Initramfs::Loads { image } => fine(format!("{image} loads the module")),
        Initramfs::NotNeeded => fine("none is needed"),
        Initramfs::Absent => lack(
            "there is no initramfs from initramfs-tools or dracut to check",
            "make `modprobe boottrace` the first thing that init runs",
        ),
        Initramfs::Unreadable { image, generator } => {
            lack(format!("{} could not read {image}", generator.lister()), "run `boottrace doctor` as root")
        }
        Initramfs::NoHook(generator) => lack(
            "the hook that puts the module in the initramfs is not installed",
            format!("{INSTALL} && {}", rebuild(*generator)),
        ),
        Initramfs::NoLoader { image, generator } => {
            lack(format!("{image} has the module, but nothing that loads it"), rebuild(*generator) + " && reboot")
        }
        Initramfs::NoModule { image, generator } => {
            lack(format!("{image} does not have the module"), rebuild(*generator) + " && reboot")
        }
    }
}

fn units(found: &Units) -> Words {
    let systemctl = |state, verb, units: &[&str]| {
        lack(format!("{state}: {}", units.join(" ")), format!("systemctl {verb} {}", units.join(" ")))
    };
    match found {
        Units::Enabled => fine("all are enabled"),
        Units::OtherInit { marks_end: true } => fine("init is not systemd, and it marks the end of the boot"),
        Units::OtherInit { marks_end: false } => lack(
            "init is not systemd, and nothing has marked the end of the boot",
            "run `boottrace mark --run init:done` last at start-up, and at shutdown \
             `boottrace mark --shutdown init:stop` first and `boottrace save` last",
        ),
        Units::NotInstalled(units) => lack(format!("not installed: {}", units.join(" ")), INSTALL),
        Units::Masked(units) => systemctl("masked", "unmask", units),
        Units::NotEnabled(units) => systemctl("not enabled", "enable", units),
    }
}

fn reserved(found: &Reserved, loader: Option<BootLoader>) -> Words {
    match found {
        Reserved::Asked => fine("it is on the kernel's command line"),
        Reserved::KeptLastBoot => fine("it kept the last boot"),
        Reserved::AwaitsReboot => {
            lack("GRUB's settings ask for it, but this boot's command line does not", "update-grub && reboot")
        }
        &Reserved::KeptNothing { why, will_be_wiped } => kept_nothing(why, will_be_wiped, loader),
    }
}

fn kept_nothing(why: Unrecovered, will_be_wiped: bool, loader: Option<BootLoader>) -> Words {
    const LOST: &str = "so a hang, a panic and the kernel's part of a shutdown are lost at the reset";
    const PSTORE: &str = "pstore can keep a part instead; see slow-shutdown.rst in the manual";
    let detail = format!("nothing recovered: {}", cause(why));
    let cure = match why {
        Unrecovered::NotAsked => {
            return lack(format!("there is none, {LOST}"), how_to_add(loader, "memory", RESERVATION));
        }
        Unrecovered::KernelTooOld => {
            return lack(format!("{}, {LOST}", cause(why)), format!("use a later kernel. Until then {PSTORE}"));
        }
        Unrecovered::NotGranted | Unrecovered::TooSmall => {
            return lack(cause(why), format!("change the option to {RESERVATION}, and reboot"));
        }
        // No other cure can work while this stands.
        _ if will_be_wiped => {
            let next = if why == Unrecovered::Wiped { "" } else { "; the UEFI firmware is set to wipe RAM at a reset" };
            let cure = format!(
                "for the next reset only, and at the price of leaving keys and other secrets in RAM for whoever \
                 resets the machine: V={WIPE_REQUEST}; chattr -i $V && printf '\\7\\0\\0\\0\\0' >$V"
            );
            return lack(detail + next, cure);
        }
        Unrecovered::FirstUse | Unrecovered::PoweredOff | Unrecovered::OtherVersion => return fine(detail),
        Unrecovered::Moved => {
            "a new kernel or initramfs can move it once, and KASLR now and then; if it keeps moving, \
             raise its alignment, as in reserve_mem=4M:256M:boottrace"
                .to_owned()
        }
        Unrecovered::ColdReboot => format!(
            "a warm reboot may keep it, but leaves secrets in RAM too, and resets devices less thoroughly: {}",
            how_to_add(loader, "warm", "reboot=warm")
        ),
        Unrecovered::Cleared => format!("if a reboot with the power on clears it too, {PSTORE}"),
        Unrecovered::Wiped | Unrecovered::Unknown | Unrecovered::Unreadable => {
            "reboot with the power on, and run `boottrace doctor` again".to_owned()
        }
    };
    lack(detail, cure)
}

fn early_boot(found: &EarlyBoot, loader: Option<BootLoader>) -> Words {
    match found {
        EarlyBoot::Logged => fine("the initcalls before the module are logged"),
        EarlyBoot::TraceEvents => fine("the initcalls before the module are kept as trace events"),
        EarlyBoot::Instance => fine("a trace instance keeps the initcalls and the waits before the module"),
        EarlyBoot::BuiltIn => fine("it is recorded from the end of the core initcalls"),
        EarlyBoot::Unseen { has_instances } => lack(
            "the kernel's time before the module loads is one unexplained span",
            match has_instances {
                true => how_to_trace_early(loader),
                false => how_to_add(loader, "early", "initcall_debug log_buf_len=4M"),
            },
        ),
        EarlyBoot::LogMayOverflow => {
            lack("initcall_debug can overflow the kernel log", how_to_add(loader, "log", "log_buf_len=4M"))
        }
    }
}

fn saving(found: &Saving) -> Words {
    let cure = |failure: &Failure| match failure.kind() {
        _ if failure.is_full_disk() => format!("make room on the file system of {DIRECTORY}, then: boottrace save"),
        io::ErrorKind::ReadOnlyFilesystem => format!("put {DIRECTORY} on a writable file system, then: boottrace save"),
        _ => "`boottrace save` tries again, and gives the reason if it fails".to_owned(),
    };
    match found {
        Saving::Works { boots } => fine(format!("{DIRECTORY} has {}", counted(*boots, "boot"))),
        Saving::Unreadable => lack(format!("could not read {DIRECTORY}"), "run `boottrace doctor` as root"),
        Saving::Fails(failure) => lack(format!("for this boot, {}", save_failed(*failure)), cure(failure)),
        Saving::LastFailed(failure) => lack(format!("for the last boot, {}", save_failed(*failure)), cure(failure)),
        Saving::LastWasReset => lack(
            "the last boot was reset, or lost power, before it was saved",
            format!("let a boot that hangs run for a minute, so that it is saved; {RESERVATION} keeps any boot"),
        ),
    }
}

/// These words have characters that mean something to sed, to the shell and to some loaders.
fn how_to_trace_early(loader: Option<BootLoader>) -> String {
    let words = early_boot::WORDS.join(" ");
    match loader {
        Some(BootLoader::Grub) => format!(
            "printf '%s\\n' 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {}\"' >/etc/default/grub.d/boottrace-early.cfg \
             && update-grub && reboot",
            words.replace('$', r"\\\$").replace(';', r"\\;")
        ),
        _ => how_to_add(None, "early", &words),
    }
}

/// How to add `options` to the kernel's command line. `topic` names the file for them.
fn how_to_add(loader: Option<BootLoader>, topic: &str, options: &str) -> String {
    let add_to_cmdline = format!("sed -i '0,/^\\s*[^# ].*/s//& {options}/' /etc/kernel/cmdline");
    match loader {
        Some(BootLoader::Grub) => format!(
            "echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {options}\"' >/etc/default/grub.d/boottrace-{topic}.cfg \
             && update-grub && reboot"
        ),
        Some(BootLoader::Grubby) => format!("grubby --update-kernel=ALL --args='{options}' && reboot"),
        Some(BootLoader::KernelInstall { has_file, image_is_in_boot }) => {
            let start = "sed -E 's/(BOOT_IMAGE|initrd)=[^ ]* ?//g' /proc/cmdline >/etc/kernel/cmdline && ";
            let verb = if image_is_in_boot { "add $(uname -r) /boot/vmlinuz-$(uname -r)" } else { "add-all" };
            format!("{}{add_to_cmdline} && kernel-install {verb} && reboot", if has_file { "" } else { start })
        }
        Some(BootLoader::RaspberryPi(file)) => format!("sed -i '1s/$/ {options}/' {file} && reboot"),
        Some(BootLoader::RaspiFirmware) => format!(
            "add `{options}` to the one line of /etc/default/raspi-extra-cmdline, then: update-initramfs -u && reboot"
        ),
        Some(BootLoader::UBootMenu { reads_cmdline: true }) => format!("{add_to_cmdline} && u-boot-update && reboot"),
        Some(BootLoader::UBootMenu { reads_cmdline: false }) => format!(
            "echo 'U_BOOT_PARAMETERS=\"${{U_BOOT_PARAMETERS:-ro quiet}} {options}\"' >>/etc/default/u-boot \
             && u-boot-update && reboot"
        ),
        Some(BootLoader::Extlinux) => {
            format!("sed -i '/^\\s*append\\s/Is/$/ {options}/' /boot/extlinux/extlinux.conf && reboot")
        }
        None => format!("add `{options}` to the kernel's command line in the boot loader, and reboot"),
    }
}
