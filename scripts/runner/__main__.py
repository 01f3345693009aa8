"""scripts/vm: builds a guest, runs a script in it, and reports how that went."""

import sys
import tempfile
from pathlib import Path

from . import image, options
from .host import GuestFailed
from .qemu import Qemu
from .run import Run
from .snapshot import Snapshot


def run_guest(chosen: options.Options) -> int:
    # A path that cannot be written should fail now, not after the run.
    if chosen.out:
        chosen.out.mkdir(parents=True, exist_ok=True)
    if chosen.console:
        chosen.console.write_bytes(b"")
    built = image.build(chosen)
    snapshot = Snapshot(chosen.snapshots, chosen, built) if chosen.snapshots else None
    # The SDK shares /tmp with the host, and a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="boottrace-vm-", dir="/tmp") as work:
        run = Run(chosen, Qemu(chosen, built, Path(work), restoring=bool(snapshot and snapshot.exists)), snapshot)
        try:
            run.follow()
            return run.verdict()
        except GuestFailed as failure:
            tail = run.console().decode(errors="replace").splitlines()[-40:]
            raise GuestFailed("\n".join([f"{failure}. The console ends with:", *tail]))
        finally:
            run.qemu.stop()
            if chosen.console:
                chosen.console.write_bytes(run.console())


def main() -> int:
    try:
        return run_guest(options.parse())
    except (GuestFailed, OSError) as failure:
        print(f"scripts/vm: {failure}", file=sys.stderr)
        return 125
    except KeyboardInterrupt:
        return 130


sys.exit(main())
