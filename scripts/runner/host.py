"""The checkout, the cache and the SDK, as the runner uses them."""

import os
import subprocess
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent.parent
CHECKOUT = SCRIPTS.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "boottrace"
ARM64 = os.environ.get("ARCH") == "arm64"


class GuestFailed(Exception):
    """Something went wrong that is not the script's doing."""


def output_of(script: str, *arguments: str | Path) -> str:
    """Runs one of the set-up scripts, which report their own progress and errors."""
    done = subprocess.run([SCRIPTS / script, *arguments], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          text=True, cwd=CHECKOUT)
    if done.returncode != 0:
        raise GuestFailed(f"scripts/{script} failed")
    return done.stdout.strip()


def in_sdk(commands: str, *arguments: str | Path) -> str:
    return output_of("sdk", "bash", "-euo", "pipefail", "-c", commands, "-", *arguments)
