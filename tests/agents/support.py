"""A meter that keeps notes, and one call of the built-in agent against a scripted model."""

from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.api import Ask, CallKey, Done, SessionSpec, Usage
from devloop.testing.model_server import ModelServer
from devloop.testing.scripted import reply, submit

CALL = CallKey(role="coder", mode="implement", unit_id="links-db", ordinal=1)
DONE = Done(summary="Stores links.")
FINISH = reply(submit(DONE))


class NotingMeter:
    def __init__(self):
        self.admitted = 0
        self.usages = []
        self.shown = ""
        self.is_waiting = False

    @property
    def total(self):
        return sum(self.usages, Usage())

    async def admit(self):
        assert not self.is_waiting
        self.admitted += 1

    async def record(self, usage):
        self.usages.append(usage)

    async def stream(self, chunk):
        self.shown += chunk

    @contextmanager
    def waiting(self):
        self.is_waiting = True
        try:
            yield
        finally:
            self.is_waiting = False


class KeptJournal:
    """As the engine's does, it recalls only what an earlier run kept."""

    def __init__(self, meter, earlier=()):
        self._meter = meter
        self._earlier = dict(earlier)
        self.entries = list(earlier)

    def recall(self, key):
        return self._earlier.get(key)

    async def keep(self, key, text, usage=None):
        self.entries.append((key, text))
        if usage:
            await self._meter.record(usage)


async def no_problems(answer):
    return []


def in_order(*replies):
    """The last reply is repeated."""
    left = list(replies)

    async def answer(request):
        return left.pop(0) if len(left) > 1 else left[0]

    return answer


@asynccontextmanager
async def opened(backend, meter, call=CALL, **spec):
    session = await backend.open(SessionSpec(call, "You write code.", meter, **spec))
    try:
        yield session
    finally:
        await session.close()


class Agent:
    def __init__(self, provider="openai"):
        self.provider = provider
        self.meter = NotingMeter()
        self.slept = []
        self.requests = []
        self.choice = {}
        self.images = self.seen = ()

    async def sleep(self, seconds):
        assert self.meter.is_waiting
        self.slept.append(seconds)

    async def ask(self, *replies, answer=None, prompt="Store links.", answers=(Done,), problems=no_problems, **spec):
        async with ModelServer(answer or in_order(*replies)) as server:
            self.requests = server.requests
            models = {"coder": replace(server.choice(self.provider), **self.choice)}
            async with opened(BuiltinBackend(models, patience_s=20, sleep=self.sleep), self.meter, **spec) as session:
                return await session.ask(Ask(prompt, answers, problems, 3, self.images, partial(setattr, self, "seen")))
