import shutil
import subprocess

import pytest

from guest import CHECKOUT, named, run_guest

pytestmark = pytest.mark.packages


@pytest.mark.debian
@pytest.mark.parametrize("generator, systemd_inside", [("dracut", True), ("dracut", False), ("initramfs-tools", False)])
def test_the_packages_trace_a_clean_guest_and_leave_it_clean(tmp_path, generator, systemd_inside):
    lister = "lsinitrd" if generator == "dracut" else "lsinitramfs"
    (tmp_path / "overlay/root").mkdir(parents=True)
    if generator == "dracut" and not systemd_inside:
        (settings := tmp_path / "overlay/etc/dracut.conf.d").mkdir(parents=True)
        (settings / "shell.conf").write_text('omit_dracutmodules+=" systemd systemd-initrd dracut-systemd "\n')
    for pattern in ("boottrace_*_amd64.deb", "boottrace-module-*_amd64.deb"):
        shutil.copy(*(CHECKOUT / "build/deb").glob(pattern), tmp_path / "overlay/root")
    run = run_guest(tmp_path, f"""
        cd /root; packages="boottrace boottrace-module-$(uname -r)"
        traces() {{ ls /var/lib/boottrace/*.trace 2>/dev/null | wc -l; }}
        case $BOOT in
        1)  find / -xdev -name '*boottrace*' ! -name '*boottrace-vm*' ! -name '*.deb' >$OUT/before
            dpkg -i *.deb >$OUT/install 2>&1
            boottrace doctor --json >$OUT/installed || echo "doctor $?" ;;
        2)  boottrace --json >$OUT/boot; boottrace blame --all --json >$OUT/blame; keep events /proc/boottrace/events
            boottrace doctor --json >$OUT/running; systemctl is-system-running ;;
        3)  boottrace -b -1 >$OUT/shutdown.txt; boottrace -b -1 --json >$OUT/shutdown
            dpkg --remove $packages >$OUT/remove 2>&1; {lister} /boot/initrd.img-* >$OUT/initramfs; traces ;;
        4)  systemctl is-system-running; test ! -e $K; traces; dpkg --purge $packages >$OUT/purge 2>&1
            find / -xdev -name '*boottrace*' ! -name '*boottrace-vm*' ! -name '*.deb' >$OUT/after ;;
        esac
    """, "--guest=debian", "--bare", f"--initramfs={generator}", f"--overlay={tmp_path}/overlay", "--boots=4",
                    "--timeout=1800", append="quiet", fixtures=False, quick=False)
    assert run.lines == ["doctor 1", "running", "2", "running", "2"]
    assert run["before"] == run["after"] == "" and "boottrace" not in run["initramfs"] and "init" in run["initramfs"]
    assert ("systemd/system/initrd.target" in run["initramfs"]) == systemd_inside
    assert run["install"].count("Generating /boot/initrd.img") == 1
    assert [row["name"] for row in run.json("installed") if row["status"] == "failed"] == ["module"]
    assert [row["status"] for row in run.json("running")] == ["ok"] * 5 + ["note"] * 2 + ["ok"]

    report, blame = run.json("boot"), run.json("blame")
    assert [phase["name"] for phase in report["boot"]["phases"]] == ["kernel", "initramfs", "userspace"]
    assert report["boot"]["complete"] and report["losses"] == [] == report["stalls"]
    assert report["boot"]["unexplained_ms"] < 0.05 * report["boot"]["ms"]
    # The module was there before udev, and saw the root mounted from the initramfs.
    loaded = next(event["time"] for event in run.events() if event["kind"] == "load") / 1e6
    assert loaded < min(row["start_ms"] for row in named(blame, "udevd", kind="process"))
    assert named(blame, "ext4", kind="mount")[0]["start_ms"] < report["boot"]["phases"][2]["start_ms"]
    assert "\nShutdown: " in run["shutdown.txt"] and run.json("shutdown")["shutdown"]["critical_path"]
    assert run.console.count("kernel stops") == 2


def test_cargo_installs_the_command_from_a_clone(tmp_path):
    subprocess.run(["cargo", "install", "--quiet", "--locked", "--debug", f"--git=file://{CHECKOUT}",
                    f"--root={tmp_path}"], check=True)
    report = subprocess.check_output([tmp_path / "bin/boottrace", CHECKOUT / "tools/boottrace/tests/data/debian.trace"])
    assert b"critical path" in report
