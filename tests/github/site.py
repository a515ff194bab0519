"""The bot, served on loopback and known to the local GitHub."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace

from aiohttp.test_utils import TestServer

from devloop.github.api.link import origin_key
from devloop.github.bot import GitHubBot
from devloop.github.settings import Pace
from devloop.web.app import create_app

PATIENCE_S = 120


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():
            await asyncio.sleep(0.01)


class Site:
    def __init__(self, github, engine):
        self.github = github
        self.engine = engine
        self._running = AsyncExitStack()

    async def restart(self, pace=None, limits=None, **settings):
        """The new bot knows only what is on disk."""
        await self.stop()
        settings = replace(self.github.app_settings(), **settings)
        bot = GitHubBot(settings, self.engine, limits=limits, pace=pace or Pace.quick(), clock=self.github.clock)
        self.bot = await self._running.enter_async_context(bot)
        server = await self._running.enter_async_context(TestServer(create_app(self.engine, self.bot)))
        self.github.webhooks.url = str(server.make_url("/webhook"))

    async def stop(self):
        self.github.webhooks.url = None  # one that reached a closing server would wait out its time limit
        await self.github.webhooks.flush()
        await self._running.aclose()

    def projects(self):
        return [self.engine.snapshot(project_id).project for project_id in self.engine.data.project_ids()]

    def stored_deliveries(self):
        return [path for path in (self.engine.data.path / "github" / "deliveries").rglob("*") if path.is_file()]

    async def project_id(self, issue):
        await asyncio.wait_for(self.bot.handed_over(), PATIENCE_S)
        return self.engine.data.find(origin_key(issue.id))

    async def project(self, issue):
        project_id = await self.project_id(issue)
        return project_id and self.engine.snapshot(project_id).project

    async def messages(self, issue):
        return self.engine.data.folder(await self.project_id(issue)).messages()

    async def heard(self, issue):
        """All that has reached the engine."""
        return [(message.kind, message.text) for message in await self.messages(issue)]

    async def replies(self, issue):
        """What the inbound side has answered there, without Markdown's escapes."""
        await asyncio.wait_for(self.bot.handed_over(), PATIENCE_S)
        bodies = [comment.body for comment in issue.app_comments if comment.body.startswith("<!-- devloop:reply-")]
        return [body.replace("\\", "").replace("\u2060", "") for body in bodies]

    async def settle(self, issue):
        project_id = await self.project_id(issue)
        async with asyncio.timeout(PATIENCE_S):
            await self.engine.at_rest(project_id)
            await self.bot.caught_up(project_id)
        await self.github.webhooks.flush()
        return self.engine.snapshot(project_id).project
