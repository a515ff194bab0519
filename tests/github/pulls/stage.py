"""Runs the engine and the bot against the local GitHub, and can kill and restart both at any moment."""

import asyncio
from contextlib import AsyncExitStack, suppress

from devloop.cli.wiring import running_engine
from devloop.records.messages import Message
from tests.crashes.images import Disk
from tests.github.site import PATIENCE_S, Site


class Stage:
    def __init__(self, github, services, data, pace=None):
        self.github = github
        self.crashes = 0
        self.after_each_step = lambda: None
        self._services, self._disk, self._pace = services, Disk(data), pace
        self._running = AsyncExitStack()
        self._crashed = asyncio.Event()
        self._image = self._cut = None

    async def __aenter__(self):
        self.engine = await self._running.enter_async_context(running_engine(self._disk.folder, self._services))
        self.engine.subscribe(lambda _: self.after_each_step())
        self.site = Site(self.github, self.engine)
        self._running.push_async_callback(self.site.stop)
        await self.site.restart(self._pace)
        await self.engine.pick_up()
        return self

    async def __aexit__(self, *_):
        await self._running.aclose()

    @property
    def state(self):
        [project_id] = self.engine.data.project_ids()
        return self.engine.snapshot(project_id)

    def crash(self):
        """Is as hard as a kill: nothing that DevLoop does from now on reaches GitHub, or is on disk at its restart."""
        if not self._crashed.is_set():
            self._image, self._cut = self._disk.image(), self.github.fail()
            self._crashed.set()
            return True
        return False

    async def rest(self):
        """Waits until nothing more happens, and restarts DevLoop as often as it crashes."""
        async with asyncio.timeout(PATIENCE_S):
            while not await self._rests():
                await self.__aexit__()
                self._disk.restore(self._image)
                self._cut.end()
                self._crashed.clear()
                self.crashes += 1
                await self.__aenter__()

    async def _rests(self):
        quiet, crashed = asyncio.create_task(self._quiet()), asyncio.create_task(self._crashed.wait())
        await asyncio.wait([quiet, crashed], return_when=asyncio.FIRST_COMPLETED)
        for task in (quiet, crashed):
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        return not self._crashed.is_set()

    async def _quiet(self):
        before = None
        while before != (before := (len(self.github.requests), self.engine.data.project_ids() and self.state)):
            await self.github.webhooks.flush()
            await self.site.bot.caught_up()
            await self.engine.at_rest()
            await self.site.bot.caught_up()
            if self.engine.data.project_ids() and self.state.project.blocked_reason == "recovery":  # as an operator
                message_id, now = f"resume-{self.crashes}", self.engine.now()
                resume = Message(id=message_id, kind="command", author="operator", text="/resume", at=now)
                await self.engine.send(self.state.project.id, resume)
                before = None
