"""systemd's jobs: those that time out, fail, loop or never end are named on the first screen."""

import re

import pytest

from guest import JOURNAL_ON_DISK, QUICK_END, agrees, named, overlay

UNITS = "etc/systemd/system"
ONESHOT = "[Service]\nType=oneshot\nRemainAfterExit=yes\n"
ROOT = "/dev/vda / ext4 defaults 0 1\n"
# The runner's script then runs whatever becomes of the boot.
SCRIPT_AT_ONCE = {f"{UNITS}/boottrace-vm.service": "[Unit]\nDefaultDependencies=no\nAfter=systemd-remount-fs.service\n"
                                                   "[Service]\nExecStart=/usr/libexec/early-vm\n",
                  f"{UNITS}/local-fs-pre.target.d/vm.conf": "[Unit]\nWants=boottrace-vm.service\n",
                  "usr/libexec/early-vm": "#!/bin/sh\nsed /is-system-running/d /usr/libexec/boottrace-vm >/run/vm\n"
                                          "exec sh /run/vm\n"}
REPORTS = "boottrace {0} >$OUT/{1}.text; boottrace {0} --json >$OUT/{1}; boottrace save {0} -o $OUT/{1}.trace"


def wanted(*units):
    return {f"{UNITS}/multi-user.target.d/planted.conf": f"[Unit]\nWants={' '.join(units)}\n"}


@pytest.mark.debian
@pytest.mark.parametrize("initramfs", ["initramfs-tools", pytest.param("dracut", marks=pytest.mark.slow)])
def test_time_outs_and_restarts_are_named_in_the_boot_and_in_the_shutdown(vm, tmp_path, initramfs):
    files = {
        "etc/fstab": ROOT + "/dev/disk/by-label/lost none swap sw,x-systemd.device-timeout=9 0 0\n",
        f"{UNITS}/flaky.service": f"[Unit]\nStartLimitIntervalSec=0\n{ONESHOT}Restart=on-failure\nRestartMode=direct\n"
                                  "RestartSec=2\nExecStart=sh -c 'echo >>/run/n; [ $$(wc -l </run/n) -gt 3 ]'\n",
        f"{UNITS}/mute.service": "[Unit]\nAfter=flaky.service\n[Service]\nType=notify\nTimeoutStartSec=5\n"
                                 "ExecStart=sh -c 'tail -f /dev/null; :'\n",
        f"{UNITS}/crash.service": "[Service]\nExecStart=false\n",
        f"{UNITS}/lingers.service": f"{ONESHOT}ExecStart=true\nExecStop=sleep 100\nTimeoutStopSec=4\n",
        f"{UNITS}/deaf.service": "[Unit]\nAfter=lingers.service\n[Service]\nTimeoutStopSec=3\n"
                                 "ExecStart=sh -c 'trap \"\" TERM; exec tail -f /dev/null'\n",
        **wanted("flaky.service", "mute.service", "crash.service", "lingers.service", "deaf.service")}
    run = vm(f"""
        [ $BOOT = 2 ] || {{ systemctl start user@0.service; exit; }}
        {REPORTS.format('-b -1', 'report')}
        boottrace critical-path -b -1 --units --json >$OUT/units
        boottrace blame -b -1 --shutdown --all --json >$OUT/stops; {QUICK_END}
    """, "--guest=debian", f"--initramfs={initramfs}", overlay(tmp_path, files), "--icount", "--boots=2",
             append="quiet boottrace.stall_timeout=0", fixtures=False, keep=JOURNAL_ON_DISK)
    boot, shutdown = (run.json("report")[phase] for phase in ("boot", "shutdown"))
    # systemd's timers may be a quarter of a second late.
    for rows, name, unit, seconds, timers in [
            (boot, "/dev/disk/by-label/lost", r"dev-disk-by\x2dlabel-lost.device", 9, 1),
            (boot, "flaky.service", "flaky.service", 6, 3), (boot, "tail", "mute.service", 5, 1),
            (shutdown, "sleep", "lingers.service", 4, 1), (shutdown, "tail", "deaf.service", 3, 1)]:
        step = named(rows["critical_path"][:3], name, unit=unit, state="waited", guess=False)[0]
        assert 1000 * seconds - 50 <= step["ms"] <= 1000 * seconds + 300 * timers, step
        assert re.search("timed out|restart|killed", step["on"]), step
    problems = {row["name"].split("x2d")[-1]: row["detail"] for row in boot["problems"] + shutdown["problems"]}
    # It fails in every guest, and is on the path only if it is the last generator to end.
    problems.pop("/usr/lib/systemd/system-generators/systemd-ssh-generator", None)
    assert re.match(r"failed 3 times \(exit-code\), with 2.\d+ s before each restart", problems.pop("flaky.service"))
    assert problems == {
        "crash.service": "failed (exit-code)",
        **dict.fromkeys(["label-lost.swap", "swap.target"], "not started, as a unit that it needs failed"),
        **dict.fromkeys(["label-lost.device", "mute.service", "lingers.service", "deaf.service"], "timed out")}
    units = run.json("units")
    assert sum(row["ms"] for row in units) == pytest.approx(boot["ms"])
    assert [row["name"] for row in units if row["ms"] > 3000][-2:] == ["flaky.service", "mute.service"]
    assert ("initrd-switch-root.target" in [row["name"] for row in units]) == (initramfs == "dracut")
    named(run.json("stops"), "user@0.service", kind="unit")


@pytest.mark.debian
def test_a_boot_that_is_stuck_names_its_job_live_on_the_console_and_after_a_reset(vm, tmp_path):
    files = {
        f"{UNITS}/fetch.service": f"[Unit]\nConditionPathExists=!/var/mended\n{ONESHOT}ExecStart=fetch\n",
        "usr/bin/fetch": "#!/bin/sh\nmkfifo /run/reply\ncat /run/reply\n",
        f"{UNITS}/prompt.service": f"[Unit]\nConditionPathExists=!/var/mended\nAfter=ssh.service\n{ONESHOT}"
                                   "ExecStart=systemd-ask-password --timeout=0 --no-tty Phrase:\n",
        f"{UNITS}/aside.service": f"[Unit]\nDefaultDependencies=no\n{ONESHOT}ExecStart=sleep 1000\n",
        **wanted("fetch.service", "prompt.service", "aside.service"), **SCRIPT_AT_ONCE}
    run = vm(f"""
        [ $BOOT = 1 ] || {{ {REPORTS.format('-b -1', 'after')}; {QUICK_END}; exit; }}
        sleep 35; {REPORTS.format('', 'live')}
        touch /var/mended; sync; mount --bind /bin/true /usr/sbin/reboot
    """, "--guest=debian", overlay(tmp_path, files), "--icount", "--boots=2", "--reset-after=5", "--expect=hang",
             append="quiet", fixtures=False)
    stalls = re.findall(r"stall: job for (\S+) has taken [\d.]+ s, in task (\w+)", run.console)
    assert stalls == [("fetch.service", "cat")]
    live, after = run.json("live"), run.json("after")
    for jobs, name in [(live["boot"]["outstanding"], "live"), (after["ending"]["in_progress"], "after")]:
        assert [job["name"] for job in jobs] == ["fetch.service", "prompt.service"]
        assert jobs[0]["process"]["name"].endswith("/cat") and jobs[0]["process"]["on"] == "the fifo /run/reply"
        assert re.search(r"fetch.service\n.*cat\[\d+\] has been waiting for the fifo /run/reply since",
                         "\n".join(run[f"{name}.text"].splitlines()[:4]))
    step = live["boot"]["critical_path"][0]
    assert (step["unit"], step["on"]) == ("fetch.service", "the fifo /run/reply") and step["ms"] > 25_000


@pytest.mark.debian
def test_emergency_mode_is_an_ending_of_its_own(vm, tmp_path):
    files = {"etc/fstab": ROOT + "/dev/disk/by-label/photos /srv ext4 x-systemd.device-timeout=12 0 0\n",
             **SCRIPT_AT_ONCE}
    run = vm(f"""
        [ $BOOT = 1 ] || {{ {REPORTS.format('', 'next')}; {QUICK_END}; exit; }}
        await 'systemctl is-active -q boottrace-save'; {REPORTS.format('', 'live')}; sed -i /photos/d /etc/fstab
        boottrace --json /var/lib/boottrace/*.trace >$OUT/saved
    """, "--guest=debian", overlay(tmp_path, files), "--icount", "--boots=2", append="quiet", fixtures=False)
    boot = run.json("live")["boot"]
    assert run.json("saved")["boot"]["complete"] and not boot["critical_path"][0]["guess"]
    assert boot["emergency_mode"] and run["live.text"].startswith("This boot ended in emergency mode")
    assert boot["critical_path"][0]["name"] == "/dev/disk/by-label/photos" and boot["critical_path"][0]["ms"] > 12_000
    assert run.json("next")["last_boot"]["ending"]["how"] == "emergency_mode" and "clean" not in run["next.text"]


@pytest.mark.debian
def test_a_line_typed_at_a_prompt_leads_to_the_console(vm, tmp_path):
    script = "#!/bin/sh\n[ \"$1\" != prereqs ] || exit 0\nprintf 'Phrase: ' >/dev/console\nread -r _ </dev/console\n"
    files = overlay(tmp_path, {"etc/initramfs-tools/scripts/local-top/unlock": script})
    run = vm(REPORTS.format("", "report"), "--guest=debian", "--prompt=Phrase:", "--answer-after=12", files,
             append="quiet", fixtures=False)
    report = run.json("report")
    agrees(named(report["boot"]["critical_path"][:1], "/scripts/local-top/unlock", on="input on the console"), 12_000)
    assert report["stalls"] == []


@pytest.mark.slow
@pytest.mark.debian
def test_a_late_disk_leads_to_what_made_it_and_a_hung_stop_is_named_after_a_reset(vm, tmp_path):
    files = {
        "etc/fstab": ROOT + "/dev/disk/by-label/late /srv ext4 defaults 0 0\n",
        f"{UNITS}/maker.service": "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=make-disk\n",
        "usr/bin/make-disk": "#!/bin/sh -e\nmodprobe loop; mkfs.ext4 -qL late /dev/shm/disk 8M\n"
                             "sleep 6; losetup -f /dev/shm/disk\n",
        f"{UNITS}/drain.service": f"{ONESHOT}ExecStart=mkfifo /run/drain\nExecStop=cat /run/drain\nTimeoutStopSec=0\n",
        **wanted("maker.service", "drain.service")}
    run = vm(f"[ $BOOT = 1 ] || {{ {REPORTS.format('-b -1', 'report')}; {QUICK_END}; }}", "--guest=debian",
             overlay(tmp_path, files), "--boots=2", "--reset-after=25", "--expect=hang", append="quiet",
             fixtures=False, keep=JOURNAL_ON_DISK)
    report = run.json("report")
    agrees(named(report["boot"]["critical_path"], "sleep in /usr/bin/make-disk", on="a timer", guess=True), 6000)
    job = report["ending"]["in_progress"][0]
    assert (job["name"], job["process"]["on"]) == ("drain.service", "the fifo /run/drain")
    assert report["shutdown"]["critical_path"][0]["unit"] == "drain.service"
