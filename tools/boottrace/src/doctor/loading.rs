//! Whether the module can load, and will be loaded early.

use super::{Finding, Machine, failed, note, ok};

/// A function that only a kernel with the option has. Unlike the configuration, these are always at hand.
const NEEDED: [(&str, &str); 5] = [
    ("CONFIG_RUST", "rust_fmt_argument"),
    ("CONFIG_MODULES", "register_module_notifier"),
    ("CONFIG_KPROBES", "register_kretprobe"),
    ("CONFIG_FTRACE", "tracepoint_probe_register"),
    ("CONFIG_FPROBE", "register_fprobe_ips"),
];

pub(super) fn kernel(machine: &Machine) -> Finding {
    let (release, symbols) = (&machine.release, machine.text("/proc/kallsyms"));
    if symbols.is_empty() {
        return failed(format!("Linux {release} has no /proc/kallsyms"), "rebuild the kernel with CONFIG_KALLSYMS=y");
    }
    let missing = NEEDED.iter().filter(|(_, function)| !symbols.contains(&format!(" {function}\n")));
    let missing: Vec<_> = missing.map(|(option, _)| format!("{option}=y")).collect();
    let (options, rebuild) = (missing.join(" "), format!("rebuild the kernel with {}", missing.join(" ")));
    match options.as_str() {
        "" if machine.lockdown().is_some_and(|mode| mode == "confidentiality") => note(
            "the kernel is locked down for confidentiality, so drivers, mounts and devices are not traced",
            "boot with lockdown=integrity",
        ),
        "" => ok(format!("Linux {release} has Rust, kprobes and fprobes")),
        "CONFIG_FPROBE=y" => {
            note(format!("Linux {release} has no fprobes, so drivers, mounts and devices are not traced"), rebuild)
        }
        _ if machine.text("/etc/os-release").contains("VERSION_CODENAME=trixie") && release.contains("deb13") => {
            let flavour = release.split_once('-').map_or("amd64", |split| split.1);
            failed(
                format!("Linux {release} was built without {options}"),
                format!(
                    "enable trixie-backports, then: apt install -t trixie-backports linux-image-{flavour} && reboot"
                ),
            )
        }
        _ => failed(format!("Linux {release} was built without {options}"), rebuild),
    }
}

pub(super) fn module(machine: &Machine) -> Finding {
    let release = &machine.release;
    let is_off = |name: &&str| machine.text(&format!("/sys/module/boottrace/parameters/{name}")).trim() == "0";
    if let Some(name) = ["enabled", "dotrace_kernel", "dotrace_user"].into_iter().find(is_off) {
        return failed(
            format!("boottrace.ko is loaded with {name}=0"),
            format!("remove {name}=0 from the kernel's command line and /etc/modprobe.d, and reboot"),
        );
    }
    if machine.is_loaded() {
        return ok("boottrace.ko is loaded");
    }
    let Some(file) = machine.module() else {
        let cure = if machine.has("/usr/libexec/boottrace/dkms-build") {
            format!("apt install linux-headers-{release} && /usr/libexec/boottrace/dkms-build {release}")
        } else {
            format!("install boottrace-dkms or boottrace-module-{release}; or, in the source: make && make install")
        };
        return failed(format!("boottrace.ko is not installed for Linux {release}"), cure);
    };
    let lists = ["modprobe.blacklist", "module_blacklist", "rd.driver.blacklist"];
    let blocks =
        |list: &&str| machine.options(list).iter().any(|names| names.split(',').any(|name| name == "boottrace"));
    match lists.into_iter().find(blocks) {
        Some(list) => failed(
            "the kernel's command line keeps boottrace.ko from loading",
            format!("remove boottrace from {list}= in the boot loader, and reboot"),
        ),
        None => failed(
            format!("{} is installed, but not loaded", file.display()),
            "reboot; if it is still not loaded, `modprobe boottrace; dmesg | tail` gives the reason",
        ),
    }
}

pub(super) fn signature(machine: &Machine) -> Finding {
    let enforced =
        machine.lockdown().is_some() || machine.text("/sys/module/module/parameters/sig_enforce").trim() == "Y";
    if !enforced {
        return ok("this kernel does not ask for one");
    }
    // E is the taint of a module whose signature the kernel could not verify.
    if machine.is_loaded() && !machine.text("/sys/module/boottrace/taint").contains('E') {
        return ok("the kernel asks for one, and accepted the module's");
    }
    let Some(file) = machine.module() else {
        return note("the kernel loads only signed modules", "install boottrace-dkms, which signs what it builds");
    };
    let signer = machine.ask("modinfo", &["-F", "signer"], &file).unwrap_or_default();
    match signer.trim() {
        "" => failed(
            "the kernel loads only signed modules, and boottrace.ko is not signed",
            format!(
                "/lib/modules/{}/build/scripts/sign-file sha256 KEY CERTIFICATE {} && mokutil --import CERTIFICATE; \
                 secure-boot.rst in the manual shows how to make both",
                machine.release,
                file.display()
            ),
        ),
        signer => {
            let certificate = if signer.contains("DKMS") { "/var/lib/dkms/mok.pub" } else { "CERTIFICATE" };
            failed(
                format!("boottrace.ko is signed by \"{signer}\", but the kernel has not accepted it"),
                format!("mokutil --import {certificate} && reboot; then choose \"Enroll MOK\""),
            )
        }
    }
}

pub(super) fn initramfs(machine: &Machine) -> Finding {
    let release = &machine.release;
    let names = [format!("/boot/initrd.img-{release}"), format!("/boot/initramfs-{release}.img")];
    let (Some(rebuild), Some(image)) = (machine.rebuild_command(), names.iter().find(|name| machine.has(name))) else {
        return note(
            "there is no initramfs from initramfs-tools or dracut to check",
            "make `modprobe boottrace` the first thing that init runs",
        );
    };
    let (lister, hooks): (_, &[&str]) = if rebuild.starts_with("dracut") {
        ("lsinitrd", &["/usr/lib/dracut/modules.d/00boottrace"])
    } else {
        ("lsinitramfs", &["/usr/share/initramfs-tools/hooks/boottrace", "/etc/initramfs-tools/hooks/boottrace"])
    };
    if !hooks.iter().any(|hook| machine.has(hook)) {
        return failed(
            "the hook that puts the module in the initramfs is not installed",
            format!("install the boottrace package; or, in the source: make install && {rebuild}"),
        );
    }
    let Some(listing) = machine.ask(lister, &[], &machine.path(image)) else {
        return note(format!("{lister} could not read {image}"), "run `boottrace doctor` as root");
    };
    match (listing.contains("/boottrace.ko"), listing.contains("/00-boottrace") || listing.contains("/boottrace-load"))
    {
        (true, true) => ok(format!("{image} loads the module")),
        (true, false) => failed(format!("{image} has the module, but nothing that loads it"), rebuild + " && reboot"),
        (false, _) => failed(format!("{image} does not have the module"), rebuild + " && reboot"),
    }
}
