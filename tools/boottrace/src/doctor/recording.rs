//! Whether a loaded module gets to see, and to keep, all that it can.

use super::{Finding, Machine, failed, note, ok};
use std::path::Path;

/// Each unit, and the target that starts it.
const UNITS: [(&str, &str); 5] = [
    ("boottrace-run.service", "default.target"),
    ("boottrace-save.service", "default.target"),
    ("boottrace-shutdown.service", "shutdown.target"),
    ("boottrace-save-services.service", "sysinit.target"),
    ("boottrace-save-final.service", "final.target"),
];
/// In systemd's order of precedence.
const UNIT_DIRECTORIES: [&str; 4] =
    ["/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system"];
const RESERVATION: &str = "reserve_mem=4M:32M:boottrace";

pub(super) fn units(machine: &Machine) -> Finding {
    if !machine.has("/run/systemd/system") {
        return match machine.text("/sys/kernel/boottrace/phase").trim() {
            "run" | "shutdown" => ok("init is not systemd, and it marks the end of the boot"),
            _ => note(
                "init is not systemd, and nothing has marked the end of the boot",
                "run `boottrace mark --run init:done` last at start-up, and at shutdown \
                 `boottrace mark --shutdown init:stop` first and `boottrace save` last",
            ),
        };
    }
    let find = |name: &str| {
        let mut paths = UNIT_DIRECTORIES.iter().map(|directory| machine.path(directory).join(name));
        paths.find(|path| path.symlink_metadata().is_ok())
    };
    let is_masked =
        |unit: &str| find(unit).and_then(|path| path.read_link().ok()).is_some_and(|to| to == Path::new("/dev/null"));
    let those = |test: &dyn Fn(&str, &str) -> bool| {
        let names: Vec<_> = UNITS.iter().filter(|(unit, target)| test(unit, target)).map(|unit| unit.0).collect();
        Some(names.join(" ")).filter(|names| !names.is_empty())
    };
    if let Some(names) = those(&|unit, _| find(unit).is_none()) {
        failed(format!("not installed: {names}"), "install the boottrace package; or, in the source: make install")
    } else if let Some(names) = those(&|unit, _| is_masked(unit)) {
        failed(format!("masked: {names}"), format!("systemctl unmask {names}"))
    } else if let Some(names) = those(&|unit, target| find(&format!("{target}.wants/{unit}")).is_none()) {
        failed(format!("not enabled: {names}"), format!("systemctl enable {names}"))
    } else {
        ok("all five are enabled")
    }
}

pub(super) fn reserved_memory(machine: &Machine) -> Finding {
    if !machine.options("reserve_mem").iter().any(|value| value.ends_with(":boottrace")) {
        return note(
            "there is none, so a hang, a panic and the kernel's part of a shutdown are lost at the reset",
            machine.how_to_add("memory", RESERVATION),
        );
    }
    let previous = machine.text("/proc/boottrace/previous");
    match previous.lines().nth(1).map(|line| line.strip_prefix("nothing recovered: ")) {
        None => ok("it is on the kernel's command line"),
        Some(None) => ok("it kept the last boot"),
        Some(Some(reason)) if reason.starts_with("no memory") || reason.contains("under 1 MiB") => failed(
            "the kernel did not reserve what its command line asks for, or that is under 1 MiB",
            format!("change the option to {RESERVATION}, and reboot"),
        ),
        Some(Some(reason)) if machine.options("nokaslr").is_empty() => note(
            format!("nothing recovered: {reason}"),
            format!("if a warm reboot does not help: {}", machine.how_to_add("place", "nokaslr")),
        ),
        Some(Some(reason)) => {
            note(format!("nothing recovered: {reason}"), "reboot; if that does not help, the firmware wipes RAM")
        }
    }
}

pub(super) fn early_boot(machine: &Machine) -> Finding {
    let has = |name| !machine.options(name).is_empty();
    if machine.options("trace_event").iter().any(|events| events.contains("initcall")) {
        ok("the initcalls before the module are kept as trace events")
    } else if !has("initcall_debug") {
        note(
            "the kernel's time before the module loads is one unexplained span",
            machine.how_to_add("early", "initcall_debug log_buf_len=4M"),
        )
    } else if !has("log_buf_len") {
        note("initcall_debug can overflow the kernel log", machine.how_to_add("log", "log_buf_len=4M"))
    } else {
        ok("the initcalls before the module are logged")
    }
}
