"""When the end of a boot is missing, the report and the doctor say why."""

import shutil

import pytest

from guest import JOURNAL_ON_DISK, QUICK_END, agrees, kernel, named, overlay

RESERVED = "reserve_mem=4M:32M:boottrace nokaslr"
# It makes /dev/loop-control.
LOOP_DEVICES = ["systemd-tmpfiles-setup-dev-early.service"]


def reserved_memory(run, name):
    return next(row for row in run.json(name) if row["name"] == "reserved memory")


@pytest.mark.slow
@pytest.mark.x86
def test_memory_that_is_new_is_told_from_memory_that_moved(vm, tmp_path):
    (tmp_path / "overlay").mkdir()
    shutil.copy(kernel() / "vmlinuz", tmp_path / "overlay")
    # A kexec changes the command line, and its initramfs takes the saved boots along.
    run = vm("""
        echo >runtrace; boottrace save >/dev/null; boottrace doctor --json >$OUT/doctor.$BOOT || true
        [ $BOOT = 1 ] || boottrace -b -1 --json >$OUT/report.$BOOT
        case $BOOT in 1) region=4M:256M ;; 2) region=4M:512M ;; 3) exit ;; esac
        cd /; find . -xdev ! -name '*.ko.xz' ! -name next | cpio -o -H newc >/tmp/next 2>/dev/null
        kexec /vmlinuz /tmp/next "$(sed 's/ reserve_mem=[^ ]*//' /proc/cmdline) reserve_mem=$region:boottrace"
    """, "--boots=3", f"--overlay={tmp_path}/overlay", quick=False, append="quiet nokaslr")
    for boot, status, cause in [(2, "ok", "was not yet in use"), (3, "note", "moved, or changed size")]:
        doctor = reserved_memory(run, f"doctor.{boot}")
        assert doctor["status"] == status and cause in doctor["detail"]
        assert cause in run.json(f"report.{boot}")["ending"]["summary"]


@pytest.mark.slow
@pytest.mark.debian
@pytest.mark.reserve_mem
def test_cleared_memory_is_put_down_to_a_cold_reboot_or_to_a_power_off(vm, tmp_path):
    # QEMU keeps its RAM through both, so the command is shown what the module says of RAM that was cleared.
    files = overlay(tmp_path, {
        "etc/systemd/system/boottrace-save.service.d/clear.conf": "[Service]\nExecStartPre=/usr/bin/clear-ram\n",
        "usr/bin/clear-ram": """#!/bin/sh
            [ -e /var/tmp/blank ] || cat /proc/boottrace/previous >/var/tmp/blank
            mount --bind /var/tmp/blank /proc/boottrace/previous"""})
    run = vm(f"""
        cd /var/tmp; boottrace doctor --json >doctor.$BOOT || true; boottrace --json >report.$BOOT
        case $BOOT in
        2)  systemctl poweroff; sleep 99 ;;
        3)  cp *.[123] $OUT; boottrace -b -2 --json >$OUT/older; {QUICK_END} ;;
        esac
    """, "--guest=debian", "--boots=3", files, append=f"quiet {RESERVED}", keep=JOURNAL_ON_DISK, fixtures=False)
    assert "no saved boot tells" in reserved_memory(run, "doctor.1")["detail"]
    for boot, cause in [(2, "Linux reboots cold"), (3, "was powered off")]:
        assert cause in reserved_memory(run, f"doctor.{boot}")["detail"]
        assert cause in run.json(f"report.{boot}")["last_boot"]["ending"]["summary"]
    assert "Linux reboots cold" in run.json("older")["ending"]["summary"]


@pytest.mark.slow
@pytest.mark.debian
@pytest.mark.parametrize("options", [RESERVED, ""], ids=["reserved", "disk_only"])
def test_the_unmounts_beside_a_separate_var_are_recovered_or_said_to_be_missing(vm, options):
    run = vm(f"""
        case $BOOT in
        1)  mke2fs -q -t ext4 -d /var /var.img 200M >/dev/null; echo '/var.img /var ext4 loop' >>/etc/fstab ;;
        2)  mountpoint /var; modprobe bt_slowfs unmount_ms=2000; mkdir /mnt/slow; mount -t slowfs none /mnt/slow ;;
        3)  boottrace -b -1 --json >$OUT/report; boottrace blame --all --shutdown -b -1 --json >$OUT/blame
            {QUICK_END} ;;
        esac
    """, "--guest=debian", "--boots=3", append=f"quiet {options}", keep=LOOP_DEVICES)
    blame, ending = run.json("blame"), run.json("report")["ending"]
    assert run.lines == ["/var is a mountpoint"] and named(blame, "sshd", kind="stop")
    if options:
        agrees(named(blame, "/mnt/slow", kind="unmount"), run.truth("unmount"))
        assert named(blame, "/var ", kind="unmount")
        assert ending["how"] == "clean" and "unmounts" not in ending["summary"]
    else:
        assert "saved before the unmounts" in ending["summary"] and "reserve_mem=" in ending["summary"]
        assert not [row for row in blame if row["name"].startswith(("/mnt/slow", "/var ("))]
