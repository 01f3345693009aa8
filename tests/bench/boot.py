"""The cost of tracing a whole boot and a whole shutdown, against the same image with none of boottrace in it.

The minimal guest's boot is timed, since that repeats to about 10 ms. Elsewhere the waits are partly random, so
idle time is taken out, which the kernel gives in steps of 10 ms. The overlay in meter/ logs both at each point.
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

from support import HERE, WORK, Row, command, package_options, vm

BOOTS = 3
# The peer: the kernel's own events for what boottrace records, with nothing to save or analyse them.
RAW_EVENTS = "trace_buf_size=8M trace_event=sched:sched_switch,sched:sched_waking,sched:sched_process_fork," \
    "sched:sched_process_exec,sched:sched_process_exit,initcall:*,module:module_load"
# How many workers udev starts would otherwise differ from one boot to the next.
STEADY = "quiet nokaslr norandmaps udev.children_max=1"
# The hooks of the boot go within half a minute, which is no part of an ordinary shutdown.
SCRIPT = "sleep 35; meter asked; systemctl reboot; sleep 999"


@dataclass
class Life:
    """One boot and its shutdown, in millions of instructions."""

    boot_with_waits: float
    boot: float
    after_boot: float
    shutdown: float
    # The share of the shutdown's critical path that has no cause, if it was traced.
    unexplained: float | None


def live(guest: str, side: list[str]) -> Life:
    with tempfile.NamedTemporaryFile("r", errors="replace") as file:
        vm(f"--guest={guest}", "--diskless", "--icount", f"--append={STEADY}", "--timeout=1200",
           f"--overlay={HERE}/meter", f"--console={file.name}", *side, SCRIPT)
        console = file.read()
    readings = re.findall(r"\[ *([\d.]+)\] meter (\w+) ([\d.]+)", console)
    time = {name: 1000 * float(at) for at, name, _ in readings}
    busy = {name: time[name] - 1000 * float(idle) for _, name, idle in readings}
    # After the last program nothing can read the meter, so the kernel's part is timed, waits included.
    kernel = 1000 * float(re.findall(r"\[ *([\d.]+)\] reboot: machine restart", console)[0]) - time["last"]
    reports = [json.loads(report)["shutdown"] for report in re.findall(r"report (\{.*\})", console)]
    return Life(time["up"], busy["up"], busy["asked"] - busy["up"], busy["down"] - busy["asked"] + kernel,
                next((report["unexplained_ms"] / report["ms"] for report in reports), None))


def untraced() -> list[str]:
    """A root in RAM is unpacked as it boots, so it gets ballast for the command, which no boot from a disk reads."""
    overlay = WORK / "ballast"
    overlay.mkdir(parents=True, exist_ok=True)
    shutil.copy(command(), overlay / "ballast")
    return ["--bare", f"--overlay={overlay}"]


class Comparison:
    def __init__(self, guest: str, *more_sides: list[str]) -> None:
        plain = untraced()
        sides = [plain, [], [*plain, f"--append={RAW_EVENTS}"], *more_sides]
        with ThreadPoolExecutor(2) as pool:
            lives = list(pool.map(lambda side: live(guest, side), sides * BOOTS))
        self.plain, self.traced, self.raw, *self.more = (lives[side::len(sides)] for side in range(len(sides)))

    def extra(self, side: list[Life], part: Callable[[Life], float]) -> float:
        return fmean(map(part, side)) - fmean(map(part, self.plain))

    def row(self, name: str, part: Callable[[Life], float], limit: float, more: str) -> Row:
        error = math.hypot(*(stdev(map(part, side)) for side in (self.plain, self.traced))) / math.sqrt(BOOTS)
        extra, whole = self.extra(self.traced, part), fmean(map(part, self.plain))
        return Row(name, f"{extra:+.0f} million instructions (standard error {error:.0f}) on {whole:,.0f}; "
                   f"raw trace events {100 * self.extra(self.raw, part) / whole:+.2f}%; {more}",
                   100 * extra / whole, limit, "%")

    def boot(self, name: str, part: Callable[[Life], float], limit: float) -> Row:
        later = self.extra(self.traced, lambda life: life.after_boot)
        return self.row(name, part, limit, f"after the boot, ending it and saving it take {later:.0f} million")

    def instance(self, name: str) -> Row:
        """What it adds to a boot that the module traces anyway. It has no target."""
        def added(part: Callable[[Life], float]) -> float:
            return self.extra(self.more[0], part) - self.extra(self.traced, part)
        extra, whole = added(lambda life: life.boot_with_waits), fmean(life.boot_with_waits for life in self.plain)
        return Row(name, f"{extra:+.0f} million instructions; after the boot, reading and freeing it take "
                   f"{added(lambda life: life.after_boot):.0f} million", 100 * extra / whole, math.inf, "%")

    def shutdown(self, name: str, limit: float) -> Row:
        unexplained = max(life.unexplained for life in self.traced if life.unexplained is not None)
        return self.row(name, lambda life: life.shutdown, limit,
                        f"at most {unexplained:.1%} of its critical path is unexplained")


def whole_boot() -> Iterator[Row]:
    words = package_options("trace_instance|kprobe_event")
    comparison = Comparison("debian", [f"--append={words}"])
    yield comparison.boot("a whole boot of the minimal guest", lambda life: life.boot_with_waits, 0.5)
    yield comparison.instance("the trace instance, in that boot")


def appliance() -> Iterator[Row]:
    comparison = Comparison("appliance")
    yield comparison.boot("a whole boot of the appliance", lambda life: life.boot, 0.3)
    yield comparison.shutdown("a whole shutdown of the appliance", 3)
