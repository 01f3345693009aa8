import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.fixture
def boottrace():
    def run(*arguments):
        return subprocess.check_output([CHECKOUT / "build/amd64/boottrace", *arguments], text=True)
    return run


@pytest.fixture
def debian():
    return CHECKOUT / "tools/boottrace/tests/data/debian.trace"


@pytest.fixture
def awkward(tmp_path):
    """A shutdown that hung, with spans that partly overlap, and a name that tries to be markup."""
    name = r"</script><img src=x onerror=document.title=1>\x22"
    events = [
        (1, "boot", 'load process="kernel"'), (10, "boot", 'marker text="a start" pid=1'),
        (20, "boot", f'marker text="{name} start" pid=1'), (30, "boot", 'marker text="a done" pid=1'),
        (90, "boot", f'marker text="{name} done" pid=1'), (200, "shutdown", 'stage text="reboot"'),
        (210, "shutdown", 'device driver="nvme" device="disk0" ns=790000000 unfinished=1 result=0'),
    ]
    info = "info phase=shutdown recovered=1 now=1000000000 boot_end=100000000 shutdown_start=200000000"
    lines = [f"{ms * 10**6} {phase} 0 1 {event}" for ms, phase, event in events]
    (tmp_path / "awkward").write_text("\n".join(["boottrace-events 1", info, *lines, "end\n"]))
    return tmp_path / "awkward"
