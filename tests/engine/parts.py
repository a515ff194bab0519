"""Thin wrappers around the real parts, and replies that take their time."""

import asyncio

import pytest

from devloop.api import AgentTimeout, Playback
from devloop.testing.stand_ins import Plugin, StandInRole, played

LATE = AgentTimeout("out of time")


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
