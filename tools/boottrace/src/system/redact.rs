//! Keeps secrets on the kernel's command line out of traces, which people attach to bug reports.

use super::command_line::{CommandLine, Parameter};
use super::private_names::private_from;
use std::net::Ipv4Addr;

/// Options that bear on how a machine boots, and whose usual values name no host, key or person.
const ALLOWED: &[&str] = &[
    "acpi",
    "apparmor",
    "audit",
    "clocksource",
    "console",
    "crashkernel",
    "cryptomgr.notests",
    "debug",
    "deferred_probe_timeout",
    "driver_async_probe",
    "earlycon",
    "earlyprintk",
    "fips",
    "fsck.mode",
    "fsck.repair",
    "fw_devlink",
    "ignore_loglevel",
    "initcall_blacklist",
    "initcall_debug",
    "iommu",
    "isolcpus",
    "lockdown",
    "log_buf_len",
    "loglevel",
    "lpj",
    "maxcpus",
    "mem",
    "mitigations",
    "modprobe.blacklist",
    "module_blacklist",
    "nokaslr",
    "nomodeset",
    "noresume",
    "nosmp",
    "nosmt",
    "nr_cpus",
    "panic",
    "preempt",
    "printk.time",
    "quiet",
    "rd.driver.blacklist",
    "reboot",
    "reserve_mem",
    "ro",
    "rootdelay",
    "rootfstype",
    "rootwait",
    "rw",
    "selinux",
    "single",
    "splash",
    "systemd.log_level",
    "systemd.show_status",
    "systemd.unit",
    "trace_buf_size",
    "trace_event",
    "trace_instance",
];

pub const REDACTED: &str = "<redacted>";

pub fn command_line(line: &str) -> String {
    CommandLine(line).parameters().map(shown).collect::<Vec<_>>().join(" ")
}

fn shown(parameter: Parameter<'_>) -> String {
    let Parameter { word, name, value, is_for_init } = parameter;
    let allowed = match name {
        "root" => is_local_disk(value),
        "BOOT_IMAGE" | "init" | "rdinit" => is_local_file(value),
        _ => {
            (name.starts_with("boottrace.") || ALLOWED.iter().any(|allowed| parameter.is(allowed)))
                && !looks_remote(name, word)
        }
    };
    let is_name = name.len() <= 48 && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    match () {
        // A stray quote joins the words that follow to an allowed one.
        () if parameter.is_separator() || (allowed && !is_for_init && !word.contains(char::is_whitespace)) => {
            word.to_owned()
        }
        // Base64 ends in `=`, and would otherwise pass for a name.
        () if is_name && !value.trim_matches('=').is_empty() => format!("{name}={REDACTED}"),
        () => REDACTED.to_owned(),
    }
}

/// A network root can carry a password, and its device's name an address.
fn is_local_disk(root: &str) -> bool {
    ["/dev/", "UUID=", "PARTUUID="].iter().any(|start| root.starts_with(start))
        && !root.contains(':')
        && !looks_remote("root", root)
}

/// A path, perhaps on one of GRUB's disks, and not what a boot loader fetched from a server.
fn is_local_file(value: &str) -> bool {
    const DISKS: [&str; 10] = ["hd", "cd", "fd", "md", "lvm", "crypto", "ata", "ahci", "usb", "loop"];
    let path = match value.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
        Some((disk, path)) if DISKS.iter().any(|start| disk.starts_with(start)) && is_plain(disk) => path,
        _ => value,
    };
    // In a relative path, these make the first part a host. Further on, btrfs and ZFS have their own use for `@`.
    let (first, rest) = path.split_once(['/', '\\']).unwrap_or((path, ""));
    let is_host = first.contains('@') || (!rest.is_empty() && first.trim_matches('.').contains('.'));
    is_plain(path) && !is_host && !path.starts_with("//") && !path.starts_with("\\\\")
}

fn is_plain(path: &str) -> bool {
    path.chars().all(|c| c.is_alphanumeric() || "/\\._-+~,@".contains(c))
}

/// Whether the `text` of option `name` has a URL, a query, a login or an address in it.
fn looks_remote(name: &str, text: &str) -> bool {
    let has_query = text.split_once(['?', '&', ';']).is_some_and(|(_, query)| query.contains('='));
    let has_login = match name {
        // Its `@` comes before an offset.
        "crashkernel" => text.split('@').skip(1).any(|offset| !offset.starts_with(|c: char| c.is_ascii_digit())),
        "systemd.unit" => {
            let is_private = |unit: &str| private_from(unit.as_bytes()).is_some();
            (text.contains('@') && text.contains(':')) || text.split('=').any(is_private)
        }
        _ => text.contains('@'),
    };
    let mut numbers = text.split(|c: char| !c.is_ascii_digit() && c != '.');
    let has_address = numbers.any(|number| number.parse::<Ipv4Addr>().is_ok());
    has_query || has_login || has_address || ["//", ":/", "\\\\", "::", "("].iter().any(|mark| text.contains(mark))
}

/// A name, cut where an address or a private path begins.
pub(super) fn public(name: &str) -> String {
    private_from(name.as_bytes())
        .and_then(|cut| name.get(..cut))
        .map_or_else(|| name.to_owned(), |kept| format!("{kept}#"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_names_a_server_or_a_login_is_redacted() {
        let words = r"BOOT_IMAGE=http://user:secret@host/k?token=secret BOOT_IMAGE=(http,host)/k BOOT_IMAGE=(tftp)/k
            BOOT_IMAGE=tftp://host/k BOOT_IMAGE=host::k BOOT_IMAGE=10.0.0.1:/k BOOT_IMAGE=/k?secret BOOT_IMAGE=//host/k
            BOOT_IMAGE=\\host\k BOOT_IMAGE=host.example/k BOOT_IMAGE=user@host/k BOOT_IMAGE=(hd0)/k?t=1 BOOT_IMAGE=/k%3Ft
            init=https://host/i rdinit=/i?t=1 console=tcp:10.0.0.1:23 earlyprintk=user:secret@host systemd.unit=u:p@h
            boottrace.probes=http://host root=/dev/nfs?t=1 crashkernel=u:p@host systemd.unit=a@home-ann.service";
        for word in words.split_whitespace() {
            assert_eq!(command_line(word), format!("{}={REDACTED}", word.split('=').next().unwrap()));
        }
    }

    #[test]
    fn a_local_value_is_kept_and_a_second_pass_changes_nothing() {
        let words = r"BOOT_IMAGE=/boot/vmlinuz-6.12.1+deb13-amd64 BOOT_IMAGE=(hd0,gpt2)/vmlinuz-6.6.87.2 BOOT_IMAGE=vmlinuz-6.1
            BOOT_IMAGE=/@/.snapshots/1/boot/k BOOT_IMAGE=(lvm/vg-root)/k BOOT_IMAGE=\EFI\Linux\k.efi BOOT_IMAGE=../k
            init=/bin/sh console=ttyS0,115200n8 crashkernel=1G-4G:192M@16M reserve_mem=4M:32M:boottrace
            systemd.unit=getty@tty1.service trace_event=initcall:* boottrace.probes=ext?_*,f root=PARTUUID=1-2/PARTNROFF=1
            BOOT_IMAGE=<redacted> key=<redacted> <redacted>";
        words.split_whitespace().for_each(|word| assert_eq!(command_line(word), word));
    }
}
