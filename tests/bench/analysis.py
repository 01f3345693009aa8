"""The command's time and memory on large traces."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from support import WORK, Row, command


def write_trace(path: Path, events: int) -> None:
    """A boot in which init runs programs one after another, so that all of it is on the critical path."""
    lines = ['1 boot 0 1 load process="kernel"', '2 boot 0 1 task comm="init" path="/sbin/init" pid=1 started=0']
    now = 1000

    def add(tid: int, rest: str, after: int = 1000) -> None:
        nonlocal now
        now += after
        lines.append(f"{now} boot 0 {tid} {rest}")

    def wait(tid: int, asleep: int, cause: str, by: int, after: int) -> None:
        add(tid, f"wait asleep_ns={asleep} uninterruptible=0 cause={cause} by={by} queued_ns=100", after)

    for number in range(events // 10):
        pid, forked = 2 + number % 30000, now + 1500
        add(pid, f'fork comm="init" pid={pid} parent=1 kernel=0')
        add(pid, f'cgroup path="/system.slice/unit-{number % 300}.service"')
        add(pid, f'exec path="/usr/libexec/program-{number % 500}"')
        add(pid, f'probe driver="driver" device="device-{number % 700}" ns=4000 result=0')
        for cause in ("io", "timer", "io", "rcu"):
            wait(pid, 2000, cause, 0, 3000)
        add(pid, "exit status=0 cpu_ns=5000 read_bytes=4096 written_bytes=0")
        wait(1, now + 900 - forked, "task", pid, 1000)
    info = f"info phase=boot now={now + 1} reader=1\ntable name=boot_waits used=1 size=1 dropped=0 overwritten=0"
    path.write_text("\n".join(["boottrace-events 1", info, *lines, "end\n"]))


def report(trace: Path) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    program, start = command(), time.monotonic()
    child = subprocess.Popen([program, "report", trace], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.monotonic() - start, usage.ru_maxrss / 1000


def analysis() -> Iterator[Row]:
    WORK.mkdir(parents=True, exist_ok=True)
    results = []
    for events in (100_000, 1_000_000):
        trace = WORK / f"{events}.trace"
        # In another process, since a child's peak memory starts from its parent's.
        if (writer := os.fork()) == 0:
            write_trace(trace, events)
            os._exit(0)
        os.waitpid(writer, 0)
        results.append(min(report(trace) for _ in range(5)))
    (small, small_memory), (large, memory) = results
    yield Row("a report on a million events", "the best of five", large, 2, " s")
    yield Row("its memory", f"for a tenth of the events, {small_memory:.0f} MB", memory, 500, " MB")
    yield Row("ten times the events", f"{large:.3f} s against {small:.3f} s", large / small, 12, " x")
