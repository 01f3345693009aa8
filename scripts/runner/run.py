"""Follows a guest through its boots, and judges how it ended."""

import io
import math
import re
import shutil
import sys
import tarfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from .host import GuestFailed
from .options import Options
from .qemu import Qemu
from .snapshot import Snapshot

END_OF_SCRIPT = b"\0end of script\0"
KERNEL_LINE = rb"^\[ *\d+\.\d+\](?:\[ *[TC]\d+\])? "
FAULT = re.compile(KERNEL_LINE + rb"(Oops|BUG: |WARNING: |UBSAN: |CFI failure|kernel BUG|Internal error).*", re.M)
SANITIZER = re.compile(r"KASAN|UBSAN|CFI failure|kmemleak|sleeping function|RCU usage|locking|lock state|wait context")
PANIC = re.compile(KERNEL_LINE + rb"Kernel panic.*", re.M)
HALTED = re.compile(KERNEL_LINE + rb"reboot: (System halted|Power off not available)", re.M)


@dataclass
class Boot:
    number: int
    began: float = field(default_factory=time.monotonic)
    console: bytearray = field(default_factory=bytearray)
    started: bool = False
    output_ended: bool = False
    status: int | None = None
    script_ended: float = math.inf
    prompted: float | None = None


class Run:
    def __init__(self, options: Options, qemu: Qemu, snapshot: Snapshot | None) -> None:
        self.options = options
        self.qemu = qemu
        self.snapshot = snapshot
        self.boots = [Boot(1)]
        self.hung = False
        self.held_output = b""
        self.console_changed = time.monotonic()

    @property
    def boot(self) -> Boot:
        return self.boots[-1]

    def console(self) -> bytes:
        return b"".join(boot.console for boot in self.boots)

    def follow(self) -> None:
        limit = self.options.timeout or (math.inf if self.options.script is None else 300 * self.options.boots)
        deadline = time.monotonic() + limit
        if self.snapshot and self.snapshot.exists:
            self.boot.console += self.snapshot.restore(self.qemu)
            self.send_script()
        while time.monotonic() < deadline:
            events = self.qemu.events()
            self.read_ports()
            self.answer_prompt()
            if not self.talk() or not self.handle_endings(events):
                return
        if self.options.expect != "hang" or not self.boots[0].started:
            raise GuestFailed(f"the guest was still up after {limit:g} s")
        self.hung = True

    def read_ports(self) -> None:
        if text := self.qemu.console.read():
            self.boot.console += text
            self.console_changed = time.monotonic()
        output = self.held_output + self.qemu.output.read()
        # OVMF and its loaders write to every serial port.
        if self.options.uefi and not self.boot.started:
            output = b""
        held = max(size for size in range(len(END_OF_SCRIPT)) if output.endswith(END_OF_SCRIPT[:size]))
        if END_OF_SCRIPT in output:
            self.boot.output_ended = True
            output, held = output.replace(END_OF_SCRIPT, b""), 0
        self.held_output = output[len(output) - held:]
        sys.stdout.buffer.write(output[:len(output) - held])
        sys.stdout.buffer.flush()

    def answer_prompt(self) -> None:
        boot, prompt = self.boot, self.options.prompt
        if boot.prompted is None and prompt and prompt.encode() in boot.console:
            boot.prompted = time.monotonic()
        if boot.prompted is not None and time.monotonic() > boot.prompted + self.options.answer_after:
            self.qemu.keys.write(b"\n")
            boot.prompted = math.inf

    def send_script(self) -> None:
        script = self.options.script
        self.boot.started = True
        # An earlier boot may have ended in the middle of its archive.
        self.qemu.archive.read()
        length = "shell" if script is None else len(script)
        self.qemu.guest.socket.sendall(f"{self.boot.number} {length}\n".encode() + (script or b""))

    def talk(self) -> bool:
        """Answers scripts/guest/boottrace-vm. Returns whether the run goes on."""
        guest, script = self.qemu.guest, self.options.script
        messages = (line.split() for line in iter(guest.line, b""))
        match next((words for words in messages if words[:1] in ([b"ready"], [b"status"])), []):
            case [b"ready"]:
                # After a kexec, this is the first sign of the new boot.
                if self.boot.started and not self.next_boot():
                    return False
                if self.snapshot and not self.snapshot.exists and self.boot.number == 1:
                    self.qemu.ask("stop")
                    self.read_ports()
                    self.snapshot.save(self.qemu, bytes(self.boot.console))
                    self.qemu.ask("cont")
                self.send_script()
            case [b"status", status]:
                self.boot.status = int(status)
                if (archive := self.qemu.archive.read()) and self.options.out:
                    unpack(archive, self.options.out)
        if self.boot.status is not None and self.boot.script_ended == math.inf:
            if self.boot.output_ended or script is None:
                self.boot.script_ended = time.monotonic()
                guest.socket.sendall(b"reboot\n")
        return True

    def handle_endings(self, events: list[str]) -> bool:
        """Returns whether the run goes on."""
        now, boot, reset_after = time.monotonic(), self.boot, self.options.reset_after
        # The firmware answers one reset with another.
        if "RESET" in events and (boot.started or now > boot.began + 1):
            return self.next_boot()
        halted = 1 < now - self.console_changed and HALTED.search(boot.console[-200_000:])
        stuck = reset_after is not None and now > boot.script_ended + reset_after
        if "SHUTDOWN" in events or halted or stuck:
            self.hung |= stuck
            if not self.next_boot():
                return False
            self.qemu.reset()
        return True

    def next_boot(self) -> bool:
        if self.boot.number == self.options.boots:
            return False
        self.boots.append(Boot(self.boot.number + 1))
        return True

    def verdict(self) -> int:
        """The script's first failing status, if the guest itself did what was expected."""
        console, expect = self.console(), self.options.expect
        panic = PANIC.search(console)
        reports = [report[0].decode(errors="replace").strip() for report in [*FAULT.finditer(console), panic] if report]
        faults = [report for report in reports if not (self.options.tolerate and self.options.tolerate.search(report))]
        if expect == "panic":
            # That may well begin as an oops.
            faults = [fault for fault in faults if SANITIZER.search(fault)]
        if faults:
            raise GuestFailed("the kernel reported: " + faults[0])
        if (expect == "panic" and not panic) or (expect == "hang" and not self.hung):
            raise GuestFailed(f"the guest did not {expect}")
        if not expect and not all(boot.started for boot in self.boots):
            raise GuestFailed("the guest did not boot")
        return next((boot.status for boot in self.boots if boot.status), 0)


def unpack(archive: bytes, out: Path) -> None:
    """Brings back regular files only, and only into `out`."""
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        for member in files:
            target = (out / member.name).resolve()
            if member.isfile() and target.is_relative_to(out.resolve()) and (content := files.extractfile(member)):
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
