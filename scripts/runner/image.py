"""Builds what a guest boots from. An image is kept for as long as its inputs stay the same."""

import fcntl
import hashlib
import os
import shutil
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .host import CACHE, SCRIPTS, in_sdk, output_of
from .options import Options

IMAGES = CACHE / "images"
IMAGES_KEPT = 12


@dataclass
class Image:
    kernel: Path
    initramfs: Path
    disk: Path | None
    firmware: Path | None


def digest(settings: object, paths: list[Path]) -> str:
    state = hashlib.sha256(repr(settings).encode())
    for top in paths:
        for path in [top, *sorted(top.rglob("*"))]:
            state.update(os.fsencode(f"{path.relative_to(top)} {path.lstat().st_mode}\0"))
            if path.is_symlink():
                state.update(os.fsencode(os.readlink(path)))
            elif path.is_file():
                state.update(path.read_bytes())
    return state.hexdigest()[:16]


def last_used(image: Path) -> float:
    try:
        return image.stat().st_mtime
    except FileNotFoundError:
        # Another run has just removed it, and may be making it again.
        return time.time()


def prune() -> None:
    """Removes the images that were used longest ago, but none that a running guest may need."""
    images = sorted((path for path in IMAGES.iterdir() if path.is_dir()), key=last_used)
    for image in images[:-IMAGES_KEPT]:
        if last_used(image) < time.time() - 600:
            shutil.rmtree(image, ignore_errors=True)
            image.with_suffix(".lock").unlink(missing_ok=True)


def unpacked(kernel: Path) -> Path:
    """The kernel inside a bzImage, if QEMU can start that directly."""
    elf = kernel / "vmlinux"
    if not elf.exists():
        if not {"CONFIG_PVH=y", "CONFIG_KERNEL_ZSTD=y"} <= set((kernel / "headers/.config").read_text().split()):
            return kernel / "vmlinuz"
        # The offsets are those of the x86 boot protocol. The payload ends with its own size.
        image = (kernel / "vmlinuz").read_bytes()
        offset, length = struct.unpack_from("<II", image, 0x248)
        packed = kernel / f"vmlinux-{os.getpid()}.zst"
        packed.write_bytes(image[(image[0x1f1] + 1) * 512 + offset:][:length - 4])
        in_sdk('zstd -qd --rm "$1"', packed)
        packed.with_suffix("").rename(elf)
    return elf


def build(options: Options) -> Image:
    # The set-up scripts take their kernel from the environment.
    if options.kernel == "debug":
        os.environ["FLAVOUR"] = "debug"
    elif os.environ.get("FLAVOUR") == "debug":
        del os.environ["FLAVOUR"]
    # The first time, each of these takes minutes, and none keeps two CPUs busy throughout.
    with ThreadPoolExecutor() as pool:
        compiling = pool.submit(output_of, "build-command")
        root = (options.guest, options.initramfs, options.loader or "")
        installing = pool.submit(output_of, "guest-root", *root) if options.debian else None
        kernel = Path(output_of("guest-kernel"))
        builds = [*([] if options.bare else [output_of("stock-module")]),
                  *(output_of("stock-module", source) for source in options.module)]
    modules = [module for build in builds for module in sorted(Path(build).rglob("*.ko"))]
    command, base = Path(compiling.result()), installing.result() if installing else ""
    layout = ("diskless" if options.diskless else "disk") if base else "small" if options.quick else "busybox"
    contents = "nothing" if options.bare else "unloaded" if options.no_load else "loaded"
    own = SCRIPTS / "guest" / ("init-scripts" if options.init_scripts else options.guest)
    overlays = [*([own] if own.is_dir() else []), *options.overlay]
    loader = [str(options.loader), str(options.loader_delay), options.command_line()] if options.uefi else []

    recipe = [SCRIPTS / name for name in
              ("guest", "systemd", "initramfs-tools", "dracut", "install", "guest-image", "guest-disk")]
    names = [module.name for module in modules]
    settings = (layout, base, contents, kernel, (kernel / "release").read_text(), names, loader)
    image = IMAGES / digest(settings, [*recipe, command, *modules, *overlays])
    IMAGES.mkdir(parents=True, exist_ok=True)
    with image.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (image / "complete").exists():
            print(f"==> Making the {options.guest} guest's image", file=sys.stderr)
            shutil.rmtree(image, ignore_errors=True)
            # Inputs are copied first, because the SDK does not see the whole host.
            (image / "modules").mkdir(parents=True)
            for module in modules:
                shutil.copy(module, image / "modules")
            shutil.copy(command, image)
            for number, overlay in enumerate(overlays):
                shutil.copytree(overlay, image / f"overlay-{number:03}", symlinks=True)
            in_sdk('scripts/guest-image "$@"', image, layout, contents, kernel, base, *loader)
            (image / "complete").touch()
            prune()
        os.utime(image)
    start = unpacked(kernel) if options.quick else kernel / "vmlinuz"
    firmware = Path(base, "usr/share/OVMF") if options.uefi else None
    if options.loader == "u-boot":
        firmware = Path(output_of("u-boot"))
    return Image(start, image / "initramfs", image / "disk" if layout == "disk" else None, firmware)
