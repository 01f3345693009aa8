"""The command line of scripts/vm."""

import argparse
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from .host import ARM64


@dataclass
class Options:
    script: bytes | None
    guest: str
    kernel: str
    initramfs: str
    uefi: bool
    loader: str | None
    loader_delay: int
    keep_counter: bool
    append: list[str]
    cpus: int
    take_turns: bool
    memory: str | None
    timeout: float | None
    icount: bool
    diskless: bool
    no_load: bool
    bare: bool
    quick: bool
    snapshots: Path | None
    expect: str | None
    tolerate: re.Pattern[str] | None
    overlay: list[Path]
    module: list[Path]
    boots: int
    reset_after: float | None
    prompt: str | None
    answer_after: float
    console: Path | None
    out: Path | None

    @property
    def debian(self) -> bool:
        return self.guest != "busybox"

    @property
    def init_scripts(self) -> bool:
        return self.guest in ("sysvinit", "openrc")

    @property
    def ram(self) -> str:
        size = self.memory or ("2G" if self.diskless else "1G")
        return f"{size}M" if size.isdecimal() else size

    @property
    def restarts_qemu(self) -> bool:
        """An emulated CPU's counter runs on through a reset. In a new QEMU it starts again, as a real one does."""
        return self.uefi and not self.keep_counter

    def command_line(self, *root: str) -> str:
        # Otherwise the allocator's caches keep old pointers, which hide leaks from kmemleak.
        debug = ["slab_debug=Z", "hash_pointers=always"] if self.kernel == "debug" else []
        console = "console=ttyAMA0" if ARM64 else "console=ttyS0"
        return " ".join([console, "loglevel=5", "panic=-1", *root, *debug, *self.append])


def script(argument: str) -> bytes:
    if argument == "-":
        text = sys.stdin.buffer.read()
    elif os.path.exists(argument) or re.fullmatch(r"\S*/\S*|\S+\.sh", argument):
        try:
            text = Path(argument).read_bytes()
        except OSError as error:
            raise argparse.ArgumentTypeError(f"cannot read {argument}: {error.strerror}")
    else:
        text = os.fsencode(argument)
    if text.startswith(b"\x7fELF"):
        return text
    text = text.removeprefix("\ufeff".encode()).replace(b"\r\n", b"\n")
    return text if text.startswith(b"#!") else b"#!/bin/sh\n" + text


def directory(argument: str) -> Path:
    if not os.path.isdir(argument):
        raise argparse.ArgumentTypeError(f"{argument} is not a directory")
    return Path(argument).resolve()


def count(argument: str) -> int:
    if not argument.isdecimal() or int(argument) == 0:
        raise argparse.ArgumentTypeError(f"{argument} is not a number above 0")
    return int(argument)


def parse() -> Options:
    parser = argparse.ArgumentParser(
        prog="scripts/vm",
        description="Run SCRIPT as root in a guest that has boottrace.ko loaded, then reboot the guest.",
        epilog="The exit status is SCRIPT's, or 125 if the guest itself failed. "
               "ARCH=arm64, SERIES= and FLAVOUR= in the environment pick another of Debian's kernels.",
    )
    add = parser.add_argument
    add("script", metavar="SCRIPT", nargs="?", type=script, help="a file, - or shell commands; without one, a shell")
    add("--guest", choices=["busybox", "debian", "appliance", "sysvinit", "openrc"],
        help="busybox in an initramfs (default); Debian with systemd and sshd; that with a server's services: "
             "nginx, PostgreSQL, redis, rsyslog, cron, chrony, AppArmor and systemd-networkd; "
             "or Debian with sysvinit or OpenRC in place of systemd")
    add("--kernel", choices=["stock", "debug"], default="debug" if os.environ.get("FLAVOUR") == "debug" else "stock",
        help="Debian's own kernel (default), or one with KASAN, lockdep, kmemleak and CFI")
    add("--initramfs", choices=["initramfs-tools", "dracut"], default="initramfs-tools",
        help="what makes the Debian guest's initramfs; dracut's has systemd inside")
    add("--uefi", action="store_true", help="boot Debian from its own disk, through OVMF and a boot loader")
    add("--loader", choices=["grub", "systemd-boot", "u-boot"],
        help="with --uefi, grub (default) or systemd-boot; with ARCH=arm64, u-boot")
    add("--loader-delay", metavar="SECONDS", type=count, default=0, help="how long the loader waits")
    add("--keep-counter", action="store_true",
        help="with --uefi, the CPU's counter runs on through a reset, as it does on some machines")
    add("--append", metavar="ARGS", action="append", default=[], help="add to the kernel's command line")
    add("--cpus", metavar="N", type=count, default=2, help="default: 2")
    add("--take-turns", action="store_true",
        help="emulate all CPUs in one thread, which is slower but survives much patching of kernel text")
    add("--memory", metavar="SIZE", help="default: 1G, or 2G with --diskless")
    add("--timeout", metavar="SECONDS", type=float, help="for the whole run; default: 300 for each boot")
    add("--icount", action="store_true", help="one CPU, and a guest nanosecond is one instruction")
    add("--diskless", action="store_true", help="keep the Debian root in RAM, for repeatable timing")
    add("--no-load", action="store_true", help="leave boottrace.ko unloaded")
    add("--bare", action="store_true",
        help="leave all of boottrace out of the Debian guest, to try its packages or to see what it costs")
    add("--quick", action="store_true",
        help="start sooner: the kernel is unpacked on the host, there is no PCI hotplug, and the busybox guest gets "
             "none of the kernel's modules; such a guest cannot resume from a suspend")
    add("--snapshots", metavar="DIR", type=directory,
        help="keep the booted busybox guest in DIR, under /tmp, and start from there when it is needed again")
    add("--expect", choices=["panic", "hang"], help="that ending is a success, and its absence a failure")
    add("--tolerate", metavar="REGEX", type=re.compile, help="a kernel warning that matches does not fail the guest")
    add("--overlay", metavar="DIR", type=directory, action="append", default=[],
        help="copy DIR over the guest's root, before its initramfs is made")
    add("--module", metavar="DIR", type=directory, action="append", default=[],
        help="also build the Kbuild module in DIR, for modprobe")
    add("--boots", metavar="N", type=count, default=1,
        help="allow N boots with RAM and disk kept; SCRIPT runs in each, with $BOOT from 1")
    add("--reset-after", metavar="SECONDS", type=float,
        help="press the reset button that long after SCRIPT ends, if the guest is still up")
    add("--prompt", metavar="TEXT", help="press Enter on the console, once in each boot, after TEXT has appeared there")
    add("--answer-after", metavar="SECONDS", type=float, default=0, help="how long after; default: at once")
    add("--console", metavar="FILE", type=Path, help="save the serial console")
    add("--out", metavar="DIR", type=Path, help="bring back what SCRIPT leaves in $OUT")
    parsed = parser.parse_args()
    parsed.guest = parsed.guest or ("debian" if parsed.uefi else "busybox")
    parsed.loader = parsed.loader or ("grub" if parsed.uefi else None)
    options = Options(**vars(parsed))
    if options.loader == "u-boot" and (not ARM64 or options.snapshots):
        parser.error("--loader u-boot is for ARCH=arm64, without --snapshots")
    if not options.uefi and (options.loader not in (None, "u-boot") or options.keep_counter):
        parser.error("GRUB, systemd-boot and --keep-counter need --uefi")
    if options.loader_delay and not options.loader:
        parser.error("--loader-delay needs --uefi or --loader")
    if options.uefi and (not options.debian or options.init_scripts or options.diskless or options.icount):
        parser.error("--uefi is for the guests with systemd, without --diskless or --icount")
    if options.debian and (options.kernel == "debug" or ARM64):
        parser.error("the Debian guests need an x86-64 kernel of Debian's own")
    if options.bare and not options.debian:
        parser.error("--bare is for the Debian guests")
    if options.initramfs == "dracut" and (not options.debian or options.diskless):
        parser.error("--initramfs is for the Debian guests, with their disk")
    if options.init_scripts and (options.bare or options.diskless or options.initramfs == "dracut"):
        parser.error("--bare, --diskless and --initramfs are for the guests with systemd")
    if options.snapshots and (options.debian or options.icount):
        parser.error("--snapshots is for the busybox guest, without --icount")
    return options
