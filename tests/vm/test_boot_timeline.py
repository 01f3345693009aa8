import re
import statistics

import pytest

from guest import agrees, named

# Every kernel has this one, and it is slow.
INITCALL = "chr_dev_init"
REPORTS = """
    boottrace save -o $OUT/trace; boottrace $OUT/trace >$OUT/report.txt
    boottrace --json $OUT/trace >$OUT/report
    boottrace blame --all --json $OUT/trace >$OUT/blame; boottrace critical-path --json $OUT/trace >$OUT/path
"""


def spares_the_bystander(path):
    """The boot may really wait a moment for a kernel lock that the bystander holds, but never for its sleep."""
    brushes = [step for step in path if "bystander" in step["name"]]
    assert not [step for step in brushes if step["on"] == "a timer"]
    assert sum(step["ms"] for step in brushes) <= 50, brushes


@pytest.mark.parametrize("guest", [pytest.param("debian", marks=pytest.mark.debian), "busybox"])
def test_each_planted_fault_is_named_with_its_time(vm, guest):
    run = vm("sleep 2" + REPORTS, f"--guest={guest}", append="planted quiet", cpus=2 if guest == "busybox" else 1)
    blame, path, report = run.json("blame"), run.json("path"), run.json("report")
    unit = "planted.service" if guest == "debian" else None

    agrees(named(path, "sleep in /" + ("" if unit else "etc/initramfs-tools/") + "scripts/init-premount/planted"),
           run.truth("initramfs"))
    agrees([max(named(blame, "/usr/bin/planted-slow", unit=unit), key=lambda row: row["ms"])], run.truth("program"))
    assert named(path, "sleep in /usr/bin/planted-slow", state="waited", on="a timer", unit=unit)[0]["ms"] >= 2990
    agrees(named(blame, "bt-slow (bt_slow)", kind="probe", critical=True), run.truth("probe"))
    agrees(named(path, "bt-slow (bt_slow)", on="a sleep in slow_probe [bt_faults]"), run.truth("probe"))
    agrees(named(path, "bt-holdup", kind="kthread", state="waited"), run.truth("kthread"))
    agrees(named(path, "calibrate port 7", kind="span"), run.truth("topic"))

    problems = report["boot"]["problems"]
    agrees(named(blame, "bt-consumer (bt_consumer)", kind="deferred", detail="no clock from bt-supplier yet",
                 unfinished=False), run.truth("deferred"))
    # Nothing waited for that one.
    assert not [problem for problem in problems if problem["kind"] == "deferred"]
    # This one is quick. The fixture reads its clock on either side of the request.
    [firmware] = named(problems, "bt/missing.bin", detail="error -2, No such file or directory")
    assert 0 < firmware["ms"] <= run.truth("firmware")
    named(problems, "bt-broken (bt_broken)", kind="probe", detail="error -5, Input/output error")

    assert named(blame, "sleep in /usr/bin/planted-bystander", critical=False)[0]["ms"] >= 5000
    spares_the_bystander(path)
    assert sum(step["ms"] for step in path) == pytest.approx(report["boot"]["ms"])
    assert [phase["name"] for phase in report["boot"]["phases"]] == ["kernel", "initramfs", "userspace"]
    if guest == "debian":
        assert report["boot"]["phases"][1]["ms"] > run.truth("initramfs")
    longest = sorted(path, key=lambda step: -step["ms"])[:5]
    for name in [step["name"].split("/")[-1] for step in longest] + ["bt/missing.bin"]:
        assert name in run["report.txt"]
    assert len(run["report.txt"].splitlines()) <= 24 and report["losses"] == [] == report["stalls"]


def test_a_slow_firmware_request_has_its_time(vm):
    # The loader's open of a named pipe waits for a writer.
    run = vm("""
        pipe=/lib/firmware/updates/bt/missing.bin; mkdir -p ${pipe%/*}; mkfifo $pipe
        modprobe bt_faults broken=1 &
        await 'test -e /sys/bus/platform/devices/bt-broken'; sleep 2; : >$pipe; wait
        boottrace blame --json >$OUT/blame
    """, append="quiet")
    agrees(named(run.json("blame"), "bt/missing.bin", kind="firmware"), run.truth("firmware"))


@pytest.mark.preempt_rt
def test_a_sleeping_spinlock_puts_its_holder_on_the_path_only_for_the_wait(vm):
    run = vm("""
        modprobe bt_target; lock=/sys/kernel/bt_target/lock
        printf '#!/bin/sh\\nplanted-bystander; touch /tmp/held; echo 2000 >%s' $lock >/tmp/holder
        chmod +x /tmp/holder; /tmp/holder &
        # RCU raises the holder's priority, and the waiter must still get to run.
        chrt -f -p 50 $$
        await 'test -e /tmp/held'; sleep 0.5; echo 0 >$lock
    """ + REPORTS)
    path = run.json("path")
    assert run.truth("lock") > 500
    spares_the_bystander(path)
    agrees(named(path, "/tmp/holder"), run.truth("lock"))


@pytest.mark.debian
@pytest.mark.every_kernel
def test_an_ordinary_boot_is_explained_and_agrees_with_systemd(vm):
    run = vm("grep armed_ stats >$OUT/early" + REPORTS + """
        systemctl show -p Id,ExecMainPID,ExecMainStartTimestampMonotonic '*.service' >$OUT/systemd
        for i in $(seq 40); do grep -q 'armed_drivers 0' stats && break; sleep 1; done
        grep armed_ stats >$OUT/late
        stat -c '%a %U' /var/lib/boottrace /var/lib/boottrace/*
    """, "--guest=debian", append="quiet password=hunter2", cpus=2, quick=False)
    path, blame = run.json("path"), run.json("blame")
    after_load = [step for step in path if "before boottrace loaded" not in step["name"]]
    unexplained = [step for step in after_load if step["state"] in ("unexplained", "untraced")]
    assert sum(step["ms"] for step in unexplained) <= 0.05 * sum(step["ms"] for step in after_load)

    services = [dict(line.split("=") for line in block.splitlines()) for block in run["systemd"].split("\n\n")]
    services = [service for service in services if service["ExecMainPID"] != "0" and "boottrace" not in service["Id"]]
    assert len(services) >= 10
    # systemd reads the clock just before it forks, and may be preempted between the two.
    lags = [min(row["start_ms"] for row in named(blame, "", pid=int(service["ExecMainPID"]), unit=service["Id"]))
            - int(service["ExecMainStartTimestampMonotonic"]) / 1000 for service in services]
    assert 0 <= min(lags) and statistics.median(lags) <= 50 and max(lags) <= 1000, lags
    assert named(blame, "/usr/sbin/sshd", daemon=True)[0]["ms"] < 0.5 * run.json("report")["boot"]["ms"]

    assert {name for name, armed in run.stats("early").items() if armed} == {"armed_drivers", "armed_stalls"}
    assert not any(run.stats("late").values())
    assert run.lines == ["700 root", "600 root"]
    assert "hunter2" not in run["trace"] and "password=<redacted>" in run["trace"]


def test_a_process_has_its_path_status_and_cost_but_no_arguments(vm):
    run = vm(r"""
        ticks='read -r stat </proc/$$/stat; set -- $stat; [ $((${14} + ${15})) -ge 30 ]'
        printf '#!/bin/sh\nuntil %s; do :; done; exit 3\n' "$ticks" >/tmp/job; chmod +x /tmp/job
        TOKEN=secret-one /tmp/job secret-two || true
        echo 999 >/proc/sys/kernel/ns_last_pid; /tmp/job || true
        echo 999 >/proc/sys/kernel/ns_last_pid; planted-quick
        cat /proc/boottrace/events >$OUT/copy; boottrace blame --json $OUT/copy >$OUT/blame
    """)
    assert "secret" not in run["copy"]
    job = named(run.json("blame"), "/tmp/job", detail="exit status 3")[0]
    # The job runs until the kernel has charged it 300 ms.
    assert job["ms"] >= 290 and 0.3 * job["ms"] < job["cpu_ms"] <= job["ms"] + 10
    assert {row["name"] for row in run.json("blame") if row["pid"] == 1000} == {"/tmp/job", "/usr/bin/planted-quick"}


@pytest.mark.parametrize("option", ["initcall_debug log_buf_len=4M", "trace_event=initcall:*", ""])
def test_the_time_before_the_module_can_be_opened(vm, option):
    run = vm(REPORTS + "dmesg >$OUT/dmesg; boottrace blame --json $OUT/dmesg >$OUT/imported || true",
             append=f"quiet {option}")
    path, report = run.json("path"), run.json("report")
    assert sum(step["ms"] for step in path) == pytest.approx(report["boot"]["ms"])
    assert ("To see the initcalls" in run["report.txt"]) == (not option)
    if option:
        slow = named(run.json("blame"), INITCALL, kind="initcall", critical=True)[0]
        assert 0 < slow["start_ms"] < slow["start_ms"] + slow["ms"] < report["boot"]["phases"][0]["ms"]
        assert sum(step["ms"] for step in named(path, INITCALL)) == pytest.approx(slow["self_ms"])
    if "initcall_debug" in option:
        start, end = map(float, re.findall(rf"([\d.]+)\] (?:calling |initcall) {INITCALL}\+", run["dmesg"]))
        assert slow["ms"] == pytest.approx(1000 * (end - start)) == named(run.json("imported"), INITCALL)[0]["ms"]
        # The log names a probe's driver from Linux 7.3 on.
        probes = re.findall(r"probe of (\S+)(?: with driver (.+))? returned \S+ after (\d+) usecs",
                            run["dmesg"].split("as init process")[0])
        device, driver, length = max(probes, key=lambda probe: int(probe[2]))
        name = f"{device} ({driver})" if driver else device
        named(run.json("blame"), name, kind="probe", ms=int(length) / 1000)


def test_ftraces_clock_is_put_on_ours(vm):
    run = vm("""modprobe bt_target; keep events /proc/boottrace/events; grep _start ../tracing/trace""",
             "--icount", append="trace_event=initcall:*")
    theirs = float(re.findall(r"([\d.]+): initcall_start", run.output)[-1]) * 1e9
    theirs += int(re.search(r"trace_clock_offset=(\S+)", run["events"])[1])
    [ours] = [event["time"] for event in run.events() if event["kind"] == "initcall" and event["module"] == "bt_target"]
    assert theirs == pytest.approx(ours, abs=500_000)


def test_hooks_that_cannot_be_armed_are_listed(vm):
    run = vm("""
        modprobe boottrace; mount -t securityfs none /mnt; echo confidentiality >/mnt/lockdown
        echo >$K/shuttrace; keep stats $K/stats; boottrace >$OUT/report
    """, "--no-load")
    assert run.stats()["skipped_path_umount"] == 1 == run.stats()["armed_processes"]
    assert "could not be hooked at" in run["report"]


def test_run_and_mark_with_and_without_the_module(vm):
    run = vm(r"""
        set +e
        try() {
            echo in | X=kept boottrace run -- sh -c 'cat; echo $X $0; exit 7' secret; echo $?
            boottrace run /no/such 2>/dev/null; echo $?
            boottrace run /etc/passwd 2>/dev/null; echo $?
            (boottrace run sh -c 'kill -USR1 $$'; echo $?) 2>&1 | grep -c -e 138 -e 'User defined signal 1'
            boottrace mark a:marker; echo $?
        }
        try; boottrace run sleep 0.5
        boottrace blame --json -k marker >$OUT/blame; boottrace mark --run over; cat phase; keep log
        su nobody -c boottrace; echo $?
        cd /; rmmod boottrace; try; boottrace >$OUT/without
    """)
    expected = ["in", "kept secret", "7", "127", "126", "2", "0"]
    assert run.lines[:8] == expected + ["run"] and run.lines[10:17] == expected
    assert "use sudo" in run.lines[8] and run.lines[9] == "2" and "boottrace.ko was not loaded" in run["without"]
    assert named(run.json("blame"), "sleep", critical=True)[0]["ms"] >= 500
    assert "secret" not in run["log"] and "sh done" in run["log"]


def test_the_history_is_bounded_and_keeps_what_an_earlier_load_saw(vm):
    run = vm(r"""
        echo t:first load >boottrace; boottrace save >/dev/null; cd /var/lib/boottrace
        for n in $(seq 10 40); do cp 00000002-* 000000$n-$n.trace; done
        mv 00000002-* "00000050-$(tr -d - </proc/sys/kernel/random/boot_id).trace"
        rmmod boottrace; modprobe boottrace; echo t:second load >$K/boottrace
        boottrace export -f json "$(boottrace save)" | grep -o '"text": *"\(first\|second\) load"' | wc -l
        ls -A | wc -l; boottrace list --json >$OUT/list
    """)
    assert run.lines == ["2", "20"]
    assert [(boot["offset"], boot["boot_id"]) for boot in run.json("list")[:2]] == [(-19, "22"), (-18, "23")]
