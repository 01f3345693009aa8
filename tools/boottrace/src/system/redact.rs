//! Keeps secrets on the kernel's command line and in the names of units out of traces, which people attach to bug reports.

use super::command_line::{CommandLine, Parameter};
use crate::trace::Record;
use crate::trace::record::{Activation, JobEnd, JobPending, JobStart, Order, UnitFailed, UnitRestart};
use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher, RandomState};
use std::net::Ipv4Addr;
use std::sync::LazyLock;

/// Options that bear on how a machine boots, and whose usual values name no host, key or person.
const ALLOWED: &[&str] = &[
    "acpi",
    "apparmor",
    "audit",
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
        "systemd.unit" => (text.contains('@') && text.contains(':')) || text.split('=').any(|unit| private_from(unit).is_some()),
        _ => text.contains('@'),
    };
    let mut numbers = text.split(|c: char| !c.is_ascii_digit() && c != '.');
    let has_address = numbers.any(|number| number.parse::<Ipv4Addr>().is_ok());
    has_query || has_login || has_address || ["//", ":/", "\\\\", "::", "("].iter().any(|mark| text.contains(mark))
}

/// A unit's name up to any address or private path in it, then a tag for the rest, and its type.
pub fn unit(name: &str) -> Cow<'_, str> {
    // The next boot needs the same key, to add what the journal kept of this one.
    static KEY: LazyLock<u128> = LazyLock::new(|| {
        let id = std::fs::read_to_string("/etc/machine-id").unwrap_or_default();
        u128::from_str_radix(id.trim(), 16).unwrap_or_else(|_| RandomState::new().hash_one(()).into())
    });
    unit_with_key(name, &KEY)
}

/// Without a key, every address could be tried against the tag.
fn unit_with_key<'a>(name: &'a str, key: &u128) -> Cow<'a, str> {
    let Some((public, hidden)) = private_from(name).and_then(|cut| name.split_at_checked(cut)) else {
        return name.into();
    };
    #[expect(deprecated, reason = "its successor takes no key, and may change between releases")]
    let mut hasher = std::hash::SipHasher::new_with_keys(*key as u64, (key >> 64) as u64);
    hasher.write(name.as_bytes());
    format!("{public}#{:08x}{}", hasher.finish() as u32, hidden.rfind('.').map_or("", |dot| &hidden[dot..])).into()
}

/// One of systemd's facts, with each unit as a trace may name it.
pub fn fact(mut record: Record<'static>) -> Record<'static> {
    if let Record::Order(Order { after, before, .. }) = &mut record {
        for list in [after, before] {
            let mut units: Vec<_> = list.split(' ').map(unit).collect();
            // Two saves of a boot then say the same, and the order tells nothing of what is hidden.
            units.sort();
            *list = units.join(" ").into();
        }
    }
    if let Record::JobStart(JobStart { unit: name, .. })
    | Record::JobEnd(JobEnd { unit: name, .. })
    | Record::JobPending(JobPending { unit: name, .. })
    | Record::Activation(Activation { unit: name, .. })
    | Record::UnitFailed(UnitFailed { unit: name, .. })
    | Record::UnitRestart(UnitRestart { unit: name })
    | Record::Order(Order { unit: name, .. }) = &mut record
    {
        *name = unit(name).into_owned().into();
    }
    record
}

/// Where an address begins in a unit's name, or what is below a private directory. The module finds the same place.
fn private_from(unit: &str) -> Option<usize> {
    let (bytes, starts) = unescaped(unit.as_bytes());
    let is_path = unit.len() > 128 || [".mount", ".automount", ".swap", ".device", ".path"].iter().any(|end| unit.ends_with(end));
    let (mut last, mut word, mut parent, mut is_instance) = (b'/', 0, &[][..], false);
    for (index, &byte) in bytes.iter().enumerate() {
        let (rest, next) = (&bytes[index..], starts.get(index + 1).copied());
        if (!last.is_ascii_digit() && is_ipv4(rest)) || (!last.is_ascii_alphanumeric() && is_ipv6(rest)) {
            return Some(starts[index]);
        }
        // A dash stands for a slash. In the mount of an instance's credentials it is escaped once more.
        let is_plain = unit.as_bytes()[starts[index]] == byte;
        let is_slash = byte == b'/' || (byte == b'-' && if is_plain { is_path || is_instance } else { is_path && is_instance });
        if is_slash || byte == b'@' {
            let name = &bytes[word..index];
            let is_private = matches!((parent, name), (_, b"home" | b"root" | b"tmp") | (b"run", b"user"));
            // iSCSI's by-path names go on with the server, which may be a host's name.
            if is_slash && (is_private || (name.ends_with(b"path") && rest[1..].starts_with(b"ip-"))) {
                return next;
            }
            (word, parent, is_instance) = (index + 1, name, is_instance || byte == b'@');
        }
        last = byte;
    }
    None
}

/// The bytes of a name, however often systemd has escaped them, and where each starts.
fn unescaped(name: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let digit = |digit: u8| char::from(digit).to_digit(16).unwrap_or(0) as u8;
    let (mut bytes, mut starts, mut rest) = (Vec::new(), Vec::new(), name);
    while let &[mut byte, ref after @ ..] = rest {
        starts.push(name.len() - rest.len());
        rest = after;
        while let (b'\\', &[b'x', high, low, ref after @ ..]) = (byte, rest) {
            (byte, rest) = ((digit(high) << 4) | digit(low), after);
        }
        bytes.push(byte);
    }
    (bytes, starts)
}

fn is_ipv4(text: &[u8]) -> bool {
    let numbers = text.split(|byte| !byte.is_ascii_digit() && *byte != b'.').next().unwrap_or_default();
    numbers.split(|&byte| byte == b'.').take(4).filter(|number| (1..=3).contains(&number.len())).count() == 4
}

/// A MAC address counts too. The names of PCI and SCSI devices have fewer colons, and those of LEDs have letters.
fn is_ipv6(text: &[u8]) -> bool {
    let (groups, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_hexdigit() || **byte == b':').count());
    let is_shortened = groups.windows(2).any(|pair| pair == b"::") && !rest.first().is_some_and(u8::is_ascii_alphabetic);
    is_shortened || groups.iter().filter(|&&byte| byte == b':').count() >= 5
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
    fn a_tag_depends_on_the_key_and_does_not_change_between_releases() {
        assert_eq!(unit_with_key("home-ann.mount", &1), "home-#TAG.mount");
        assert_ne!(unit_with_key("home-ann.mount", &1), unit_with_key("home-ann.mount", &(1 | 1 << 64)));
    }

    #[test]
    fn an_order_names_its_units_as_their_own_facts_do() {
        let order = Order { unit: "tmp-a.mount".into(), after: "z.target home-b.mount".into(), before: "".into() };
        let (own, other) = (unit("tmp-a.mount"), unit("home-b.mount"));
        let shown = format!(r#"order unit="{own}" after="{other} z.target" before="""#);
        assert_eq!(fact(Record::Order(order)).to_string(), shown);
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
