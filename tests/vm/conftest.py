import pytest

from guest import run_guest


@pytest.fixture
def vm(tmp_path):
    return lambda *arguments, **options: run_guest(tmp_path, *arguments, **options)
