//! Units whose only job is to make others wait.

use crate::advice::rule::{Case, Rule, systemctl};
use crate::advice::units;
use crate::analysis::what_if::Changes;
use crate::render::text::{duration, listed};
use crate::timeline::jobs::{Unit, UnitId};
use crate::trace::{Kind, Phase};

pub const WAIT_ONLINE: Rule = Rule {
    id: "wait-online",
    source: "systemd.special(7), network-online.target",
    is_partial: false,
    find: |predictor| {
        let is_it = |unit: &Unit| unit.is_service() && unit.name.contains("-wait-online");
        let gives_up = "Units that are ordered after network-online.target start before the network is up. One that \
            binds to a given address, or mounts from a server, may fail.";
        masks(&predictor.changes, is_it, "the network", gives_up)
    },
};

pub const UDEV_SETTLE: Rule = Rule {
    id: "udev-settle",
    source: "systemd-udev-settle.service(8)",
    is_partial: false,
    find: |predictor| {
        let is_it = |unit: &Unit| &*unit.name == "systemd-udev-settle.service";
        let gives_up = "What pulled it in may run before its devices are there. Order that after their .device units.";
        masks(&predictor.changes, is_it, "udev to finish with every device", gives_up)
    },
};

fn masks(changes: &Changes<'_>, is_it: impl Fn(&Unit) -> bool, awaited: &str, gives_up: &str) -> Vec<Case> {
    let case = |(id, unit): (UnitId, &Unit)| {
        let (length, pullers) = (units::time_in_jobs(changes, unit), listed(&units::pullers(changes, id)));
        let pulled = if pullers.is_empty() { pullers } else { format!(" It was pulled in by {pullers}.") };
        let how = match &changes.dependants(id)[..] {
            [] => systemctl("mask", &unit.name),
            dependants => format!(
                "Take it out of Requires= in {}, which would not start without it. Then {}",
                listed(dependants),
                systemctl("mask", &unit.name)
            ),
        };
        Case {
            name: unit.name.clone(),
            kind: Kind::Unit,
            length,
            change: changes.masking(id),
            action: "mask",
            evidence: format!("It waited {} for {awaited}.{pulled}", duration(length)),
            how,
            gives_up: gives_up.to_owned(),
        }
    };
    units::all(changes).filter(|(_, unit)| changes.phase == Phase::Boot && is_it(unit)).map(case).collect()
}
