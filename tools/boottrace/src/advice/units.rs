//! What several rules need to know of units.

use crate::analysis::what_if::Changes;
use crate::timeline::Timeline;
use crate::timeline::jobs::{Job, Unit, UnitId};
use crate::trace::Nanos;

/// Parts of the names of security features and of checks of file systems. No rule touches these.
const GUARDS: [&str; 34] = [
    "aide",
    "apparmor",
    "audit",
    "clamav",
    "crowdsec",
    "crypt",
    "fail2ban",
    "fapolicyd",
    "ferm",
    "firewall",
    "fsck",
    "haveged",
    "integrity",
    "ip6tables",
    "iptables",
    "keygen",
    "netfilter",
    "nftables",
    "pcr",
    "polkit",
    "random-seed",
    "rng",
    "scrub",
    "secur",
    "selinux",
    "shorewall",
    "smack",
    "sshguard",
    "tomoyo",
    "tpm",
    "ufw",
    "unattended-upgrades",
    "usbguard",
    "verity",
];
/// The starts of the names of the services that all others count on.
const BASE: [&str; 7] = ["systemd-", "dbus", "dracut-", "initrd-", "kmod-", "modprobe@", "user@"];

pub fn is_guard(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    GUARDS.iter().any(|part| name.contains(part))
}

/// Whether it is a service of the user's choosing, and guards nothing.
pub fn is_ordinary(unit: &Unit) -> bool {
    let name = &unit.name;
    unit.is_service()
        && !is_guard(name)
        && !Timeline::is_own_unit(name)
        && !BASE.iter().any(|start| name.starts_with(start))
}

pub fn jobs<'a>(changes: &'a Changes<'_>, unit: &'a Unit) -> impl Iterator<Item = &'a Job> {
    unit.jobs.iter().map(|&job| &changes.timeline.jobs[job]).filter(|job| job.phase == changes.phase)
}

/// Those that have a job in the phase.
pub fn all<'a>(changes: &'a Changes<'_>) -> impl Iterator<Item = (UnitId, &'a Unit)> {
    changes.timeline.jobs.units.iter().enumerate().filter(|(_, unit)| jobs(changes, unit).next().is_some())
}

pub fn time_in_jobs(changes: &Changes<'_>, unit: &Unit) -> Nanos {
    jobs(changes, unit).map(|job| job.end - job.start).sum()
}

/// The names of the units that pulled one in, and in place of a target those that pulled that in, if any but targets did.
pub fn pullers<'a>(changes: &'a Changes<'_>, unit: UnitId) -> Vec<&'a str> {
    let units = &changes.timeline.jobs.units;
    let through = |&puller: &UnitId| {
        let further =
            changes.pullers(puller).iter().copied().filter(|&id| units[puller].is_target() && !units[id].is_target());
        Some(further.collect::<Vec<_>>()).filter(|further| !further.is_empty()).unwrap_or_else(|| vec![puller])
    };
    let mut names: Vec<_> = changes.pullers(unit).iter().flat_map(through).map(|id| &*units[id].name).collect();
    names.sort_unstable();
    names.dedup();
    names
}
