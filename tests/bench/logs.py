"""The command's time on logs of 100 MB, and on a machine without the module."""

import itertools
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from analysis import run
from support import LAST_BOOT, WORK, Row, command, counts, vm

SIZE = 100_000_000
# Microseconds, whether it is the kernel's, and the text.
Entry = tuple[int, bool, str]


def entries() -> Iterator[Entry]:
    """A boot, and then a machine that chatters."""
    yield 0, True, "Linux version 6.12.0 (someone) #1 SMP"
    for number in range(2000):
        yield number * 1000, True, f"calling  driver_{number}_init+0x0/0x40 @ 1"
        yield number * 1000 + 900, True, f"initcall driver_{number}_init+0x0/0x40 returned 0 after 900 usecs"
    yield 2_000_000, True, "Run /sbin/init as init process"
    for number in range(500):
        yield 2_000_000 + number * 10_000, False, f"Starting unit{number}.service - Unit {number}..."
        yield 2_009_000 + number * 10_000, False, f"Started unit{number}.service - Unit {number}."
    yield 7_000_000, False, "Startup finished in 2s (kernel) + 5s (userspace) = 7s."
    for number in itertools.count():
        yield 8_000_000 + number * 5000, True, f"usb 1-{number % 9}: reset high-speed USB device number {number % 99}"


def dmesg(micros: int, is_kernels: bool, text: str) -> str:
    return f"[{micros / 1e6:12.6f}] {text}\n" if is_kernels else ""


def syslog(micros: int, is_kernels: bool, text: str) -> str:
    seconds, fraction = divmod(micros, 1_000_000)
    date = f"Jan 02 {seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:06} host"
    return f"{date} kernel: {dmesg(micros, True, text)}" if is_kernels else f"{date} systemd[1]: {text}\n"


def journal(micros: int, is_kernels: bool, text: str) -> str:
    own = {"_TRANSPORT": "kernel", "SYSLOG_IDENTIFIER": "kernel", "_SOURCE_MONOTONIC_TIMESTAMP": str(micros)}
    fields = own if is_kernels else {"_TRANSPORT": "journal", "SYSLOG_IDENTIFIER": "systemd", "_PID": "1"}
    return json.dumps({"__MONOTONIC_TIMESTAMP": str(micros), "_BOOT_ID": "0a" * 16, **fields, "MESSAGE": text},
                      separators=(",", ":")) + "\n"


def write(path: Path, spelling: Callable[[int, bool, str], str]) -> None:
    with path.open("w") as file:
        size, source = 0, entries()
        while size < SIZE:
            size += file.write(spelling(*next(source)))


def logs() -> Iterator[Row]:
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        costs = {}
        for spelling in (dmesg, syslog, journal):
            write(Path(name, "log"), spelling)
            costs[spelling.__name__] = min(run([command(), "report", "log"], Path(name)) for _ in range(3))
    figures = "; ".join(f"{spelling}: {cost}" for spelling, cost in costs.items())
    yield Row("a report on a log of 100 MB", figures, max(cost.seconds for cost in costs.values()), 1, " s")


def without_module() -> Iterator[Row]:
    """The second boot of the appliance, so that there is a last shutdown to tell of."""
    output = vm("--guest=appliance", "--icount", "--boots=2", "--timeout=1800",
                "--append=quiet rd.driver.blacklist=boottrace", f"""
        [ $BOOT = 2 ] || exit 0
        peer() {{ systemd-analyze; systemd-analyze blame; systemd-analyze critical-chain; }}
        for command in boottrace peer boottrace peer; do
            began=$(date +%s%N); $command >$OUT/$command || exit; echo $command $(($(date +%s%N) - began))
        done; {LAST_BOOT}""", f"--out={WORK}/without-module")
    own, peer = (counts(output)[name] / 1e6 for name in ("boottrace", "peer"))
    yield Row("a report without the module", f"{own:.0f} million instructions; systemd-analyze, blame and "
              f"critical-chain {peer:.0f}", own / peer, 1, " of the peer")
