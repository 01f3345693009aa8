"""Without reserved memory of our own, the end of a boot comes from what ramoops kept of the kernel log."""

import pytest

from guest import agrees, named, overlay

RAMOOPS = "reserve_mem=1M:32M:oops nokaslr ramoops.mem_name=oops ramoops.record_size=0x10000 ramoops.max_reason=4"


@pytest.mark.slow
@pytest.mark.debian
def test_a_slow_device_and_a_hung_one_come_from_pstore_and_stay_with_their_own_boots(vm, tmp_path):
    files = overlay(tmp_path, {"etc/systemd/system/systemd-pstore.service.d/ramoops.conf":
                               "[Unit]\nWants=modprobe@ramoops.service\nAfter=modprobe@ramoops.service\n"})
    run = vm("""
        systemctl start systemd-pstore
        [ $BOOT = 1 ] || {
            boottrace -b -1 --json >$OUT/report.$BOOT; boottrace save >/dev/null
            boottrace blame --all --shutdown -b -1 --json >$OUT/blame.$BOOT 2>/dev/null
            ls /sys/fs/pstore; ls /var/lib/systemd/pstore | grep -c dmesg-ramoops
        }
        case $BOOT in
        1)  modprobe bt_faults shutdown_ms=2000 ;;
        2)  echo 2 >stall_timeout; modprobe bt_faults hang=lock; cd /proc/sys/kernel
            echo 1 >hung_task_panic; echo 8 >hung_task_timeout_secs ;;
        3)  rmmod ramoops ;;
        4)  cp -r /var/lib/boottrace /tmp/copy; boottrace list -D /tmp/copy --json >$OUT/saved ;;
        esac
    """, "--guest=debian", "--boots=4", "--expect=panic", "--tolerate=blocked for more", files,
             append=f"quiet {RAMOOPS}")
    slow, hung, unkept = (run.json(f"report.{boot}") for boot in (2, 3, 4))
    assert len(run.lines) == 3 and all(int(count) > 0 for count in run.lines)
    assert slow["ending"]["how"] == "clean" and "pstore" in slow["losses"][0]["what"]
    agrees(named(run.json("blame.2"), "bt-stuck (bt_stuck)", kind="device"), run.truth("shutdown"))
    assert slow["shutdown"]["critical_path"][0]["name"] == "device_shutdown"

    culprit = hung["ending"]["in_progress"][0]
    assert hung["ending"]["how"] == "panic" and "hung_task" in hung["ending"]["summary"]
    assert culprit["name"] == "bt-stuck (bt_stuck)" and any("device_shutdown" in line for line in culprit["stack"])
    assert [open["kind"] for open in hung["ending"]["in_progress"]] == ["device", "stage"]
    assert [row["kind"] for row in run.json("blame.3") if row["ms"] > 8000 and row["kind"] in ("process", "unit")] == []
    assert unkept["ending"]["how"] == "unknown" and not unkept["recovered"] and unkept["stalls"] == []
    endings = [boot["ending"] for boot in run.json("saved")]
    assert "a clean reboot" in endings[0] and "a kernel panic" in endings[1] and "traced for" in endings[2]
