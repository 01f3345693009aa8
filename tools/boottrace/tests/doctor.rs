//! `boottrace doctor` on made-up machines, each with one thing wrong.

use boottrace::render::doctor::{Row, row};
use boottrace::system::doctor::{Status, examine};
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
    lacking("register_fprobe_ips").finds("kernel", Status::Note, "CONFIG_FPROBE=y");
}

#[test]
fn a_module_that_is_not_at_work_gets_the_reason() {
    Root::healthy().unloaded().finds("module", Status::Failed, "reboot;");
    Root::healthy().unloaded().without("lib/modules").finds("module", Status::Failed, "boottrace-module-7.3.8");
    let blocked = Root::healthy().unloaded().put("proc/cmdline", "modprobe.blacklist=pcspkr,boottrace\n");
    blocked.finds("module", Status::Failed, "remove boottrace from modprobe.blacklist=");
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
    let refused = Root::healthy().put("proc/boottrace/previous", "1\nnothing recovered: no memory is reserved\n");
    refused.finds("reserved memory", Status::Failed, "change the option");
}
