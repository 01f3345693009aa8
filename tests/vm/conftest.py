import pytest

from guest import run_guest


@pytest.fixture
def vm(tmp_path):
    return lambda *arguments, **options: run_guest(tmp_path, *arguments, **options)


def pytest_runtest_logreport(report):
    """The suite takes a while, so a failure is shown when it happens."""
    if report.failed:
        print(f"\n{report.longreprtext}", flush=True)
