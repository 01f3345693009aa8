import pytest

from guest import events_of, samples, tables


def test_markers_follow_the_rules(vm):
    run = vm(r"""
        echo "rc:starting sshd" >boottrace
        printf ' spaced : out \r\n\n  \nsecond:line: two\nno colon\n:no process\n' >boottrace
        echo "a process name that is too long:whole line" >boottrace
        printf 'evil:a\033[2Jb\rc\377\n' >boottrace
        printf 'long:%s\n' "$(printf 'é%.0s' $(seq 100))" >boottrace
        printf 'full:%0127d\n' 7 >boottrace
        keep log; keep proc /proc/boottrace/log
    """)
    markers = [(row.process, row.event) for row in tables(run["log"])[0] if row.process != "kernel"]
    assert markers == [
        ("rc", "starting sshd"), ("spaced", "out"), ("second", "line: two"), ("script", "no colon"),
        ("script", "no process"), ("script", "a process name that is too long:whole line"),
        ("evil", r"a\x1b[2Jb\x0dc\xff"), ("long", "é" * 62 + "..."), ("full", "7".zfill(127)),
    ]
    assert run["proc"] == run["log"]


def test_the_log_has_milestones_deltas_and_a_total(vm):
    run = vm("""
        modprobe bt_target; sleep 0.3; rmmod bt_target
        modprobe bt_target fail=1 2>/dev/null || true
        keep log
    """)
    boot = tables(run["log"])[0]
    assert events_of(boot, "kernel")[:6] == ["exec /init", "boottrace loaded", "exec /sbin/init",
                                             "module bt_target loaded",
                                             "module bt_target unloaded", "module bt_target failed to load"]
    assert [row.delta for row in boot] == [0] + [b.msecs - a.msecs for a, b in zip(boot, boot[1:])]
    assert boot[4].delta >= 300
    assert f"Total measured time: {boot[-1].msecs - boot[0].msecs} msecs\n" in run["log"]


@pytest.mark.debian
def test_a_row_shows_what_the_writers_children_cost(vm):
    run = vm("""
        echo "cost:start" >boottrace
        dd if=/dev/vda of=/root/copy bs=1M count=4 iflag=direct oflag=direct 2>/dev/null
        awk -v stat=/proc/self/stat 'BEGIN { do { getline <stat; close(stat) } while ($14 + $15 < 50) }'
        echo "cost:done" >boottrace
        awk -v ticks="$(cut -d' ' -f16,17 /proc/$$/stat)" 'BEGIN { split(ticks, t); print (t[1] + t[2]) / 100 }'
        keep log
    """, "--guest=debian")
    start, done = [row for row in tables(run["log"])[1] if row.process == "cost"]
    assert done.iblks - start.iblks >= 8192 and done.oblks - start.oblks >= 8192
    assert done.cputime - start.cputime >= 0.48 and abs(done.cputime - float(run.output)) <= 0.02


def test_each_phase_has_its_table(vm):
    run = vm("""
        cat phase; echo t:boot >boottrace
        echo t:run >runtrace; cat phase; keep before $K/log
        echo t:first shutdown >shuttrace; cat phase
        echo t:cancelled >runtrace; cat phase
        echo t:second shutdown >shuttrace; echo t:again >shuttrace; keep log
        echo 1 >reset; cat phase; keep after $K/log; keep stats
    """)
    assert run.lines == ["boot", "run", "shutdown", "run", "run"]
    assert len(tables(run["before"])) == 2
    assert [events_of(table, "t") for table in tables(run["log"])] == [
        ["boot"], ["run", "cancelled"], ["second shutdown", "again"]]
    boot, after_reset, _ = tables(run["after"])
    assert events_of(boot, "t") == ["boot"]
    assert [row.event for row in after_reset] == ["reset: script"]
    assert run.stats()["run_cleared"] == 2


def test_full_tables_count_their_losses_exactly(vm):
    run = vm("""
        numbered n: 1 537
        echo >runtrace; numbered n: 1 2345
        echo >shuttrace; numbered n: 1 1011
        keep log; keep stats; keep events /proc/boottrace/events
        echo 0 >shutdown_trace
    """, append="boottrace.table_size=500")
    assert [list(map(int, events_of(table, "n"))) for table in tables(run["log"])] == [
        [*range(1, 501)], [*range(346, 2346)], [*range(1, 1001)]]
    stats = run.stats()
    assert [[stats[f"{table}_{count}"] for count in ("used", "size", "dropped", "overwritten")]
            for table in ("boot", "run", "shutdown")] == [[500, 500, 37, 0], [2000, 2000, 0, 345], [1000, 1000, 11, 0]]
    assert "Lost events: 37 dropped, 0 overwritten" in run["log"]
    assert "Lost events: 0 dropped, 345 overwritten" in run["log"]
    assert "table name=shutdown used=1000 size=1000 dropped=11 overwritten=0" in run["events"]


def test_other_modules_write_markers(vm):
    names = [path.replace("samples/", "sample_") for path in samples()]
    run = vm("".join(f"modprobe boottrace_{name}; " for name in names) + "keep log")
    for process in names:
        start, done = [row for row in tables(run["log"])[0] if row.process == process]
        assert (start.event, done.event) == ("reset of port 3 start", "reset of port 3 done")
        assert done.msecs - start.msecs >= 19
