"""Made-up traces of any size, each in a shape that strains the analysis in its own way."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import TextIO


class Trace:
    """Writes events in time order. The info lines come last, which the format allows."""

    def __init__(self, out: TextIO) -> None:
        self.out, self.now, self.phase, self.count, self.info = out, 1000, "boot", 0, ""
        self.asleep_since: dict[int, int] = {}
        out.write("boottrace-events 1\n")
        for table in ("boot_waits", "shutdown_waits", "shutdown_init_waits"):
            out.write(f"table name={table} used=1 size=1 dropped=0 overwritten=0\n")
        self.add(1, 'load process="kernel"')
        self.add(1, 'task comm="init" path="/sbin/init" pid=1 started=0')

    def add(self, tid: int, rest: str, after: int = 1000) -> None:
        self.now += after
        self.count += 1
        self.out.write(f"{self.now} {self.phase} 0 {tid} {rest}\n")

    def wait(self, tid: int, asleep: int, cause: str, by: int, after: int) -> None:
        self.add(tid, f"wait asleep_ns={asleep} uninterruptible=0 cause={cause} by={by} queued_ns=100", after)

    def hand_over(self, waker: int, woken: int, after: int = 5000) -> None:
        """One thread wakes another, and goes to sleep."""
        self.wait(woken, self.now + after - 100 - self.asleep_since.get(woken, self.now), "task", waker, after)
        self.asleep_since[waker] = self.now

    def spawn(self, parent: int, pid: int, path: str, unit: str = "") -> None:
        self.add(pid, f'fork comm="init" pid={pid} parent={parent} kernel=0')
        self.asleep_since[parent] = self.now + 500
        if unit:
            self.add(pid, f'cgroup path="/system.slice/{unit}.service"')
        self.add(pid, f'exec path="{path}"')

    def reap(self, parent: int, pid: int) -> None:
        self.add(pid, "exit status=0 cpu_ns=5000 read_bytes=4096 written_bytes=0")
        self.hand_over(pid, parent, 1000)

    def enter(self, phase: str, key: str) -> None:
        self.phase = phase
        self.add(1, f'phase name="{phase}"')
        self.info += f" {key}={self.now}"


def chain(trace: Trace, events: int) -> None:
    """init runs programs one after another, so that all of it is on the critical path."""
    for number in range(events // 10):
        pid = 2 + number % 30000
        trace.spawn(1, pid, f"/usr/libexec/program-{number % 500}", f"unit-{number % 300}")
        trace.add(pid, f'probe driver="driver" device="device-{number % 700}" ns=4000 result=0')
        for cause in ("io", "timer", "io", "rcu"):
            trace.wait(pid, 2000, cause, 0, 3000)
        trace.reap(1, pid)
    trace.enter("run", "boot_end")


def server(trace: Trace, events: int) -> None:
    """For every 2 million wake-ups among 200 daemons, nested scripts run 30,000 commands and probe 10,000 devices."""
    chance, daemons, scripts = random.Random(1), range(100, 300), range(300, 312)
    for pid in daemons:
        trace.spawn(1, pid, f"/usr/sbin/daemon-{pid}", f"daemon-{pid}")
    for parent, pid in zip([1, *scripts], scripts):
        trace.spawn(parent, pid, f"/etc/init.d/script-{pid}", "scripts")
    number, script = 0, scripts[-1]
    while trace.count < events:
        number += 1
        pid = 1000 + number % 31000
        trace.spawn(script, pid, f"/usr/bin/command-{chance.randrange(400)}")
        if number % 3 == 0:
            trace.add(pid, f'probe driver="sd" device="{number}:0:0:0" ns=90000 result={-5 if number % 99 == 0 else 0}')
        turns = [pid, *chance.sample(daemons, 65), pid]
        for waker, woken in zip(turns, turns[1:]):
            trace.hand_over(waker, woken, chance.randrange(2000, 40000))
        trace.reap(script, pid)
    for parent, pid in reversed(list(zip([1, *scripts], scripts))):
        trace.reap(parent, pid)
    trace.enter("run", "boot_end")


def jobs(trace: Trace, events: int) -> None:
    """systemd starts a unit for every 50 events, each after the three before it. Each waits for some work items."""
    trace.add(1, "units_loaded initrd=0")
    trace.add(5, 'task comm="kworker/0:1" path="" pid=5 parent=2 kernel=1 started=0')
    trace.add(0, 'symbol name="some_work" id=1')
    for number in range(events // 50):
        pid, unit = 10 + number % 30000, f'unit="unit-{number}.service"'
        after = " ".join(f"unit-{other}.service" for other in range(max(number - 3, 0), number))
        trace.add(1, f'order {unit} after="{after}" before=""')
        trace.spawn(1, pid, f"/usr/libexec/program-{number % 500}", f"unit-{number}")
        trace.add(1, f'job_start {unit} action="start"')
        for _ in range(7):
            for cause in ("io", "timer", "rcu"):
                trace.wait(pid, 2000, cause, 0, 3000)
            trace.hand_over(pid, 5)
            trace.add(5, f"work ns=6000 function=1 cause=task by={pid} pending_ns=1100 delay_ns=0")
            trace.hand_over(5, pid)
        trace.reap(1, pid)
        trace.add(1, f'job_end {unit} action="start" result="done"')
    trace.enter("run", "boot_end")


def causes(trace: Trace, events: int) -> None:
    """Scripts poll for a file, read a disk and queue, while a daemon uses the CPU and that disk."""
    trace.spawn(1, 5, "/usr/sbin/indexer", "indexer")
    trace.add(0, 'disk name="sda" file_system="ext4" id=1')
    for number in range(events // 100):
        pid = 10 + number % 30000
        trace.spawn(1, pid, f"/usr/libexec/script-{number % 20}", f"unit-{number % 20}")
        for _ in range(6):
            trace.add(pid, f'lookup path="/run/ready-{number % 20}" found=0 key=1')
            trace.add(pid, 'asleep site="" object="" on=sleep uninterruptible=0 holder=0')
            trace.wait(pid, 20_000 - 100, "timer", 0, 20_000)
            for tid in (5, pid):
                trace.add(tid, "io disk=1 write=0 bytes=4096")
            trace.add(0, "io_done disk=1 ns=1000", 10_000)
            trace.wait(pid, 10_000, "io", 2, 1000)
            for tid in (5, pid):
                for doing in ("user", "fault", "user", "files"):
                    trace.add(tid, f'sample doing="{doing}" function="" ns=1000 function_ns=0 cpu_ns={trace.now // 9}')
            trace.add(pid, "wait asleep_ns=0 uninterruptible=0 cause=cpu by=0 queued_ns=4000")
        trace.reap(1, pid)
    trace.enter("run", "boot_end")


def shutdown(trace: Trace, events: int) -> None:
    """init stops a service for every 20 events, 5,000 of them at once. One in ten has to be killed."""
    trace.enter("run", "boot_end")
    trace.enter("shutdown", "shutdown_start")
    for first in range(10, 10 + events // 20, 5000):
        pids, killed = range(first, first + 5000), trace.now + 900_000_000
        for pid in pids:
            trace.add(pid, f'task comm="worker" path="/usr/sbin/worker-{pid % 900}" pid={pid} parent=1 started=5')
        for pid in pids:
            stubborn, length = pid % 10 == 0, killed - trace.now
            trace.add(pid, f'stop comm="worker" cgroup="/system.slice/worker-{pid}.service" signal=15 sender=1 '
                      f"ns={length if stubborn else length // 2} ignored=0 killed={killed if stubborn else 0}")
        for pid in pids:
            for _ in range(15):
                trace.wait(pid, 2000, "io", 0, 3000)
            trace.reap(1, pid)
            trace.add(1, f'device driver="sd" device="{pid}:0:0:0" ns=500 result=0')
        trace.wait(1, killed - trace.now - 1000, "timer", 0, killed - trace.now)
    trace.add(1, 'stage process="kernel" text="kernel stops"')


Shape = Callable[[Trace, int], None]


def write(path: Path, shape: Shape, events: int) -> None:
    with path.open("w") as out:
        trace = Trace(out)
        shape(trace, events)
        out.write(f"info phase={trace.phase} now={trace.now + 1}{trace.info}\nend\n")
