import re
import shutil

import pytest

from guest import DEBUG, agrees, kernel, named

RESERVED = "reserve_mem=4M:32M:boottrace nokaslr"
LAST_BOOT = """
    if [ $BOOT = 2 ]; then
        boottrace >$OUT/live.txt; boottrace -b -1 >$OUT/report.txt; boottrace -b -1 --json >$OUT/report
        boottrace blame --shutdown -b -1 --json >$OUT/blame; boottrace critical-path --shutdown -b -1 --json >$OUT/path
        cp /var/lib/boottrace/*.trace /proc/boottrace/previous /var/tmp/*.ms $OUT 2>/dev/null || true
        [ -d /run/systemd ] || echo 0 >$K/shutdown_trace
        exit
    fi
"""


def slowest(run):
    return run.printed()[run.printed().index("slowest:") + 1:]


@pytest.mark.debian
@pytest.mark.every_kernel
def test_services_and_unmounts_survive_a_power_off_with_no_set_up(vm):
    run = vm(LAST_BOOT + """
        modprobe bt_slowfs unmount_ms=5000; mkdir /mnt/slow; mount -t slowfs none /mnt/slow
        systemd-run -q -u later -p Type=oneshot -p RemainAfterExit=yes -p ExecStop=/usr/bin/planted-stop true
        systemd-run -q -u stubborn -p TimeoutStopSec=6 -p After=later.service stubborn /var/tmp/service.ms
        await 'test -e /var/tmp/service.ms'; systemctl poweroff; sleep 99
    """, "--guest=debian", "--boots=2", append="quiet")
    blame, path, report = run.json("blame"), run.json("path"), run.json("report")
    agrees(named(blame, "/usr/bin/stubborn", kind="stop", unit="stubborn.service", critical=True),
           int(run["service.ms"]))
    assert "outlived SIGTERM, and was killed" in named(path, "/usr/bin/stubborn", state="waited")[0]["on"]
    agrees(named(blame, "sleep in /usr/bin/planted-stop", unit="later.service", critical=True), run.truth("command"))
    agrees(named(blame, "/mnt/slow", kind="unmount", critical=True), run.truth("unmount"))

    later = named(blame, "later.service", kind="unit", behind="stubborn.service")[0]
    assert later["queued_ms"] > int(run["service.ms"])
    assert run.truth("command") <= later["ms"] < run.truth("command") + int(run["service.ms"])
    assert sum(step["ms"] for step in path) == pytest.approx(report["shutdown"]["ms"])
    assert report["ending"]["how"] == "unknown" and report["stalls"] == []
    assert run["live.txt"].startswith("The last boot") and "stubborn" in run["live.txt"]
    for culprit in ("in stubborn.service", "in later.service", "unmount of /mnt/slow"):
        assert any(culprit in line for line in slowest(run)[:5])


@pytest.mark.debian
@pytest.mark.reserve_mem
def test_a_90_second_stop_job_on_a_busy_system_costs_no_later_device(vm):
    run = vm(LAST_BOOT + """
        modprobe bt_faults shutdown_ms=2000; useradd -m user
        runuser -l user -c 'setsid -f stubborn /var/tmp/scope.ms busy; sleep 999' >/dev/null 2>&1 &
        await 'test -e /var/tmp/scope.ms'
    """, "--guest=debian", "--boots=2", append=f"quiet {RESERVED}")
    blame, path, report = run.json("blame"), run.json("path"), run.json("report")
    stubborn = named(blame, "/usr/bin/stubborn", kind="stop", critical=True)[0]
    assert re.fullmatch(r"session-\w+\.scope", stubborn["unit"]) and stubborn["ms"] > 85_000
    agrees([stubborn], int(run["scope.ms"]))
    assert max(path, key=lambda step: step["ms"])["unit"] == stubborn["unit"]
    agrees(named(blame, "bt-stuck (bt_stuck)", kind="device", critical=True), run.truth("shutdown"))
    named(blame, "/ (vda)", kind="remount")
    # Reserved memory has only the end of the waits, and the disk has the rest.
    assert re.search(r"name=shutdown_waits .* overwritten=[1-9]", run["previous"]) and report["losses"] == []
    assert report["ending"]["how"] == "clean" and "stubborn" in run["report.txt"] and "bt-stuck" in run["report.txt"]
    assert len([line for line in run.printed() if line.startswith("stall: signalled process stubborn")]) == 1
    assert any("bt-stuck" in line for line in slowest(run)[:5])


@pytest.mark.reserve_mem
def test_any_init_gets_its_signals_syncs_and_devices_traced(vm):
    run = vm(LAST_BOOT + """
        modprobe bt_faults shutdown_ms=2000; modprobe bt_slowfs; mount -t slowfs none /mnt
        find /sys/devices -name uevent | wc -l
        (trap '' TERM; cd /mnt; exec sleep 999) &
        echo >shuttrace; echo 2500 >/sys/module/bt_slowfs/parameters/sync_ms; sync
    """, "--boots=2", append=f"quiet {RESERVED}", cpus=2)
    blame = run.json("blame")
    agrees(named(blame, "/mnt (slowfs)", kind="sync")[:1], run.truth("sync"))
    agrees(named(run.json("path"), "bt-stuck (bt_stuck)", kind="device"), run.truth("shutdown"))
    assert named(blame, "", kind="stop")[0]["detail"].startswith("ignored SIGTERM, and was killed after")
    assert len(named(blame, "", kind="device")) == pytest.approx(int(run.lines[0]), rel=0.05)
    named(blame, "syscore_shutdown", kind="stage")
    assert re.fullmatch(r"  2\.\d{3} s  sync of all file systems", slowest(run)[0])
    assert any(re.fullmatch(r"  2\.\d{3} s  shutdown of device bt-stuck \(driver bt_stuck\)", line)
               for line in slowest(run))


@pytest.mark.parametrize("hang, cpus, frame", [
    ("sleep", 1, "hang_for_ever"), ("spin", 1, "hang_for_ever"), ("spin", 2, "hang_for_ever"),
    ("lock", 2, "device_shutdown"), ("atomic", 1, "hang_for_ever"), ("irqoff", 2, None)])
@pytest.mark.reserve_mem
def test_a_hung_device_is_named_on_the_console_and_after_the_reset(vm, hang, cpus, frame):
    run = vm(LAST_BOOT + f"echo 2 >stall_timeout; modprobe bt_faults hang={hang}",
             "--boots=2", "--reset-after=12", "--expect=hang", append=f"quiet {RESERVED}", cpus=cpus)
    ending = run.json("report")["ending"]
    culprit = ending["in_progress"][0]
    assert (ending["how"], culprit["name"], culprit["kind"]) == ("reset", "bt-stuck (bt_stuck)", "device")
    assert culprit["ms"] >= 2000 and (frame is None or any(frame in line for line in culprit["stack"]))
    for report in ("report.txt", "live.txt"):
        assert "hang or a reset" in run[report].splitlines()[0] and "bt-stuck" in run[report].splitlines()[1]
    awaited = {"sleep": "the kernel, in hang_for_ever [bt_faults]", "lock": "a kernel lock in device_shutdown"}
    assert named(run.json("path"), "bt-stuck")[-1]["on"] == awaited.get(hang, "never finished")

    stalls = [line for line in run.printed() if line.startswith("stall: ")]
    # With one CPU and preemption off, the console's thread never runs.
    if hang not in ("atomic", "irqoff"):
        assert len(stalls) == 1
        assert stalls[0].startswith("stall: shutdown of device bt-stuck (driver bt_stuck) has taken 2.")
        assert any(line.startswith("  at ") and frame in line for line in run.printed())


def test_without_reserved_memory_a_hung_device_is_still_named_on_the_console(vm):
    run = vm("echo 2 >stall_timeout; modprobe bt_faults hang=sleep", "--reset-after=10", "--expect=hang",
             append="quiet")
    [stall] = [line for line in run.printed() if line.startswith("stall: ")]
    assert stall.startswith("stall: shutdown of device bt-stuck (driver bt_stuck) has taken 2.")
    assert any(line.startswith("  at hang_for_ever") for line in run.printed())


@pytest.mark.reserve_mem
def test_a_tail_call_on_another_mutex_is_not_taken_for_a_devices_lock(vm):
    run = vm(LAST_BOOT + "modprobe bt_tail_call; find /sys/devices -name uevent", "--boots=2",
             append=f"quiet {RESERVED}")
    devices = {event["device"] for event in run.events("previous") if event["kind"] == "device"}
    agrees(named(run.json("blame"), "bt-next", kind="device"), run.truth("shutdown"))
    assert "bt-locker" in devices and not devices - {path.split("/")[-2] for path in run.lines}


def test_a_stuck_probe_and_a_stuck_unmount_are_stalls_but_idling_is_not(vm):
    run = vm("""
        echo 2 >stall_timeout; sleep 99 & modprobe bt_faults probe_ms=3000
        modprobe bt_slowfs unmount_ms=3000; mount -t slowfs none /mnt; echo >shuttrace; umount /mnt
        boottrace --json >$OUT/report
        echo 0 >stall_timeout; mount -t slowfs none /mnt; umount /mnt
    """, append="quiet")
    stalls = [line.split(" has taken")[0] for line in run.printed() if line.startswith("stall: ")]
    assert stalls == ["stall: probe of device bt-slow (driver bt_slow)", "stall: unmount of /mnt (slowfs)"]
    assert "slow_probe [bt_faults]" in named(run.json("report")["stalls"], "bt-slow")[0]["stack"]


@pytest.mark.reserve_mem
def test_a_panic_during_boot_is_recovered_and_survives_a_reload(vm):
    run = vm("""
        if [ $BOOT = 1 ]; then
            echo t:before >boottrace; cd /; rmmod boottrace; modprobe boottrace; echo t:after >$K/boottrace
            modprobe bt_faults probe_ms=60000 & await "grep -q msleep /proc/$!/wchan"; echo c >/proc/sysrq-trigger
        fi
        keep previous /proc/boottrace/previous; cd /; rmmod boottrace; modprobe boottrace
        keep reloaded /proc/boottrace/previous; boottrace -b -1 --json >$OUT/report
    """, "--boots=2", "--expect=panic", append=f"quiet {RESERVED}")
    assert run["previous"] == run["reloaded"]
    assert [event["text"] for event in run.events("previous") if event["kind"] == "marker"] == ["before", "after"]
    ending = run.json("report")["ending"]
    assert ending["how"] == "panic" and "sysrq triggered crash" in ending["summary"]
    named(ending["in_progress"], "bt-slow (bt_slow)")


@pytest.mark.x86
@pytest.mark.reserve_mem
def test_a_kexec_is_a_shutdown_like_any_other(vm, tmp_path):
    (tmp_path / "overlay").mkdir()
    shutil.copy(kernel() / "vmlinuz", tmp_path / "overlay")
    run = vm(LAST_BOOT + """
        modprobe bt_faults shutdown_ms=2000; cd /
        find . -xdev ! -name vmlinuz ! -name '*.ko.xz' ! -name next | cpio -o -H newc >/tmp/next 2>/dev/null
        kexec /vmlinuz /tmp/next "$(cat /proc/cmdline)"
    """, "--boots=2", f"--overlay={tmp_path}/overlay", quick=False,
             append="quiet reserve_mem=4M:256M:boottrace nokaslr")
    assert "bt-stuck" in slowest(run)[0] and "a clean kexec" in run["report.txt"]
    agrees(named(run.json("blame"), "bt-stuck", kind="device"), run.truth("shutdown"))


def test_an_untraced_boot_keeps_an_older_one_from_passing_for_the_last(vm):
    run = vm("""
        modprobe boottrace; boottrace save >/dev/null; rmmod boottrace; cd /var/lib/boottrace
        boottrace save -D . -o - | sed 's/boot_id=.*/boot_id=0a/' >older; rm *.trace; mv older 00000002-0a.trace
        boottrace save --even-untraced >/dev/null; mv 00000004-* 00000004-0b.trace
        modprobe boottrace; boottrace -b -1 || true; boottrace -b -2 --json >$OUT/older; boottrace >$OUT/live
    """, "--no-load")
    assert run.lines == ["boottrace: that boot was not traced: boottrace.ko was not loaded"]
    assert run.json("older")["boot_id"] == "0a" and "Last boot: that boot was not traced" in run["live"]


@pytest.mark.reserve_mem
def test_nothing_is_recovered_without_a_region_and_the_reason_is_given(vm):
    run = vm("cat /proc/boottrace/previous; boottrace -b -1 || echo $?")
    assert "nothing recovered: no memory is reserved" in run.lines[1] and "reserve_mem=" in run.lines[3]
    assert run.lines[4] == "2"


@pytest.mark.reserve_mem
def test_ordinary_reboots_raise_no_stall_and_each_finds_the_one_before(vm):
    boots = 3 if DEBUG else 20
    run = vm("""
        tr -d - </proc/sys/kernel/random/boot_id >$OUT/id.$BOOT; keep previous.$BOOT /proc/boottrace/previous
    """, f"--boots={boots}", append=f"quiet {RESERVED}")
    assert "stall" not in run.console and run.console.count("kernel stops") == boots
    assert "nothing recovered: the reserved memory holds no trace" in run["previous.1"]
    for boot in range(2, boots + 1):
        previous = run[f"previous.{boot}"]
        assert f"boot_id={run[f'id.{boot - 1}'].strip()} " in previous and '"damaged_records" count=0' in previous
