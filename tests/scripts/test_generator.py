"""The systemd generator, on command lines that systemd would read."""

import subprocess
from pathlib import Path

import pytest

GENERATOR = Path(__file__).resolve().parents[2] / "scripts/systemd/generator"


@pytest.mark.parametrize("command_line, goal", [
    ("quiet root=/dev/vda", None), ("systemd.unit=default.target", None), ("rd.systemd.unit=rescue.target", None),
    ("systemd.unit=my-app@a\\x2db.service", "my-app@a\\x2db.service"), ("ro single", "rescue.target"),
    ("1", "rescue.target"), ("3 -b", None), ("quiet 3 splash", "multi-user.target"),
    ("rescue systemd.unit=kiosk.target", "kiosk.target"), ("systemd.unit=kiosk.target -- 5", "graphical.target"),
    ('systemd.unit="kiosk.target"', "kiosk.target"), ('acpi_osi="a 1 b" c="" d="e 3"', None),
    ('a="b c" 3', "multi-user.target"), ("3 systemd.unit=../a.target systemd.unit= *", "multi-user.target")])
def test_the_boot_ends_at_the_unit_that_systemd_starts(tmp_path, command_line, goal):
    subprocess.run([GENERATOR, tmp_path], env={"SYSTEMD_PROC_CMDLINE": command_line, "PATH": "/usr/bin"}, check=True)
    drop_ins = {file.parent.stem: file.read_text() for file in tmp_path.glob("*.d/*.conf")}
    if goal is None:
        assert drop_ins == {}
    else:
        assert "Wants=boottrace-run.service boottrace-save.service\n" in drop_ins[goal]
        assert f"After={goal} " in drop_ins["boottrace-run.service"]
