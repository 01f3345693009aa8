"""The prototypes that no header gives a module, against those in the kernel's own BTF."""

import ctypes
import io
import re
import struct
import subprocess

import pytest

from guest import CHECKOUT, kernel

pytestmark = [pytest.mark.no_guest, pytest.mark.every_kernel]

PRIVATE = {name: (result, arguments) for result, name, arguments in re.findall(
    r"^PRIVATE\((.*?), (\w+), (.*?)\);", (CHECKOUT / "sys/c/prototypes.h").read_text(), re.M | re.S)}


def unpacked(payload):
    """Linux 6.1's is in LZ4's first format: each block follows its size, and holds up to 8 MiB."""
    if not payload.startswith(b"\x02\x21\x4c\x18"):
        return subprocess.check_output(["zstd", "-dc"], input=payload)
    blocks, room, whole = io.BytesIO(payload[4:]), ctypes.create_string_buffer(8 << 20), b""
    while block := blocks.read(int.from_bytes(blocks.read(4), "little")):
        length = ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe(block, room, len(block), len(room))
        whole += room.raw[:length]
    return whole


@pytest.fixture(scope="module")
def declarations(tmp_path_factory):
    """What BTF says of each of those functions, and of any other of the same name."""
    image = (kernel() / "vmlinuz").read_bytes()
    # The x86 boot protocol's setup_sects, payload_offset and payload_length. The last four bytes are the size.
    offset, length = struct.unpack_from("<II", image, 0x248)
    start = (image[0x1f1] + 1) * 512 + offset
    vmlinux = tmp_path_factory.mktemp("btf") / "vmlinux"
    vmlinux.write_bytes(unpacked(image[start:start + length - 4]))
    listed = subprocess.run(["pfunct", "-F", "btf", "--prototypes", vmlinux], capture_output=True, text=True).stdout
    return {name: re.findall(rf"^.*\b{name}\(.*", listed, re.M) for name in PRIVATE}


def conflict(name, result, arguments, declaration):
    """What the C compiler has against declaring the function in both ways."""
    structures = "".join(f"{tag};" for tag in re.findall(r"struct \w+", declaration + arguments))
    source = f"#include <stddef.h>\ntypedef unsigned u32; {structures}\n{declaration}\n{result} {name}({arguments});"
    # Kernels differ in what they promise not to change, which is nothing to a hook that only reads.
    source = "#define const\n" + source
    return subprocess.run(["gcc", "-fsyntax-only", "-xc", "-"], input=source, capture_output=True, text=True).stderr


def test_each_private_prototype_is_the_kernels(declarations):
    assert "really_probe" in PRIVATE
    # A kernel has one of these two names.
    [absent] = [name for name in ("do_file_open", "do_filp_open") if not declarations[name]]
    for name in PRIVATE.keys() - {absent}:
        (result, arguments), [declaration] = PRIVATE[name], declarations[name]
        assert not conflict(name, result, arguments, declaration)
        assert "conflicting types" in conflict(name, result, "long, " + arguments, declaration)


def test_each_hook_has_the_prototype_of_its_own_function():
    hooks = re.findall(r'= c"(\w+)"[^:;]*: c::bt_function_(\w+)', (CHECKOUT / "sys/functions.rs").read_text())
    assert {function for function, _ in hooks} >= set(PRIVATE)
    assert all(function == prototype for function, prototype in hooks), hooks
    points = re.findall(r"^    (\w+)<.*: c::bt_trace_(\w+)", (CHECKOUT / "sys/tracepoint.rs").read_text(), re.M)
    assert points and all(point == prototype for point, prototype in points), points
