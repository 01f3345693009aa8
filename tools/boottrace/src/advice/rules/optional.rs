//! Services that many images have and do not use. One that is not listed here is never said to be dispensable.

use crate::advice::rule::{Case, Rule, systemctl};
use crate::advice::units;
use crate::analysis::usage::unit_cpu_times;
use crate::render::text::duration;
use crate::timeline::jobs::{Unit, UnitId};
use crate::trace::{Kind, Phase};
use rustc_hash::FxHashMap;

/// Each with what it is for.
const KNOWN: [(&str, &str); 21] = [
    ("ModemManager", "Mobile broadband modems."),
    ("apport", "Ubuntu's reports of crashes."),
    ("avahi-daemon", "Finding and announcing services by mDNS, and .local names."),
    ("bluetooth", "Bluetooth."),
    ("colord", "Colour profiles for screens, printers and scanners."),
    ("console-setup", "The font of the virtual consoles."),
    ("cups", "Printing."),
    ("cups-browsed", "Finding printers on the network."),
    ("exim4", "Sending and receiving mail, that of cron too."),
    ("keyboard-setup", "The keyboard's layout on the virtual consoles."),
    ("man-db", "The index for `man -k`."),
    ("modprobe@drm", "Nothing on a machine without a screen. With one, logind may lack the right to open it."),
    ("modprobe@efi_pstore", "Logs of crashes in the firmware's variables, unless the module is loaded otherwise."),
    ("motd-news", "News in the message of the day."),
    ("packagekit", "Installing software from a desktop."),
    ("plymouth-start", "The splash screen."),
    ("rpcbind", "NFS before version 4, and NIS."),
    ("systemd-binfmt", "Running other formats of program, such as another architecture's, as if they were native."),
    ("udisks2", "Mounting disks from a desktop."),
    ("whoopsie", "Sending Ubuntu's reports of crashes."),
    ("wpa_supplicant", "Wi-Fi, and 802.1X on a cable."),
];

pub const OPTIONAL_SERVICE: Rule = Rule {
    id: "optional-service",
    source: "systemctl(1), mask",
    is_partial: false,
    find: |predictor| {
        let changes = &predictor.changes;
        let cpu_times = FxHashMap::from_iter(unit_cpu_times(changes.timeline, changes.phase).ranked());
        let case = |(id, unit): (UnitId, &Unit)| {
            let (_, purpose) = KNOWN.iter().find(|known| unit.name.strip_suffix(".service") == Some(known.0))?;
            let (time, cpu) = (units::time_in_jobs(changes, unit), cpu_times.get(&unit.name).copied());
            let used = cpu.map(|cpu| format!(", and it used {} of CPU time", duration(cpu))).unwrap_or_default();
            changes.dependants(id).is_empty().then(|| Case {
                name: unit.name.clone(),
                kind: Kind::Unit,
                length: time.max(cpu.unwrap_or(0)),
                change: changes.masking(id),
                action: "mask",
                evidence: format!("Its start took {}{used}.", duration(time)),
                how: format!("If this machine has no use for it, {}", systemctl("mask", &unit.name)),
                gives_up: (*purpose).to_owned(),
            })
        };
        units::all(changes).filter(|_| changes.phase == Phase::Boot).filter_map(case).collect()
    },
};
