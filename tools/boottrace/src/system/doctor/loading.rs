//! Whether the module can load, and will be loaded early.

use super::diagnosis::{Initramfs, Kernel, Module, Signature};
use crate::system::machine::Machine;

/// A function that only a kernel with the option has. Unlike the configuration, these are always at hand.
const NEEDED: [(&str, &str); 3] = [
    ("CONFIG_MODULES", "register_module_notifier"),
    ("CONFIG_KPROBES", "register_kretprobe"),
    ("CONFIG_FTRACE", "tracepoint_probe_register"),
];

pub(super) fn kernel(machine: &Machine) -> Kernel {
    let symbols = machine.text("/proc/kallsyms");
    if symbols.is_empty() {
        return Kernel::NoSymbols;
    }
    let missing = NEEDED.iter().filter(|(_, function)| !symbols.contains(&format!(" {function}\n")));
    let is_needed = |option: &&str| *option != "CONFIG_MODULES" || !machine.has_it_built_in();
    let options: Vec<_> = missing.map(|&(option, _)| option).filter(is_needed).collect();
    let stats = machine.text("/sys/kernel/boottrace/stats");
    let skipped = stats.lines().filter_map(|line| Some(line.strip_prefix("skipped_")?.strip_suffix(" 1")?.to_owned()));
    let skipped: Vec<_> = skipped.collect();
    match () {
        () if !options.is_empty() => Kernel::Lacks(options),
        () if machine.lockdown().is_some_and(|mode| mode == "confidentiality") => Kernel::LockedDown,
        () if !skipped.is_empty() => Kernel::Skips(skipped),
        () => Kernel::Fit { has_fprobes: symbols.contains(" register_fprobe_ips\n") },
    }
}

pub(super) fn module(machine: &Machine) -> Module {
    let is_off = |name: &&str| machine.text(&format!("/sys/module/boottrace/parameters/{name}")).trim() == "0";
    if let Some(name) = ["enabled", "dotrace_kernel", "dotrace_user"].into_iter().find(is_off) {
        return Module::Off(name);
    }
    if machine.is_loaded() {
        return if machine.has_it_built_in() { Module::BuiltIn } else { Module::Loaded };
    }
    let Some(file) = machine.module() else {
        return Module::NotInstalled { has_dkms: machine.has("/usr/libexec/boottrace/dkms-build") };
    };
    let lists = ["modprobe.blacklist", "module_blacklist", "rd.driver.blacklist", "blacklist"];
    let blocks =
        |list: &&str| machine.command_line().values(list).any(|names| names.split(',').any(|name| name == "boottrace"));
    lists.into_iter().find(blocks).map_or(Module::NotLoaded(file), Module::Blacklisted)
}

pub(super) fn signature(machine: &Machine) -> Signature {
    let enforced =
        machine.lockdown().is_some() || machine.text("/sys/module/module/parameters/sig_enforce").trim() == "Y";
    if !enforced || machine.has_it_built_in() {
        return Signature::NotAsked;
    }
    // E is the taint of a module whose signature the kernel could not verify.
    if machine.is_loaded() && !machine.text("/sys/module/boottrace/taint").contains('E') {
        return Signature::Accepted;
    }
    let Some(file) = machine.module() else {
        return Signature::NoModule;
    };
    let signer = machine.ask("modinfo", &["-F", "signer"], &file).unwrap_or_default();
    match signer.trim() {
        "" => Signature::Missing(file),
        signer => Signature::NotAccepted { signer: signer.to_owned(), by_dkms: signer.contains("DKMS") },
    }
}

pub(super) fn initramfs(machine: &Machine) -> Initramfs {
    if machine.has_it_built_in() {
        return Initramfs::NotNeeded;
    }
    let release = &machine.release;
    let names = [format!("/boot/initrd.img-{release}"), format!("/boot/initramfs-{release}.img")];
    let (Some(generator), Some(image)) = (machine.generator(), names.into_iter().find(|name| machine.has(name))) else {
        return Initramfs::Absent;
    };
    if !generator.hooks().iter().any(|hook| machine.has(hook)) {
        return Initramfs::NoHook(generator);
    }
    let Some(listing) = machine.ask(generator.lister(), &[], &machine.path(&image)) else {
        return Initramfs::Unreadable { image, generator };
    };
    match (listing.contains("/boottrace.ko"), listing.contains("/00-boottrace") || listing.contains("/boottrace-load"))
    {
        (true, true) => Initramfs::Loads { image },
        (true, false) => Initramfs::NoLoader { image, generator },
        (false, _) => Initramfs::NoModule { image, generator },
    }
}
