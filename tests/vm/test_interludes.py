"""What a machine comes back from without a new kernel."""

import pytest

from guest import agrees, events_of, named, overlay, tables

FUNCTIONS = """
    suspend_for() {
        echo +$1 >/sys/class/rtc/rtc0/wakealarm; echo deep >/sys/power/mem_sleep; echo mem >/sys/power/state
    }
    second_cpu() { echo $1 >/sys/devices/system/cpu/cpu1/online; }
"""


@pytest.mark.x86
def test_a_suspend_takes_no_time_and_raises_no_stall(vm):
    run = vm(FUNCTIONS + """
        echo 6 >stall_timeout; modprobe bt_target; echo +bt_target_sleep >probes
        stamp() { echo "t:$1" >boottrace; echo $(cut -d' ' -f1 /proc/uptime); }
        stamp before
        suspend_for 8
        stamp after
        echo 200 >/sys/kernel/bt_target/call; planted-slow
        echo 2 >stall_timeout; taskset 2 modprobe bt_faults probe_ms=3000
        keep log; boottrace --json >$OUT/report; boottrace blame --json >$OUT/blame
        boottrace critical-path --json >$OUT/path; cat phase
    """, append="quiet", cpus=2, quick=False)
    boot, report = tables(run["log"])[0], run.json("report")
    before, after = [row.msecs for row in boot if row.process == "t"]
    # The uptime goes on during a suspend, and the trace's clock does not.
    asleep = float(run.lines[1]) - float(run.lines[0]) - (after - before) / 1000
    assert before < after and asleep > 3 and run.lines[2] == "boot" and "kernel stops" in run.console
    assert events_of(boot, "script") == ["bt_target_sleep start", "bt_target_sleep done"]
    agrees(named(run.json("blame"), "bt-slow (bt_slow)", kind="probe"), run.truth("probe"))
    assert [stall["name"] for stall in report["stalls"]] == ["bt-slow (bt_slow)"] and report["losses"] == []
    assert named(run.json("path"), "sleep in /usr/bin/planted-slow", on="a timer")[0]["ms"] >= 2990


@pytest.mark.parametrize("history", [
    pytest.param("second_cpu 0; modprobe boottrace; second_cpu 1", id="came_late"),
    pytest.param("modprobe boottrace; second_cpu 0; sleep 1; second_cpu 1", id="went_off_and_on"),
    pytest.param("modprobe boottrace; suspend_for 5", id="was_suspended", marks=pytest.mark.x86)])
def test_a_spinning_task_is_caught_with_its_stack_on_a_cpu_that(vm, history):
    # The spin lasts long enough for the other CPU to report it, without a stack, if its own does not.
    run = vm(FUNCTIONS + history + """
        echo 1 >$K/stall_timeout; taskset 2 modprobe bt_faults spin_ms=5000
        boottrace --json >$OUT/report
    """, "--no-load", append="quiet", cpus=2, quick="suspend" not in history)
    [stall] = named(run.json("report")["stalls"], "bt-spinning (bt_spinning)")
    assert "spinning_probe [bt_faults]" in stall["stack"], run.printed()
    assert "  at spinning_probe [bt_faults]" in run.printed()


def test_a_shutdown_adopts_nothing_from_one_that_was_just_cancelled(vm):
    run = vm("""
        echo >shuttrace
        ( (await 'test -e /tmp/orphaned'; exec stubborn /tmp/daemon.ms) & echo $! >/tmp/pid )
        : >/tmp/orphaned; await 'test -e /tmp/daemon.ms'; read -r daemon </tmp/pid
        kill $daemon; keep first /proc/boottrace/events
        echo >runtrace; echo >shuttrace; keep second /proc/boottrace/events
        echo $daemon; kill -9 $daemon
    """)
    first, second = ({event["kind"] for event in run.events(name) if event["tid"] == int(run.lines[0])}
                     for name in ("first", "second"))
    assert {"command", "stop"} <= first and not {"command", "stop"} & second and "task" in second


@pytest.mark.debian
def test_a_soft_reboot_is_explained_and_stays_out_of_the_boot_and_the_shutdown(vm):
    run = vm("""
        case $BOOT in
        1)  boottrace --json >/var/tmp/before
            systemd-run -q -u slow -p Type=oneshot -p RemainAfterExit=yes -p ExecStop=/usr/bin/planted-stop true
            systemctl soft-reboot; sleep 999 ;;
        2)  cat phase; cp /var/tmp/before $OUT; boottrace >$OUT/after.txt; boottrace --json >$OUT/after
            boottrace critical-path --shutdown --json >$OUT/path; boottrace list --json >$OUT/list ;;
        3)  boottrace -b -1 --json >$OUT/last; boottrace blame --all --shutdown -b -1 --json >$OUT/blame
            cp /var/lib/boottrace/*.trace $OUT ;;
        esac
    """, "--guest=debian", "--boots=3", append="quiet")
    before, after, last = (run.json(name) for name in ("before", "after", "last"))
    assert run.lines == ["run"] and "\nSoft reboot: " in run["after.txt"] and len(run.json("list")) == 1
    assert before["boot"]["ms"] == after["boot"]["ms"] == last["boot"]["ms"]
    assert after["soft_reboot"] and after["shutdown"]["complete"] and after["stalls"] == []
    assert named(run.json("path"), "sleep in /usr/bin/planted-stop", unit="slow.service", on="a timer")[0]["ms"] > 4990
    assert not last["soft_reboot"] and not [row for row in run.json("blame") if "planted-stop" in row["name"]]
    assert max(row["ms"] for row in run.json("blame")) <= last["shutdown"]["ms"] < after["shutdown"]["ms"]


@pytest.mark.slow
@pytest.mark.debian
def test_a_slow_soft_reboot_does_not_hasten_the_first_save_of_the_next_shutdown(vm, tmp_path):
    files = overlay(tmp_path, {
        "etc/systemd/system/boottrace-slow-shutdown.service.d/note.conf":
            "[Service]\nExecStartPre=/bin/sh -c 'echo test:saving >/sys/kernel/boottrace/boottrace'\n"})
    run = vm("""
        [ $BOOT != 3 ] || { boottrace save -b -1 -o $OUT/events; exit; }
        systemd-run -q -u slow$BOOT -p Type=oneshot -p RemainAfterExit=yes -p ExecStop='/bin/sleep 9' true
        [ $BOOT = 2 ] || { systemctl soft-reboot; sleep 999; }
        sleep 10
    """, "--guest=debian", "--boots=3", files, append="quiet", fixtures=False)
    markers = [(event["text"], event["time"] / 1e9) for event in run.events() if event["kind"] == "marker"]
    assert [text for text, _ in markers].count("shutdown begins") == 2
    for (text, began), (following, saved) in zip(markers, markers[1:]):
        assert text != "shutdown begins" or (following == "saving" and saved - began > 4.5), markers
