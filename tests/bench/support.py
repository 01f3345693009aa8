"""What the benchmarks share."""

import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
WORK = CHECKOUT / "build/bench"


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


def counts(output: str) -> dict[str, int]:
    return {name: int(count) for name, count in map(str.split, output.splitlines())}


def command() -> str:
    return subprocess.check_output([CHECKOUT / "scripts/build-command"], text=True).strip()
