"""Thin wrappers around the real parts, and replies that take their time."""

import asyncio

import pytest

from devloop.api import AgentTimeout, Playback, digest
from devloop.records.base import subtree, tree_digest
from devloop.testing.stand_ins import Plugin, StandInRole, played
from devloop_plugins.roles.integrator import Integrator
from devloop_plugins.stacks.python import PythonStack

LATE = AgentTimeout("out of time")

_remembered = {}


class RememberingStack(PythonStack):
    """The real stack. Most tests build the same files, so a process runs each distinct input only once."""

    async def resolve(self, design):
        return await _once(super().resolve, str(design.conventions.packages), design)

    async def test(self, bench, run_job):
        return await _once(super().test, _seen_by_tests(bench), bench, run_job)

    async def survivors(self, bench, run_job):
        return await _once(super().survivors, _seen_by_tests(bench), bench, run_job)


def _seen_by_tests(bench):
    return digest(bench.model_dump_json(exclude={"design"}), bench.unit.exports.to_line())


async def _once(work, key, *arguments):
    if (work.__name__, key) not in _remembered:
        _remembered[work.__name__, key] = await work(*arguments)
    return _remembered[work.__name__, key]


class RememberingIntegrator(Integrator):
    """The real Integrator, but a process plays each distinct build only once."""

    async def run(self, task, context):
        builds = [tree_digest(subtree(build.files, "units")) for build in (task.build, task.previous) if build]
        key = digest(*builds, *(case.to_line() for case in task.cases), str(task.timeout_s))
        return await _once(super().run, key, task, context)


async def wrong(task, _):
    """Fail every case: a mishap for the Integrator."""
    return Playback(cases=[played(case, [1] * len(case.steps)) for case in task.cases])


class Held:
    """A reply that is given once it is let go. It counts the requests that came, and those that were hung up on."""

    def __init__(self, answer=None):
        self._answer = answer
        self._free = asyncio.Event()
        self.asked = self.hung_up = 0

    def let_go(self):
        self._free.set()

    async def __call__(self, request):
        self.asked += 1
        try:
            await self._free.wait()
        except asyncio.CancelledError:
            self.hung_up += 1
            raise
        return self._answer(request) if callable(self._answer) else self._answer


def prompts(model, role, mode=None):
    """The first message of each of a role's calls."""
    return [request.prompt for request in requests(model, role, mode) if request.turn == 1]


def requests(model, role, mode=None):
    return [each for each in model.requests if each.call.role == role and mode in (None, each.call.mode)]


def bug_roads(project):
    """Each bug's test, with the states that it went through."""
    bugs = project.state.bugs.values()
    return [(bug.test_name, ["open", *(move.to for move in bug.status_history)]) for bug in bugs]


def troubled(role, *mishaps):
    """Give a real role whose first calls these mishaps befall."""
    return StandInRole(role.name, role.run, list(mishaps))


in_the_sandbox = pytest.mark.parametrize("sandboxed", [True], ids=["sandbox"])


def with_plugin(**services):
    return pytest.mark.parametrize("extras", [Plugin(**services)], ids=["plugin"])
