"""Thin wrappers around the real parts, and replies that take their time."""

import asyncio
from dataclasses import dataclass, field

import pytest

from devloop.api import AgentTimeout, digest, hookimpl
from devloop_plugins.roles.integrator import Integrator
from devloop_plugins.stacks.python import PythonStack

_remembered = {}


@dataclass(eq=False)
class Registers:
    stacks: list = field(default_factory=list)
    roles: list = field(default_factory=list)
    commands: list = field(default_factory=list)
    policies: list = field(default_factory=list)
    listeners: list = field(default_factory=list)

    @hookimpl
    def devloop_listeners(self):
        return self.listeners

    @hookimpl
    def devloop_stacks(self):
        return self.stacks

    @hookimpl
    def devloop_roles(self):
        return self.roles

    @hookimpl
    def devloop_commands(self):
        return self.commands

    @hookimpl
    def devloop_triage_policies(self):
        return self.policies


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


class UnsteadyIntegrator(Integrator):
    """The real Integrator, but each of `mishaps` in turn befalls a run.

    A mishap is "wrong", "timeout", None for nothing, or an async function that gives one of those.
    """

    def __init__(self):
        self.mishaps = []

    async def run(self, task, context):
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if callable(mishap):
            mishap = await mishap()
        if mishap == "timeout":
            raise AgentTimeout("out of time")
        playback = await super().run(task, context)
        if mishap == "wrong":
            cases = [case.but(steps=[step.but(status=1) for step in case.steps]) for case in playback.cases]
            return playback.but(cases=cases)
        return playback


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


class Troubled:
    """A real role, but each of `errors` in turn ends a call; None lets one through."""

    def __init__(self, role, *errors):
        self.name = role.name
        self._role = role
        self._errors = list(errors)

    async def run(self, task, context):
        if self._errors and (error := self._errors.pop(0)):
            await context.plan("Try")
            raise error
        return await self._role.run(task, context)


def with_plugin(**services):
    return pytest.mark.parametrize("extras", [Registers(**services)], ids=["plugin"])
