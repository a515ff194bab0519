"""A built-in agent whose back-off lasts until a test ends it."""

import asyncio

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.records.roles.agent_state import ROLES


class Outage:
    def __init__(self):
        self.begun, self.over = asyncio.Event(), asyncio.Event()

    def backend(self, choice):
        return BuiltinBackend(dict.fromkeys(ROLES, choice), sleep=self._sleep)

    async def _sleep(self, _):
        self.begun.set()
        await self.over.wait()
