"""With `wordy`, a requirement becomes one library that says a word, unless a test says otherwise."""

import pytest
from structlog.testing import capture_logs

from devloop.testing.driver import Driver
from devloop.testing.stand_ins import Plugin, StandInRole
from devloop_plugins.roles.integrator import Integrator
from tests.engine import in_process
from tests.support import words


@pytest.fixture
def logs():
    """Kept as data: structlog's default takes seconds to draw a traceback."""
    with capture_logs() as entries:
        yield entries


@pytest.fixture
def wordy(script, logs, no_clone):
    script["architect/generate"] = words.design()
    script["architect"] = words.patch()
    script["coder"] = words.codes()
    script["tester"] = words.checks()


@pytest.fixture
def sandboxed():
    """Whether `wordy` runs tests and cases with the real stack and Integrator. `in_the_sandbox` sets it."""
    return False


@pytest.fixture
def integrator(request, sandboxed):
    if sandboxed:
        request.getfixturevalue("remembered_jobs")
        return StandInRole("integrator", Integrator().run)
    return StandInRole("integrator", in_process.play)


@pytest.fixture
def extras():
    """A test's own plugin, which it sets with `parametrize`."""
    return Plugin()


@pytest.fixture
def plugins(request, sandboxed, integrator, extras):
    if "wordy" not in request.fixturenames:
        return []
    return [Plugin(stacks=[] if sandboxed else [in_process.WordsStack()], roles=[integrator]), extras]


@pytest.fixture
def start(wordy, engine):
    return lambda **settings: Driver.start(engine, words.REQUIREMENT, **settings)


@pytest.fixture
def build(wordy, engine):
    return lambda **settings: Driver.build(engine, words.REQUIREMENT, **settings)


@pytest.fixture
def installing(services, monkeypatch):
    """Raises its errors from the next runs of a recipe, in turn. None lets a run through."""
    errors, run = [], services.environments.run

    async def run_or_fail(store, job):
        if errors and (error := errors.pop(0)):
            raise error
        return await run(store, job)

    monkeypatch.setattr(services.environments, "run", run_or_fail)
    return errors
