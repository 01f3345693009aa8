"""What the benchmarks share."""

import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
WORK = CHECKOUT / "build/bench"
# Ends the script of a boot whose shutdown nothing reads.
LAST_BOOT = "printf '#!/bin/sh\\nexec /sbin/reboot -ff\\n' >/usr/local/bin/reboot; chmod +x /usr/local/bin/reboot"


@dataclass
class Row:
    name: str
    figures: str
    value: float
    limit: float
    unit: str

    def met(self) -> bool:
        return self.value <= self.limit

    def __str__(self) -> str:
        verdict = "met" if self.met() else "MISSED"
        target = f", at most {self.limit:g}{self.unit}: {verdict}" if self.limit < float("inf") else ""
        return f"{self.name:<34} {self.value:.2f}{self.unit}{target}\n    {self.figures}"


Group = Callable[[], Iterator[Row]]


def programs() -> Path:
    """An overlay with the benchmarks' own programs."""
    directory = WORK / "programs/usr/bin"
    directory.mkdir(parents=True, exist_ok=True)
    for source in (CHECKOUT / "tests/programs").glob("*.c"):
        subprocess.run(["gcc", "-O2", "-Wall", "-static", "-o", directory / source.stem, source], check=True)
    return WORK / "programs"


def vm(*arguments: str | Path) -> str:
    return subprocess.run([CHECKOUT / "scripts/vm", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def package_options(names: str = "reserve_mem|trace_instance|kprobe_event") -> str:
    """What the package adds to the kernel's command line."""
    drop_in = (CHECKOUT / "scripts/grub/zz-boottrace.cfg").read_text()
    return " ".join(re.findall(rf"^(?:BOOTTRACE_OPTIONS=')?((?:{names})=[^'\s]+)", drop_in, re.M))


def counts(output: str) -> dict[str, int]:
    return {name: int(count) for name, count in map(str.split, output.splitlines())}


def command() -> str:
    return subprocess.check_output([CHECKOUT / "scripts/build-command"], text=True).strip()
