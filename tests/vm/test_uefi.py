"""What a user gets from the packages alone, on a machine with UEFI and GRUB."""

import re
import shutil

import pytest

from guest import CHECKOUT, early_boot_words, named

pytestmark = [pytest.mark.packages, pytest.mark.debian]

# That of Debian's GRUB.
MENU_SECONDS = 5


def test_with_nothing_edited_the_boot_is_shown_from_the_firmware_on_and_a_hung_driver_is_named(vm, tmp_path):
    (tmp_path / "overlay/root").mkdir(parents=True)
    for pattern in ("boottrace_*_amd64.deb", "boottrace-module-*_amd64.deb"):
        shutil.copy(*(CHECKOUT / "build/deb").glob(pattern), tmp_path / "overlay/root")
    run = vm("""
        cd /root; cat /proc/cmdline >$OUT/cmdline.$BOOT
        case $BOOT in
        1)  dpkg -i *.deb >$OUT/install 2>&1 ;;
        2)  boottrace >$OUT/boot.txt; boottrace --json >$OUT/boot; boottrace blame --all --json >$OUT/blame
            modprobe bt_faults hang=sleep ;;
        3)  boottrace >$OUT/next.txt; boottrace -b -1 --json >$OUT/hung
            dpkg --remove boottrace >$OUT/remove 2>&1; keep removed /boot/grub/grub.cfg
            dpkg --purge boottrace >>$OUT/remove 2>&1; ls /etc/default/grub.d >$OUT/purged ;;
        esac
    """, "--uefi", f"--loader-delay={MENU_SECONDS}", "--bare", f"--overlay={tmp_path}/overlay",
             f"--module={CHECKOUT}/tests/modules", "--boots=3", "--reset-after=30", "--expect=hang", "--timeout=1200",
             append="quiet", fixtures=False, quick=False)
    assert "boottrace" not in run["cmdline.1"] and "nokaslr" not in run["cmdline.2"]
    assert run["cmdline.2"].split().count("reserve_mem=4M:32M:boottrace") == 1
    assert early_boot_words() in run["cmdline.2"]

    report = run.json("boot")
    assert re.search(r"\nBefore the kernel: \S+ s in the firmware and the loader\nBoot: ", run["boot.txt"])
    assert MENU_SECONDS < report["before_kernel"]["ms"] / 1000 < MENU_SECONDS + 20
    assert [phase["name"] for phase in report["boot"]["phases"]] == ["kernel", "initramfs", "userspace"]
    assert named(run.json("blame"), "acpi_init", kind="initcall", critical=True)[0]["ms"] > 1
    named(run.json("blame"), "(serial)", kind="probe")
    assert "To see the initcalls" not in run["boot.txt"]

    hung = run.json("hung")
    assert hung["recovered"] and hung["before_kernel"] == report["before_kernel"]
    assert (hung["ending"]["how"], hung["ending"]["in_progress"][0]["name"]) == ("reset", "bt-stuck (bt_stuck)")
    assert "hang or a reset" in run["next.txt"].splitlines()[0] and "bt-stuck" in run["next.txt"].splitlines()[1]

    assert "vmlinuz" in run["removed"] and "boottrace" not in run["removed"] + run["purged"]
