//! Whether a loaded module gets to see all that it can.

use super::diagnosis::{EarlyBoot, Units};
use crate::system::{early_boot, machine::Machine};
use crate::trace::Phase;
use std::path::Path;

/// Each unit, and the unit that starts it.
const UNITS: [(&str, &str); 11] = [
    ("boottrace-slow-boot.path", "sysinit.target"),
    ("boottrace-slow-boot.timer", "sysinit.target"),
    ("boottrace-stalls.timer", "sysinit.target"),
    ("boottrace-run.service", "default.target"),
    ("boottrace-emergency.service", "emergency.service"),
    ("boottrace-save.service", "default.target"),
    ("boottrace-shutdown.socket", "shutdown.target"),
    ("boottrace-shutdown.service", "shutdown.target"),
    ("boottrace-slow-shutdown.timer", "shutdown.target"),
    ("boottrace-save-services.service", "sysinit.target"),
    ("boottrace-save-final.service", "final.target"),
];
/// In systemd's order of precedence.
const UNIT_DIRECTORIES: [&str; 4] =
    ["/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system"];

pub(super) fn units(machine: &Machine) -> Units {
    if !machine.has("/run/systemd/system") {
        let phase = Phase::named(machine.text("/sys/kernel/boottrace/phase").trim());
        return Units::OtherInit { marks_end: phase > Some(Phase::Boot) };
    }
    let find = |name: &str| {
        let mut paths = UNIT_DIRECTORIES.iter().map(|directory| machine.path(directory).join(name));
        paths.find(|path| path.symlink_metadata().is_ok())
    };
    let is_masked =
        |unit: &str| find(unit).and_then(|path| path.read_link().ok()).is_some_and(|to| to == Path::new("/dev/null"));
    let those = |test: &dyn Fn(&str, &str) -> bool| {
        let names: Vec<_> = UNITS.iter().filter(|(unit, target)| test(unit, target)).map(|unit| unit.0).collect();
        Some(names).filter(|names| !names.is_empty())
    };
    (those(&|unit, _| find(unit).is_none()).map(Units::NotInstalled))
        .or_else(|| those(&|unit, _| is_masked(unit)).map(Units::Masked))
        .or_else(|| those(&|unit, target| find(&format!("{target}.wants/{unit}")).is_none()).map(Units::NotEnabled))
        .unwrap_or(Units::Enabled)
}

pub(super) fn early_boot(machine: &Machine) -> EarlyBoot {
    let command_line = machine.command_line();
    let has_instances = machine.text("/proc/kallsyms").contains(" boot_instance\n");
    if machine.has_it_built_in() {
        EarlyBoot::BuiltIn
    } else if has_instances && early_boot::has_instance(command_line) {
        EarlyBoot::Instance
    } else if command_line.values("trace_event").any(|events| events.contains("initcall")) {
        EarlyBoot::TraceEvents
    } else if !command_line.logs_initcalls() {
        EarlyBoot::Unseen { has_instances }
    } else if !command_line.has("log_buf_len") {
        EarlyBoot::LogMayOverflow
    } else {
        EarlyBoot::Logged
    }
}
