"""The command's time and memory on large traces."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from large_traces import Shape, causes, chain, jobs, server, shutdown, write
from support import WORK, Row, command

SHAPES = (causes, chain, jobs, server, shutdown)
SMALL, LARGE = 100_000, 10_000_000
# The name of a saved boot.
TRACE = "00000002-0123456789abcdef0123456789abcdef.trace"
# Each runs in the directory that has the trace. PHASE is --shutdown for the trace of one.
SUBCOMMANDS = {
    "report": "report TRACE",
    "blame": "blame PHASE TRACE",
    "what-if": "what-if PHASE TRACE",
    "critical-path": "critical-path PHASE TRACE",
    "critical-path --units": "critical-path PHASE --units TRACE",
    "critical-path --to": "critical-path PHASE --to .service TRACE",
    "chart, HTML": "chart PHASE -o chart.html TRACE",
    "chart, SVG": "chart PHASE -o chart.svg TRACE",
    "export, perfetto": "export -f perfetto TRACE",
    "export, folded": "export -f folded PHASE TRACE",
    "export, csv": "export -f csv TRACE",
    "export, json": "export -f json TRACE",
    "check": "check --budget budget.toml TRACE",
    "compare, one boot a side": "compare PHASE --base TRACE --new TRACE",
    "save -o": "save -D . -b 0 -o -",
    "list": "list -D .",
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s and {self.megabytes:.0f} MB"


def run(arguments: list[str], directory: Path) -> Cost:
    """CPU time, the user's and the system's, and peak memory."""
    child = subprocess.Popen(arguments, cwd=directory, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def measure(shape: Shape, events: int, names: list[str]) -> dict[str, Cost]:
    program, phase = command(), "--shutdown" if shape is shutdown else ""
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        directory = Path(name)
        # In another process, since a child's peak memory starts from its parent's.
        if (writer := os.fork()) == 0:
            write(directory / TRACE, shape, events)
            os._exit(0)
        assert os.waitpid(writer, 0)[1] == 0
        (directory / "budget.toml").write_text(f'[phases]\n{"shutdown" if phase else "boot"} = "1h"\n')

        def best(name: str) -> Cost:
            arguments = [program, *SUBCOMMANDS[name].replace("PHASE", phase).replace("TRACE", TRACE).split()]
            return min(run(arguments, directory) for _ in range(1 if events == LARGE else 5))

        return {name: best(name) for name in names}


def what_if() -> Iterator[Row]:
    lists = {shape.__name__: measure(shape, 1_000_000, ["what-if"])["what-if"] for shape in SHAPES}
    figures = "; ".join(f"{shape}: {cost}" for shape, cost in lists.items())
    yield Row("what-if on a million events", figures, max(cost.seconds for cost in lists.values()), 10, " s")


def analysis() -> Iterator[Row]:
    reports = {shape.__name__: measure(shape, 1_000_000, ["report"])["report"] for shape in SHAPES}
    figures = "; ".join(f"{shape}: {cost}" for shape, cost in reports.items())
    yield Row("a report on a million events", figures, max(cost.seconds for cost in reports.values()), 0.5, " s")
    yield Row("its memory", "the worst of those", max(cost.megabytes for cost in reports.values()), 150, " MB")

    costs = {shape.__name__: [measure(shape, size, list(SUBCOMMANDS)) for size in (SMALL, LARGE)] for shape in SHAPES}
    for name in SUBCOMMANDS:
        lines = [
            f"{shape}: {small[name]} for {SMALL:,} events, {large[name]} for {LARGE:,}"
            for shape, (small, large) in costs.items()
        ]
        growth = max(large[name].seconds / small[name].seconds for small, large in costs.values())
        # The small trace fits in the CPU's caches, and the large one does not.
        yield Row(f"{name}, 100 x the events", "\n    ".join(lines), growth, 200, " x")
