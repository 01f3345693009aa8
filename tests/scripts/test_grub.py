"""The drop-in for GRUB, read as grub-mkconfig reads it, and the maintainer scripts' call of update-grub."""

import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
OURS = "reserve_mem=4M:32M:boottrace"


def sourced(file, paths, then, environment):
    text = (CHECKOUT / file).read_text()
    for real, ours in paths.items():
        assert real in text
        text = text.replace(real, str(ours))
    return subprocess.run(["/bin/sh", "-ec", f"{text}\n{then}"], env=environment, capture_output=True, text=True,
                          check=True)


def default_line(command, **lines):
    environment = {"PATH": "/usr/bin", **{f"GRUB_CMDLINE_{name}": line for name, line in lines.items()}}
    return sourced("scripts/grub/zz-boottrace.cfg", {"/usr/bin/boottrace": command},
                   'printf %s "$GRUB_CMDLINE_LINUX_DEFAULT"', environment).stdout


@pytest.mark.parametrize("line", [
    "", "quiet", 'acpi_osi="Windows 2020" *', "reserve_mem=2M:4096:oops", "reserve_mem=2M:4096:boottrace2"])
def test_the_options_follow_the_users_own(line):
    assert default_line("/bin/sh", LINUX_DEFAULT=line).startswith(f"{line} {OURS}".lstrip())


@pytest.mark.parametrize("name", ["LINUX", "LINUX_DEFAULT"])
@pytest.mark.parametrize("line", [
    OURS, "quiet\treserve_mem=16M:2M:boottrace splash", 'reserve_mem="8M:2M:boottrace"', "reserve-mem=8M:2M:boottrace"])
def test_a_region_that_the_user_chose_gets_no_second(name, line):
    found = default_line("/bin/sh", **{name: line})
    assert found.replace("-", "_").count("reserve_mem=") == (name == "LINUX_DEFAULT")


def test_a_removed_package_adds_nothing(tmp_path):
    assert default_line(tmp_path / "gone", LINUX_DEFAULT="quiet") == "quiet"


@pytest.mark.parametrize("has_program, has_menu", [(True, True), (True, False), (False, True)])
def test_update_grub_runs_only_where_grub_is_set_up_and_cannot_fail_the_installation(tmp_path, has_program, has_menu):
    if has_program:
        (tmp_path / "update-grub").write_text("#!/bin/sh\necho ran; exit 1")
        (tmp_path / "update-grub").chmod(0o755)
    if has_menu:
        (tmp_path / "grub.cfg").touch()
    done = sourced("debian/update-grub.sh", {"/boot/grub": tmp_path}, "update_grub", {"PATH": str(tmp_path)})
    assert (done.stdout == "ran\n") == ("update-grub failed" in done.stderr) == (has_program and has_menu)
