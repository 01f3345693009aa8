import pytest

from guest import OLDEST, events_of, rows

STAGES = ["device_shutdown start", "device_shutdown done", "syscore_shutdown start", "syscore_shutdown done",
          "kernel stops"]
PANIC = "panic:" if OLDEST else "panic: sysrq triggered crash"


@pytest.mark.parametrize("action", ["reboot", "halt", "poweroff"])
def test_an_orderly_shutdown_dumps_under_quiet(vm, action):
    run = vm(f"echo t:boot >boottrace; {action} -f", append="quiet")
    assert [row.event for row in rows(run.printed())] == [action, *STAGES]
    assert sum(line.startswith("Total measured time") for line in run.printed()) == 1


def test_a_full_table_arrives_whole_and_each_row_once(vm):
    run = vm("echo >shuttrace; numbered n: 1 1005", append="quiet", cpus=2)
    table = rows(run.printed())
    assert events_of(table, "n") == [str(n) for n in range(1, 1001)]
    assert events_of(table, "kernel") == ["reboot", *STAGES]
    # Five of ours, and init's own.
    assert "Lost events: 6 dropped, 0 overwritten, 0 missed" in run.printed()


@pytest.mark.parametrize("key, options, ending", [
    ("b", [], "emergency restart"), ("c", ["--expect=panic"], PANIC)])
def test_an_emergency_prints_the_newest_rows_in_at_most_20_lines(vm, key, options, ending):
    run = vm(f"echo >shuttrace; numbered n: 1 300; echo {key} >/proc/sysrq-trigger", *options, append="quiet", cpus=2)
    assert [row.event for row in rows(run.printed())][-3:] == ["299", "300", ending]
    assert len(run.printed()) <= 20
    assert f"({301 - len(rows(run.printed()))} earlier rows are not shown)" in run.printed()


@pytest.mark.x86
@pytest.mark.threaded_console
def test_sysrq_b_lets_a_slow_threaded_console_finish(vm):
    # Without preemption, other work can keep the console's thread off its CPU for longer than the module waits.
    run = vm("""
        modprobe bt_slow_console; taskset -p 2 $(ps | awk '/pr.slow0]/ { print $1; exit }')
        taskset -p 1 $$; echo >shuttrace; numbered n: 1 300; echo b >/proc/sysrq-trigger
    """, append="quiet preempt=full", cpus=2)
    assert [line.partition("boottrace: ")[2] for line in run.lines if "boottrace: " in line] == run.printed()
    assert rows(run.printed())[-1].event == "emergency restart"


def test_a_panic_during_boot_dumps(vm):
    run = vm("echo c >/proc/sysrq-trigger", "--expect=panic", append="quiet")
    assert [row.event for row in rows(run.printed())] == [PANIC]


def test_the_threshold_shows_slow_rows_and_each_landmark_once(vm):
    run = vm(r"""
        echo 1500 >shutdown_trace_threshold
        printf 't:fast\nt:landmark\n' >shuttrace
        sleep 1.6; echo t:slow >boottrace
        sleep 1.6; printf 't:slow again\nt:hidden\nt:second landmark\n' >boottrace
        sleep 1.6; printf 't:last slow\nt:hidden too\n' >boottrace
        reboot -f
    """)
    table = rows(run.printed())
    assert [row.event for row in table] == ["landmark", "slow", "slow again", "second landmark", "last slow"]
    assert [row.delta >= 1500 for row in table] == [False, True, True, False, True]


def test_the_dump_can_be_turned_off(vm):
    run = vm("echo 0 >shutdown_trace; reboot -f")
    assert "Restarting system" in run.console and run.printed() == []
