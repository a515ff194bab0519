import gc
import sys

import pytest
import structlog
from hypothesis import settings

# These two are here because they must come before the plugins' imports.
sys.dont_write_bytecode = False  # or each run would compile the source and the tests again
gc.set_threshold(50_000)

pytest_plugins = [
    "devloop.testing.fixtures",
    "tests.conformance.watch",
    "tests.support.proxy",
    "tests.support.speed",
    "tests.support.sandbox_check",
    "tests.support.teardown",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# The default renderer takes seconds to draw one traceback.
structlog.configure(processors=[structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)])


@pytest.fixture(autouse=True)
def _log_as_before():
    """A command that runs in this process points the log at streams which are closed when it ends."""
    before = structlog.get_config()
    yield
    structlog.configure(**before)
