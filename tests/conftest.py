import atexit

import pytest
from hypothesis import settings

from support import session
from support.scene import Scene

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=10)
settings.load_profile("seeded")


def pytest_sessionfinish(exitstatus):
    atexit.register(session.leave, int(exitstatus))


@pytest.fixture(scope="session")
def plugin():
    return session.start()


@pytest.fixture
def scene(plugin, tmp_path):
    """A small generated raster with labels, and a way to run the algorithms on it."""
    return Scene(tmp_path)
