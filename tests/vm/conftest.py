import os
import tempfile

import pytest

from guest import run_guest


@pytest.fixture
def vm(tmp_path):
    return lambda *arguments, **options: run_guest(tmp_path, *arguments, **options)


def pytest_configure(config):
    """The workers inherit one directory of booted guests."""
    if not hasattr(config, "workerinput"):
        snapshots = tempfile.TemporaryDirectory(prefix="boottrace-snapshots-")
        config.add_cleanup(snapshots.cleanup)
        os.environ["BOOTTRACE_SNAPSHOTS"] = snapshots.name


def pytest_runtest_logreport(report):
    """The suite takes a while, so a failure is shown when it happens."""
    if report.failed:
        print(f"\n{report.longreprtext}", flush=True)


def pytest_collection_modifyitems(items):
    """Long tests go first, so that the workers finish together."""
    slow_files = ("test_concurrency.py", "test_debug_kernel.py", "test_shutdown.py", "test_ktrace.py")
    items.sort(key=lambda item: (not item.get_closest_marker("debian"), item.path.name not in slow_files))
