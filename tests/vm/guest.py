"""Runs scripts through scripts/vm, and reads what they bring back."""

import atexit
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import warnings
from collections import namedtuple
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
ARM64 = os.environ.get("ARCH") == "arm64"
# That kernel is several times slower, so tests that repeat a thing repeat it less often there.
DEBUG = os.environ.get("FLAVOUR") == "debug"
OLDEST = os.environ.get("SERIES") == "6.1"

# Under emulation each unit costs half a second of every boot, and udev's second pass over the devices several.
UNUSED_UNITS = [
    *(f"modprobe@{module}.service" for module in ("configfs", "drm", "efi_pstore", "fuse")),
    *(f"systemd-{name}.service" for name in ("journal-flush", "modules-load", "random-seed", "sysctl")),
    *(f"systemd-udev-{name}.service" for name in ("load-credentials", "trigger")),
    "systemd-tmpfiles-setup-dev.service", "systemd-tmpfiles-setup-dev-early.service",
    "dev-hugepages.mount", "dev-mqueue.mount", "sys-fs-fuse-connections.mount", "sys-kernel-config.mount"]

# Without it the journal stays in memory, and the next boot cannot read it.
JOURNAL_ON_DISK = ["systemd-journal-flush.service"]

# Ends the script of a last boot whose shutdown nothing reads.
QUICK_END = "printf '#!/bin/sh\\nexec /sbin/reboot -ff\\n' >/usr/local/bin/reboot; chmod +x /usr/local/bin/reboot"

# Every script starts in the knobs' directory, and stops at its first failing command.
PRELUDE = r"""
set -e
[ ! -d /sys/kernel/boottrace ] || cd /sys/kernel/boottrace
K=/sys/kernel/boottrace
# keep NAME [FILE]: brings back FILE, or the knob NAME.
keep() { cat "${2:-$K/$1}" >"$OUT/$1"; }
# put FILE TEXT: one write; prints "ok" or the error.
put() {
    printf %b "$2" >/tmp/put
    if error=$(dd if=/tmp/put of="$1" bs=64k 2>&1); then echo ok; else echo "$error" | sed -n '1s/.*: //p'; fi
}
# await COMMAND: returns once that succeeds.
await() { until eval "$1"; do sleep 0.2; done; }
# numbered PREFIX FIRST LAST: many markers, a hundred to a write.
numbered() { seq "$2" "$3" | sed "s/^/$1/" | xargs -n 100 sh -c 'printf "%s\n" "$@" >'$K/boottrace -; }
"""

ROW = re.compile(r" *(\d+) +(\d+) +(\d+) (.{24}) (.*?) +(\d+) +(\d+\.\d\d) +(\d+) +(\d+)")
Row = namedtuple("Row", "cpu msecs delta process event pid cputime iblks oblks")


def rows(lines):
    found = [match.groups() for match in map(ROW.fullmatch, lines) if match]
    return [Row(int(c), int(m), int(d), p.strip(), e, int(pid), float(t), int(i), int(o))
            for c, m, d, p, e, pid, t, i, o in found]


def tables(log):
    return [rows(table.splitlines()) for table in log.split("\n\nCPU ")[1:]]


def events_of(table, process):
    return [row.event for row in table if row.process == process]


def named(found, text, **fields):
    """The rows whose name has `text` in it, and whose other fields are as given."""
    matches = [row for row in found if text in row["name"] and all(row[key] == fields[key] for key in fields)]
    assert matches, f"no {text} with {fields} in {[(row['name'], row['kind'], row['ms']) for row in found[:25]]}"
    return matches


def agrees(found, truth):
    """A loaded host can hold a guest up for tens of milliseconds, so only a long fault can be checked this way."""
    tolerance = min(max(50, truth * 0.05), 1000)
    assert tolerance <= truth / 10, f"{truth} ms is too short to tell a right answer from a wrong one"
    measured = sum(row["ms"] for row in found)
    assert abs(measured - truth) <= tolerance, f"{found} should add up to {truth} ms"


@dataclass
class Result:
    status: int
    output: str
    errors: str
    console: str
    out: Path

    def __getitem__(self, name):
        return (self.out / name).read_text()

    @property
    def lines(self):
        return self.output.splitlines()

    def stats(self, name="stats"):
        return {key: int(value) for key, value in map(str.split, self[name].splitlines())}

    def events(self, name="events"):
        events = []
        for time, phase, cpu, tid, kind, *fields in (shlex.split(line) for line in self[name].splitlines()
                                                     if line[0].isdigit()):
            fields = dict(field.split("=", 1) for field in fields)
            events.append({**fields, "time": int(time), "phase": phase, "tid": int(tid), "kind": kind})
        return events

    def json(self, name):
        return json.loads(self[name])

    def truth(self, name):
        """The milliseconds that a fixture measured for itself."""
        return float(re.findall(rf"truth {name} ([\d.]+)", self.console)[0])

    def printed(self):
        """What the module printed on the console, less the loader's remarks about it."""
        lines = re.findall(r"\[ *\d+\.\d+\] boottrace: (.*)", self.console)
        return [line for line in lines if "taint" not in line]


@functools.cache
def programs():
    """An overlay with the fixtures that are written in C."""
    overlay = Path(tempfile.mkdtemp(prefix="boottrace-programs-"))
    atexit.register(shutil.rmtree, overlay)
    overlay.chmod(0o755)
    (overlay / "usr/bin").mkdir(parents=True)
    for source in (CHECKOUT / "tests/programs").glob("*.c"):
        subprocess.run(["aarch64-linux-gnu-gcc" if ARM64 else "gcc", "-O2", "-Wall", "-Werror", "-static", "-s",
                        "-o", overlay / "usr/bin" / source.stem, source], check=True)
    return overlay


def overlay(tmp_path, files):
    """The option that puts `files`, by path and text, into the guest."""
    for name, text in files.items():
        path = tmp_path / "overlay" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)
    return f"--overlay={tmp_path}/overlay"


def kernel():
    """The directory of the guests' kernel."""
    return Path(subprocess.check_output([CHECKOUT / "scripts/guest-kernel"], text=True).strip())


@functools.cache
def has_rust():
    return (kernel() / "headers/rust/libkernel.rmeta").exists()


def early_boot_words():
    """What the Debian package has GRUB add for the time before the module loads."""
    drop_in = (CHECKOUT / "scripts/grub/zz-boottrace.cfg").read_text()
    return " ".join(re.findall(r"^(?:trace_instance|kprobe_event)=[^'\s]+", drop_in, re.M))


def samples():
    """A driver in Rust needs the kernel's Rust metadata, which Debian's headers lack."""
    return ["samples/c", *["samples/rust"] * has_rust()]


def ran_stale_code(console):
    """With several CPUs, QEMU can run its old translation of kernel text that another CPU has just patched.

    The kernel then traps on a breakpoint that its own dump of the code shows is no longer there.
    """
    trap = re.search(r"Oops: int3.*?Code: [0-9a-f ]*?([0-9a-f]{2}) <", console, re.S)
    return trap is not None and trap[1] != "cc"


def shortcuts(options, keep):
    common = ["--quick", "--append=mitigations=off cryptomgr.notests initcall_blacklist=load_system_certificate_list"]
    if "--guest=debian" in options:
        unused = [unit for unit in UNUSED_UNITS if unit not in keep]
        return [*common, "--append=SYSTEMD_SECCOMP=0", *(f"--append=systemd.mask={unit}" for unit in unused)]
    snapshots = "--icount" not in options and os.environ.get("BOOTTRACE_SNAPSHOTS")
    return [*common, "--memory=384M", *([f"--snapshots={snapshots}"] if snapshots else [])]


def run_guest(directory, script, *options, append="", cpus=1, status=0, fixtures=True, quick=True, keep=()):
    directory = Path(tempfile.mkdtemp(dir=directory))
    (directory / "script").write_text(PRELUDE + script)
    if fixtures:
        options = (*(f"--module={CHECKOUT / path}" for path in ("tests/modules", *samples())),
                   f"--overlay={CHECKOUT}/tests/faults", f"--overlay={programs()}", *options)
    if quick:
        options = (*shortcuts(options, keep), *options)
    for _ in range(2):
        done = subprocess.run(
            [CHECKOUT / "scripts/vm", f"--cpus={cpus}", f"--append={append}", *map(str, options),
             f"--console={directory}/console", f"--out={directory}/out", directory / "script"],
            capture_output=True, text=True, errors="replace")
        console = (directory / "console").read_text(errors="replace")
        if cpus == 1 or not ran_stale_code(console):
            break
        warnings.warn("QEMU ran stale code")
    assert done.returncode == status, f"{done.stdout[-3000:]}\n{done.stderr}"
    return Result(done.returncode, done.stdout, done.stderr, console, directory / "out")
