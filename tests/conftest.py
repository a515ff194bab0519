import structlog
from hypothesis import settings

pytest_plugins = ["devloop.testing.fixtures", "tests.conformance.watch"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# The default renderer takes seconds to draw one traceback.
structlog.configure(processors=[structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)])
