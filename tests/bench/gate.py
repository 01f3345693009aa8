"""Whether `compare` finds a planted slowdown in real boots, and keeps quiet about unchanged ones."""

import json
import random
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from support import CHECKOUT, WORK, Row, command, vm

UNCHANGED = 15
SPLITS = 100
PROGRAM = "/usr/bin/gated-second"
SLOWER = "gated_extra=0.3"


def boots(name: str, count: int, append: str) -> list[Path]:
    """Reboots one guest, which also shows whether an ordinary reboot ever raises a stall."""
    out = WORK / name
    shutil.rmtree(out, ignore_errors=True)
    vm("--guest=debian", "--cpus=1", f"--boots={count}", f"--overlay={CHECKOUT}/tests/faults", f"--out={out}",
       f"--append=quiet gated {append}", f"--console={out}/console", "boottrace save -o $OUT/$BOOT.trace")
    return sorted(out.glob("*.trace"))


def compare(base: list[Path], new: list[Path]) -> tuple[int, Any]:
    done = subprocess.run([command(), "compare", "--json", "--base", *base, "--new", *new], stdout=subprocess.PIPE)
    return done.returncode, json.loads(done.stdout)


def gate() -> Iterator[Row]:
    with ThreadPoolExecutor(2) as pool:
        plans = [("slower", 5, SLOWER), ("first", 5, ""), ("second", 5, ""), ("third", 5, "")]
        slower, *others = pool.map(lambda plan: boots(*plan), plans)
    unchanged = [boot for group in others for boot in group]

    status, rows = compare(others[0], slower)
    first = rows[0]
    found = status == 1 and first["regressed"] and PROGRAM in first["name"]
    yield Row("300 ms planted, and not found",
              f"first row: {first['name']}, {first['ms']:+.0f} ms; exit status {status}",
              not found, 0, " times")

    chooser = random.Random(1)
    splits = [chooser.sample(unchanged, 10) for _ in range(SPLITS)]
    alarms = sum(compare(split[:5], split[5:])[0] != 0 for split in splits)
    yield Row("false alarms", f"{alarms} in {SPLITS} random splits of {UNCHANGED} boots", 100 * alarms / SPLITS, 5, "%")

    consoles = [(WORK / plan[0] / "console").read_text(errors="replace") for plan in plans]
    reboots = sum(console.count("kernel stops") for console in consoles)
    stalls = sum(console.count("boottrace: stall") for console in consoles)
    yield Row("stalls in ordinary reboots", f"{reboots} reboots", stalls, 0, "")
