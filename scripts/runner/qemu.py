"""A QEMU process, and the channels to its guest."""

import json
import os
import select
import shutil
import socket
import subprocess
import time
from pathlib import Path

from . import firmware
from .host import ARM64, CHECKOUT, SCRIPTS, GuestFailed
from .image import Image
from .options import Options


def accelerator(options: Options) -> list[str]:
    if options.icount:
        # Counts depend on the CPU's features, so it has those of a current one.
        return ["-accel", "tcg", "-icount", "shift=0,sleep=off", "-rtc", "base=2026-01-01,clock=vm", "-smp", "1",
                *([] if ARM64 else ["-cpu", "max"])]
    # Nested KVM is often missing a part or slower than emulation, so there it is used only on request.
    nested = "hypervisor" in Path("/proc/cpuinfo").read_text()
    use_kvm = os.environ.get("BOOTTRACE_KVM", "0" if nested else "1") == "1" and os.access("/dev/kvm", os.W_OK)
    emulator = "tcg,thread=single" if options.take_turns else "tcg"
    return [*(["-accel", "kvm"] if use_kvm and not ARM64 else []), "-accel", emulator, "-smp", str(options.cpus)]


def machine(options: Options) -> list[str]:
    """The board: its console, the script's output on ttyS1, the runner's messages on ttyS2, and $OUT on ttyS3."""
    if ARM64:
        return ["qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72", "-serial", "chardev:console",
                "-device", "pci-serial-4x,chardev2=output,chardev3=guest,chardev4=archive"]
    # Each empty PCI slot is an ACPI device, which the kernel and udev then spend time on.
    slots = ["-global", "PIIX4_PM.acpi-root-pci-hotplug=off",
             "-global", "PIIX4_PM.acpi-pci-hotplug-with-bridge-support=off"] if options.quick else []
    return ["qemu-system-x86_64", *slots, "-serial", "chardev:console", "-serial", "chardev:output",
            "-serial", "chardev:guest", "-serial", "chardev:archive"]


def boot_medium(options: Options, image: Image, work: Path) -> list[str]:
    if image.firmware and image.disk:
        return firmware.ovmf(options, image.firmware, image.disk, work)
    command_line = options.command_line(*(["root=/dev/vda"] if image.disk else []))
    initramfs, drives = image.initramfs, []
    if image.disk:
        drives += ["-drive", f"file={image.disk},format=raw,if=virtio,snapshot=on"]
    if image.disk and options.boots > 1:
        # QEMU maps the initramfs and reads it again at each reset, so a guest that is given the same
        # file as a disk can replace it. The kernel skips the zeroes that leave it room to grow.
        initramfs = Path(shutil.copy(image.initramfs, work))
        os.truncate(initramfs, ((initramfs.stat().st_size >> 20) + 8) << 20)
        drives += ["-drive", f"file={initramfs},format=raw,if=virtio"]
    loader = firmware.u_boot(options, image.firmware, work) if image.firmware else []
    return [*loader, "-kernel", str(image.kernel), "-initrd", str(initramfs), "-append", command_line, *drives]


def arguments(options: Options, image: Image, work: Path) -> list[str]:
    console = f"file,path=/dev/null,input-path={work}/keys" if options.script is not None else "stdio,signal=off"
    return [
        *machine(options), "-nodefaults", "-no-user-config", "-display", "none", "-no-shutdown",
        *accelerator(options),
        "-m", options.ram,
        *boot_medium(options, image, work),
        "-chardev", f"{console},id=console,logfile={work}/console,logappend=on",
        "-chardev", f"file,id=output,path={work}/output,append=on",
        "-chardev", f"socket,id=guest,path={work}/guest",
        "-chardev", f"file,id=archive,path={work}/archive,append=on",
        "-qmp", f"unix:{work}/monitor",
    ]


class Channel:
    """A socket that QEMU connects to, and what has arrived on it."""

    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        path.unlink(missing_ok=True)
        self.socket.bind(str(path))
        self.socket.listen()
        self.received = bytearray()

    def accept(self, qemu: "subprocess.Popen[bytes]") -> None:
        while not select.select([self.socket], [], [], 0.1)[0]:
            if qemu.poll() is not None:
                raise GuestFailed("QEMU did not start")
        with self.socket as listener:
            self.socket = listener.accept()[0]

    def line(self) -> bytes:
        line = bytes(self.received[:self.received.find(b"\n") + 1])
        del self.received[:len(line)]
        return line


class Qemu:
    def __init__(self, options: Options, image: Image, work: Path, restoring: bool) -> None:
        self.options = options
        self.work = work
        for name in ("console", "output", "archive"):
            (work / name).touch()
        os.mkfifo(work / "keys")
        self.keys = (work / "keys").open("r+b", buffering=0)
        self.console = (work / "console").open("rb")
        self.output = (work / "output").open("rb")
        self.archive = (work / "archive").open("rb")
        self.arguments = [*arguments(options, image, work), *(["-incoming", "defer"] if restoring else [])]
        self.start()

    def start(self) -> None:
        self.guest = Channel(self.work / "guest")
        self.monitor = Channel(self.work / "monitor")
        quiet = subprocess.DEVNULL if self.options.script is not None else None
        self.process = subprocess.Popen([SCRIPTS / "sdk", *self.arguments], stdin=quiet, stdout=quiet, cwd=CHECKOUT)
        self.monitor.accept(self.process)
        self.guest.accept(self.process)
        self.ask("qmp_capabilities")

    def command(self, name: str, arguments: dict[str, object] | None = None) -> None:
        self.monitor.socket.sendall(json.dumps({"execute": name, "arguments": arguments or {}}).encode())

    def ask(self, name: str, arguments: dict[str, object] | None = None) -> dict[str, object]:
        """Waits for the answer, and drops the events that come before it."""
        self.command(name, arguments)
        while True:
            self.receive()
            for message in map(json.loads, iter(self.monitor.line, b"")):
                if "error" in message:
                    raise GuestFailed(f"QEMU refused {name}: {message['error']['desc']}")
                if "return" in message:
                    return dict(message["return"])

    def wait_for(self, status: str) -> None:
        """Follows a migration until the guest is in that state."""
        while self.ask("query-status")["status"] != status:
            time.sleep(0.02)
            if failure := self.ask("query-migrate").get("error-desc"):
                raise GuestFailed(f"QEMU could not save the guest: {failure}")

    def events(self) -> list[str]:
        """Waits a moment for messages, and returns the names of QEMU's own."""
        self.receive()
        return [json.loads(line).get("event", "") for line in iter(self.monitor.line, b"")]

    def receive(self) -> None:
        select.select([self.guest.socket, self.monitor.socket], [], [], 0.1)
        for channel in (self.guest, self.monitor):
            while select.select([channel.socket], [], [], 0)[0]:
                received = channel.socket.recv(1 << 20)
                if not received:
                    raise GuestFailed("QEMU ended")
                channel.received += received

    def reset(self) -> None:
        if self.options.restarts_qemu:
            self.stop()
            self.start()
            return
        self.command("system_reset")
        while "RESET" not in self.events():
            pass
        self.command("cont")

    def stop(self) -> None:
        try:
            self.command("quit")
            self.process.wait(5)
        except (OSError, subprocess.TimeoutExpired):
            self.process.kill()
