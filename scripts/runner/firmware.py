"""What QEMU needs to boot a guest through real firmware."""

import shutil
import struct
import subprocess
from pathlib import Path

from .options import Options


def as_real_machine(work: Path) -> list[str]:
    """systemd-boot takes no times if the CPU or SMBIOS says that the machine is virtual."""
    # SMBIOS's structure 0, whose only characteristic is UEFI, and its three strings.
    bios = struct.pack("<BBHBBHBBQ6B", 0, 24, 0, 1, 2, 0, 3, 0, 1 << 3, 0, 1 << 3, 0, 0, 255, 255)
    (work / "smbios").write_bytes(bios + b"OVMF\0" b"0\0" b"01/01/2026\0\0")
    return ["-cpu", "qemu64,hypervisor=off", "-smbios", f"file={work}/smbios"]


def ovmf(options: Options, firmware: Path, disk: Path, work: Path) -> list[str]:
    """All that outlives a reset is in files, since each boot may have a QEMU of its own."""
    subprocess.run(["cp", "--sparse=always", "--reflink=auto", disk, work / "disk"], check=True)
    shutil.copy(firmware / "OVMF_VARS_4M.fd", work / "variables")
    return [
        "-drive", f"file={firmware}/OVMF_CODE_4M.fd,format=raw,if=pflash,readonly=on",
        "-drive", f"file={work}/variables,format=raw,if=pflash",
        "-drive", f"file={work}/disk,format=raw,if=none,id=disk,cache=unsafe",
        "-device", "virtio-blk-pci,drive=disk,bootindex=0",
        "-object", f"memory-backend-file,id=ram,mem-path={work}/ram,share=on,size={options.ram}",
        "-machine", "memory-backend=ram",
        *(as_real_machine(work) if options.loader == "systemd-boot" else []),
        *(["-no-reboot"] if options.restarts_qemu else []),
    ]


def u_boot(options: Options, firmware: Path, work: Path) -> list[str]:
    """It takes the kernel from QEMU. scripts/u-boot.config has the other half of the delay."""
    (work / "environment").write_text(f"delay={options.loader_delay}\n\0")
    return ["-bios", f"{firmware}/u-boot.bin",
            "-device", f"loader,file={work}/environment,addr=0x40300000,force-raw=on"]
