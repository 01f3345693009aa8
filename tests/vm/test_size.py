"""Boots and shutdowns of real sizes, with default settings: nothing is lost, or else nothing long is."""

import re

import pytest

from guest import DEBUG, agrees, named

RESERVED = "reserve_mem=4M:32M:boottrace nokaslr"
# These CPU features are slow to emulate.
QUIET = "quiet no5lvl clearcpuid=erms,fsrm"
FUNCTIONS = """
    # culprit NAME: runs a script of that name, which takes 3 s.
    culprit() { printf '#!/bin/sh\\nsleep 3; :\\n' >/tmp/$1; chmod +x /tmp/$1; /tmp/$1; }
    # reports [--shutdown]
    reports() {
        keep stats $K/stats; boottrace --json >$OUT/report; boottrace >$OUT/report.txt
        boottrace blame --json "$@" >$OUT/blame; boottrace critical-path --json "$@" >$OUT/path
    } 2>/dev/null
    # The same for a path of millions of steps.
    totals() {
        keep stats $K/stats; boottrace --json >$OUT/report; boottrace critical-path "$@" >$OUT/totals 2>&1
    }
"""


def scaled(count):
    return count // 10 if DEBUG else count


def lost(stats):
    return {key: count for key, count in stats.items() if count and re.search("^missed_|_(dropped|overwritten)$", key)}


def slept_on_the_path(run, script):
    return sum(step["ms"] for step in named(run.json("path"), f"sleep in /tmp/{script}", on="a timer")) >= 2900


def test_a_boot_with_floods_of_every_sort_loses_nothing(vm):
    run = vm(FUNCTIONS + f"""
        for name in first second third; do culprit $name; done
        switches {scaled(20_000)} batch
        forks {scaled(7500)}; culprit after-the-floods
        next_pid() {{ echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid; }}
        next_pid 10000; crowd threads 100; next_pid $((10000 + 4096 + 20)); culprit beside-the-threads
        modprobe bt_devices count={scaled(3100)}
        echo 2 >stall_timeout; modprobe bt_faults probe_ms=3000 probe_error=5
        echo >runtrace; reports
    """, append=QUIET)
    stats, report = run.stats(), run.json("report")
    assert lost(stats) == {} and report["losses"] == []
    assert stats["boot_waits_used"] > scaled(40_000) and stats["boot_kernel_used"] > scaled(3100)
    for script in ("first", "second", "third", "after-the-floods", "beside-the-threads"):
        assert slept_on_the_path(run, script), script
    agrees(named(report["boot"]["problems"], "bt-slow (bt_slow)", detail="error -5, Input/output error"),
           run.truth("probe"))
    assert [stall["name"] for stall in report["stalls"]] == ["bt-slow (bt_slow)"]


def test_at_the_cap_the_shortest_waits_go_and_their_time_is_unknown(vm):
    run = vm(FUNCTIONS + """
        modprobe boottrace wait_table_size=1000
        culprit early; switches 5000; forks 7 /usr/bin/repeat; switches 5000; culprit late
        echo >$K/runtrace; reports; keep events /proc/boottrace/events
    """, "--no-load", append=QUIET)
    stats, report = run.stats(), run.json("report")
    assert list(lost(stats)) == ["boot_waits_dropped"] and stats["boot_waits_size"] >= 1000
    assert stats["boot_waits_used"] + stats["boot_waits_dropped"] > 10_000 > 5 * stats["boot_waits_used"]
    assert slept_on_the_path(run, "early") and slept_on_the_path(run, "late")
    assert len(named(run.json("blame"), "/usr/bin/repeat")) == 7
    assert int(re.search(r"name=boot_waits .* lost_under_ns=(\d+)", run["events"])[1]) < 1_000_000_000
    assert "wait_table_size" in run["report.txt"] and len(report["losses"]) == 1
    flood = named(run.json("path"), "/usr/bin/switches")
    assert sum(step["ms"] for step in flood if step["state"] == "ran") < 0.2 * sum(step["ms"] for step in flood)


def test_a_boot_that_nothing_ends_is_let_go(vm):
    run = vm(FUNCTIONS + """
        modprobe boottrace boot_timeout=5; culprit early
        await '! grep -q "^armed_.* 1" $K/stats'; sleep 3
        reports; keep log; cat $K/phase /sys/kernel/tracing/enabled_functions
    """, "--no-load", append="quiet")
    assert run.lines == ["boot"] and "no runtrace after 5 s: boot hooks removed" in run["log"]
    assert "boot_timeout" in run["report.txt"] and named(run.json("blame"), "/tmp/early")[0]["ms"] >= 3000


def test_the_one_process_that_outlasts_a_signalled_crowd_is_named(vm):
    crowd = scaled(800)
    run = vm(FUNCTIONS + f"""
        echo >runtrace; crowd processes {crowd} 4
        cp /usr/bin/crowd /tmp/last; /tmp/last processes 1 15; last=$(pidof last)
        echo >shuttrace; kill $(pidof crowd) $last
        while [ -e /proc/$last ]; do sleep 0.5; done
        reports --shutdown; keep events /proc/boottrace/events
    """, append=QUIET)
    stops = named(run.json("blame"), "", kind="stop")
    assert lost(run.stats()) == {} and "last" in stops[0]["name"] and 15_000 <= stops[0]["ms"] < 20_000
    assert len([event for event in run.events() if event["kind"] == "stop" and int(event["ns"]) >= 4e9]) == crowd + 1
    assert any("last" in stall["name"] for stall in run.json("report")["stalls"])


@pytest.mark.reserve_mem
def test_a_crowd_that_init_signals_at_once_is_all_there(vm):
    # Nothing begins the shutdown before reboot(2), so these are all from its prelude.
    crowd = scaled(800)
    run = vm(f"""
        if [ $BOOT = 2 ]; then keep previous /proc/boottrace/previous; exit; fi
        echo >runtrace; sed -i /shuttrace/d /etc/inittab; kill -HUP 1; crowd processes {crowd} 0
    """, "--boots=2", append=f"{QUIET} {RESERVED}")
    tables = re.findall(r"name=shutdown_(?:stops|slow) used=(\d+) \S+ dropped=(\d+) overwritten=(\d+)", run["previous"])
    assert crowd <= sum(int(count) for table in tables for count in table) < crowd + 10


@pytest.mark.reserve_mem
def test_a_slow_script_before_a_flood_of_commands_is_named_live_and_after_the_reset(vm):
    run = vm(FUNCTIONS + f"""
        if [ $BOOT = 2 ]; then boottrace critical-path --shutdown -b -1 --json >$OUT/recovered; exit; fi
        echo >runtrace; echo >shuttrace
        culprit stop-script; forks {scaled(800)} /usr/bin/forks; reports --shutdown
    """, "--boots=2", append=f"{QUIET} {RESERVED}")
    assert lost(run.stats()) == {} and slept_on_the_path(run, "stop-script")
    assert run.json("report")["shutdown"]["unexplained_ms"] < 0.1 * run.json("report")["shutdown"]["ms"]
    assert max(step["ms"] for step in named(run.json("recovered"), "stop-script", on="a timer")) >= 2990


def test_a_slow_device_after_many_slow_stops_is_on_the_console(vm):
    run = vm(f"""
        modprobe bt_faults shutdown_ms=3000; echo >runtrace; crowd processes {scaled(300)} 1
        echo >shuttrace; kill $(pidof crowd); await '! pidof crowd >/dev/null'
    """, append=QUIET)
    slowest = run.printed()[run.printed().index("slowest:") + 1:]
    assert any(re.fullmatch(r"  3\.\d{3} s  shutdown of device bt-stuck \(driver bt_stuck\)", line) for line in slowest)


@pytest.mark.slow
@pytest.mark.reserve_mem
def test_the_last_of_a_signalled_crowd_is_named_after_a_reset(vm):
    run = vm("""
        if [ $BOOT = 2 ]; then boottrace -b -1 --json >$OUT/report; exit; fi
        echo >runtrace; crowd processes 2000 1; cp /usr/bin/crowd /tmp/last; /tmp/last processes 1 999
        echo >shuttrace; kill $(pidof crowd) $(pidof last); await '! pidof crowd >/dev/null'; sleep 1
        echo b >/proc/sysrq-trigger
    """, "--boots=2", "--memory=1G", append=f"{QUIET} {RESERVED}")
    in_progress = run.json("report")["ending"]["in_progress"]
    assert [span["name"] for span in in_progress if span["kind"] == "stop"] == ["/tmp/last"]


def names_both_culprits(run):
    return all(re.search(rf" (2\.9\d\d|3\.\d+) s +\d+% +process +sleep in /tmp/{script}: .*a timer", run["totals"])
               for script in ("early", "late"))


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["4G", "128M"])
def test_the_largest_boot(vm, memory):
    # So many devices do not fit in the small guest at once.
    run = vm(FUNCTIONS + f"""
        culprit early
        forks 30000 /usr/bin/forks; switches 1000000 batch
        modprobe bt_devices count=10000 fleeting={int(memory != "4G")}
        culprit late; echo >runtrace; totals
    """, f"--memory={memory}", "--timeout=3000", append=QUIET)
    stats, losses = run.stats(), run.json("report")["losses"]
    assert names_both_culprits(run), run["totals"][:3000]
    for table, least in [("waits", 2_000_000), ("tasks", 90_000), ("kernel", 10_000)]:
        assert stats[f"boot_{table}_used"] + stats[f"boot_{table}_dropped"] > least
    if memory == "4G":
        assert lost(stats) == {} and losses == []
    else:
        assert {"boot_waits_dropped", "boot_tasks_dropped"} <= set(lost(stats)) and len(losses) >= 2


@pytest.mark.slow
@pytest.mark.parametrize("memory, at_once", [("4G", 5000), ("128M", 100)])
def test_the_largest_shutdown(vm, memory, at_once):
    run = vm(FUNCTIONS + f"""
        echo >runtrace; crowd processes {at_once} 1; crowd=$(pidof crowd)
        echo >shuttrace; culprit early
        kill $crowd; await '! pidof crowd >/dev/null'
        forks {5000 - at_once + 1} /usr/bin/forks; switches 100000
        culprit late; totals --shutdown
    """, f"--memory={memory}", "--timeout=3000", append=QUIET)
    stats, losses = run.stats(), run.json("report")["losses"]
    assert names_both_culprits(run), run["totals"][:3000]
    assert stats["shutdown_slow_used"] >= at_once
    assert (lost(stats) == {}, losses == []) == (memory == "4G", memory == "4G")
