"""`make traces`: records the boots in tools/boottrace/tests/data. What is in released/ there is never replaced."""

import argparse
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gate import SLOWER, boots
from support import CHECKOUT, vm

# The gate's tests compare spans. Waits and kernel threads would make their files several times larger.
UNNEEDED = re.compile(r"^(\d+ \w+ \d+ \d+ (wait |irq |task .* kernel=1 )|table ).*\n", re.M)


def ordinary_boot() -> str:
    """Its times are instructions, so they do not depend on the host."""
    return vm("--guest=debian", "--diskless", "--icount", "--append=quiet", "boottrace save -o -")


def gated_boots(name: str, count: int, append: str) -> str:
    return "".join(UNNEEDED.sub("", trace.read_text()) for trace in boots(name, count, append))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("directory", nargs="?", type=Path, default=CHECKOUT / "tools/boottrace/tests/data")
    parser.add_argument("--boots", type=int, default=5, help="for each side of a comparison; the tests need 5")
    options = parser.parse_args()
    options.directory.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(2) as pool:
        recordings = {
            "unchanged.traces": pool.submit(gated_boots, "unchanged", 2 * options.boots, ""),
            "slower.traces": pool.submit(gated_boots, "slower", options.boots, SLOWER),
            "debian.trace": pool.submit(ordinary_boot),
        }
    # If a guest failed, no file is replaced.
    for name, text in {name: recording.result() for name, recording in recordings.items()}.items():
        (options.directory / name).write_text(text)
        print(options.directory / name)


main()
