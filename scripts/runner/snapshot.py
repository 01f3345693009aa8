"""A guest as it was when it asked for its script, kept so that the next one like it need not boot."""

import contextlib
import tempfile
from pathlib import Path

from .image import Image, digest
from .options import Options
from .qemu import Qemu


class Snapshot:
    def __init__(self, directory: Path, options: Options, image: Image) -> None:
        self.path = directory / digest((image, options.append, options.cpus, options.take_turns, options.memory), [])
        self.exists = self.path.exists()

    def save(self, qemu: Qemu, console: bytes) -> None:
        """Saves a guest that is stopped."""
        with tempfile.TemporaryDirectory(dir=self.path.parent) as work:
            draft = Path(work) / "snapshot"
            draft.mkdir()
            qemu.ask("migrate-set-parameters", {"max-bandwidth": 1 << 40})
            qemu.ask("migrate", {"uri": f"file:{draft}/state"})
            qemu.wait_for("postmigrate")
            (draft / "console").write_bytes(console)
            # Another run may have been quicker.
            with contextlib.suppress(OSError):
                draft.rename(self.path)
        self.exists = True

    def restore(self, qemu: Qemu) -> bytes:
        """Returns what the guest had printed."""
        qemu.ask("migrate-incoming", {"uri": f"file:{self.path}/state"})
        qemu.wait_for("paused")
        qemu.ask("cont")
        return (self.path / "console").read_bytes()
