//! Keeps secrets on the kernel's command line out of traces, which people attach to bug reports.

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
    let mut quoted = false;
    let words = line.split(|c: char| {
        quoted ^= c == '"';
        c.is_whitespace() && !quoted
    });
    let mut for_init = false;
    let shown = words.filter(|word| !word.is_empty()).map(|word| {
        let (key, value) = word.split_once('=').unwrap_or((word, ""));
        let allowed =
            ALLOWED.contains(&key) || key.starts_with("boottrace.") || (key == "root" && is_local_disk(value));
        let is_name = key.len() <= 48 && key.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        for_init |= word == "--";
        match () {
            // A stray quote joins the words that follow to an allowed one.
            () if word == "--" || (allowed && !for_init && !word.contains(char::is_whitespace)) => word.to_owned(),
            // Base64 ends in `=`, and would otherwise pass for a key.
            () if is_name && !value.trim_matches('=').is_empty() => format!("{key}={REDACTED}"),
            () => REDACTED.to_owned(),
        }
    });
    shown.collect::<Vec<_>>().join(" ")
}

/// A network root can carry a password.
fn is_local_disk(root: &str) -> bool {
    ["/dev/", "UUID=", "PARTUUID="].iter().any(|start| root.starts_with(start)) && !root.contains([':', '@'])
}
