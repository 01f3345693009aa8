//! `boottrace doctor` on made-up machines, each with one thing wrong.

use boottrace::render::doctor::{Row, row};
use boottrace::system::doctor::{Status, examine};
use boottrace::system::early_boot::WORDS;
use boottrace::system::machine::Machine;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

const SYMBOLS: &str = "0 T register_module_notifier\n0 T register_kretprobe\n\
    0 T tracepoint_probe_register\n0 T register_fprobe_ips\n";
const OPTIONS: &str = "quiet reserve_mem=4M:32M:boottrace initcall_debug log_buf_len=4M";
const UNITS: &str = "usr/lib/systemd/system";

struct Root(tempfile::TempDir);

impl Root {
    /// Debian with everything in place, as `make install` leaves it.
    fn healthy() -> Self {
        let root = Self(tempfile::tempdir().unwrap());
        let installed = std::process::Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/install"))
            .envs([("PREFIX", "/usr"), ("MODULE", ""), ("COMMAND", env!("CARGO_BIN_EXE_boottrace"))])
            .env("DESTDIR", root.0.path())
            .status();
        assert!(installed.unwrap().success());
        root.put("proc/sys/kernel/osrelease", "7.3.8+deb13-cloud-amd64\n")
            .put("etc/os-release", "VERSION_CODENAME=trixie\n")
            .put("proc/kallsyms", SYMBOLS)
            .put("proc/cmdline", OPTIONS)
            .put("proc/sys/kernel/random/boot_id", "0c-0c\n")
            .put("var/lib/boottrace/00000002-0a.trace", "")
            .put("proc/boottrace/previous", "boottrace-events 1\ninfo recovered=1\n")
            .put("sys/kernel/boottrace/phase", "run\n")
            .put("run/systemd/system/.keep", "")
            .put("lib/modules/7.3.8+deb13-cloud-amd64/modules.dep", "a.ko: extra/boottrace.ko\nextra/boottrace.ko:\n")
            .put("lib/modules/7.3.8+deb13-cloud-amd64/extra/boottrace.ko", "")
            .put("boot/initrd.img-7.3.8+deb13-cloud-amd64", "usr/extra/boottrace.ko\nscripts/init-top/00-boottrace\n")
            .put("usr/sbin/update-initramfs", "")
            .put("usr/sbin/update-grub", "")
            .link("usr/bin/lsinitramfs", "/bin/cat")
    }

    fn path(&self, path: &str) -> PathBuf {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn put(self, path: &str, text: &str) -> Self {
        fs::write(self.path(path), text).unwrap();
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    fn link(self, path: &str, target: &str) -> Self {
        symlink(target, self.path(path)).unwrap();
        self
    }

    fn without(self, path: &str) -> Self {
        fs::remove_file(self.path(path)).or_else(|_| fs::remove_dir_all(self.path(path))).unwrap();
        self
    }

    fn unloaded(self) -> Self {
        self.without("sys/kernel/boottrace")
    }

    fn rows(&self) -> [Row; 8] {
        let machine = Machine::at(self.0.path());
        examine(&machine).map(|check| row(&machine, &check))
    }

    fn reserved_memory(&self) -> Row {
        self.rows().into_iter().find(|found| found.name == "reserved memory").unwrap()
    }

    #[track_caller]
    fn finds(self, check: &str, status: Status, cure: &str) {
        let finding = self.rows().into_iter().find(|found| found.name == check).unwrap();
        let given = finding.cure.unwrap_or_default();
        assert!(finding.status == status && given.contains(cure), "{:?}: {}: {given}", finding.status, finding.detail);
    }
}

#[test]
fn a_machine_with_everything_needs_no_cure() {
    for Row { name, status, cure, detail } in Root::healthy().rows() {
        assert_eq!((status, cure), (Status::Ok, None), "{name}: {detail}");
    }
}

#[test]
fn a_kernel_is_told_what_it_lacks() {
    let lacking = |function| Root::healthy().put("proc/kallsyms", &SYMBOLS.replace(function, "other"));
    lacking("register_kretprobe").without("etc/os-release").finds("kernel", Status::Failed, "with CONFIG_KPROBES=y");
    lacking("register_fprobe_ips").finds("kernel", Status::Ok, "");
    let skips = Root::healthy().put("sys/kernel/boottrace/stats", "armed_waits 1\nskipped_stack_trace_save_tsk 1\n");
    assert!(skips.rows()[0].detail.contains("no use of stack_trace_save_tsk"));
    skips.finds("kernel", Status::Note, "newer kernel");
}

#[test]
fn built_in_it_needs_no_modules_no_initramfs_and_no_trace_instance() {
    let root = Root::healthy().put("sys/module/boottrace/parameters/enabled", "1\n").without("boot");
    let root = root.put("proc/kallsyms", &SYMBOLS.replace("register_module_notifier", "other"));
    for Row { name, status, detail, .. } in root.put("proc/cmdline", "reserve_mem=4M:32M:boottrace").rows() {
        assert_eq!(status, Status::Ok, "{name}: {detail}");
    }
}

#[test]
fn the_cure_and_the_packages_drop_in_give_grub_the_words_for_the_early_boot() {
    let root = Root::healthy().put("proc/cmdline", "quiet").put("proc/kallsyms", "0 t boot_instance\n");
    let cure = root.rows().into_iter().find(|found| found.name == "early boot").unwrap().cure.unwrap();
    let (file, drop_in) =
        (root.path("early.cfg"), concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/grub/zz-boottrace.cfg"));
    fs::write(root.path("drop-in"), fs::read_to_string(drop_in).unwrap().replace("/usr/bin/boottrace", "/")).unwrap();
    let line = |script: String| {
        // GRUB takes quotes and backslashes as the shell does.
        let script = format!("{script}; echo \"$GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT\" | xargs");
        String::from_utf8(std::process::Command::new("sh").args(["-c", &script]).output().unwrap().stdout).unwrap()
    };
    let (words, cured) =
        (WORDS.join(" "), format!("{} >{1}; . {1}", cure.split(" >/etc").next().unwrap(), file.display()));
    let packaged = format!(". {}", root.path("drop-in").display());
    assert_eq!(line(cured.clone()), format!("{words}\n"));
    assert_eq!(line(packaged.clone()), format!("reserve_mem=4M:32M:boottrace {words}\n"));
    assert_eq!(line(format!("{cured}; {packaged}")), format!("{words} reserve_mem=4M:32M:boottrace\n"));
    assert!(!line(format!("GRUB_CMDLINE_LINUX=kprobe_event=p,f; {packaged}")).contains("really_probe"));
}

#[test]
fn a_module_that_is_not_at_work_gets_the_reason() {
    Root::healthy().unloaded().finds("module", Status::Failed, "reboot;");
    Root::healthy().unloaded().without("lib/modules").finds("module", Status::Failed, "boottrace-module-7.3.8");
    let blocked = Root::healthy().unloaded().put("proc/cmdline", "modprobe.blacklist=pcspkr,boottrace\n");
    blocked.finds("module", Status::Failed, "remove boottrace from modprobe.blacklist=");
    let blocked = Root::healthy().unloaded().put("proc/cmdline", "rd.driver.blacklist=a,boottrace,b\n");
    blocked.finds("module", Status::Failed, "remove boottrace from rd.driver.blacklist=");
    Root::healthy().put("sys/module/boottrace/parameters/enabled", "0\n").finds("module", Status::Failed, "enabled=0");
}

#[test]
fn a_signature_matters_only_where_the_kernel_asks_for_one() {
    let locked = || Root::healthy().put("sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
    Root::healthy().unloaded().finds("signature", Status::Ok, "");
    locked().finds("signature", Status::Ok, "");
    locked().unloaded().finds("signature", Status::Failed, "sign-file sha256");
    let signed = locked().unloaded().link("usr/sbin/modinfo", "/bin/echo");
    signed.finds("signature", Status::Failed, "mokutil --import");
}

#[test]
fn a_stale_initramfs_gets_its_own_generators_command() {
    let stale = || Root::healthy().put("boot/initrd.img-7.3.8+deb13-cloud-amd64", "usr/extra/boottrace.ko\n");
    stale().finds("initramfs", Status::Failed, "update-initramfs -u -k 7.3.8+deb13-cloud-amd64");
    let dracut = stale().without("usr/sbin/update-initramfs").put("usr/bin/dracut", "");
    dracut.link("usr/bin/lsinitrd", "/bin/cat").finds("initramfs", Status::Failed, "dracut --force --kver 7.3.8");
    Root::healthy().without("usr/share/initramfs-tools").finds("initramfs", Status::Failed, "make install");
}

#[test]
fn units_must_be_there_unmasked_and_enabled() {
    Root::healthy().without(&format!("{UNITS}/boottrace-run.service")).finds("units", Status::Failed, "make install");
    let masked = Root::healthy().link("etc/systemd/system/boottrace-save.service", "/dev/null");
    masked.finds("units", Status::Failed, "systemctl unmask boottrace-save.service");
    let disabled = Root::healthy().without(&format!("{UNITS}/shutdown.target.wants"));
    disabled.finds("units", Status::Failed, "systemctl enable boottrace-shutdown.socket boottrace-shutdown.service");
    let other_init = Root::healthy().without("run/systemd").put("sys/kernel/boottrace/phase", "boot\n");
    other_init.finds("units", Status::Note, "boottrace mark --run");
}

#[test]
fn a_boot_that_did_not_get_to_the_disk_is_not_passed_over() {
    let with = |file: &str| Root::healthy().put(file, "");
    with("var/lib/boottrace/0c0c.began").finds("saved boots", Status::Ok, "");
    with("var/lib/boottrace/0b.began").finds("saved boots", Status::Note, "reserve_mem=");
    with("var/lib/boottrace/00000002-0a.failed-28").finds("saved boots", Status::Note, "make room");
    with("var/lib/boottrace/00000004-0c0c.failed-28").finds("saved boots", Status::Failed, "make room");
    with("run/boottrace/00000001-0c0c.failed-30").finds("saved boots", Status::Failed, "writable file system");
}

#[test]
fn missing_options_come_with_the_boot_loaders_own_cure() {
    let bare = || Root::healthy().put("proc/cmdline", "quiet -- initcall_debug\n");
    bare().finds("reserved memory", Status::Note, "reserve_mem=4M:32M:boottrace\"' >/etc/default/grub.d/");
    let pi = bare().without("usr/sbin/update-grub").put("boot/firmware/cmdline.txt", "");
    pi.finds("early boot", Status::Note, "s/$/ initcall_debug log_buf_len=4M/' /boot/firmware/cmdline.txt");
    let none = "boottrace-events 1\nnothing recovered: no memory is reserved\nend\n";
    let refused = Root::healthy().put("proc/boottrace/previous", none);
    refused.finds("reserved memory", Status::Failed, "change the option");
    let pending = bare().put("etc/default/grub.d/a.cfg", "A=\"$A reserve_mem=4M:32M:boottrace\"\n");
    assert_eq!(pending.reserved_memory().cure.unwrap(), "update-grub && reboot");
}

#[test]
fn each_loaders_cure_puts_the_option_on_its_command_line() {
    const SYSTEMD_BOOT: &str = "sys/firmware/efi/efivars/LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f";
    let bare = || Root::healthy().put("proc/cmdline", "initrd=\\a\\initrd root=/dev/a\n");
    let other = || bare().without("usr/sbin/update-grub");
    let u_boot = || other().put("usr/sbin/u-boot-update", "").put("etc/kernel/cmdline", "ro\n");
    let systemd_boot = || bare().put(SYSTEMD_BOOT, "\x06\0\0\0s\0y\0s\0t\0e\0m\0d\0-\0b\0o\0o\0t\0");
    // Each file as it is before and after, where + is the option, and the command that follows the edit.
    for (root, file, before, after, then) in [
        (systemd_boot(), "etc/kernel/cmdline", "", "root=/dev/a +\n", "kernel-install add-all"),
        (other(), "etc/kernel/cmdline", "# mine\nro\n", "# mine\nro +\n", "kernel-install add-all"),
        (other(), "boot/cmdline.txt", "ro", "ro +", "reboot"),
        (other(), "boot/extlinux/extlinux.conf", "label a\n\tAPPEND ro\n", "label a\n\tAPPEND ro +\n", "reboot"),
        (u_boot(), "etc/kernel/cmdline", "ro\n", "ro +\n", "u-boot-update"),
        (
            u_boot(),
            "etc/default/u-boot",
            "U_BOOT_PARAMETERS=rw\n",
            "U_BOOT_PARAMETERS=rw\nU_BOOT_PARAMETERS=\"${U_BOOT_PARAMETERS:-ro quiet} +\"\n",
            "u-boot-update",
        ),
    ] {
        let root = if before.is_empty() { root } else { root.put(file, before) };
        let (cure, path) = (root.reserved_memory().cure.unwrap(), root.path(file));
        let edit = cure.split_once(&format!(" && {then}")).unwrap_or_else(|| panic!("{cure}")).0;
        let edit = edit.replace(&format!("/{file}"), file).replace("/proc/", "proc/");
        let done = std::process::Command::new("sh").args(["-c", &edit]).current_dir(root.0.path()).status();
        assert!(done.unwrap().success(), "{cure}");
        assert_eq!(fs::read_to_string(path).unwrap(), after.replace('+', "reserve_mem=4M:32M:boottrace"), "{cure}");
    }
}

const WIPE: &str = "sys/firmware/efi/efivars/MemoryOverwriteRequestControl-e20939be-32d4-41be-a150-897f85d49829";

/// The reserved memory is blank, after a boot whose trace says `last` of itself.
fn blank_after(last: &str) -> Root {
    let blank = "nothing recovered: the reserved memory holds no trace\ninfo region=4@0x10";
    Root::healthy()
        .put("proc/boottrace/previous", &format!("boottrace-events 1\n{blank}\nend\n"))
        .put("var/lib/boottrace/00000002-0a.trace", &format!("boottrace-events 1\ninfo {last}\nend\n"))
}

#[test]
fn blank_memory_is_explained_by_what_the_last_boot_noted() {
    const IN_PLACE: &str = "reserved=1 region=4@0x10 reboot_mode=cold phase=shutdown";
    for (last, status, cause, cure) in [
        ("phase=shutdown".to_owned(), Status::Ok, "not yet in use", ""),
        ("reserved=1".to_owned(), Status::Note, "no saved boot tells", "again"),
        (format!("{IN_PLACE} region=4@0x20"), Status::Note, "moved", "4M:256M"),
        (format!("{IN_PLACE} goal=poweroff wipe_requested=1"), Status::Ok, "powered off", ""),
        (format!("{IN_PLACE} wipe_requested=1"), Status::Note, "firmware to wipe RAM", "again"),
        (format!("{IN_PLACE} goal=reboot"), Status::Note, "reboots cold", "leaves secrets in RAM"),
        (format!("{IN_PLACE} goal=kexec wipe_requested=1"), Status::Note, "nothing tells", "pstore"),
        (format!("{IN_PLACE} reboot_mode=warm"), Status::Note, "nothing tells", "pstore"),
        (format!("{IN_PLACE} phase=run"), Status::Note, "nothing tells", "pstore"),
    ] {
        let found = blank_after(&last).reserved_memory();
        let given = found.cure.unwrap_or_default();
        assert!(found.status == status && found.detail.contains(cause), "{last}: {}", found.detail);
        assert!(given.contains(cure) && !given.contains("nokaslr"), "{last}: {given}");
    }
}

#[test]
fn a_wipe_that_is_requested_is_told_before_it_costs_a_boot_and_its_cure_has_its_price() {
    let first_use = |value| blank_after("phase=run").put(WIPE, &format!("\x07\0\0\0{value}"));
    assert!(first_use('\x01').reserved_memory().detail.contains("firmware is set to wipe RAM"));
    first_use('\x11').finds("reserved memory", Status::Note, "at the price of leaving keys");
    first_use('\x10').finds("reserved memory", Status::Ok, "");
    // Firmware that has kept a boot evidently does not wipe this memory.
    Root::healthy().put(WIPE, "\x07\0\0\0\x01").finds("reserved memory", Status::Ok, "");
}

#[test]
fn a_kernel_from_before_reserve_mem_is_not_told_to_use_it() {
    let old = |options| {
        let none = "boottrace-events 1\nnothing recovered: no memory is reserved\nend\n";
        let root = Root::healthy().put("proc/sys/kernel/osrelease", "6.1.0-40-amd64\n");
        root.put("proc/boottrace/previous", none).put("proc/cmdline", options)
    };
    old(OPTIONS).finds("reserved memory", Status::Note, "use a later kernel");
    old("quiet").finds("reserved memory", Status::Note, "use a later kernel");
    let backported = old("quiet").put("proc/kallsyms", "0 T reserve_mem_find_by_name\n");
    backported.finds("reserved memory", Status::Note, "reserve_mem=");
}
