"""Slow boots and shutdowns from public trackers, each planted anew: the first screen must name the cause.

A case is a directory of tests/reports, with an `overlay`, and perhaps a `module` and `programs` for /usr/bin.
A shutdown's fault is set up by its overlay's `plant`. Where the report is of a hang, the fault gives up by itself.
"""

import json
import re
import subprocess
from dataclasses import dataclass

import pytest

from guest import ARM64, CHECKOUT, JOURNAL_ON_DISK, QUICK_END

SCREEN_LINES = 24
# A row of under a second may well have the right name, but nobody would take it for the cause.
SHORT_ROW = re.compile(r"^ *[\d.]+ ms  .*", re.M)
BUSYBOX = ()
DEBIAN = ("--guest=debian", "--icount")
# Counting instructions would make a fault that only computes several times slower to emulate.
DEBIAN_IN_REAL_TIME = ("--guest=debian",)


@dataclass
class Case:
    name: str
    url: str
    options: tuple
    phase: str
    # What a user needs to be told: names, never wording.
    facts: list
    # The unit whose job the fault holds up. Without one, the fault times itself.
    unit: str = ""
    keep: tuple = ()


CASES = [
    Case("close-loop", "https://github.com/rsyslog/rsyslog/issues/5158", DEBIAN_IN_REAL_TIME, "boot",
         [r"relay\.service", r"relayd", r"closing\s+files|sys_close|close_fd"], "relay.service"),
    Case("file-lock", "https://github.com/projectbuendia/buendia/issues/245", DEBIAN, "boot",
         [r"site-network\.service", r"state\.lock", r"uplink\.service|link-up"], "site-network.service"),
    Case("full-log-socket", "https://github.com/rsyslog/rsyslog/issues/1188", BUSYBOX, "boot",
         [r"S20firewall|logger", r"/dev/log", r"eventlogd"]),
    Case("spinning-probe", "https://github.com/NVIDIA/NV-Kernels/pull/212", BUSYBOX, "boot",
         [r"bt.display", r"read_edid_word"]),
    Case("tmpfiles-tree", "https://github.com/tuist/tuist/pull/9460", DEBIAN, "boot",
         [r"systemd-tmpfiles-setup\.service", r"/srv/artifacts"], "systemd-tmpfiles-setup.service"),
    Case("udev-rule", "https://github.com/rickysarraf/laptop-mode-tools/issues/137", DEBIAN, "boot",
         [r"systemd-udev", r"power-tune"], "systemd-udev-settle.service", keep=("systemd-udev-trigger.service",)),
    Case("core-dump", "https://github.com/systemd/systemd/issues/2691", DEBIAN, "shutdown",
         [r"kiosk\.service", r"browser", r"coredump|\bcore\b", r"crash-catcher"], "kiosk.service"),
    Case("netdev-reference", "https://github.com/Xilinx-CNS/onload/pull/255", BUSYBOX, "shutdown",
         [r"bt.nic", r"netdev_wait_allrefs|netdev_run_todo|unregister_netdev"]),
    Case("stuck-fuse", "https://github.com/lxc/lxcfs/issues/185", DEBIAN, "shutdown",
         [r"container\.service", r"(?i)(?<![a-z])fuse", r"procview|/var/lib/views"], "container.service"),
    Case("swapoff", "https://github.com/nefelim4ag/systemd-swap/issues/47", DEBIAN, "shutdown",
         [r"swapoff", r"srv.pages", r"nullb0"], "srv-pages.swap"),
]


def parts(case, tmp_path):
    """The options that put the case's files into the guest."""
    directory = CHECKOUT / "tests/reports" / case.name
    programs = tmp_path / "programs/usr/bin"
    programs.mkdir(parents=True)
    for source in directory.glob("programs/*.c"):
        subprocess.run(["aarch64-linux-gnu-gcc" if ARM64 else "gcc", "-O2", "-Wall", "-Werror", "-static", "-s",
                        "-o", programs / source.stem, source], check=True)
    return [f"--overlay={tmp_path}/programs",
            *(f"--{part}={directory / part}" for part in ("overlay", "module") if (directory / part).is_dir())]


def planted_ms(case, run):
    """How long the fault took, by a clock other than boottrace's."""
    if not case.unit:
        return run.truth(case.name)
    times = [int(json.loads(line)["__MONOTONIC_TIMESTAMP"]) for line in run["job"].splitlines()]
    return (max(times) - min(times)) / 1000


@pytest.mark.slow
@pytest.mark.parametrize("case", [
    pytest.param(case, id=case.name, marks=[pytest.mark.debian] if case.options else []) for case in CASES])
@pytest.mark.reserve_mem
def test_the_first_screen_names_the_cause(vm, tmp_path, case):
    shutdown = case.phase == "shutdown"
    boot, job = ("-b -1", "stop") if shutdown else ("-b 0", "start")
    script = ["[ $BOOT = 2 ] || exec plant"] if shutdown else []
    if not case.options and not shutdown:
        script += ["boottrace mark --run init:up"]
    script += [f"boottrace {boot} >$OUT/report.text", f"boottrace save {boot} -o $OUT/report.trace"]
    if case.options:
        script += [f"journalctl {boot} -o json UNIT={case.unit} JOB_TYPE={job} >$OUT/job", QUICK_END]
    run = vm("\n".join(script), *case.options, *parts(case, tmp_path), f"--boots={1 + shutdown}", fixtures=False,
             append="quiet" if case.options else "quiet reserve_mem=4M:32M:boottrace nokaslr",
             keep=[*case.keep, *(JOURNAL_ON_DISK if shutdown else [])])
    assert planted_ms(case, run) >= 4000, "the fault did not happen"
    screen = "\n".join(run["report.text"].splitlines()[:SCREEN_LINES])
    missing = [fact for fact in case.facts if not re.search(fact, SHORT_ROW.sub("", screen))]
    assert not missing, f"after {planted_ms(case, run):.0f} ms as in {case.url}, this lacks {missing}:\n{screen}"
