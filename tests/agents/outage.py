"""A built-in agent whose back-off lasts until a test ends it."""

import asyncio
from typing import get_args

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.api import RoleName


class Outage:
    def __init__(self):
        self.begun, self.over = asyncio.Event(), asyncio.Event()

    def backend(self, choice):
        return BuiltinBackend(dict.fromkeys(get_args(RoleName), choice), sleep=self._sleep)

    async def _sleep(self, _):
        self.begun.set()
        await self.over.wait()
