"""A machine without the module is explained from its own logs."""

import pytest

from guest import JOURNAL_ON_DISK, QUICK_END, named, overlay


@pytest.mark.debian
def test_the_boot_and_the_last_shutdown_agree_with_systemd(vm, tmp_path):
    files = overlay(tmp_path, {
        "etc/systemd/system/laggard.service":
            "[Unit]\nAfter=ssh.service systemd-logind.service getty.target dbus.service\n"
            "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=sleep 3\nExecStop=sleep 4\n",
        "etc/systemd/system/multi-user.target.d/laggard.conf":
            "[Unit]\nWants=laggard.service\nAfter=laggard.service\n"})
    run = vm(f"""
        [ $BOOT = 2 ] || exit 0
        test ! -e $K; boottrace >$OUT/text
        boottrace blame --json -k unit >$OUT/units 2>$OUT/notes
        boottrace critical-path >$OUT/path; boottrace -b -1 >$OUT/last; boottrace --json >$OUT/report
        systemctl show --value -p FinishTimestampMonotonic
        for edge in InactiveExit ActiveEnter; do systemctl show --value -p ${{edge}}TimestampMonotonic laggard; done
        {QUICK_END}
    """, "--guest=debian", "--boots=2", files, append="quiet rd.driver.blacklist=boottrace", fixtures=False,
             keep=JOURNAL_ON_DISK)
    finish, began, ready = (int(micros) / 1000 for micros in run.lines)
    assert run.json("report")["boot"]["ms"] == pytest.approx(finish, abs=1)
    assert named(run.json("units"), "laggard.service")[0]["ms"] == pytest.approx(ready - began, abs=1)
    assert "laggard.service" in run["path"] and run["text"].count("boottrace.ko was not loaded") == 1
    assert "laggard.service" in run["text"].partition("The last boot on record")[2].partition("\n\n")[0]
    assert "laggard.service" in run["last"].partition("Shutdown:")[2].partition("Boot:")[0]
