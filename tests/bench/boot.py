"""The cost of tracing a whole boot and a whole shutdown, against the same image with none of boottrace in it.

It counts the instructions that ran and not the time that passed, since the waits in a boot are partly random.
The overlay in meter/ logs that count at each point.
"""

import json
import math
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import fmean, stdev

from support import HERE, WORK, Row, command, vm

BOOTS = 3
# The peer: the kernel's own events for what boottrace records, with nothing to save or analyse them.
RAW_EVENTS = "trace_buf_size=8M trace_event=sched:sched_switch,sched:sched_waking,sched:sched_process_fork," \
    "sched:sched_process_exec,sched:sched_process_exit,initcall:*,module:module_load"
SCRIPT = "sleep 3; meter asked; systemctl reboot; sleep 999"


@dataclass
class Life:
    """One boot and its shutdown, in millions of instructions."""

    to_target: float
    boot: float
    after_boot: float
    shutdown: float
    # The share of the shutdown's critical path that has no cause, if it was traced.
    unexplained: float | None


def live(guest: str, side: list[str]) -> Life:
    with tempfile.NamedTemporaryFile("r", errors="replace") as file:
        vm(f"--guest={guest}", "--diskless", "--icount", "--append=quiet nokaslr norandmaps", "--timeout=1200",
           f"--overlay={HERE}/meter", f"--console={file.name}", *side, SCRIPT)
        console = file.read()
    meter = {name: int(count) / 1e6 for name, count in re.findall(r"\] meter (\w+) (\d+)", console)}
    # No program can read the meter after the last one, so the kernel's part is timed, waits included.
    last, restart = (1000 * float(re.findall(rf"\[ *([\d.]+)\] {line}", console)[0])
                     for line in ("meter last", "reboot: machine restart"))
    reports = [json.loads(report)["shutdown"] for report in re.findall(r"report (\{.*\})", console)]
    return Life(meter["up"], meter["settled"], meter["asked"] - meter["settled"],
                meter["down"] - meter["asked"] + restart - last,
                next((report["unexplained_ms"] / report["ms"] for report in reports), None))


def untraced() -> list[str]:
    """A root in RAM is unpacked as it boots, so it gets ballast for the command, which no boot from a disk reads."""
    overlay = WORK / "ballast"
    overlay.mkdir(parents=True, exist_ok=True)
    shutil.copy(command(), overlay / "ballast")
    return ["--bare", f"--overlay={overlay}"]


class Comparison:
    def __init__(self, guest: str) -> None:
        plain = untraced()
        sides = [plain, [], [*plain, f"--append={RAW_EVENTS}"]]
        with ThreadPoolExecutor(2) as pool:
            lives = list(pool.map(lambda side: live(guest, side), sides * BOOTS))
        self.plain, self.traced, self.raw = (lives[side::len(sides)] for side in range(len(sides)))

    def extra(self, side: list[Life], part: Callable[[Life], float]) -> float:
        return fmean(map(part, side)) - fmean(map(part, self.plain))

    def row(self, name: str, part: Callable[[Life], float], whole: float, limit: float, more: str) -> Row:
        error = math.hypot(*(stdev(map(part, side)) for side in (self.plain, self.traced))) / math.sqrt(BOOTS)
        extra = self.extra(self.traced, part)
        return Row(name, f"{extra:+.0f} million instructions (standard error {error:.0f}) on {whole:,.0f}; "
                   f"raw trace events {100 * self.extra(self.raw, part) / whole:+.2f}%; {more}",
                   100 * extra / whole, limit, "%")

    def boot(self, name: str, limit: float) -> Row:
        """The cost up to when udev has settled, as a share of the shorter time up to the default target."""
        later = self.extra(self.traced, lambda life: life.after_boot)
        return self.row(name, lambda life: life.boot, fmean(life.to_target for life in self.plain), limit,
                        f"after the boot, ending it and saving it take {later:.0f} million")

    def shutdown(self, name: str, limit: float) -> Row:
        unexplained = max(life.unexplained for life in self.traced if life.unexplained is not None)
        return self.row(name, lambda life: life.shutdown, fmean(life.shutdown for life in self.plain), limit,
                        f"at most {unexplained:.1%} of its critical path is unexplained")


def whole_boot() -> Iterator[Row]:
    yield Comparison("debian").boot("a whole boot of the minimal guest", 0.5)


def appliance() -> Iterator[Row]:
    comparison = Comparison("appliance")
    yield comparison.boot("a whole boot of the appliance", 0.3)
    yield comparison.shutdown("a whole shutdown of the appliance", 3)
