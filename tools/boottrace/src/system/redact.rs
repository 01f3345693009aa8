//! Keeps secrets on the kernel's command line out of traces, which people attach to bug reports.

use super::command_line::{CommandLine, Parameter};

/// Options that bear on how a machine boots, and whose values name no host, key or person.
const ALLOWED: &[&str] = &[
    "acpi",
    "apparmor",
    "audit",
    "BOOT_IMAGE",
    "clocksource",
    "console",
    "crashkernel",
    "debug",
    "deferred_probe_timeout",
    "driver_async_probe",
    "earlycon",
    "earlyprintk",
    "fsck.mode",
    "fsck.repair",
    "fw_devlink",
    "ignore_loglevel",
    "init",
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
    "rdinit",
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
];

pub const REDACTED: &str = "<redacted>";

pub fn command_line(line: &str) -> String {
    CommandLine(line).parameters().map(shown).collect::<Vec<_>>().join(" ")
}

fn shown(parameter: Parameter<'_>) -> String {
    let Parameter { word, name, value, is_for_init } = parameter;
    let allowed = ALLOWED.iter().any(|allowed| parameter.is(allowed))
        || name.starts_with("boottrace.")
        || (name == "root" && is_local_disk(value));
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

/// A network root can carry a password.
fn is_local_disk(root: &str) -> bool {
    ["/dev/", "UUID=", "PARTUUID="].iter().any(|start| root.starts_with(start)) && !root.contains([':', '@'])
}
