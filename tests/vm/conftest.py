import inspect

import pytest

from guest import run_guest


@pytest.fixture
def vm(tmp_path):
    return lambda *arguments, **options: run_guest(tmp_path, *arguments, **options)


def pytest_runtest_logreport(report):
    """The suite takes a while, so a failure is shown when it happens."""
    if report.failed:
        print(f"\n{report.longreprtext}", flush=True)


def pytest_collection_modifyitems(items):
    """Long tests go first, so that the workers finish together."""
    items.sort(key=lambda item: ("debian" not in inspect.getsource(item.function) + item.name,
                                 item.path.name not in ("test_shutdown.py", "test_boot_timeline.py", "test_ktrace.py")))
